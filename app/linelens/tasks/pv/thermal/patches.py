"""Modules as small upright pictures of one size, and who lies beside whom."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array, Mask
from linelens.cores import kernel
from linelens.frames.levels import median
from linelens.tasks.pv.crops import upright
from linelens.tasks.pv.quads import axes_of, sampled

ROWS, COLUMNS = 24, 12
"""About two samples a cell each way."""
_MARGIN = 1 / COLUMNS
_PEERS = 5
_LEAST_PEERS = 4
_SEAM = 0.45
"""Neighbours' centres lie within this many short sides of where a module's own axes put them."""


@dataclass(frozen=True)
class Patches:
    quads: Array
    """N×4×2, with the long sides running down."""
    tables: Array
    wide: Array
    """N×(ROWS + 4)×(COLUMNS + 2) float32 levels, with a margin from outside the module."""
    level: Array
    """Each module's median."""
    usual: Array
    """N×ROWS×COLUMNS: its peers' pattern about their own levels: junction boxes, clamps and the frame."""
    usual_peaks: Array
    """The same, from the warmest that each peer has near each place, since corners are a little off."""
    has_peers: Mask
    beside: Array
    """N×4: the module to the left, to the right, above and below, or -1."""

    @classmethod
    def of(cls, levels: Array, quads: Array, places: Array) -> Self:
        """`places` (N×3) are the modules' table, row and column."""
        quads = upright(quads)
        axes, centres = axes_of(quads), quads.mean(1)
        # Samples that lie far apart would miss a spot between them, and catch the lines between cells.
        if (step := round(median(np.linalg.norm(axes[:, 0], axis=1)) / COLUMNS)) > 1:
            levels = cv2.blur(levels, (step | 1, step | 1))
        wide = sampled(levels, quads, (ROWS + 4, COLUMNS + 2), -_MARGIN)[..., 0]
        level, peers = middles(wide[:, 4:-4, 2:-2].reshape(len(quads), -1)), _peers(centres, places)
        patterns, tables = wide[:, 2:-2, 1:-1] - level[:, None, None], places[:, 0]
        usual, peaks = (_median_of(each, peers) for each in (patterns, highest_near(patterns, 1, 1)))
        return cls(quads, tables, wide, level, usual, peaks, peers[:, 0] >= 0, _beside(centres, axes, tables))

    def __len__(self) -> int:
        return len(self.quads)

    @cached_property
    def plain(self) -> Array:
        """N×ROWS×COLUMNS: the module without the usual pattern, which leaves a sound one even."""
        plain: Array = self.wide[:, 2:-2, 1:-1] - self.usual
        return plain

    def in_frame(self, shares: Array) -> Array:
        """N×2: the frame's x, y of one place in each module, given as shares across and down."""
        across, down = shares.T
        weights = np.c_[(1 - across) * (1 - down), across * (1 - down), across * down, (1 - across) * down]
        points: Array = np.einsum("nc,ncd->nd", weights, self.quads)
        return points


def _beside(centres: Array, axes: Array, tables: Array) -> Array:
    expected = centres[:, None] + np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]) @ axes
    distances, nearest = KDTree(centres).query(expected)
    is_there = distances < _SEAM * np.linalg.norm(axes[:, :1], axis=2) * (1, 1, 2, 2)
    return np.where(is_there & (tables[nearest] == tables[:, None]) & (nearest != np.c_[: len(centres)]), nearest, -1)


def _peers(centres: Array, places: Array) -> Array:
    """In the same line along the table if it has enough, since the rows of a table are often mounted head to head.

    Failing that, in the same table, or else anywhere in the frame.
    """
    peers, tables = np.full((len(centres), _PEERS), -1), places[:, 0]
    lines = places[:, 1].copy()
    for table in np.unique(tables):
        rows, columns = np.ptp(places[tables == table, 1:], axis=0)
        if rows > columns:
            lines[tables == table] = places[tables == table, 2]
    for groups, least in ((tables * (lines.max() + 1) + lines, _LEAST_PEERS), (tables, _LEAST_PEERS), (0 * tables, 3)):
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        chosen = np.flatnonzero((peers[:, 0] < 0) & (sizes[groups] > least))
        if len(chosen):
            # A third axis sets the groups so far apart that one search serves them all.
            span = 2 * np.ptp(centres) + 1
            points = np.c_[centres, groups * span]
            distances, nearest = KDTree(points).query(points[chosen], _PEERS + 1, distance_upper_bound=0.9 * span)
            peers[chosen] = np.where(np.isfinite(distances), nearest, -1)[:, 1:]
    return peers


def _median_of(patterns: Array, peers: Array) -> Array:
    """Over each module's five peers, of which fewer are repeated. A module without any gets a flat pattern."""
    counts = np.maximum((peers >= 0).sum(1, keepdims=True), 1)
    a, b, c, d, e = patterns[np.take_along_axis(peers, np.arange(_PEERS) % counts, 1).T]
    # These comparisons run over whole arrays, and are ten times as fast as sorting.
    low, high = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    middle: Array = np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), e))
    middle[peers[:, 0] < 0] = 0
    return middle


def middles(values: Array, axis: int = -1) -> Array:
    """The lower medians along an axis. Sorting is far faster than `np.median`."""
    medians: Array = np.sort(values, axis).take((values.shape[axis] - 1) // 2, axis)
    return medians


def highest_near(maps: Array, down: int, across: int) -> Array:
    """The dilation of each of N×H×W float32 maps, by a box that reaches so many places to each side."""
    return _dilated(np.ascontiguousarray(maps), down, across)


def lowest_near(maps: Array, down: int, across: int) -> Array:
    """Their erosion."""
    return -highest_near(-maps, down, across)


@kernel
def _dilated(maps: Array, down: int, across: int) -> Array:
    """Rows this short cost OpenCV more to start than to filter. Here each step runs over a whole map at once."""
    count, height, width = maps.shape
    size, columns = height * width, np.arange(height * width) % width
    result, wide = np.empty((count, size), np.float32), np.empty(size, np.float32)
    # Added to a place's neighbour so many columns on, this rules out those that lie in the next row.
    beyond_row = np.zeros((across + 1, size), np.float32)
    for step in range(across + 1):
        for place in range(size):
            beyond_row[step, place] = -np.inf if columns[place] + step >= width else 0
    for index in range(count):
        own = maps[index].ravel()
        for place in range(size):
            wide[place] = own[place]
        for step in range(1, across + 1):
            _raise(wide, own[step:], beyond_row[step])
            _raise(wide[step:], own[:-step], beyond_row[step])
        for place in range(size):
            result[index, place] = wide[place]
        for step in range(width, down * width + 1, width):
            _raise(result[index], wide[step:], beyond_row[0])
            _raise(result[index, step:], wide[:-step], beyond_row[0])
    return result.reshape(maps.shape)


@kernel
def _raise(values: Array, others: Array, offsets: Array) -> None:
    for place in range(len(others)):
        other = others[place] + offsets[place]
        values[place] = other if other > values[place] else values[place]
