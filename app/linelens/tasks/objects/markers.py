"""Watershed markers from a mask's shape, and the repair of over-segmentation."""

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from linelens.arrays import Array, Grey, LabelMap, Mask
from linelens.results.findings import Findings
from linelens.results.labels import pieces_of, relabelled, statistics
from linelens.tasks.objects.enlarge import at_full_size
from linelens.tasks.objects.flood import flooded
from linelens.tasks.objects.foreground import Foreground, depth_of


def relief(mask: Mask, radius: float) -> Grey:
    """The distance transform in 8 bits, with the usual radius at 100."""
    heights: Grey = cv2.convertScaleAbs(
        cv2.GaussianBlur(depth_of(mask, is_exact=True), (0, 0), 0.7), alpha=100 / radius
    )
    return heights


def basins(mask: Mask, radius: float, neck: float) -> LabelMap:
    """One region for each summit of the distance transform that a neck under `neck` of its height sets apart."""
    heights = relief(mask, radius)
    summits, count = pieces_of(mask & (heights >= cv2.dilate(heights, np.ones((3, 3)))))
    labels = flooded(summits, heights, mask)
    tops = np.r_[0, statistics(summits, heights, count)[3]]
    groups = DisjointSet(range(count + 1))
    for first, second, saddle in _contacts(labels, heights):
        one, other = groups[first], groups[second]
        lower = min(tops[one], tops[other])
        # Half a pixel of depth is the noise of a digital outline.
        if one != other and (saddle > neck * lower or lower - saddle < 40 / radius):
            groups.merge(one, other)
            tops[groups[one]] = max(tops[one], tops[other])
    return _merged(labels, groups)


def without_crumbs(labels: LabelMap, least_area: float) -> LabelMap:
    """Small regions join a neighbour, the smallest pairs last; those without one stay."""
    areas = np.bincount(labels.ravel())
    if not (areas[1:] < least_area).any():
        return labels
    groups = DisjointSet(range(len(areas)))
    for first, second, _ in _contacts(labels, depth_of(labels > 0)):
        one, other = groups[first], groups[second]
        if one != other and min(areas[one], areas[other]) < least_area:
            groups.merge(one, other)
            areas[groups[one]] = areas[one] + areas[other]
    return _merged(labels, groups)


def usual_area(labels: LabelMap) -> float:
    """The area of the region that the median pixel lies in."""
    areas = np.sort(np.bincount(labels.ravel(), minlength=2)[1:])
    return float(areas[np.searchsorted(np.cumsum(areas), areas.sum() / 2)])


def as_findings(labels: LabelMap, foreground: Foreground, shape: tuple[int, int]) -> Findings:
    # Filled mottles are foreground, though their contrast is low.
    confidence = np.maximum(foreground.contrast, foreground.mask * np.uint8(min(foreground.threshold + 1, 255)))
    return Findings(at_full_size(labels, confidence, foreground.threshold, shape), working_scale=foreground.scale)


def _contacts(labels: LabelMap, heights: Array) -> list[list[int]]:
    """Each pair of touching regions with the height of the pass between them, highest first."""
    flat, levels, rows = labels.ravel(), heights.ravel(), []
    for step in (1, labels.shape[1]):
        here = np.flatnonzero(flat[:-step] != flat[step:])
        here = here[(flat[here] > 0) & (flat[here + step] > 0) & (((here + 1) % labels.shape[1] > 0) | (step > 1))]
        pairs = np.sort(np.c_[flat[here], flat[here + step]], 1)
        rows.append(np.c_[pairs, np.minimum(levels[here], levels[here + step])].astype(np.int64))
    table = np.concatenate(rows)
    table = table[np.argsort(-table[:, 2], kind="stable")]
    contacts: list[list[int]] = table[
        np.sort(np.unique(table[:, 0] << 32 | table[:, 1], return_index=True)[1])
    ].tolist()
    return contacts


def _merged(labels: LabelMap, groups: DisjointSet) -> LabelMap:
    roots = [groups[label] for label in range(1, len(groups))]
    return relabelled(labels, np.unique(roots, return_inverse=True)[1] + 1)
