"""Group module candidates into tables, and give each its row and column.

1. Each candidate gets four corners, and is whole if they fit it well and the frame does not cut it.
2. Whole neighbours of one size that lie squarely side by side are linked, each link a step of one row or column.
3. A table is all that the links reach from one module. Cut modules then join the tables that they touch.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.frames.levels import median
from linelens.results.labels import touching_pairs
from linelens.results.regions import Regions
from linelens.tasks.pv.quads import areas_of, axes_of, fit_quads, in_sides

Cell = tuple[int, int]
"""Row, column."""
Table = dict[Cell, int]
"""The candidate in each cell."""

_WIDEST_GAP = 0.3
"""Between the modules of one table, as a share of their short side."""
_FILL_TOLERANCE, _ROUGH_FILL_TOLERANCE = 0.15, 0.25
_OUTLINE_ERROR_PX, _OUTLINE_ERROR_SHARE = 0.3, 0.045
"""An outline's mean distance from its four sides may be this, and this share of the short side."""
_LEAST_SIDE_PX, _LONGEST = 2.5, 6
_SIZE_TOLERANCE = 0.3
_SIDEWAYS_TOLERANCE = 0.3
"""Both are between linked neighbours, in module sides."""
_LONGEST_CUT, _BROAD_CUT = 1.4, 0.4
"""In module sides. A cut piece that is longer than the first and narrower than the second is a rim, and no module."""
_CENTRE_TOLERANCE = 0.25


@dataclass
class Candidates:
    labels: LabelMap
    quads: Array
    centres: Array
    areas: Array
    is_cut: Array
    is_solid: Array
    """Whether it roughly fills its quadrilateral."""
    is_quad: Array
    is_whole: Array
    """Neither cut by the frame nor misshapen."""
    short_side: float

    @classmethod
    def of(cls, labels: LabelMap, regions: Regions) -> Self:
        """Every label must own pixels."""
        quads, errors = fit_quads(labels)
        is_cut = regions.cut_by((1, 1, labels.shape[1] - 1, labels.shape[0] - 1))
        sides = np.linalg.norm(axes_of(quads), axis=2)
        fill = regions.areas / np.maximum(areas_of(quads), 1e-6)
        is_quad = (np.abs(fill - 1) < _FILL_TOLERANCE) & (
            errors < _OUTLINE_ERROR_PX + _OUTLINE_ERROR_SHARE * sides.min(1)
        )
        is_quad &= (sides.min(1) > _LEAST_SIDE_PX) & (sides.max(1) < _LONGEST * sides.min(1))
        is_whole = is_quad & ~is_cut
        short_side = float(median(sides[is_whole].min(1) if is_whole.any() else sides.min(1)))
        return cls(
            labels,
            quads,
            np.where(is_whole[:, None], quads.mean(1), regions.centres),
            regions.areas,
            is_cut,
            np.abs(fill - 1) < _ROUGH_FILL_TOLERANCE,
            is_quad,
            is_whole,
            short_side,
        )

    @cached_property
    def adjacent(self) -> Array:
        """The pairs that no more than a gap within a table parts."""
        step = max(1, int(self.short_side / 20))
        labels, reach = self.labels[::step, ::step], max(1, round(_WIDEST_GAP / 2 * self.short_side / step))
        labels = labels.astype(np.uint16 if len(self.quads) < 1 << 16 else np.float32)  # OpenCV dilates no int32.
        grown = cv2.dilate(labels, np.ones((2 * reach + 1,) * 2, np.uint8))
        return touching_pairs(cv2.copyTo(labels, (labels > 0).view(np.uint8), grown).astype(np.int32)) - 1

    def row_direction(self) -> Array:
        """Of the array's two directions, the one nearer to +x."""
        quads = self.quads[self.is_whole] if self.is_whole.any() else self.quads
        axes = axes_of(quads).reshape(-1, 2) @ (1, 1j)
        angle = np.angle((axes**4 / np.maximum(np.abs(axes), 1e-9) ** 3).sum()) / 4
        return np.array([np.cos(angle), np.sin(angle)])


def place_facts(places: list[tuple[int, int, int]], recovered: list[bool]) -> dict[str, list[Any]]:
    """From each module's table, row and column."""
    columns = np.reshape(places, (-1, 3)).T.tolist()
    return dict(zip(("table", "row", "column"), columns, strict=True)) | {"recovered": recovered}


