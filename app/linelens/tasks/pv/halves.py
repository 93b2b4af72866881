"""Put together the modules that were cut at a half-cut line or a band of glare."""

import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array
from linelens.tasks.pv.quads import areas_of, axes_of, in_sides
from linelens.tasks.pv.tables import Candidates


def halves(candidates: Candidates) -> Array:
    """Pairs of small neighbours that together have the size and the place of a module in the lattice nearby."""
    areas, axes, centres = areas_of(candidates.quads), axes_of(candidates.quads), candidates.centres
    sides = np.linalg.norm(axes, axis=2)
    is_oblong = candidates.is_whole & (sides.max(1) > 1.35 * sides.min(1))
    if is_oblong.sum() < 3:
        return np.empty((0, 2), int)
    models = np.flatnonzero(is_oblong & (areas > 0.6 * np.percentile(areas[is_oblong], 75)))
    pairs = candidates.adjacent
    totals = np.maximum(areas[pairs].sum(1), 1)
    middles = (centres[pairs] * areas[pairs][..., None]).sum(1) / totals[:, None]
    nearest = models[KDTree(centres[models]).query(middles)[1]]
    offsets = in_sides(middles - centres[nearest], axes[nearest])
    steps, lengthwise = in_sides(np.diff(centres[pairs], axis=1)[:, 0], axes[nearest]), sides[nearest].argmax(1)
    rows = np.arange(len(pairs))
    off_lattice = np.abs(offsets - np.round(offsets))[rows, lengthwise]
    is_module = (np.abs(np.log(totals / areas[nearest])) < 0.3) & (areas[pairs].max(1) < 0.78 * totals)
    is_module &= (np.abs(steps[rows, 1 - lengthwise]) < 0.25) & (off_lattice < 0.25) & ~candidates.is_cut[pairs].any(1)
    chosen: list[list[int]] = []
    taken: set[int] = set()
    for pair in pairs[is_module][np.argsort(off_lattice[is_module])].tolist():
        if taken.isdisjoint(pair):
            chosen.append(pair)
            taken.update(pair)
    return np.array(chosen, int).reshape(-1, 2)
