"""Tell the sun's reflection from a fault: it is smooth, fades outwards, and takes no notice of module frames."""

import numpy as np

from linelens.arrays import Array, Mask
from linelens.results.unions import joined_groups
from linelens.tasks.pv.thermal.patches import Patches
from linelens.tasks.pv.thermal.patterns import Patterns

_UNEVEN_REFLECTION = 0.16
_SPOTTED = 0.48
"""Both are shares of a group's excess."""
_LARGEST_REFLECTION = 10
"""In modules."""
_SMOOTH = 0.24
"""The largest step between samples, as a share of a module's range. A cell's or a substring's edge is steeper."""
_SHARED = 0.25
"""So much of a hump's height must show in the next module."""


def humps(patches: Patches, pairs: Array, least: float) -> Array:
    """For each module, the height of a smooth hump that it shares with a neighbour, or 0."""
    body = patches.plain[:, 2:-2, 1:-1]
    flat = body.reshape(len(body), -1)
    heights = flat.max(1) - flat.min(1)
    steepest = np.maximum(*(np.abs(np.diff(body, axis=axis)).max((1, 2)) for axis in (1, 2)))
    higher = heights[pairs].max(1)
    is_shared = (heights[pairs].min(1) > _SHARED * higher) & (steepest[pairs].max(1) < _SMOOTH * higher)
    members = pairs[is_shared & (higher > least)]
    result = np.zeros(len(patches))
    result[members] = heights[members]
    return result


def uneven_groups(patches: Patches, patterns: Patterns, pairs: Array, offsets: Array, least: float) -> Mask:
    """A few warm modules side by side that are unevenly warm.

    A module that carries no current is even, and one that plants shade has spots.
    """
    is_warm = offsets > least / 2
    joined = pairs[is_warm[pairs].all(1)]
    groups = joined_groups(len(patches), np.ascontiguousarray(joined, np.int64))
    in_reflection = np.zeros(len(patches), bool)
    for group in np.unique(groups[joined[:, 0]]):
        members = groups == group
        if members.sum() <= _LARGEST_REFLECTION and (excess := offsets[members].max()) > least:
            is_uneven = np.median(patterns.unevenness[members]) > _UNEVEN_REFLECTION * excess
            is_spotted = np.median(patterns.spots[members].max((1, 2))) > _SPOTTED * excess
            in_reflection[members] = is_uneven and not is_spotted
    return in_reflection
