"""Take awns, bristles and stalks off kernels before they are measured."""

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap, Mask
from linelens.results.findings import Findings
from linelens.results.labels import pieces_of

_THICKEST_AWN = 0.35
"""Of the kernel's width."""
_SHORTEST_AWN, _SHORTEST_STUB = 0.2, 0.08
"""Of the kernel's width. A stub may be all that the mask holds of an awn, or only a rough tip."""
_AWNED_SAMPLE = 0.25
"""Stubs are awns where this share of the kernels has a stub or an awn."""
_LEAST_HULL_GAIN = 1.3
"""A pointed tip adds only its own area to the body's convex hull; an awn also adds the hollows beside it."""
_ROOT_PX = 0.5
_MOST_FILL = 0.76
"""Of length times width. An ellipse fills 0.785, and less with an awn."""
_MOST_SOLIDITY = 0.992


def without_awns(findings: Findings, boxes: Array, sizes: dict[str, Array]) -> tuple[LabelMap, Array]:
    """The labels of the kernels' bodies, and whether each lost an awn. `sizes` are those of the outlines.

    A morphological opening gives the body. A piece that it removes is an awn if it sticks out of the body's hull.
    """
    fill = sizes["area_px2"] / (sizes["length_px"] * sizes["width_px"])
    # A mask has no outline if it is in pieces, as where only bits of an awn were found.
    is_in_pieces = np.array([outline is None for outline in findings.outlines or ()], bool)
    found = {}
    for index in np.flatnonzero(is_in_pieces | (fill < _MOST_FILL) & (sizes["solidity"] < _MOST_SOLIDITY)):
        x0, y0, x1, y1 = boxes[index]
        awns, reach = _awns(_with_border(findings.labels[y0:y1, x0:x1] == index + 1))
        if reach:
            found[index] = awns[1:-1, 1:-1], reach
    shortest = _SHORTEST_STUB if len(found) >= _AWNED_SAMPLE * len(boxes) else _SHORTEST_AWN
    bodies, is_awned = findings.labels.copy() if found else findings.labels, np.zeros(len(boxes), bool)
    for index, (awns, reach) in found.items():
        if reach >= shortest:
            x0, y0, x1, y1 = boxes[index]
            bodies[y0:y1, x0:x1][awns], is_awned[index] = 0, True
    return bodies, is_awned


def _awns(own: Mask) -> tuple[Mask, float]:
    """With how far they reach beyond the body, in kernel widths."""
    # The rim around a hole in the mask is thin too.
    outlines = cv2.findContours(own.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    depth = _distance_from(cv2.drawContours(np.zeros(own.shape, np.uint8), outlines, -1, 1, cv2.FILLED) == 0)
    width = 2 * float(depth.max())
    radius = _THICKEST_AWN * width / 2
    beyond = _distance_from(depth > radius) - radius
    awns, is_far = np.zeros_like(own), own & (beyond > max(_SHORTEST_STUB * width, 2))
    if not is_far.any():
        return awns, 0
    # The opening's own pixel steps must not count as pieces.
    body = own & (beyond <= 1)
    pieces, body_hull = pieces_of(own & ~body)[0], _hull(body)
    for number in np.unique(pieces[is_far]):
        piece = pieces == number
        gain = cv2.contourArea(cv2.convexHull(np.r_[body_hull, _hull(piece)])) - cv2.contourArea(body_hull)
        if gain > _LEAST_HULL_GAIN * np.count_nonzero(piece):
            awns |= piece
    if not awns.any():
        return awns, 0
    # The opening reaches a little way into the awn's root.
    roots = own & (beyond > -_ROOT_PX) & (_distance_from(awns) <= 2 + _ROOT_PX)
    return awns | roots, float(beyond[awns].max()) / width


def _distance_from(mask: Mask) -> Array:
    distance: Array = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return distance


def _with_border(mask: Mask) -> Mask:
    bordered: Mask = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT).view(bool)
    return bordered


def _hull(mask: Mask) -> Array:
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull: Array = cv2.convexHull(np.concatenate(outlines))
    return hull
