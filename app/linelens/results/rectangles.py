"""The smallest rotated rectangle around each of many point sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from linelens.arrays import Array, Points
from linelens.cores import kernel


@dataclass(frozen=True)
class Rectangles:
    corners: Array
    """N×4×2, clockwise on the screen from the top left."""
    hull_areas: Array

    @classmethod
    def around(cls, points: Points, first: Array) -> Self:
        """Set i is points[first[i]:first[i + 1]]."""
        corners, hull_areas = _smallest(np.ascontiguousarray(points, float), first.astype(np.int64))
        return cls(from_top_left(corners), hull_areas)

    @classmethod
    def around_each(cls, outlines: Sequence[Points] | Array) -> Self:
        if isinstance(outlines, np.ndarray) and outlines.ndim == 3:
            return cls.around(outlines.reshape(-1, 2), np.arange(len(outlines) + 1) * outlines.shape[1])
        return cls.around(np.concatenate([np.empty((0, 2)), *outlines]), np.cumsum([0, *map(len, outlines)]))

    def dimensions(self) -> tuple[Array, Array, Array]:
        """Lengths, widths, and the long sides' angles in degrees from +x toward +y, in [0, 180)."""
        top, side = self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 1]
        across, down = np.hypot(*top.T), np.hypot(*side.T)
        long_side = np.where((across >= down - 1e-9)[:, None], top, side)
        angles = np.degrees(np.arctan2(long_side[:, 1], long_side[:, 0])).round(2) % 180
        return np.maximum(across, down), np.minimum(across, down), angles.round(2)


def from_top_left(corners: Array) -> Array:
    """Clockwise quadrilaterals, N×4×2, each rolled to start at its top left."""
    start = (corners @ (1, 1 + 1e-6)).argmin(1)
    rolled: Array = corners[np.arange(len(corners))[:, None], (start[:, None] + np.arange(4)) % 4]
    return rolled


@kernel
def _hull(points: Points) -> Points:
    """Andrew's monotone chain. A Shell sort compiles in a fraction of the time that NumPy's takes."""
    xs, ys, count = points[:, 0].copy(), points[:, 1].copy(), len(points)
    step = 0
    for index in range(1, count):
        step |= xs[index] < xs[index - 1] or (xs[index] == xs[index - 1] and ys[index] < ys[index - 1])
    while 0 < step < count // 9:
        step = 3 * step + 1
    while step:
        for index in range(step, count):
            x, y, place = xs[index], ys[index], index
            while place >= step and (xs[place - step], ys[place - step]) > (x, y):
                xs[place], ys[place] = xs[place - step], ys[place - step]
                place -= step
            xs[place], ys[place] = x, y
        step //= 3
    hull, size, floor = np.empty((2 * count, 2)), 0, 2
    for turn in range(2 * count - 1):
        index = turn if turn < count else 2 * count - 2 - turn
        if turn == count:
            floor = size + 1
        while size >= floor:
            x, y = hull[size - 2, 0], hull[size - 2, 1]
            if (hull[size - 1, 0] - x) * (ys[index] - y) > (hull[size - 1, 1] - y) * (xs[index] - x):
                break
            size -= 1
        hull[size, 0], hull[size, 1] = xs[index], ys[index]
        size += 1
    return hull[:size]


@kernel
def _climbed(hull: Points, origin: int, start: int, cos: float, sin: float) -> tuple[int, float]:
    """From `start` on around the hull, the point that lies furthest in a direction from point `origin`, and how far."""
    count, x, y = len(hull) - 1, hull[origin, 0], hull[origin, 1]
    best, most = start, -np.inf
    for place in range(start, origin + count + 1):
        point = place - count * (place > count)
        reach = (hull[point, 0] - x) * cos + (hull[point, 1] - y) * sin
        # Between points that nearly coincide, rounding may look like a descent.
        if reach < most - 1e-9:
            break
        if reach > most:
            best, most = place, reach
    return best, max(most, 0.0)


@kernel
def _smallest(points: Points, first: Array) -> tuple[Array, Array]:
    """By rotating calipers (Toussaint, 1983): as a side turns from edge to edge, the other three only move on."""
    corners, hull_areas = np.zeros((len(first) - 1, 4, 2)), np.zeros(len(first) - 1)
    for index in range(len(first) - 1):
        hull, least = _hull(points[first[index] : first[index + 1]]), np.inf
        furthest = np.zeros(3, np.int64)
        for edge in range(len(hull) - 1):
            x, y = hull[edge, 0], hull[edge, 1]
            dx, dy = hull[edge + 1, 0] - x, hull[edge + 1, 1] - y
            hull_areas[index] += (x * dy - y * dx) / 2
            length = np.sqrt(dx * dx + dy * dy)
            cos, sin = dx / length, dy / length
            furthest[0], ahead = _climbed(hull, edge, max(furthest[0], edge), cos, sin)
            furthest[1], depth = _climbed(hull, edge, max(furthest[1], furthest[0]), -sin, cos)
            furthest[2], behind = _climbed(hull, edge, max(furthest[2], furthest[1]), -cos, -sin)
            if (ahead + behind) * depth < least - 1e-9:
                least = (ahead + behind) * depth
                for corner, (u, v) in enumerate(((-behind, 0.0), (ahead, 0.0), (ahead, depth), (-behind, depth))):
                    corners[index, corner, 0] = x + u * cos - v * sin
                    corners[index, corner, 1] = y + u * sin + v * cos
    return corners, hull_areas
