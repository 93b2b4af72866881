"""A bracket with two holes under a fixed camera, for trying a factory station."""

import numpy as np

from linelens.frames.placement import placed
from linelens.results.labels import pieces_of
from linelens.scenes.scene import Rng, Scene, Shape, heading
from linelens.scenes.textures import blurred, clouds, coloured, cover_of, noise

_FIELD_MM = 51.2
"""What the frame's short side spans: 0.1 mm a pixel at 512 px."""
_OUTLINE_MM = np.array([(-17, -12), (11, -12), (17, -6), (17, 12), (-17, 12)])
_CIRCLE = heading(np.linspace(0, 2 * np.pi, 90, endpoint=False)).T
_HOLE_MM, _PIT_MM, _MISPLACED_MM = 5, 1.5, 0.4


def bracket_scene(rng: Rng, shape: Shape, is_bad: bool, is_centred: bool = False) -> Scene:
    """The holes are 24 mm apart. A bad part has a pit, which is labelled, and its right hole is too far out."""
    px_per_mm = min(shape) / _FIELD_MM
    x, y, turn = np.zeros(3) if is_centred else rng.normal(0, (px_per_mm, px_per_mm, 0.1))
    axes = px_per_mm * np.c_[heading(turn), heading(turn + np.pi / 2)]
    placement = np.c_[axes, (shape[1] / 2 + x, shape[0] / 2 + y)]
    holes = [_CIRCLE * _HOLE_MM / 2 + (across, 6) for across in (-12, 12 + is_bad * _MISPLACED_MM)]
    pits = [_CIRCLE * _PIT_MM / 2 + rng.uniform((-10, -8), (8, -2))] if is_bad else []
    outline, drilled, pitted = (
        cover_of(shape, [placed(each, placement) for each in group]) for group in ([_OUTLINE_MM], holes, pits)
    )
    metal = 165 * np.exp(0.02 * noise(rng, shape, 1.5) + 0.02 * clouds(rng, shape, 150, 20)) * (1 - 0.55 * pitted)
    levels = blurred(45 + (metal - 45) * (outline - drilled), 0.7) + rng.normal(0, 1.5, shape)
    return Scene(coloured(levels.astype(np.float32)).round().astype(np.uint8), pieces_of(pitted > 0.5)[0])
