"""Reasons not to trust a count."""

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Mask, Rgb
from linelens.frames.frame import as_rgb
from linelens.frames.resize import resized, resized_labels, scale_within, scaled_shape
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.tasks.objects.scale import Look, plane, usual_width

_HINT_LEVEL = 90
"""The confidence, of 255, from which the network half sees something."""
_MOST_LEFT_OVER = 0.25
_MOST_UNSEEN = 0.15
"""Of a frame in which nothing was found."""
_LEAST_WIDTH = 0.25
"""Of the model's `object_px`."""
_HALFWAY_LEVELS = (60, 200)
_MOST_UNDECIDED = 0.3
_ONE_ODD_OBJECT = 5
"""The undecided area that a coin among a few seeds may have, against the square of their width."""
_LOOKALIKE_WIDTH_PX = 9
_LOOKALIKE_PIXELS = 2e5
_COLOUR_BINS = 16
_LEAST_ODDS = 5
"""How much commoner on the objects than on the ground a colour must be to count as theirs."""
_LEAST_LOOKALIKES = 4


def doubts_of(found: Findings, main: Look, model: Model, picture: Grey | Rgb | None = None) -> list[str]:
    """The first reason that holds. Given the frame's picture, its colours are asked too."""
    if (known_width := model.card.object_px) is None:
        return []
    confidence, width = plane(main, model, "mask"), usual_width(main, model) or known_width
    is_found = resized_labels(found.labels, confidence.shape) > 0
    count = 0 if found.scores is None else len(found.scores)
    doubt = _left_over(confidence, is_found, width)
    if not doubt and count and width < _LEAST_WIDTH * known_width:
        doubt = f"The objects are about {width / main.scale:.1f} px wide, too small to tell apart. Move closer."
    if not doubt and count and "core" in model.card.outputs:
        doubt = _undecided(plane(main, model, "core"), is_found, width)
    if not doubt and count >= _LEAST_LOOKALIKES and picture is not None:
        doubt = _lookalikes(picture, is_found, width, count)
    return [doubt] if doubt else []


def _left_over(confidence: Grey, is_found: Mask, width: float) -> str | None:
    """Where the network half sees much beside the objects."""
    # What the frame cuts is often only half seen, and is not measured anyway.
    margin = min(round(width), min(confidence.shape) // 8) + 1
    left_over = np.count_nonzero(_solid((confidence > _HINT_LEVEL) & ~is_found, width)[margin:-margin, margin:-margin])
    explained = np.count_nonzero(is_found)
    if left_over <= (_MOST_LEFT_OVER * explained + width**2 if explained else _MOST_UNSEEN * confidence.size):
        return None
    share = left_over / (left_over + explained)
    return f"{share:.0%} of what looks like objects was not made out, so the count may be too low."


def _undecided(core: Grey, is_found: Mask, width: float) -> str | None:
    """A core falls steeply to its seam. Where it stays halfway, objects have been split or joined by chance."""
    is_halfway = cv2.inRange(core, *_HALFWAY_LEVELS).astype(bool) & is_found
    area, whole = np.count_nonzero(_solid(is_halfway, width)), np.count_nonzero(is_found)
    if area <= max(_MOST_UNDECIDED * whole, _ONE_ODD_OBJECT * width**2):
        return None
    return f"In {area / whole:.0%} of the objects' area it is unclear where one ends, so the count may be wrong."


def _lookalikes(picture: Grey | Rgb, is_found: Mask, width: float, count: int) -> str | None:
    """A second opinion that owes nothing to the network: spots of the objects' own colours and size."""
    shape = scaled_shape(is_found.shape, min(_LOOKALIKE_WIDTH_PX / width, scale_within(is_found, _LOOKALIKE_PIXELS)))
    small, is_found = as_rgb(resized(picture, shape)), resized_labels(is_found.view(np.uint8), shape).view(bool)
    area = np.count_nonzero(is_found) / count
    spots = _solid(_in_objects_colours(small, is_found) & ~is_found, area**0.5)
    areas = cv2.connectedComponentsWithStats(spots.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    alike = int(np.count_nonzero((areas > 0.4 * area) & (areas < 3 * area)))
    if alike < max(_LEAST_LOOKALIKES, _MOST_LEFT_OVER * count):
        return None
    return f"{alike} more spots have the colour and size of the {count} objects found, so the count may be too low."


def _in_objects_colours(picture: Rgb, is_found: Mask) -> Mask:
    """Histogram back-projection (Swain and Ballard 1991)."""
    channels, bins, ranges = [0, 1, 2], [_COLOUR_BINS] * 3, [0, 256] * 3
    own, other = (
        cv2.calcHist([picture], channels, part.view(np.uint8), bins, ranges) for part in (is_found, ~is_found)
    )
    is_theirs: Array = own / max(own.sum(), 1) > _LEAST_ODDS * other / max(other.sum(), 1)
    red, green, blue = cv2.split(picture // (256 // _COLOUR_BINS))
    mask: Mask = is_theirs.ravel().take((red.astype(np.uint16) * _COLOUR_BINS + green) * _COLOUR_BINS + blue)
    return mask


def _solid(mask: Mask, width: float) -> Mask:
    """The mask without the seams and specks that are much thinner than an object."""
    side = max(2, round(width / 3))
    solid: Mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side))).view(bool)
    return solid
