"""Plain, typical frames for trying the service. Training's own scenes are wilder."""

import cv2
import numpy as np

from linelens.scenes.brackets import bracket_scene
from linelens.scenes.cells import cell_scene
from linelens.scenes.cracks import crack_scene
from linelens.scenes.el import el_scene
from linelens.scenes.grains import wheat_scene
from linelens.scenes.parts import part_scene
from linelens.scenes.pv import Axis, Site, pv_scene
from linelens.scenes.scene import Materials, Scene, Shape
from linelens.scenes.textures import paint

SAMPLE_SHAPE = (512, 640)
SAMPLES = (
    "pv",
    "el",
    "grains",
    "cells",
    "cracks",
    "defects",
    "superpixels",
    "regions",
    "coin",
    "bracket",
    "bad-bracket",
)

_COIN_RADIUS_PX = 23 / 2 / 0.15
"""A coin of 23 mm, at the 0.15 mm a pixel that makes the kernels as large as wheat."""


def sample(task: str, seed: int = 0, shape: Shape = SAMPLE_SHAPE) -> Scene:
    rng = np.random.default_rng([seed, 7])
    if task == "pv":
        return array_of_108(seed, shape)
    if task == "el":
        return el_scene(rng, shape)
    if task == "defects":
        return part_scene(rng, shape, Materials(), defects=2)
    if task in ("bracket", "bad-bracket"):
        # The first good one lies straight in the middle, to serve as a recipe's reference.
        return bracket_scene(rng, shape, is_bad=task != "bracket", is_centred=(task, seed) == ("bracket", 0))
    if task == "coin":
        return _with_coin(wheat_scene(rng, shape))
    if task == "cracks":
        return crack_scene(rng, shape, Materials(), count=1)
    if task == "cells":
        return cell_scene(np.random.default_rng(seed + 1), shape, Materials())
    return wheat_scene(rng, shape)


def _with_coin(tray: Scene) -> Scene:
    """In the middle, in place of the kernels that lay there."""
    down, across = np.indices(tray.labels.shape)
    beyond_rim = np.hypot(down - down.mean(), across - across.mean()) - _COIN_RADIUS_PX
    is_cleared = np.isin(tray.labels, tray.labels[(beyond_rim < 6) & (tray.labels > 0)])
    labels = np.where(is_cleared, 0, tray.labels)
    ground = np.median(tray.picture[tray.labels == 0], axis=0)
    cleared = cv2.dilate(is_cleared.view(np.uint8), np.ones((5, 5))) * (labels == 0)
    canvas = paint(tray.picture.astype(np.float32), ground, cleared)
    canvas = paint(canvas, np.array((170, 175, 175)), np.clip(0.5 - beyond_rim, 0, 1))
    return Scene(canvas.round().astype(np.uint8), labels)


def array_of_108(seed: int, shape: Shape = SAMPLE_SHAPE) -> Scene:
    """Three tables of two rows of eighteen, in thermal, among clutter."""
    rng = np.random.default_rng([seed, 108])
    size = min(shape[1] / 24, shape[0] / 19)
    along, down = Axis(size, 0.05 * size, 18, size), Axis(1.7 * size, 0.05 * size, 2, 1.6 * size)
    return pv_scene(rng, shape, Materials(), Site(along, down, rng.normal(0, 0.06), 0.04, tables=(1, 3)), is_plain=True)
