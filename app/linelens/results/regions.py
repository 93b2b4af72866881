"""Geometry and COCO masks of all components at once, from one pass over the label map."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.cores import kernel
from linelens.frames.levels import median
from linelens.results.labels import changes
from linelens.results.rectangles import Rectangles


@dataclass(frozen=True)
class Regions:
    """Arrays hold one row for each label, label 1 first."""

    shape: tuple[int, int]
    areas: Array
    boxes: Array
    """x0, y0, x1, y1, with exclusive maxima."""
    centres: Array
    runs: Array
    """Each vertical run of pixels, by label and then from left to right. The first columns are x, y0, y1."""
    first_run: Array

    @classmethod
    def of(cls, labels: LabelMap) -> Self:
        runs, first_run = _runs(np.ascontiguousarray(labels))
        areas, boxes, centres = _moments(runs, first_run)
        return cls((labels.shape[0], labels.shape[1]), areas, boxes, centres, runs, first_run)

    def __len__(self) -> int:
        return len(self.areas)

    def only(self, keep: Array) -> Self:
        """The kept regions, as if numbered from 1 again."""
        if keep.all():
            return self
        counts = np.diff(self.first_run)
        runs, first_run = self.runs[keep.repeat(counts)], np.r_[0, np.cumsum(counts[keep])]
        return type(self)(self.shape, self.areas[keep], self.boxes[keep], self.centres[keep], runs, first_run)

    def extremes(self) -> tuple[Array, Array]:
        """Pixel corners that span each label's convex hull, and where each label's start."""
        return _extremes(self.runs, self.first_run)

    def rectangles(self) -> Rectangles:
        return Rectangles.around(*self.extremes())

    def coco_counts(self) -> list[str]:
        characters, ends = _coco_counts(self.runs, self.first_run, *self.shape)
        text = characters.tobytes().decode("ascii")
        return [text[start:stop] for start, stop in pairwise(ends.tolist())]

    def cut_by(self, window: tuple[int, int, int, int]) -> Array:
        (x0, y0, x1, y1), (left, top, right, bottom) = self.boxes.T, window
        is_cut: Array = (x0 <= left) | (y0 <= top) | (x1 >= right) | (y1 >= bottom)
        return is_cut

    def reading_order(self) -> Array:
        """Left to right within rows, where a row is half a usual component's height."""
        if not len(self):
            return np.empty(0, int)
        x, y = self.centres.T
        downward, reach = np.argsort(y, kind="stable"), median(self.boxes[:, 3] - self.boxes[:, 1]) / 2
        rows, heights, start = np.empty(len(self), int), y[downward], 0
        stops = np.searchsorted(heights, heights + reach, "right").tolist()
        while start < len(self):
            rows[downward[start : stops[start]]], start = start, stops[start]
        return np.lexsort((x, rows))


@kernel
def _runs(labels: LabelMap) -> tuple[Array, Array]:
    """The map is read row by row, as it lies in memory, and only its runs are sorted."""
    height, width = labels.shape
    outside, places = np.zeros(width, labels.dtype), np.empty(width + 1, np.int64)
    most = width
    for y in range(1, height):
        above, row = labels[y - 1], labels[y]
        for x in range(width):
            most += above[x] != row[x]
    found, tops, used = np.empty((most, 4), np.int32), np.zeros(width, np.int32), 0
    for y in range(1, height + 1):
        above = labels[y - 1]
        for x in changes(above, labels[y] if y < height else outside, places):
            found[used, 0], found[used, 1], found[used, 2], found[used, 3] = x, tops[x], y, above[x] - 1
            used, tops[x] = used + (above[x] > 0), y
    return _sorted_by(_sorted_by(found[:used], 0)[0], 3)


@kernel
def _sorted_by(rows: Array, column: int) -> tuple[Array, Array]:
    """A stable counting sort; also where the rows of each value start."""
    first = np.zeros(rows[:, column].max() + 2 if len(rows) else 1, np.int64)
    for index in range(len(rows)):
        first[rows[index, column] + 1] += 1
    first = np.cumsum(first)
    result, free = np.empty_like(rows), first.copy()
    for index in range(len(rows)):
        place = free[rows[index, column]]
        for part in range(4):
            result[place, part] = rows[index, part]
        free[rows[index, column]] = place + 1
    return result, first


@kernel
def _moments(runs: Array, first: Array) -> tuple[Array, Array, Array]:
    count = len(first) - 1
    areas, boxes, centres = np.zeros(count, np.int64), np.zeros((count, 4), np.int64), np.zeros((count, 2))
    for index in range(count):
        for run in range(first[index], first[index + 1]):
            x, y0, y1 = runs[run, 0], runs[run, 1], runs[run, 2]
            if not areas[index]:
                boxes[index, 0], boxes[index, 1] = x, y0
            boxes[index, 1], boxes[index, 2] = min(boxes[index, 1], y0), x + 1
            boxes[index, 3] = max(boxes[index, 3], y1)
            areas[index] += y1 - y0
            centres[index, 0] += (x + 0.5) * (y1 - y0)
            centres[index, 1] += (y0 + y1) / 2 * (y1 - y0)
        centres[index, 0] /= areas[index]
        centres[index, 1] /= areas[index]
    return areas, boxes, centres


@kernel
def _extremes(runs: Array, first: Array) -> tuple[Array, Array]:
    """Each label's highest and lowest pixel corner at each x, already in the order that a hull needs."""
    points, starts, used = np.empty((4 * len(runs), 2)), np.zeros(len(first), np.int64), 0
    for index in range(len(first) - 1):
        for run in range(first[index], first[index + 1]):
            for x in range(runs[run, 0], runs[run, 0] + 2):
                top = used - 2
                while top >= starts[index] and points[top, 0] > x:
                    top -= 2
                if top >= starts[index] and points[top, 0] == x:
                    points[top, 1] = min(points[top, 1], runs[run, 1])
                    points[top + 1, 1] = max(points[top + 1, 1], runs[run, 2])
                else:
                    points[used, 0], points[used, 1] = x, runs[run, 1]
                    points[used + 1, 0], points[used + 1, 1] = x, runs[run, 2]
                    used += 2
        starts[index + 1] = used
    return points[:used], starts


@kernel
def _coco_counts(runs: Array, first: Array, height: int, width: int) -> tuple[Array, Array]:
    """COCO's text: run lengths, each less the one two before it, in signed groups of five bits."""
    characters = np.empty(8 * (2 * len(runs) + len(first)), np.uint8)
    lengths = np.empty(2 * len(runs) + 1, np.int64)
    ends, written = np.zeros(len(first), np.int64), 0
    for index in range(len(first) - 1):
        used = position = 0
        for run in range(first[index], first[index + 1]):
            start, length = runs[run, 0] * height + runs[run, 1], runs[run, 2] - runs[run, 1]
            if used and start == position:
                lengths[used - 1] += length
            else:
                lengths[used], lengths[used + 1] = start - position, length
                used += 2
            position = start + length
        if position < height * width:
            lengths[used] = height * width - position
            used += 1
        for place in range(used):
            value, more = lengths[place] - (lengths[place - 2] if place > 2 else 0), True
            while more:
                group, value = value & 31, value >> 5
                more = value != (-1 if group & 16 else 0)
                characters[written] = 48 + group + 32 * more
                written += 1
        ends[index + 1] = written
    return characters[:written], ends
