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
from linelens.frames.frame import Frame
from linelens.results.findings import Findings
from linelens.results.labels import relabelled
from linelens.results.unions import numbered
from linelens.tasks.superpixels.graph import STEPS, crumb_links, edge_weights, inner_edges, most_gain, self_loops
from linelens.tasks.superpixels.greedy import merge
from linelens.tasks.superpixels.options import SuperpixelOptions

_TILE = 96
_PRECISION = 256
"""Steps of the greatest gain that the queue tells apart."""
_CRUMB_PX = 8
_CRUMBS_PER_REGION = 12
_NO_LOOPS = np.empty(0, np.float32)


class ErsOptions(SuperpixelOptions):
    connectivity: Annotated[Literal[4, 8], BeforeValidator(lambda value: {"4": 4, "8": 8}.get(str(value), value))] = 8
    """The neighbours of a pixel. With 8, a region may hang together by pixel corners."""
    similarity: Literal["gaussian", "cauchy"] = "gaussian"
    """How similarity falls with the difference in colour."""
    bandwidth: float | None = Field(None, ge=0.01, le=1000)
    """That difference, in grey levels a channel (sigma); by default 4 (published: 5), or more in a noisy frame."""
    balance: float = Field(0.5, ge=0, le=100)
    """Higher gives regions of more equal size (lambda)."""


def find(frame: Frame, options: ErsOptions) -> Findings:
    return Findings(ers(frame.picture, options))


def ers(picture: Grey | Rgb, options: ErsOptions) -> LabelMap:
    """Exactly `segments` regions, labelled from 1, or one a pixel if there are fewer pixels."""
    height, width = shape = picture.shape[:2]
    planes = np.ascontiguousarray(np.moveaxis(picture.reshape(*shape, -1), 2, 0))
    segments = min(options.segments, height * width)
    table = _similarities(len(planes), options.bandwidth or _bandwidth(picture), options)
    spans = (pairwise(np.linspace(0, side, -(-side // _TILE) + 1).astype(int).tolist()) for side in shape)
    tiles = [(*rows, *columns) for rows, columns in product(*spans)]

    def graph(tile: tuple[int, ...]) -> tuple[Array, Array, Array]:
        weights = edge_weights(planes, table, *tile)
        return *inner_edges(weights, len(tiles) > 1), self_loops(weights).ravel()

    most = max(max(most_gain(*graph(tile)) for tile in tiles[:: len(tiles) // 3 + 1]), 1e-3)
    balance = options.balance * segments * most / max(height * width - 2, 1)
    most = max(most, 1.0)
    crumb = max(1, min(_CRUMB_PX, height * width / segments / _CRUMBS_PER_REGION))
    counts = [segments if len(tiles) == 1 else int(np.ceil((y1 - y0) * (x1 - x0) / crumb)) for y0, y1, x0, x1 in tiles]
    firsts = np.cumsum([1, *counts]).tolist()
    labels, loops = np.empty(shape, np.int32), np.empty(shape, np.float32)

    def crumble(index: int) -> Array:
        y0, y1, x0, x1 = tiles[index]
        ends, weights, own_loops = graph(tiles[index])
        sizes = np.ones(len(own_loops), np.uint32)
        roots = merge(ends, weights, own_loops, sizes, counts[index], balance, most, _PRECISION)
        labels[y0:y1, x0:x1] = numbered(roots).reshape(y1 - y0, -1) + firsts[index]
        loops[y0:y1, x0:x1] = own_loops.reshape(y1 - y0, -1)
        crumbs: Array = sizes[roots == np.arange(len(roots))]
        return crumbs

    sizes = np.concatenate(cores.spread(crumble, range(len(tiles))))
    if len(sizes) == segments:
        return labels
    links = cores.spread(lambda tile: crumb_links(edge_weights(planes, table, *tile), labels, loops, *tile[::2]), tiles)
    ends, gains = map(np.concatenate, zip(*links, strict=True))
    # Large regions make the balance term small, so it needs finer steps to have its say.
    fine = int(np.clip(most / max(balance * crumb * 8, 1e-9), _PRECISION, 64 * _PRECISION))
    roots = merge(ends, gains, _NO_LOOPS, sizes, segments, balance, most, fine)
    return relabelled(labels, numbered(roots) + 1)


def _bandwidth(picture: Array) -> float:
    rows = picture[:: len(picture) // 16 + 1].astype(np.int16)
    steps = np.abs(np.diff(rows, axis=1, prepend=rows[:, :1]))
    return max(4, 1.5 * float(np.percentile(steps, 30)))


def _similarities(channels: int, bandwidth: float, options: ErsOptions) -> Array:
    """By direction, then by the sum of the channels' absolute differences."""
    lengths = np.hypot(*STEPS[: options.connectivity // 2].T)[:, None]
    squared = (lengths * np.arange(255 * channels + 1) / (channels * bandwidth)) ** 2
    table: Array = np.exp(-squared / 2) if options.similarity == "gaussian" else 1 / (1 + squared)
    return np.where(table < 1e-12, 0, table).astype(np.float32)
