"""Entropy rate superpixels (Liu, Tuzel, Ramalingam and Chellappa, 2011).

Tiles that fit the cache are first merged into crumbs of a few pixels, in parallel. The whole frame
is then finished on the best edge between each two crumbs, seams included, so no tile grid remains.
"""

from itertools import pairwise, product
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from linelens import cores
from linelens.arrays import Array, Grey, LabelMap, Rgb
from linelens.cores import kernel
from linelens.frames.frame import Frame
from linelens.results.findings import Findings
from linelens.results.labels import relabelled
from linelens.tasks.superpixels.greedy import merge, rate_gain
from linelens.tasks.superpixels.options import SuperpixelOptions

_TILE = 96
_CRUMB_PX = 10
_CRUMBS_PER_REGION = 12
_STEPS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
_NO_LOOPS = np.empty(0, np.float32)


class ErsOptions(SuperpixelOptions):
    connectivity: Annotated[Literal[4, 8], BeforeValidator(lambda value: {"4": 4, "8": 8}.get(str(value), value))] = 8
    """The neighbours of a pixel. With 8, a region may hang together by pixel corners."""
    similarity: Literal["gaussian", "cauchy"] = "gaussian"
    """How similarity falls with the difference in colour."""
    bandwidth: float | None = Field(None, ge=0.01, le=1000)
    """That difference, in grey levels a channel (sigma); by default 5, or more in a noisy frame."""
    balance: float = Field(0.5, ge=0, le=100)
    """Higher gives regions of more equal size (lambda)."""


def find(frame: Frame, options: ErsOptions) -> Findings:
    return Findings(ers(frame.picture, options))


