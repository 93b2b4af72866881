"""Sums over, and edits of, a label map, each in one pass."""

import cv2
import numpy as np

from linelens.arrays import Array, Grey, LabelMap, Mask, Rgb
from linelens.cores import kernel

_STRETCH = 128


def pieces_of(mask: Mask, connectivity: int = 8) -> tuple[LabelMap, int]:
    """The connected pieces of a mask, and their number."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    return labels, count - 1


def relabelled(labels: LabelMap, new_labels: Array) -> LabelMap:
    """`new_labels` holds the new number of label 1 first, and 0 for labels to erase."""
    # NumPy asks for huge pages and Numba does not, which on a large frame costs more than the loop.
    result = np.empty(labels.shape, np.int32)
    _look_up(np.ascontiguousarray(labels), np.r_[0, new_labels].astype(np.int32), result)
    return result


def only(labels: LabelMap, keep: Array) -> LabelMap:
    """The kept labels, numbered from 1 again."""
    return labels if keep.all() else relabelled(labels, np.cumsum(keep) * keep)


def statistics(labels: LabelMap, values: Array, count: int) -> tuple[Array, Array, Array, Array]:
    """Each label's area, and the mean, deviation and peak of its values: count×channels, or count for H×W."""
    planes = np.ascontiguousarray(values).reshape(*labels.shape, -1)
    areas, sums = _sums(np.ascontiguousarray(labels), planes, count)
    sums = sums if values.ndim == 3 else sums[..., 0]
    divisor = np.maximum(areas, 1).reshape(-1, *[1] * (values.ndim - 2))
    means = sums[:, 0] / divisor
    return areas, means, np.sqrt(np.maximum(sums[:, 1] / divisor - means**2, 0)), sums[:, 2]


def mean_colours(labels: LabelMap, picture: Grey | Rgb, count: int) -> Array:
    """count×3: each label's mean red, green and blue. This is a few times as fast as `statistics` of three channels."""
    if picture.ndim == 2:
        return statistics(labels, picture, count)[1][:, None].repeat(3, 1)
    sums = _colour_sums(np.ascontiguousarray(labels), np.ascontiguousarray(picture), count)
    means: Array = sums[:, :3] / np.maximum(sums[:, 3:], 1)
    return means


def touching_pairs(labels: LabelMap) -> Array:
    """The pairs of labels, smaller first, that share a pixel edge."""
    one, other = labels.ravel()[contacts(labels)].T.astype(np.int64)
    keys = np.sort(np.minimum(one, other) << 32 | np.maximum(one, other))
    keys = keys[np.diff(keys, prepend=0) > 0]
    pairs: Array = np.c_[keys >> 32, keys & 0xFFFFFFFF]
    return pairs


def contacts(labels: LabelMap) -> Array:
    """N×2: the flat indices of the pixels on either side of each edge between two labels."""
    return _contacts(np.ascontiguousarray(labels))


def borders(labels: LabelMap) -> Mask:
    """The pixels whose right or lower neighbour has another owner."""
    border = np.zeros(labels.shape, bool)
    border[:, :-1] = labels[:, :-1] != labels[:, 1:]
    border[:-1] |= labels[:-1] != labels[1:]
    return border


@kernel
def changes(one: Array, other: Array, places: Array) -> Array:
    """Where two rows differ, as a view of `places`, which must be one longer than they."""
    count = np.uint64(0)
    for x in range(len(one)):
        # Writing always and advancing sometimes avoids a branch that cannot be predicted.
        places[count] = x
        count += np.uint64(one[x] != other[x])
    return places[:count]


@kernel
def _look_up(labels: LabelMap, table: Array, result: LabelMap) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            result[y, x] = table[np.uint32(labels[y, x])]


@kernel
def _sums(labels: LabelMap, planes: Array, count: int) -> tuple[Array, Array]:
    areas, sums = np.zeros(count, np.int64), np.zeros((count, 3, planes.shape[2]))
    sums[:, 2] = -np.inf
    width, channels = planes.shape[1:]
    places = np.empty(width, np.int64)
    for y in range(labels.shape[0]):
        row, values, start = labels[y], planes[y].ravel(), 0
        runs = len(changes(row[:-1], row[1:], places)) + 1
        places[runs - 1] = width - 1
        for run in range(runs):
            index, stop = row[start] - 1, places[run] + 1
            if index >= 0:
                areas[index] += stop - start
                for channel in range(channels):
                    # Times 1 widens a value to 64 bits of its own kind; whole numbers add faster.
                    peak = values[start * channels + channel] * 1
                    total = squares = peak * 0
                    for x in range(start, stop):
                        value = values[np.uint64(x * channels + channel)] * 1
                        total, squares, peak = total + value, squares + value * value, max(peak, value)
                    sums[index, 0, channel] += total
                    sums[index, 1, channel] += squares
                    sums[index, 2, channel] = max(sums[index, 2, channel], peak)
            start = stop
    return areas, sums


@kernel
def _colour_sums(labels: LabelMap, picture: Rgb, count: int) -> Array:
    """count×4: red, green, blue and area."""
    height, width = labels.shape
    sums, places = np.zeros((count, 4), np.int64), np.empty(width, np.int64)
    for y in range(height):
        row, values, start = labels[y], picture[y].ravel(), 0
        runs = len(changes(row[:-1], row[1:], places)) + 1
        places[runs - 1] = width - 1
        for run in range(runs):
            index, stop, red, green, blue = row[start] - 1, places[run] + 1, 0, 0, 0
            if index >= 0:
                own = values[3 * start : 3 * stop]
                for x in range(stop - start):
                    red, green, blue = red + own[3 * x], green + own[3 * x + 1], blue + own[3 * x + 2]
                for column, total in enumerate((red, green, blue, stop - start)):
                    sums[index, column] += total
            start = stop
    return sums


@kernel
def _contacts(labels: LabelMap) -> Array:
    height, width = labels.shape
    found, places = [0], np.empty(width + 1, np.int64)
    for y in range(height):
        for one, other, step in (
            (labels[y, :-1], labels[y, 1:], 1),
            (labels[y], labels[min(y + 1, height - 1)], width),
        ):
            # Most stretches have no contact, and this test of a whole one is vectorised.
            for start in range(0, len(one), _STRETCH):
                ones, others = one[start : start + _STRETCH], other[start : start + _STRETCH]
                if not _any_contact(ones, others):
                    continue
                for x in changes(ones, others, places):
                    if ones[x] and others[x]:
                        found.append(y * width + start + x)
                        found.append(y * width + start + x + step)
    return np.array(found)[1:].reshape(-1, 2)


@kernel
def _any_contact(one: Array, other: Array) -> bool:
    found = np.int32(0)
    for x in range(len(one)):
        found |= np.int32((one[x] != other[x]) & (one[x] != 0) & (other[x] != 0))
    return bool(found)
