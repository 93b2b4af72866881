"""Put together a seed or cell that a bold mark on it has split."""

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.results.labels import relabelled, touching_pairs
from linelens.results.regions import Regions

_LARGEST = 1.3
"""Against the usual object. Two whole ones side by side can be convex too, but they are twice as large."""
_LEAST_SOLIDITY = 0.87


def rejoined(labels: LabelMap) -> tuple[LabelMap, Array]:
    """The new labels, and which of the old ones live on. Every label must own pixels.

    Touching objects leave notches where they meet; the parts of one object have a convex outline together.
    """
    regions = Regions.of(labels)
    areas, owners = regions.areas, np.arange(len(regions))
    if len(regions) > 1:
        pairs, ranked = touching_pairs(labels) - 1, np.sort(areas)
        most = _LARGEST * ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)]
        for pair in pairs[areas[pairs].sum(1) < most]:
            members = np.flatnonzero((owners == owners[pair[0]]) | (owners == owners[pair[1]]))
            if areas[members].sum() < most and _is_convex(labels, members, regions.boxes[members]):
                owners[members] = members[areas[members].argmax()]
    is_kept = owners == np.arange(len(areas))
    return labels if is_kept.all() else relabelled(labels, np.cumsum(is_kept)[owners]), is_kept


def _is_convex(labels: LabelMap, members: Array, boxes: Array) -> bool:
    (x0, y0), (x1, y1) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    mask = (labels[y0:y1, x0:x1, None] == members + 1).any(2).view(np.uint8)
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    return bool(cv2.contourArea(outline) > _LEAST_SOLIDITY * cv2.contourArea(cv2.convexHull(outline)))
