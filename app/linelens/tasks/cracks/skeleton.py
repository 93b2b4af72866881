"""Thinning (Guo and Hall, 1989) and the stretches of a skeleton, in time that follows the cracks and not the frame."""

from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array, Mask
from linelens.cores import kernel
from linelens.results.unions import joined_groups

Stretch = tuple[Array, tuple[int, int]]
"""Pixels (x, y) in order, and the junction at each end, or 0 where the end is free."""

_ONE_JUNCTION_PX = 3


class Skeleton:
    def __init__(self, mask: Mask) -> None:
        # With a border, and flattened, each pixel's neighbours lie at fixed steps: anticlockwise from the east.
        self._width = width = mask.shape[1] + 2
        self._steps = np.array([1, 1 - width, -width, -width - 1, -1, width - 1, width, width + 1])
        self._plane = np.pad(mask, 1).view(np.uint8).ravel()
        self._pixels = np.flatnonzero(self._plane.view(bool))
        self._thin()

    def prune(self, points: Array) -> None:
        self._plane[(points + 1) @ (1, self._width)] = 0
        self._thin()

    def stretches(self) -> list[Stretch]:
        """The lines between ends and junctions, and the rings."""
        degrees = self._around(self._pixels).sum(1)
        forks = self._pixels[degrees > 2]
        unwalked = self._plane.copy()
        unwalked[forks] = 0
        order, first = _walked(unwalked, self._pixels[degrees <= 2], self._steps)
        points = self._points(order)
        ends = _junctions_at(points[np.c_[first[:-1], first[1:] - 1]], self._points(forks))
        # A lone pixel with its neighbours all on one side is a twig, and so has a free end.
        around = self._around(order[first[:-1]])
        ends[(np.diff(first) == 1) & ((around > np.roll(around, 1, 1)).sum(1) == 1), 0] = 0
        return [
            (points[start:stop], tuple(pair))
            for (start, stop), pair in zip(pairwise(first), ends.tolist(), strict=True)
        ]

    def _around(self, pixels: Array) -> Array:
        neighbours: Array = self._plane[pixels[:, None] + self._steps]
        return neighbours

    def _thin(self) -> None:
        _peel(self._plane, self._pixels, self._steps, _REMOVABLE)
        self._pixels = self._pixels[self._plane[self._pixels] > 0]

    def _points(self, pixels: Array) -> Array:
        points: Array = np.column_stack(np.divmod(pixels, self._width)[::-1]) - 1
        return points


def _junctions_at(ends: Array, forks: Array) -> Array:
    """For each point, the number of the junction that it touches, or 0. Forks close together are one junction."""
    if not len(forks):
        return np.zeros(ends.shape[:-1], int)
    tree = KDTree(forks)
    pairs = tree.query_pairs(_ONE_JUNCTION_PX, np.inf, output_type="ndarray")
    numbers = joined_groups(len(forks), np.ascontiguousarray(pairs, np.int64)).astype(int)
    touched: Array = np.append(numbers + 1, 0)[tree.query(ends, p=np.inf, distance_upper_bound=1.5)[1]]
    return touched


def _removable() -> Array:
    """2×256: whether either of the alternating passes removes a pixel, by its neighbours as bits."""
    around = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = around[::2], around[1::2], np.roll(around[::2], -1, 0)
    keeps_connection = (~sides & (corners | next_sides)).sum(0) == 1
    arc = np.minimum((sides | corners).sum(0), (corners | next_sides).sum(0))
    is_sheltered = np.array([(around[1 + k] | around[2 + k] | ~around[k - 1]) & around[k] for k in (0, 4)])
    table: Array = keeps_connection & (arc >= 2) & (arc <= 3) & ~is_sheltered
    return table


_REMOVABLE = _removable()


@kernel
def _peel(plane: Array, pixels: Array, steps: Array, removable: Array) -> None:
    """After the first two passes, only the neighbours of removed pixels are looked at again."""
    fresh, older, turn = pixels, pixels[:0], 0
    while len(fresh) + len(older):
        doomed, count = np.empty(len(fresh) + len(older), np.int64), 0
        for group in (older, fresh):
            for pixel in group:
                if plane[pixel] == 1:
                    bits = 0
                    for bit in range(8):
                        bits |= (plane[pixel + steps[bit]] > 0) << bit
                    if removable[turn, bits]:
                        plane[pixel], doomed[count], count = 2, pixel, count + 1
        for pixel in doomed[:count]:
            plane[pixel] = 0
        bared, used = np.empty(8 * count + 1, np.int64), 0
        for pixel in doomed[:count]:
            for step in steps:
                bared[used], used = pixel + step, used + plane[pixel + step]
        fresh, older, turn = bared[:used], fresh, 1 - turn


@kernel
def _walked(unwalked: Array, pixels: Array, steps: Array) -> tuple[Array, Array]:
    """The pixels stretch by stretch, and where each stretch starts. Those with an end go first; rings remain."""
    order, first, used = np.empty_like(pixels), [0], 0
    for most_neighbours in (1, 2):
        for start in pixels:
            neighbours = 0
            for step in steps:
                neighbours += unwalked[start + step]
            if neighbours > most_neighbours or not unwalked[start]:
                continue
            pixel = start
            while unwalked[pixel]:
                unwalked[pixel], order[used], used = 0, pixel, used + 1
                for step in steps:
                    if unwalked[pixel + step]:
                        pixel += step
                        break
            first.append(used)
    return order, np.array(first)
