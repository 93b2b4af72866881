"""The lazy greedy choice of edges for entropy rate superpixels, on a bucket queue."""

import numpy as np

from linelens.arrays import Array
from linelens.cores import kernel
from linelens.results.unions import root_of, roots_of

_TABLE_STEPS = 1024
_GRID = np.arange(9 * _TABLE_STEPS + 2) / _TABLE_STEPS
_ENTROPIES = (_GRID * np.log2(np.maximum(_GRID, 1e-30))).astype(np.float32)
"""x log2 x, for the weights and self loops, which are at most 8."""
_SIZES = np.arange(4096.0)
_SIZE_ENTROPIES = (_SIZES * np.log2(np.maximum(_SIZES, 1))).astype(np.float32)
_DEPTH = 16
"""Gains are told apart down to this many times the greatest one below zero."""


@kernel
def _entropy(value: float) -> float:
    place = np.float32(abs(value) * _TABLE_STEPS)
    index = np.uint32(place)
    share = place - np.float32(index)
    entropy: float = _ENTROPIES[index] + share * (_ENTROPIES[index + np.uint32(1)] - _ENTROPIES[index])
    return entropy


@kernel
def rate_gain(weight: float, first_loop: float, second_loop: float) -> float:
    """How much the random walk's entropy rate rises when an edge leaves the self loops of its ends."""
    own = _entropy(weight)
    return (
        _entropy(first_loop)
        - _entropy(first_loop - weight)
        + _entropy(second_loop)
        - _entropy(second_loop - weight)
        - own
        - own
    )


@kernel
def _imbalance(first: int, second: int) -> float:
    if first + second < len(_SIZE_ENTROPIES):
        return float(_SIZE_ENTROPIES[first + second] - _SIZE_ENTROPIES[first] - _SIZE_ENTROPIES[second])
    return float(first * np.log2(1 + second / first) + second * np.log2(1 + first / second))


@kernel
def merge(
    ends: Array,
    weights: Array,
    loops: Array,
    sizes: Array,
    target: int,
    balance: float,
    most: float,
    precision: int,
) -> Array:
    """Unite regions along the edges of greatest gain until `target` are left; returns each item's root.

    `ends` is E×2 items. With `loops`, one for each item, the weights are similarities. With none, they
    are the rate gains themselves, held fixed. `most` bounds the gains, which have `precision` steps.
    """
    parents = np.arange(len(sizes), dtype=np.uint32)
    last_bucket = _DEPTH * precision
    # Each bucket's list starts at a stub after the edges, so that joining it needs no branch.
    tails = np.arange(len(ends), len(ends) + last_bucket + 1, dtype=np.uint32)
    following = np.empty(len(ends) + len(tails), np.uint32)
    steps = precision / most

    def bucket_of(edge: int, first: np.uint32, second: np.uint32) -> int:
        gain = weights[edge]
        if len(loops):
            gain = rate_gain(gain, loops[ends[edge, 0]], loops[ends[edge, 1]])
        loss = most - gain + balance * _imbalance(sizes[first], sizes[second])
        return min(max(int(loss * steps), 0), last_bucket)

    def enqueue(edge: int, bucket: int) -> None:
        following[tails[np.uint32(bucket)]] = edge
        tails[np.uint32(bucket)] = edge

    for edge in range(len(ends)):
        bucket = bucket_of(edge, ends[edge, 0], ends[edge, 1])
        enqueue(edge, bucket)
    regions = len(sizes)
    for bucket in range(last_bucket + 1):
        ahead, tail = following[len(ends) + bucket], tails[bucket]
        is_drained = tail >= len(ends)
        while regions > target and not is_drained:
            edge, ahead, is_drained = ahead, following[ahead], ahead == tail
            first, second = root_of(parents, ends[edge, 0]), root_of(parents, ends[edge, 1])
            if first == second:
                continue
            # Gains only fall, so an edge that is still in this bucket is among the best.
            later = bucket_of(edge, first, second)
            if later > bucket:
                enqueue(edge, later)
                continue
            if sizes[first] < sizes[second]:
                first, second = second, first
            parents[second] = first
            sizes[first] += sizes[second]
            if len(loops):
                loops[ends[edge, 0]] -= weights[edge]
                loops[ends[edge, 1]] -= weights[edge]
            regions -= 1
    return roots_of(parents)
