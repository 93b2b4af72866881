"""Find the scale at which a network sees a frame's objects at the size it knows best."""

from dataclasses import dataclass

import numpy as np

from linelens.arrays import Array, Grey, Rgb
from linelens.frames.resize import scaled
from linelens.inference.card import LEAST_SIDE, MOST_ENLARGEMENT, SIZE_OCTAVES
from linelens.inference.model import Model

FIRST_LOOK_PX = 320
_CLOSER = 2.5
_FAIRNESS = 1.5
_TOLERANCE = 1.2
_ENLARGED_PIXELS = 4e6


@dataclass
class Look:
    scale: float
    maps: Array
    """C×h×w uint8, at that scale."""


def best_look(picture: Grey | Rgb, model: Model, size_px: float | None) -> Look:
    """Glance at a small copy, let the network say how wide the objects are, and look again at that scale."""
    card, (height, width) = model.card, picture.shape[:2]
    if card.object_px is None:
        return Look(card.scale, model.maps(scaled(picture, card.scale)))
    finest = float(np.clip((_ENLARGED_PIXELS / (height * width)) ** 0.5, 1, MOST_ENLARGEMENT))

    coarsest = min(LEAST_SIDE / max(height, width), finest)

    def look_at(scale: float) -> Look:
        scale = min(max(scale, coarsest), finest)
        return Look(scale, model.maps(scaled(picture, scale)))

    if size_px:
        return look_at(card.object_px / size_px)
    look = look_at(min(1, FIRST_LOOK_PX / max(height, width)))
    while (seen := _usual_width(look.maps, model)) is None:
        if look.scale >= 1:
            return look
        look = look_at(min(1, look.scale * _CLOSER))
    for _ in range(3):
        wanted = min(max(look.scale * card.object_px / seen, coarsest), finest)
        if 1 / _TOLERANCE < wanted / look.scale < _TOLERANCE:
            break
        look = look_at(wanted)
        seen = _usual_width(look.maps, model) or card.object_px
    return look


def _usual_width(maps: Array, model: Model) -> float | None:
    """The median width of the objects that are plainly there. By area alone, one coin would outvote the seeds."""
    outputs = model.card.outputs
    sizes = maps[outputs.index("size")][maps[outputs.index("mask")] > 200]
    if not len(sizes):
        return None
    widths = 2 ** (SIZE_OCTAVES * np.arange(256) / 255)
    votes = np.cumsum(np.bincount(sizes, minlength=256) / widths**_FAIRNESS)
    width = float(widths[np.searchsorted(votes, votes[-1] / 2)])
    return width if len(sizes) > max(20, width**2 / 4) else None