def group(candidates: Candidates) -> list[Table]:
    """The tables, largest first. Also turns each quadrilateral to start at its top left, as its table is read."""
    quads, direction = candidates.quads, candidates.row_direction()
    sides = np.roll(quads, -1, 1) - quads
    sides = (sides - np.roll(sides, 2, 1)) @ (1, 1j)
    turns = (sides.conj() * complex(*direction) / np.maximum(np.abs(sides), 1e-9)).real.argmax(1)
    quads[:] = np.take_along_axis(quads, ((turns[:, None] + np.arange(4)) % 4)[..., None], 1)
    pairs = candidates.adjacent
    links = _links(candidates, pairs)
    tables = []
    placed: set[int] = set()
    for seed in np.flatnonzero(candidates.is_whole).tolist():
        if seed not in placed:
            tables.append(_spread(seed, links, placed))
    tables.sort(key=len, reverse=True)
    _attach_cut(candidates, pairs, tables, placed)
    return tables


def _links(candidates: Candidates, pairs: Array) -> dict[int, list[tuple[int, Cell]]]:
    """Whole neighbours of one size that lie squarely side by side."""
    axes, centres = axes_of(candidates.quads), candidates.centres
    first, second = pairs[candidates.is_whole[pairs].all(1)].T
    shared = (axes[first] + axes[second]) / 2
    lengths = np.linalg.norm(shared, axis=2)
    is_alike = (np.linalg.norm(axes[first] - axes[second], axis=2) < _SIZE_TOLERANCE * lengths).all(1)
    first, second, shared, lengths = first[is_alike], second[is_alike], shared[is_alike], lengths[is_alike]
    offsets = in_sides(centres[second] - centres[first], shared)
    steps = np.round(offsets).astype(int)
    slack = np.where(steps, (_WIDEST_GAP * lengths.min(1, keepdims=True) + 0.5) / lengths, _SIDEWAYS_TOLERANCE)
    is_square = (np.abs(steps).sum(1) == 1) & (np.abs(offsets - steps) < slack).all(1)
    links = defaultdict(list)
    for one, other, (across, down) in zip(*(part[is_square].tolist() for part in (first, second, steps)), strict=True):
        links[one].append((other, (down, across)))
        links[other].append((one, (-down, -across)))
    return links


def _spread(seed: int, links: dict[int, list[tuple[int, Cell]]], placed: set[int]) -> Table:
    """The table of all that links reach from the seed, breadth first."""
    table, waiting = {(0, 0): seed}, deque([(0, 0)])
    placed.add(seed)
    while waiting:
        row, column = waiting.popleft()
        for other, (down, across) in links[table[row, column]]:
            cell = (row + down, column + across)
            if other not in placed and cell not in table:
                table[cell] = other
                placed.add(other)
                waiting.append(cell)
    return table


def _attach_cut(candidates: Candidates, pairs: Array, tables: list[Table], placed: set[int]) -> None:
    """A cut module's centroid still lies in its own cell, which a neighbour's axes can name."""
    axes, centres = axes_of(candidates.quads), candidates.centres.copy()
    neighbours = defaultdict(list)
    both_ways = np.concatenate([pairs, pairs[:, ::-1]])
    for one, other in both_ways[candidates.is_cut[both_ways[:, 1]]].tolist():
        neighbours[one].append(other)

    def extend(table: Table) -> None:
        waiting = deque(cell for cell, index in table.items() if index in neighbours)
        while waiting:
            row, column = waiting.popleft()
            index = table[row, column]
            (top_x, top_y), (left_x, left_y) = axes[index].tolist()
            if abs(area := top_x * left_y - top_y * left_x) < 1 or placed.issuperset(neighbours[index]):
                continue
            to_sides = np.array([(left_y, -top_y), (-left_x, top_x)]) / area
            for other in neighbours[index]:
                step = [
                    min(max(round(each), -1), 1) for each in ((centres[other] - centres[index]) @ to_sides).tolist()
                ]
                cell = (row + step[1], column + step[0])
                if other in placed or cell in table:
                    continue
                extents = [max(each) - min(each) for each in (candidates.quads[other] @ to_sides).T.tolist()]
                if max(extents) < _LONGEST_CUT or min(extents) > _BROAD_CUT:
                    table[cell] = other
                    placed.add(other)
                    waiting.append(cell)
                    axes[other] = axes[index]
                    # Along the step the centroid is trusted only where the module is not cut short.
                    ideal = centres[index] + np.array(step) @ axes[index]
                    centres[other] = (
                        centres[other]
                        if np.hypot(*(centres[other] - ideal)) < _CENTRE_TOLERANCE * candidates.short_side
                        else ideal
                    )

    for table in tables:
        extend(table)
    for seed in np.argsort(-areas_of(candidates.quads)).tolist():
        if candidates.is_cut[seed] and seed not in placed:
            placed.add(seed)
            tables.append({(0, 0): seed})
            extend(tables[-1])
