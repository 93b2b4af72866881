"""Plain, typical frames for trying the service. Training's own scenes are wilder."""

import numpy as np

from linelens.scenes.cells import cell_scene
from linelens.scenes.cracks import crack_scene
from linelens.scenes.el import el_scene
from linelens.scenes.grains import wheat_scene
from linelens.scenes.parts import part_scene
from linelens.scenes.pv import Axis, Site, pv_scene
from linelens.scenes.scene import Materials, Scene, Shape

SAMPLE_SHAPE = (512, 640)
SAMPLES = ("pv", "el", "grains", "cells", "cracks", "defects", "superpixels", "regions")


def sample(task: str, seed: int = 0, shape: Shape = SAMPLE_SHAPE) -> Scene:
    rng = np.random.default_rng([seed, 7])
    if task == "pv":
        return array_of_108(seed, shape)
    if task == "el":
        return el_scene(rng, shape)
    if task == "defects":
        return part_scene(rng, shape, Materials(), defects=2)
    if task == "cracks":
        return crack_scene(rng, shape, Materials(), count=1)
    if task == "cells":
        return cell_scene(np.random.default_rng(seed + 1), shape, Materials())
    return wheat_scene(rng, shape)


def array_of_108(seed: int, shape: Shape = SAMPLE_SHAPE) -> Scene:
    """Three tables of two rows of eighteen, in thermal, among clutter."""
    rng = np.random.default_rng([seed, 108])
    size = min(shape[1] / 24, shape[0] / 19)
    along, down = Axis(size, 0.05 * size, 18, size), Axis(1.7 * size, 0.05 * size, 2, 1.6 * size)
    return pv_scene(rng, shape, Materials(), Site(along, down, rng.normal(0, 0.06), 0.04, tables=(1, 3)), is_plain=True)
