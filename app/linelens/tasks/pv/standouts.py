"""Which modules, patches and tables differ from their like. None means not assessed."""

import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array

PATCH_GRID = (12, 12)
_NEIGHBOURS = 6
_MAD_TO_DEVIATION = 1.48


def module_flags(
    patches: Array, centres: Array, tables: Array, span: float
) -> tuple[list[bool | None], list[bool | None]]:
    """For whole modules, from their N×rows×columns samples: the flags of the module, and of a patch in it.

    `span` is the frame's range of levels over the sensitivity; smaller differences are never flagged.
    """
    levels = np.median(patches, axis=(1, 2))
    patterns = patches - levels[:, None, None]
    excess, residuals = np.full(len(levels), np.nan), np.zeros_like(patterns)
    for table in np.unique(tables):
        members = np.flatnonzero(tables == table)
        if len(members) >= 3:
            nearest = KDTree(centres[members]).query(centres[members], min(_NEIGHBOURS + 1, len(members)))[1]
            excess[members] = levels[members] - np.median(levels[members][nearest], axis=1)
            # Junction boxes and busbars are in every module, and so are no finding.
            residuals[members] = patterns[members] - np.median(patterns[members], axis=0)
    is_assessed = np.isfinite(excess)
    if not is_assessed.any():
        return [None] * len(levels), [None] * len(levels)
    peaks = np.abs(residuals[:, 1:] + residuals[:, :-1]).max((1, 2)) / 2
    flags = (
        np.abs(excess) > max(6 * _MAD_TO_DEVIATION * np.median(np.abs(excess[is_assessed])), 0.07 * span),
        peaks > max(3.5 * np.median(peaks[is_assessed]), 0.1 * span),
    )
    whole, patch = (
        [bool(flag) if known else None for flag, known in zip(each, is_assessed, strict=True)] for each in flags
    )
    return whole, patch


def table_flags(levels: Array, tables: Array, span: float) -> dict[int, bool]:
    """Of two tables, neither can be called the odd one."""
    names, sizes = np.unique(tables, return_counts=True)
    if len(names) < 3:
        return {}
    medians = np.array([np.median(levels[tables == name]) for name in names])
    # By modules, so that a fragment of a table does not count as a whole one.
    excess = np.abs(medians - np.median(medians.repeat(sizes)))
    return dict(
        zip(
            names.tolist(),
            (excess > max(4 * _MAD_TO_DEVIATION * np.median(excess.repeat(sizes)), 0.1 * span)).tolist(),
            strict=True,
        )
    )
