"""Join the pieces of a broken crack, and drop what is too short to be one."""

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from linelens.arrays import Array, LabelMap, Mask
from linelens.results.labels import only, pieces_of
from linelens.results.regions import Regions

_POINT_SPACING = 3


def joined(mask: Mask, gap_px: float, min_length_px: float) -> LabelMap:
    """The cracks of a mask. A piece reaches across no more than `gap_px`, nor far beyond its own length."""
    bridged = mask.astype(np.uint8, order="C")
    for start, end in _bridges(bridged, gap_px):
        cv2.line(bridged, start, end, 1)
    labels = pieces_of(bridged)[0]
    boxes = Regions.of(labels).boxes
    return only(labels, np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T) >= min_length_px)


def _bridges(mask: Array, gap_px: float) -> list[tuple[list[int], list[int]]]:
    """The shortest links that leave no two near pieces apart."""
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    if len(outlines) < 2 or not gap_px:
        return []
    # A piece is known by its outer outline, which is the parent of its holes'.
    count, parents = len(outlines), nesting[0, :, 3]
    pieces = np.where(parents < 0, np.arange(count), parents)
    samples = [outline[:: max(_POINT_SPACING, int(gap_px / 8)), 0] for outline in outlines]
    points, owners = np.concatenate(samples), pieces.repeat([*map(len, samples)])
    lengths = np.hypot(*np.array([cv2.boundingRect(outline)[2:] for outline in outlines]).T)
    pairs = KDTree(points).query_pairs(gap_px, output_type="ndarray")
    pairs = pairs[owners[pairs[:, 0]] != owners[pairs[:, 1]]]
    gaps = np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T)
    within_reach = gaps <= 3 + 1.5 * lengths[owners[pairs]].min(1)
    pairs = pairs[within_reach][np.argsort(gaps[within_reach], kind="stable")]
    keys = np.sort(owners[pairs], 1).astype(np.int64) @ (count, 1)
    groups, bridges = DisjointSet(range(count)), []
    for first, second in pairs[np.sort(np.unique(keys, return_index=True)[1])]:
        if groups.merge(owners[first], owners[second]):
            bridges.append((points[first].tolist(), points[second].tolist()))
    return bridges
