"""Make clusters into connected regions."""

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.cores import kernel
from linelens.results.labels import changes
from linelens.results.unions import root_of

_BLOCK = 16


def connected(clusters: Array, planes: Array, count: int) -> LabelMap:
    """Keep the `count` largest connected pieces, and give each other one to the neighbour most like it.

    `clusters` is H×W uint16 and `planes` 3×H×W uint8. The work is on runs of pixels, of which there are few.
    """
    runs, row_starts = _runs(clusters)
    piece_of_run, contacts, sums = _pieces(runs, row_starts, planes)
    owners = np.zeros(len(sums), np.int32)
    kept = np.sort(np.argsort(-sums[:, 3], kind="stable")[:count])
    owners[kept] = np.arange(1, len(kept) + 1)
    _adopt(owners, contacts, (sums[:, :3] / sums[:, 4:]).astype(np.float32))
    return _painted(runs, row_starts, owners[piece_of_run], clusters.shape[1])


@kernel
def _runs(clusters: Array) -> tuple[Array, Array]:
    """Each run's end and cluster, and the first run of each row."""
    height, width = clusters.shape
    count = height
    for y in range(height):
        row = clusters[y]
        for x in range(width - 1):
            count += row[x] != row[x + 1]
    runs, row_starts, places = np.empty((count, 2), np.int32), np.zeros(height + 1, np.int64), np.empty(width, np.int64)
    for y in range(height):
        row, used = clusters[y], row_starts[y]
        for x in changes(row[:-1], row[1:], places):
            runs[used, 0], runs[used, 1], used = x + 1, row[x], used + 1
        runs[used, 0], runs[used, 1], row_starts[y + 1] = width, row[width - 1], used + 1
    return runs, row_starts


@kernel
def _pieces(runs: Array, row_starts: Array, planes: Array) -> tuple[Array, Array, Array]:
    """Each run's piece, the pairs of pieces that touch, and each piece's colour sums, area and sample count."""
    parents = np.arange(len(runs), dtype=np.uint32)
    contacts, found = np.empty((3 * len(runs), 2), np.int32), 0
    for y in range(len(row_starts) - 1):
        for run in range(row_starts[y] + 1, row_starts[y + 1]):
            contacts[found, 0], contacts[found, 1] = run - 1, run
            found += 1
        upper, lower = row_starts[y - 1], row_starts[y]
        while y and lower < row_starts[y + 1]:
            if runs[upper, 1] == runs[lower, 1]:
                one, other = root_of(parents, upper), root_of(parents, lower)
                parents[max(one, other)] = min(one, other)
            else:
                contacts[found, 0], contacts[found, 1] = upper, lower
                found += 1
            upper, lower = (
                upper + (runs[upper, 0] <= runs[lower, 0]),
                lower + (runs[lower, 0] <= runs[upper, 0]),
            )
    piece_of_run, count = np.empty(len(runs), np.int32), 0
    for run in range(len(runs)):
        piece_of_run[run] = count if parents[run] == run else piece_of_run[parents[run]]
        count += parents[run] == run
    sums = np.zeros((count, 5), np.int64)
    for y in range(len(row_starts) - 1):
        start = 0
        for run in range(row_starts[y], row_starts[y + 1]):
            piece, middle = piece_of_run[run], (start + runs[run, 0]) // 2
            for channel in range(3):
                sums[piece, channel] += planes[channel, y, middle]
            sums[piece, 3] += runs[run, 0] - start
            sums[piece, 4] += 1
            start = runs[run, 0]
    for contact in range(found):
        contacts[contact, 0], contacts[contact, 1] = (
            piece_of_run[contacts[contact, 0]],
            piece_of_run[contacts[contact, 1]],
        )
    return piece_of_run, contacts[:found], sums


@kernel
def _adopt(owners: Array, contacts: Array, colours: Array) -> None:
    """In rounds, each ownerless piece takes the owner of its likest owned neighbour."""
    offers, differences = owners.copy(), np.full(len(owners), np.inf, np.float32)
    waiting = len(contacts)
    while waiting:
        remaining = 0
        for contact in range(waiting):
            orphan, other = contacts[contact, 0], contacts[contact, 1]
            if owners[orphan]:
                orphan, other = other, orphan
            if owners[orphan]:
                continue
            if not owners[other]:
                contacts[remaining, 0], contacts[remaining, 1] = orphan, other
                remaining += 1
                continue
            difference = np.float32(0)
            for channel in range(3):
                difference += abs(colours[orphan, channel] - colours[other, channel])
            if difference < differences[orphan]:
                offers[orphan], differences[orphan] = owners[other], difference
        for piece in range(len(owners)):
            owners[piece] = offers[piece]
        waiting = remaining


@kernel
def _painted(runs: Array, row_starts: Array, owners: Array, width: int) -> LabelMap:
    height = len(row_starts) - 1
    pixels = np.empty(height * width + _BLOCK, np.int32)
    for y in range(height):
        start = y * width
        for run in range(row_starts[y], row_starts[y + 1]):
            stop, owner = y * width + runs[run, 0], owners[run]
            # Whole blocks are quicker than exact lengths; what spills over is painted again by the next runs.
            for block in range(start, stop, _BLOCK):
                for offset in range(_BLOCK):
                    pixels[np.uint64(block + offset)] = owner
            start = stop
    return pixels[: height * width].reshape(height, width)
