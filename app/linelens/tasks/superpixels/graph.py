"""The graph of a tile's pixels, and then of its crumbs, for entropy rate superpixels."""

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.cores import kernel
from linelens.tasks.superpixels.greedy import rate_gain

STEPS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
"""Down and across, for each direction of an edge."""


@kernel
def edge_weights(planes: Array, table: Array, y0: int, y1: int, x0: int, x1: int) -> Array:
    """4×(h+2)×(w+2) for a tile of C×H×W planes and a margin of one pixel, by the edge's start; -1 for no edge."""
    channels, height, width = planes.shape
    weights = np.full((4, y1 - y0 + 2, x1 - x0 + 2), -1, np.float32)
    differences = np.empty(x1 - x0 + 2, np.uint16)
    for direction in range(len(table)):
        down, across = STEPS[direction, 0], STEPS[direction, 1]
        left, right = max(x0 - 1, 0, -across), min(x1 + 1, width, width - across)
        for y in range(max(y0 - 1, 0), min(y1, height - down)):
            differences[:] = 0
            for channel in range(channels):
                own, other = planes[channel, y, left:right], planes[channel, y + down, left + across : right + across]
                for x in range(len(own)):
                    differences[x] += max(own[x], other[x]) - min(own[x], other[x])
            row, similarities = weights[direction, y - y0 + 1, left - x0 + 1 : right - x0 + 1], table[direction]
            for x in range(len(row)):
                row[x] = similarities[differences[x]]
    return weights


@kernel
def self_loops(weights: Array) -> Array:
    """h×w: each pixel's sum of weights, with those of the edges that leave the tile."""
    loops = np.zeros((weights.shape[1] - 2, weights.shape[2] - 2), np.float32)
    for direction in range(4):
        for y in range(len(loops)):
            row, leaving = loops[y], weights[direction, y + 1, 1:]
            arriving = weights[direction, y + 1 - STEPS[direction, 0], 1 - STEPS[direction, 1] :]
            for x in range(len(row)):
                row[x] += max(leaving[x], np.float32(0)) + max(arriving[x], np.float32(0))
    return loops


@kernel
def inner_edges(weights: Array, is_thinned: bool) -> tuple[Array, Array]:
    """The ends and weights of the edges within the tile.

    Thinning leaves out an edge where a short way round it is stronger all along: it would hardly ever be chosen.
    """
    height, width = weights.shape[1] - 2, weights.shape[2] - 2
    ends, kept = np.empty((4 * height * width + 1, 2), np.uint32), np.empty(4 * height * width + 1, np.float32)
    count = np.uint64(0)
    for y in range(height):
        right, below, down = weights[0, y + 1], weights[0, y + 2], weights[1, y + 1]
        above, up = weights[0, y], weights[1, y]
        for column in range(width):
            x = np.uint64(column)
            before, here, after = x, x + np.uint64(1), x + np.uint64(2)
            is_low, is_first, is_last = y == height - 1, column == 0, column == width - 1
            detours = (
                max(
                    min(down[here], below[here], down[after]) * (not is_low),
                    min(up[here], above[here], up[after]) * (y > 0),
                ),
                max(
                    min(right[here], down[after], below[here]) * (not is_last),
                    min(right[before], down[before], below[before]) * (not is_first),
                ),
                max(min(right[here], down[after]), min(down[here], below[here])),
                max(min(right[before], down[before]), min(down[here], below[before])),
            )
            leaves = (is_last, is_low, is_low or is_last, is_low or is_first)
            for direction in range(4):
                weight, pixel = weights[direction, y + 1, here], y * width + column
                ends[count, 0], ends[count, 1] = pixel, pixel + STEPS[direction, 0] * width + STEPS[direction, 1]
                kept[count] = weight
                # Writing always and advancing sometimes avoids a branch that cannot be predicted.
                count += np.uint64((weight >= max(detours[direction] * is_thinned, 0)) & (not leaves[direction]))
    return ends[:count], kept[:count]


@kernel
def most_gain(ends: Array, weights: Array, loops: Array) -> float:
    most = 0.0
    for edge in range(len(ends)):
        most = max(most, rate_gain(weights[edge], loops[ends[edge, 0]], loops[ends[edge, 1]]))
    return most


@kernel
def crumb_links(weights: Array, labels: LabelMap, loops: Array, y0: int, x0: int) -> tuple[Array, Array]:
    """The best edge between each two crumbs. A pair that the small hash table forgets is merely listed twice."""
    ends, gains, count = np.empty((weights.size, 2), np.uint32), np.empty(weights.size, np.float32), 0
    listed = np.full(1 << 13, -1, np.int32)
    for y in range(y0, y0 + weights.shape[1] - 2):
        for x in range(x0, x0 + weights.shape[2] - 2):
            for direction in range(4):
                weight = weights[direction, y - y0 + 1, x - x0 + 1]
                row, column = y + STEPS[direction, 0], x + STEPS[direction, 1]
                if weight < 0 or labels[y, x] == labels[row, column]:
                    continue
                first, second = min(labels[y, x], labels[row, column]) - 1, max(labels[y, x], labels[row, column]) - 1
                gain = rate_gain(weight, loops[y, x], loops[row, column])
                slot = (first * 67 + second) & (len(listed) - 1)
                known = listed[slot]
                if known >= 0 and ends[known, 0] == first and ends[known, 1] == second:
                    gains[known] = max(gains[known], gain)
                else:
                    ends[count, 0], ends[count, 1], gains[count], listed[slot] = first, second, gain, count
                    count += 1
    return ends[:count].copy(), gains[:count].copy()
