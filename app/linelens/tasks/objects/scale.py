"""Find the scales at which a network sees a frame's objects at the size that it knows best."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Mask, Rgb
from linelens.frames.levels import histogram
from linelens.frames.resize import resized, scaled
from linelens.inference.card import LEAST_SIDE, MOST_ENLARGEMENT, width_of
from linelens.inference.model import Model

FIRST_LOOK_PX = 320
"""The long side of the coarse pass, which only estimates the objects' width."""
SMALLEST, LARGEST = 0.5, 2.6
"""The widths that one look handles well, against the model's `object_px`."""

_CLOSER = 2.5
_PLAIN_LEVEL = 200
_TOLERANCE = 1.2
_MOST_LOOKS = 3
_ENLARGED_PIXELS = 4e6
_COSTLY_PIXELS = 8e5
_AREA_DISCOUNT = 1.5
"""A pixel's vote falls with this power of its object's width. By area alone, one coin would outvote the seeds."""
_WIDTHS = width_of(np.arange(256))

_MOST_CLOSER_LOOKS = 2
_MOST_CLOSER_ENLARGEMENT = 4
_LEAST_STEP = 1.5
"""A look at a scale nearer to the last one's adds nothing."""
_LEAST_SMALL_OBJECTS = 6
_CLOSER_PIXELS = 2.5e5
"""A closer look may cost this much, or as much as the main one."""
_MARGIN_PX = 64
_CHEAP_PIXELS = 8e4
_NEIGHBOUR_ZOOM = 1.3


@dataclass
class Look:
    scale: float
    maps: Array
    """C×h×w uint8, at that scale."""
    box: tuple[int, int, int, int] | None = None
    """x0, y0, x1, y1 in the frame, if the look is at a part of it."""
    hint: Grey | None = None
    """What the look that led to this one saw here: its confidence, h×w."""


def looks_at(picture: Grey | Rgb, model: Model, size_px: float | None) -> list[Look]:
    """The main look, then looks for what it saw too large or too small, as in a steep view or a mixed lot."""
    searched = _searched(picture, model, size_px)
    main = searched[-1]
    if model.card.object_px is None:
        return [main]
    looks = [_steadied(picture, model, main)]
    if wider := _wider_look(picture, model, main):
        looks.append(_steadied(picture, model, wider))
    # Where large objects set the main scale, only the coarse pass may have seen the small ones at all.
    last = searched[0] if searched[0].scale > _LEAST_STEP * main.scale else main
    for _ in range(_MOST_CLOSER_LOOKS):
        if (closer := _closer_look(picture, model, last, max(_CLOSER_PIXELS, main.maps[0].size))) is None:
            break
        looks.append(last := closer)
    return looks


def _searched(picture: Grey | Rgb, model: Model, size_px: float | None) -> list[Look]:
    """Looks at the whole frame, of which the last is at the scale that suits most objects.

    The network answers with each object's width. A coarse pass over a small copy gives a first estimate, and the
    frame is looked at again until the estimate stands still. `size_px` saves that search.
    """
    card, (height, width) = model.card, picture.shape[:2]
    if (object_px := card.object_px) is None:
        return [Look(card.scale, model.maps(scaled(picture, card.scale)))]
    finest = float(np.clip((_ENLARGED_PIXELS / (height * width)) ** 0.5, 1, MOST_ENLARGEMENT))
    coarsest = min(LEAST_SIDE / max(height, width), finest)

    def look_at(scale: float, part: Grey | Rgb = picture) -> Look:
        scale = min(max(scale, coarsest), finest)
        return Look(scale, model.maps(scaled(part, scale)))

    def better_scale(look: Look) -> float | None:
        wanted = min(max(look.scale * object_px / (usual_width(look, model) or object_px), coarsest), finest)
        return None if 1 / _TOLERANCE < wanted / look.scale < _TOLERANCE else wanted

    def tried_on_a_window(scale: float, coarser: Look) -> float:
        for _ in range(_MOST_LOOKS):
            window = _busiest(picture, plane(coarser, model, "mask"), FIRST_LOOK_PX / scale)
            if (better := better_scale(look_at(scale, window))) is None:
                break
            scale = better
        return scale

    if size_px:
        return [look_at(object_px / size_px)]
    look = look_at(min(1, FIRST_LOOK_PX / max(height, width)))
    while look.scale < 1 and usual_width(look, model) is None:
        look = look_at(min(1, look.scale * _CLOSER))
    looks = [look]
    for turn in range(_MOST_LOOKS):
        if (scale := better_scale(look)) is None:
            break
        # The coarse pass misjudges small objects. After the window, the whole frame has the last word.
        if not turn and height * width * scale**2 > _COSTLY_PIXELS:
            scale = tried_on_a_window(scale, look)
        looks.append(look := look_at(scale))
    return looks


