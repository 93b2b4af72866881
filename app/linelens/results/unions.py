"""Disjoint sets for compiled loops: an array in which each item names its parent."""

import numpy as np

from linelens.arrays import Array
from linelens.cores import kernel


@kernel
def root_of(parents: Array, item: int) -> np.uint32:
    """`parents` is uint32: unsigned indices spare Numba the check for negative ones."""
    node = np.uint32(item)
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def numbered(roots: Array) -> Array:
    """From `roots_of`: each item's set, counted from 0 in the order of the roots."""
    numbers: Array = (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]
    return numbers


@kernel
def roots_of(parents: Array) -> Array:
    for item in range(len(parents)):
        parents[item] = root_of(parents, item)
    return parents


@kernel
def joined_groups(count: int, pairs: Array) -> Array:
    """For each of so many items, one that stands for all that the pairs (N×2) join it to."""
    parents = np.arange(count, dtype=np.uint32)
    for index in range(len(pairs)):
        parents[root_of(parents, pairs[index, 0])] = root_of(parents, pairs[index, 1])
    return roots_of(parents)
