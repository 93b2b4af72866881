"""Recognise touching kernels that a method left in one piece, and count them by their area."""

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap, Mask
from linelens.frames.levels import median
from linelens.tasks.grains.grades import WHOLE_GROUP, whole_length

_SINGLE_SOLIDITY = 0.94
_FEWEST_SINGLES = 3
_LEAST_AREA = 1.5
"""Of a whole kernel's."""
_LEAST_NOTCH = 0.12
"""Of a whole kernel's width."""
_MOST_COLOUR_DIFFERENCE = 12
"""In CIELAB, with lightness at half its weight, since shade changes that most."""


def kernels_in_each(labels: LabelMap, boxes: Array, sizes: dict[str, Array], truncated: Array) -> Array:
    """1 for a kernel, and for a clump its area over the single kernels' mean.

    A clump is much larger than a whole kernel, has the kernels' colour, and has notches where they meet.
    So a bean among rice, which is smooth, and a stone, which has another colour, each stay one.
    """
    counts = np.ones(len(boxes), int)
    is_single = (sizes["solidity"] >= _SINGLE_SOLIDITY) & ~truncated
    if is_single.sum() < _FEWEST_SINGLES:
        return counts
    # Under perspective, only sizes in the plane compare.
    areas, lengths = (
        sizes.get(f"{name}_mm{power}", sizes[f"{name}_px{power}"]) for name, power in (("area", 2), ("length", ""))
    )
    is_whole = is_single & (lengths >= WHOLE_GROUP * whole_length(lengths[is_single]))
    colours = np.c_[sizes["lab_l"] / 2, sizes["lab_a"], sizes["lab_b"]]
    is_alike = np.linalg.norm(colours - np.median(colours[is_whole], axis=0), axis=1) < _MOST_COLOUR_DIFFERENCE
    is_large = areas >= _LEAST_AREA * median(areas[is_whole])
    least_notch = max(_LEAST_NOTCH * float(median(sizes["width_px"][is_whole])), 1.5)
    for index in np.flatnonzero(is_large & is_alike):
        x0, y0, x1, y1 = boxes[index]
        if _notches(labels[y0:y1, x0:x1] == index + 1, least_notch) >= 2:
            counts[index] = max(2, round(areas[index] / areas[is_single & ~is_large].mean()))
    return counts


def _notches(own: Mask, least_depth: float) -> int:
    """The hollows between the mask and its convex hull, holes included, that are at least this deep."""
    solid = np.pad(own, 1).view(np.uint8)
    hull = cv2.fillConvexPoly(np.zeros_like(solid), cv2.convexHull(cv2.findNonZero(solid)), 1)
    depth = cv2.distanceTransform(hull, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # A pixel on the hull is 1 from the outside.
    return int(cv2.connectedComponents(((depth > least_depth + 1) & (solid == 0)).view(np.uint8))[0]) - 1
