"""Find whole missing columns, which split a table in two and so leave no empty cell in either part."""

import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array, Mask
from linelens.frames.levels import median
from linelens.tasks.pv.quads import axes_of

_TOLERANCE = 0.2
"""Of a module's short side. Aisles that are built in are rarely so near a module's width."""
_USUAL_PITCH = 1.03


def missing_columns(quads: Array, places: Array, is_whole: Mask) -> list[tuple[int, int, int]]:
    """The table, row and column of each place in an aisle that is just one module wide, between tables in line.

    `places` (N×3) are the modules' own. The aisle counts as the next column of the table before it. In a table
    that runs down the frame it is the next row.
    """
    if not len(quads):
        return []
    axes, missing = axes_of(quads), set()
    lengths = np.hypot(axes[..., 0], axes[..., 1])
    for axis, step in enumerate(np.array([(0, 0, 1), (0, 1, 0)])):
        before, after = _modules_at(places, places - step), _modules_at(places, places + step)
        inner = np.flatnonzero((after >= 0) & is_whole & is_whole[after])
        distances = np.hypot(*(quads[after[inner]] - quads[inner]).mean(1).T) / lengths[inner, axis]
        pitch = median(distances) if len(inner) else _USUAL_PITCH
        # The sides that face along the axis, and against it. A cut module still has its inner side.
        fronts, backs = (quads[:, corners].mean(1) for corners in (([1, 2], [0, 3]), ([2, 3], [0, 1]))[axis])
        for sign, starts, ends, beyond in ((1, fronts, backs, after), (-1, backs, fronts, before)):
            last = np.flatnonzero(is_whole & (beyond < 0))
            if not len(last):
                continue
            apart, other = KDTree(ends).query(starts[last] + sign * (2 * pitch - 1) * axes[last, axis])
            first, second = np.stack([last, other])[::sign]
            fits = (apart < _TOLERANCE * lengths[last].min(1)) & (places[first, 0] != places[second, 0])
            fits &= after[first] < 0
            if fits.any():
                directions = axes[last[fits]] / lengths[last[fits], :, None]
                extents = _extents(quads, places[:, 0], places[first[fits], 0], places[second[fits], 0], directions)
                # Where the two tables reach further across than along, the aisle parts two rows of tables.
                is_in_line = extents[:, axis] > extents[:, 1 - axis]
                missing |= set(map(tuple, (places[first[fits][is_in_line]] + step).tolist()))
    return sorted(missing)


def _modules_at(places: Array, wanted: Array) -> Array:
    """The index of the module at each wanted table, row and column, or -1."""
    side = np.ptp(places) + 3
    keys, sought = (each @ (side * side, side, 1) for each in (places, wanted))
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], sought, "right") - 1]
    return np.where(keys[found] == sought, found, -1)


def _extents(quads: Array, tables: Array, first: Array, second: Array, directions: Array) -> Array:
    """M×2: how far each pair of tables reaches in its two `directions` (M×2×2)."""
    extents = np.empty((len(first), 2))
    for one, other in set(zip(first.tolist(), second.tolist(), strict=True)):
        pairs = (first == one) & (second == other)
        corners = quads[(tables == one) | (tables == other)].reshape(-1, 2)
        extents[pairs] = np.ptp(directions[pairs] @ corners.T, axis=2)
    return extents