def ers(picture: Grey | Rgb, options: ErsOptions, precision: int = 256) -> LabelMap:
    """Exactly `segments` regions, labelled from 1, or one a pixel if there are fewer pixels."""
    height, width = shape = picture.shape[:2]
    planes, segments = (
        np.ascontiguousarray(picture).reshape(*shape, -1),
        min(options.segments, height * width),
    )
    table = _similarities(planes.shape[2], options.bandwidth or _bandwidth(planes), options)
    spans = (pairwise(np.linspace(0, side, -(-side // _TILE) + 1).astype(int).tolist()) for side in shape)
    tiles = [(*rows, *columns) for rows, columns in product(*spans)]
    most = max(max(_most_gain(*_graph(planes, table, *tile)) for tile in tiles[:: len(tiles) // 3 + 1]), 1e-3)
    balance = options.balance * segments * most / max(height * width - 2, 1)
    most = max(most, 1.0)
    crumb = max(1, min(_CRUMB_PX, height * width / segments / _CRUMBS_PER_REGION))
    counts = [segments if len(tiles) == 1 else int(np.ceil((y1 - y0) * (x1 - x0) / crumb)) for y0, y1, x0, x1 in tiles]
    firsts = np.cumsum([1, *counts]).tolist()
    labels, loops = np.empty(shape, np.int32), np.empty(shape, np.float32)

    def crumble(index: int) -> Array:
        y0, y1, x0, x1 = tiles[index]
        ends, weights, own_loops = _graph(planes, table, y0, y1, x0, x1)
        sizes = np.ones(len(own_loops), np.int32)
        roots = merge(ends, weights, own_loops, sizes, counts[index], balance, most, precision)
        is_root = roots == np.arange(len(roots))
        labels[y0:y1, x0:x1] = (np.cumsum(is_root) + (firsts[index] - 1))[roots].reshape(y1 - y0, -1)
        loops[y0:y1, x0:x1] = own_loops.reshape(y1 - y0, -1)
        crumbs: Array = sizes[is_root]
        return crumbs

    sizes = np.concatenate(cores.spread(crumble, range(len(tiles))))
    if len(sizes) == segments:
        return labels
    ends, gains = map(
        np.concatenate,
        zip(*cores.spread(lambda tile: _links(planes, table, labels, loops, *tile), tiles), strict=True),
    )
    # Large regions make the balance term small, so it needs finer steps to have its say.
    fine = int(np.clip(most / max(balance * crumb * 8, 1e-9), precision, 1 << 14))
    roots = merge(ends, gains, _NO_LOOPS, sizes, segments, balance, most, max(fine, precision))
    return relabelled(labels, np.cumsum(roots == np.arange(len(roots)))[roots])


def _bandwidth(planes: Array) -> float:
    rows = planes[:: len(planes) // 16 + 1].astype(np.int16)
    steps = np.abs(np.diff(rows, axis=1, prepend=rows[:, :1]))
    return max(5, 1.5 * float(np.percentile(steps, 30)))


def _similarities(channels: int, bandwidth: float, options: ErsOptions) -> Array:
    """By direction, then by the sum of the channels' absolute differences."""
    lengths = np.hypot(*_STEPS[: options.connectivity // 2].T)[:, None]
    squared = (lengths * np.arange(255 * channels + 1) / (channels * bandwidth)) ** 2
    table: Array = np.exp(-squared / 2) if options.similarity == "gaussian" else 1 / (1 + squared)
    return np.where(table < 1e-12, 0, table).astype(np.float32)


@kernel
def _weight(planes: Array, table: Array, y: int, x: int, direction: int) -> float:
    difference = np.int32(0)
    for channel in range(planes.shape[2]):
        difference += abs(
            np.int32(planes[y, x, channel])
            - np.int32(planes[y + _STEPS[direction, 0], x + _STEPS[direction, 1], channel])
        )
    weight: float = table[direction, difference]
    return weight


@kernel
def _graph(planes: Array, table: Array, y0: int, y1: int, x0: int, x1: int) -> tuple[Array, Array, Array]:
    """A tile's own edges with their weights, and its pixels' self loops, which count edges that leave it too."""
    height, width = planes.shape[:2]
    across = x1 - x0
    loops = np.zeros((y1 - y0) * across, np.float32)
    ends, weights = (
        np.empty((len(loops) * len(table), 2), np.uint32),
        np.empty(len(loops) * len(table), np.float32),
    )
    count = 0
    for y in range(max(y0 - 1, 0), y1):
        for x in range(max(x0 - 1, 0), min(x1 + 1, width)):
            first, has_first = (y - y0) * across + x - x0, y >= y0 and x0 <= x < x1
            for direction in range(len(table)):
                row, column = y + _STEPS[direction, 0], x + _STEPS[direction, 1]
                if row < height and 0 <= column < width:
                    weight = _weight(planes, table, y, x, direction)
                    second = (row - y0) * across + column - x0
                    if has_first:
                        loops[first] += weight
                    if y0 <= row < y1 and x0 <= column < x1:
                        loops[second] += weight
                        if has_first:
                            ends[count, 0], ends[count, 1], weights[count] = first, second, weight
                            count += 1
    return ends[:count], weights[:count], loops


@kernel
def _most_gain(ends: Array, weights: Array, loops: Array) -> float:
    most = 0.0
    for edge in range(len(ends)):
        most = max(most, rate_gain(weights[edge], loops[ends[edge, 0]], loops[ends[edge, 1]]))
    return most


@kernel
def _links(
    planes: Array, table: Array, labels: LabelMap, loops: Array, y0: int, y1: int, x0: int, x1: int
) -> tuple[Array, Array]:
    """The best edge between each two crumbs. A pair that the small hash table forgets is merely listed twice."""
    height, width = labels.shape
    room = (y1 - y0) * (x1 - x0) * len(table)
    ends, gains, count = np.empty((room, 2), np.uint32), np.empty(room, np.float32), 0
    listed = np.full(1 << 13, -1, np.int32)
    for y in range(y0, y1):
        for x in range(x0, x1):
            for direction in range(len(table)):
                row, column = y + _STEPS[direction, 0], x + _STEPS[direction, 1]
                if row >= height or not 0 <= column < width or labels[y, x] == labels[row, column]:
                    continue
                first, second = (
                    min(labels[y, x], labels[row, column]) - 1,
                    max(labels[y, x], labels[row, column]) - 1,
                )
                gain = rate_gain(_weight(planes, table, y, x, direction), loops[y, x], loops[row, column])
                slot = (first * 67 + second) & (len(listed) - 1)
                known = listed[slot]
                if known >= 0 and ends[known, 0] == first and ends[known, 1] == second:
                    gains[known] = max(gains[known], gain)
                else:
                    ends[count, 0], ends[count, 1], gains[count], listed[slot] = first, second, gain, count
                    count += 1
    return ends[:count].copy(), gains[:count].copy()
