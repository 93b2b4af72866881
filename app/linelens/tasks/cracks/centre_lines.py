"""The centre lines of cracks: a thinned mask, cut at its junctions and rid of spurs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from linelens.arrays import Array, LabelMap, Mask, Points
from linelens.results.regions import Regions
from linelens.tasks.cracks.skeleton import Skeleton, Stretch

_MARGIN_PX = 2
_PINHOLE_PX = 40


@dataclass
class Line:
    """From an end or a junction to the next."""

    label: int
    points: Points
    """About a pixel apart."""
    half_widths: Array
    """Of the mask, at each point."""
    junctions: tuple[int, int]
    """The junction at each end, or 0 where the end is free."""

    @cached_property
    def tangents(self) -> Array:
        if len(self.points) < 2:
            return np.array([[1.0, 0.0]])
        along = np.gradient(self.points, axis=0)
        units: Array = along / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
        return units


def centre_lines(labels: LabelMap, regions: Regions) -> list[Line]:
    """One line at least for each label."""
    if not len(regions):
        return []
    left, top = origin = np.maximum(regions.boxes[:, :2].min(0) - _MARGIN_PX, 0)
    right, bottom = regions.boxes[:, 2:].max(0) + _MARGIN_PX
    labels = labels[top:bottom, left:right]
    solid = _without_pinholes(labels > 0)
    depth = cv2.distanceTransform(solid.view(np.uint8), cv2.DIST_L2, 3)
    skeleton = Skeleton(solid)
    stretches = skeleton.stretches()
    for _ in range(3):
        if not (spurs := _spurs(stretches, depth)):
            break
        skeleton.prune(np.concatenate(spurs))
        stretches = skeleton.stretches()
    lines = [line for stretch in stretches if (line := _line(stretch, labels, depth)).label]
    for index in set(range(len(regions))) - {line.label - 1 for line in lines}:
        lines.append(_line((regions.runs[regions.first_run[index], None, :2] - origin, (0, 0)), labels, depth))
    return [replace(line, points=line.points + origin) for line in lines]


def _without_pinholes(mask: Mask) -> Mask:
    """Fills the mask itself."""
    plane = mask.view(np.uint8)
    outlines, nesting = cv2.findContours(plane, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for index in np.flatnonzero(nesting[0, :, 3] >= 0):
        # Pick's theorem gives the pixels inside an outline.
        if cv2.contourArea(hole := outlines[index]) - len(hole) / 2 + 1 < _PINHOLE_PX:
            cv2.fillPoly(plane, [hole], 1)
    return mask


def _spurs(stretches: list[Stretch], depth: Array) -> list[Array]:
    """Side twigs no longer than the crack is wide come from its rough banks."""
    twigs, on_a_line = defaultdict(list), set[int]()
    for path, junctions in stretches:
        if junctions.count(0) == 1 and len(path) < 6 + 3 * float(max(depth[y, x] for x, y in (path[0], path[-1]))):
            twigs[max(junctions)].append(path)
        else:
            on_a_line.update(junctions)
    # A stubby crack is all twigs, and its two longest are its line.
    return [
        path
        for junction, paths in twigs.items()
        for path in (paths if junction in on_a_line else sorted(paths, key=len)[:-2])
    ]


def _line(stretch: Stretch, labels: LabelMap, depth: Array) -> Line:
    path, at_junction = stretch
    x, y = path.T
    # A mask that fills the frame has no bank, and so an endless depth.
    half_widths = np.minimum(depth[y, x], max(depth.shape))
    # Smoothing takes out the pixel steps, which would add up to 8% to the length. Odd mirroring keeps the ends.
    sigma = 1.5 + 0.3 * float(half_widths.mean())
    margin = int(4 * sigma) + 1
    padded = np.pad(path + 0.5, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    points = gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]
    if len(points) > 1:
        # Thinning stops half a width short of a free end, and a junction's own pixel is in no stretch.
        for end, inner, junction in (
            (0, min(4, len(points) - 1), at_junction[0]),
            (-1, -min(5, len(points)), at_junction[1]),
        ):
            outward = points[end] - points[inner]
            reach = 1.2 if junction else max(half_widths[end] - 0.5, 0)
            points[end] += outward * reach / max(np.hypot(*outward), 1e-6)
    return Line(int(labels[y, x].max()), points.clip(0, labels.shape[::-1]), half_widths, at_junction)
