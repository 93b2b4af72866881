"""How much warmer whole modules and tables are than their like, apart from vignetting, wind and reflections."""

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from linelens.arrays import Array, Mask
from linelens.frames.levels import median
from linelens.tasks.pv.quads import axes_of, in_sides
from linelens.tasks.pv.thermal.patches import COLUMNS, ROWS, Patches, middles

_COMPARED = 5
_AISLE = 0.15
"""In module sides, beyond the usual gap."""
_SOUND_SHARE = 0.3
"""So much of a table, at least, is taken to be sound."""


def seam_steps(patches: Patches) -> tuple[Array, Array]:
    """The pairs of modules that share a seam (M×2), and by how much the level jumps from the first to the second.

    An electrical fault ends at the module's frame, whereas light and wind run on across it. So the jump is the
    difference between the bands on either side, less what the slope within the two modules explains.
    """
    body = patches.plain
    profiles = (middles(body[:, 2:-2], 1), middles(body[:, :, 1:-1], 2))
    pairs, steps = [], []
    for profile, neighbours, length in zip(profiles, patches.beside.T[1::2], (COLUMNS, ROWS), strict=True):
        first = np.flatnonzero(neighbours >= 0)
        second = neighbours[first]
        # Three bands of a quarter each, clear of the frame.
        start, centre, end = middles(profile[:, length // 8 :][:, : length * 3 // 4].reshape(len(body), 3, -1)).T
        jumps = start[second] - end[first]
        # The bands at a seam are twice as far apart as those within a module.
        slopes = 2 * np.c_[end[first] - centre[first], centre[second] - start[second]]
        explained = np.clip(jumps, np.minimum(slopes.min(1), 0), np.maximum(slopes.max(1), 0))
        is_smooth = slopes.prod(1) > 0
        pairs.append(np.c_[first, second])
        steps.append((jumps - explained * is_smooth) * ~_across_an_aisle(patches.quads[first], patches.quads[second]))
    return np.concatenate(pairs), np.concatenate(steps)


def _across_an_aisle(first: Array, second: Array) -> Mask:
    """Whether each pair lies further apart than most. Wind cools the edges there, so a step is no sign of a fault."""
    shifts = in_sides(second.mean(1) - first.mean(1), (axes_of(first) + axes_of(second)) / 2)
    pitches = np.abs(shifts).max(1, initial=0)
    is_apart: Mask = pitches > (median(pitches) if len(pitches) else 0) + _AISLE
    return is_apart


def module_offsets(patches: Patches, pairs: Array, steps: Array, least_step: float) -> Array:
    """Each module's excess over the sound modules of its table, by adding up the plain steps at the seams.

    A run of warm modules, as of an open string, thus stands out whole, and a smooth field adds nothing.
    """
    count, steps = len(patches), np.where(np.abs(steps) > least_step, steps, 0)
    if not steps.any():
        return np.zeros(count)
    # The normal equations of least squares on the steps: the seams' graph Laplacian, just kept from being singular.
    (first, second), every = pairs.T, np.arange(count)
    weights = np.concatenate([np.full(2 * len(pairs), -1), np.bincount(pairs.ravel(), minlength=count) + 1e-6])
    laplacian = csc_array((weights, (np.concatenate([first, second, every]), np.concatenate([second, first, every]))))
    offsets: Array = spsolve(laplacian, np.bincount(second, steps, count) - np.bincount(first, steps, count))
    centres = patches.quads.mean(1)
    for table in np.unique(patches.tables[offsets != 0]):
        members = np.flatnonzero(patches.tables == table)
        own = offsets[members] - np.sort(offsets[members])[int(_SOUND_SHARE * len(members))]
        if np.abs(own).max() <= least_step:
            offsets[members] = 0
            continue
        sound = members[np.abs(own) <= least_step / 2]
        # Errors in the steps add up, so the levels of the nearest sound modules give the amount.
        nearest = KDTree(centres[sound]).query(centres[members], range(1, min(_COMPARED, len(sound)) + 1))[1]
        excess = patches.level[members] - np.median(patches.level[sound][nearest], axis=1)
        offsets[members] = np.where((own * excess > 0) & (np.abs(own) > least_step), excess, 0)
    return offsets


def table_offsets(patches: Patches, shape: tuple[int, ...]) -> Array:
    """Each module's table's excess over the others; NaN with under three, since of two neither is the odd one.

    Vignetting and a slope across the frame are fitted to the variation within tables. The excess must show both
    with and without them.
    """
    _, groups, sizes = np.unique(patches.tables, return_inverse=True, return_counts=True)
    if len(sizes) < 3:
        return np.full(len(patches), np.nan)
    levels = patches.level
    x, y = ((patches.quads.mean(1) - np.divide(shape[1::-1], 2)) / max(shape[:2])).T
    terms = np.c_[x, y, x * x + y * y, levels]
    within = terms - np.array([np.bincount(groups, each) / sizes for each in terms.T]).T[groups]
    field = terms[:, :3] @ np.linalg.lstsq(within[:, :3], within[:, 3])[0]
    order, ends = np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1]
    excesses = []
    for values in (levels, levels - field):
        medians = np.array([middles(each) for each in np.split(values[order], ends)])
        # By modules, so that a fragment of a table does not count as a whole one.
        typical = median(medians.repeat(sizes))
        excesses.append(medians - typical)
    plain, corrected = excesses
    smaller: Array = np.where(plain * corrected > 0, np.sign(plain) * np.minimum(np.abs(plain), np.abs(corrected)), 0)
    return smaller[groups]
