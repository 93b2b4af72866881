"""Find the scale at which a network sees a frame's objects at the size it knows best."""

from dataclasses import dataclass

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Rgb
from linelens.frames.levels import histogram
from linelens.frames.resize import scaled
from linelens.inference.card import LEAST_SIDE, MOST_ENLARGEMENT, width_of
from linelens.inference.model import Model

FIRST_LOOK_PX = 320
_CLOSER = 2.5
_FAIRNESS = 1.5
_TOLERANCE = 1.2
_ENLARGED_PIXELS = 4e6
_MOST_LOOKS = 3
_COSTLY_PIXELS = 8e5
_WIDTHS = width_of(np.arange(256))


@dataclass
class Look:
    scale: float
    maps: Array
    """C×h×w uint8, at that scale."""


def best_look(picture: Grey | Rgb, model: Model, size_px: float | None) -> Look:
    """Glance at a small copy, let the network say how wide the objects are, and look again at that scale."""
    card, (height, width) = model.card, picture.shape[:2]
    if (object_px := card.object_px) is None:
        return Look(card.scale, model.maps(scaled(picture, card.scale)))
    finest = float(np.clip((_ENLARGED_PIXELS / (height * width)) ** 0.5, 1, MOST_ENLARGEMENT))
    coarsest = min(LEAST_SIDE / max(height, width), finest)

    def look_at(scale: float, part: Grey | Rgb = picture) -> Look:
        scale = min(max(scale, coarsest), finest)
        return Look(scale, model.maps(scaled(part, scale)))

    def better_scale(look: Look) -> float | None:
        wanted = min(max(look.scale * object_px / (_usual_width(look.maps, model) or object_px), coarsest), finest)
        return None if 1 / _TOLERANCE < wanted / look.scale < _TOLERANCE else wanted

    def tried_on_a_window(scale: float, coarser: Look) -> float:
        for _ in range(_MOST_LOOKS):
            window = _busiest(picture, coarser.maps[card.outputs.index("mask")], FIRST_LOOK_PX / scale)
            if (better := better_scale(look_at(scale, window))) is None:
                break
            scale = better
        return scale

    if size_px:
        return look_at(object_px / size_px)
    look = look_at(min(1, FIRST_LOOK_PX / max(height, width)))
    while look.scale < 1 and _usual_width(look.maps, model) is None:
        look = look_at(min(1, look.scale * _CLOSER))
    for turn in range(_MOST_LOOKS):
        if (scale := better_scale(look)) is None:
            break
        # A glance misjudges small objects. After the window, the whole frame has the last word.
        if not turn and height * width * scale**2 > _COSTLY_PIXELS:
            scale = tried_on_a_window(scale, look)
        look = look_at(scale)
    return look


def _busiest(picture: Grey | Rgb, confidence: Grey, side: float) -> Grey | Rgb:
    """The square of the picture in which a coarser look saw most objects."""
    zoom = picture.shape[1] / confidence.shape[1]
    reach = max(1, round(side / zoom))
    x, y = cv2.minMaxLoc(cv2.blur(confidence, (reach, reach), borderType=cv2.BORDER_CONSTANT))[3]
    top, left = (
        int(max(min(place * zoom - side / 2, length - side), 0))
        for place, length in zip((y, x), picture.shape, strict=False)
    )
    return picture[top : top + round(side), left : left + round(side)]


def _usual_width(maps: Array, model: Model) -> float | None:
    """The median width of the objects that are plainly there. By area alone, one coin would outvote the seeds."""
    outputs = model.card.outputs
    sizes = histogram(maps[outputs.index("size")], maps[outputs.index("mask")] > 200)
    votes = np.cumsum(sizes / _WIDTHS**_FAIRNESS)
    width = float(_WIDTHS[np.searchsorted(votes, votes[-1] / 2)])
    return width if sizes.sum() > max(20, width**2 / 4) else None
