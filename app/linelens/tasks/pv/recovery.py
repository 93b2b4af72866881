"""Look into a table's empty cells: a faint module looks like its neighbours, and a real gap does not."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.tasks.pv.quads import axes_of, paint, sampled
from linelens.tasks.pv.tables import Cell

_STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_GRID = (6, 6)
_INSET = 0.12
_ROUNDS = 8


@dataclass
class Module:
    quad: Array
    label: int
    is_whole: bool
    is_recovered: bool = False


Modules = dict[Cell, Module]


def recover(tables: list[Modules], picture: Array, labels: LabelMap, least_neighbours: int) -> list[list[Cell]]:
    """Add the faint modules to the tables and the labels, and return each table's gaps."""
    judged: list[set[Cell]] = [set() for _ in tables]
    gaps: list[list[Cell]] = [[] for _ in tables]
    label = int(labels.max())
    for table, seen, empty in zip(tables, judged, gaps, strict=True):
        if sum(module.is_whole for module in table.values()) < 3:
            continue
        pitch, tolerance = _habits(table, picture)
        for _ in range(_ROUNDS):
            cells, quads, models = _predictions(table, pitch, least_neighbours, seen)
            if not cells:
                break
            is_open = (quads > 1).all((1, 2)) & (quads < np.subtract(labels.shape[::-1], 1)).all((1, 2))
            is_open &= (sampled(labels, quads, _GRID, _INSET) > 0).mean((1, 2, 3)) < 0.2
            unlikeness = _unlikeness(sampled(picture, quads, _GRID, _INSET), sampled(picture, models, _GRID, _INSET))
            for cell, quad, is_free, is_like in zip(cells, quads, is_open, unlikeness < tolerance, strict=True):
                if is_free and is_like:
                    label += 1
                    table[cell] = Module(quad, label, is_whole=True, is_recovered=True)
                    paint(labels, quad[None], np.array([label]))
                elif is_free:
                    empty.append(cell)
                seen.add(cell)
    return [[cell for cell in empty if _is_inside(table, cell)] for table, empty in zip(tables, gaps, strict=True)]


def _unlikeness(patches: Array, models: Array) -> Array:
    """By the middle and the lower levels, which a hot spot does not change."""
    own, other = (np.percentile(each, (25, 50), axis=(1, 2)) for each in (patches, models))
    difference: Array = np.abs(own - other).max((0, 2))
    return difference


def _habits(table: Modules, picture: Array) -> tuple[Array, float]:
    """The distance between neighbours in module sides, across and down, and how much neighbours may differ."""
    whole = {cell: module.quad for cell, module in table.items() if module.is_whole}
    pitch, pairs = np.full(2, 1.03), []
    for axis, (down, across) in enumerate(_STEPS[:2]):
        found = [
            (quad, whole[row + down, column + across])
            for (row, column), quad in whole.items()
            if (row + down, column + across) in whole
        ]
        if found:
            first, second = np.moveaxis(np.array(found), 1, 0)
            pitch[axis] = np.median(np.hypot(*(second - first).mean(1).T) / np.hypot(*axes_of(first)[:, axis].T))
            pairs += found
    both: Array = np.array(pairs).reshape(-1, 2, 4, 2)
    patches = (sampled(picture, both[:, side], _GRID, _INSET) for side in (0, 1))
    return pitch, 4 + 2.5 * float(np.median(_unlikeness(*patches))) if pairs else 0


def _predictions(table: Modules, pitch: Array, least: int, seen: set[Cell]) -> tuple[list[Cell], Array, Array]:
    """The empty cells with enough whole neighbours, where their modules would lie, and a neighbour of each."""
    around = defaultdict(list)
    for (row, column), module in table.items():
        for down, across in _STEPS:
            cell = (row + down, column + across)
            if module.is_whole and cell not in table and cell not in seen:
                around[cell].append((module.quad, (across, down)))
    # A table may prove longer than it seemed, but never deeper: beside it lies ground of its own width.
    spans = np.array(list(table))
    depth = int(np.ptp(spans, axis=0).argmin())
    first, last = spans[:, depth].min(), spans[:, depth].max()
    cells = [cell for cell, neighbours in around.items() if len(neighbours) >= least and first <= cell[depth] <= last]
    if not cells:
        return [], np.empty(0), np.empty(0)
    quads, steps = (np.array(part) for part in zip(*(each for cell in cells for each in around[cell]), strict=True))
    counts = np.array([len(around[cell]) for cell in cells])
    starts = np.cumsum(counts) - counts
    shifted = quads + (steps * pitch)[:, None] @ axes_of(quads)
    return cells, np.add.reduceat(shifted, starts) / counts[:, None, None], quads[starts]


def _is_inside(table: Modules, cell: Cell) -> bool:
    """Beyond a table's end is no gap."""
    rows, columns = zip(*table, strict=True)
    is_within = min(rows) <= cell[0] <= max(rows) and min(columns) <= cell[1] <= max(columns)
    return is_within and sum((cell[0] + down, cell[1] + across) in table for down, across in _STEPS) >= 2