def plane(look: Look, model: Model, output: str) -> Grey:
    levels: Grey = look.maps[[*map(str, model.card.outputs)].index(output)]
    return levels


def usual_width(look: Look, model: Model, where: Mask | None = None) -> float | None:
    """The median width, at the look's scale, of the objects that are plainly there."""
    sizes = histogram(plane(look, model, "size"), plane(look, model, "mask") > _PLAIN_LEVEL if where is None else where)
    votes = np.cumsum(sizes / _WIDTHS**_AREA_DISCOUNT)
    width = float(_WIDTHS[np.searchsorted(votes, votes[-1] / 2)])
    return width if sizes.sum() > max(20, width**2 / 4) else None


def _steadied(picture: Grey | Rgb, model: Model, look: Look) -> Look:
    """Where a look is cheap, its mean with mirrored ones a little closer and further. Their errors differ."""
    if look.maps[0].size > _CHEAP_PIXELS:
        return look
    closer, further = (
        np.flip(model.maps(cv2.flip(scaled(picture, look.scale * zoom), axis)), axis + 1)
        for axis, zoom in enumerate((_NEIGHBOUR_ZOOM, 1 / _NEIGHBOUR_ZOOM))
    )
    total = look.maps.astype(np.uint16)
    for maps in (closer, further):
        total += np.stack([resized(np.ascontiguousarray(each), total.shape[1:]) for each in maps])
    return replace(look, maps=((total + 1) // 3).astype(np.uint8))


def _with_widths(look: Look, model: Model, least: float, most: float) -> Mask:
    """The objects' pixels whose width, against the model's `object_px`, lies in this range."""
    low, high = np.searchsorted(_WIDTHS, np.multiply((least, most), model.card.object_px or 1)).tolist()
    sizes = plane(look, model, "size")
    chosen = ((plane(look, model, "mask") > 127) & (sizes >= low) & (sizes <= min(high, 255))).view(np.uint8)
    # The rims of all objects stray in size.
    solid: Mask = cv2.morphologyEx(chosen, cv2.MORPH_OPEN, np.ones((3, 3))).view(bool)
    return solid


def _wider_look(picture: Grey | Rgb, model: Model, main: Look) -> Look | None:
    if (width := usual_width(main, model, _with_widths(main, model, LARGEST, np.inf))) is None:
        return None
    least = LEAST_SIDE / max(picture.shape[:2])
    scale = max(main.scale * (model.card.object_px or 1) / width * _TOLERANCE, least)
    if scale > main.scale / _LEAST_STEP:
        return None
    maps = model.maps(scaled(picture, scale))
    return Look(scale, maps, hint=resized(plane(main, model, "mask"), maps.shape[1:]))


def _closer_look(picture: Grey | Rgb, model: Model, last: Look, budget: float) -> Look | None:
    is_small = _with_widths(last, model, 0, SMALLEST)
    width = usual_width(last, model, is_small)
    if width is None or np.count_nonzero(is_small) < _LEAST_SMALL_OBJECTS * width**2:
        return None
    x, y, columns, rows = cv2.boundingRect(is_small.view(np.uint8))
    left, top = max(x - _MARGIN_PX, 0), max(y - _MARGIN_PX, 0)
    hint = plane(last, model, "mask")[top : y + rows + _MARGIN_PX, left : x + columns + _MARGIN_PX]
    corners = np.add([(0, 0), hint.shape[::-1]], (left, top)) / last.scale + (last.box or (0, 0))[:2]
    x0, y0, x1, y1 = np.minimum(corners.round(), picture.shape[1::-1]).astype(int).ravel().tolist()
    wanted = last.scale * (model.card.object_px or 1) / width / _TOLERANCE
    scale = min(wanted, _MOST_CLOSER_ENLARGEMENT, (budget / ((x1 - x0) * (y1 - y0))) ** 0.5)
    if scale < last.scale * _LEAST_STEP:
        return None
    maps = model.maps(scaled(picture[y0:y1, x0:x1], scale))
    return Look(scale, maps, (x0, y0, x1, y1), resized(np.ascontiguousarray(hint), maps.shape[1:]))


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
