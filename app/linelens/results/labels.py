"""Sums over, and edits of, a label map, each in one pass."""

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap, Mask
from linelens.cores import kernel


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


def touching_pairs(labels: LabelMap) -> Array:
    """The pairs of labels, smaller first, that share a pixel edge."""
    keys = np.unique(_contacts(np.ascontiguousarray(labels)))
    pairs: Array = np.c_[keys >> 32, keys & 0xFFFFFFFF]
    return pairs


def borders(labels: LabelMap) -> Mask:
    """The pixels whose right or lower neighbour has another owner."""
    border = np.zeros(labels.shape, bool)
    border[:, :-1] = labels[:, :-1] != labels[:, 1:]
    border[:-1] |= labels[:-1] != labels[1:]
    return border


@kernel
def _look_up(labels: LabelMap, table: Array, result: LabelMap) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            result[y, x] = table[np.uint32(labels[y, x])]


@kernel
def _sums(labels: LabelMap, planes: Array, count: int) -> tuple[Array, Array]:
    areas, sums = np.zeros(count, np.int64), np.zeros((count, 3, planes.shape[2]))
    sums[:, 2] = -np.inf
    for y in range(labels.shape[0]):
        start = 0
        for stop in range(1, labels.shape[1] + 1):
            if stop < labels.shape[1] and labels[y, stop] == labels[y, start]:
                continue
            index = labels[y, start] - 1
            if index >= 0:
                areas[index] += stop - start
                for channel in range(planes.shape[2]):
                    total, squares, peak = 0.0, 0.0, sums[index, 2, channel]
                    for x in range(start, stop):
                        value = np.float64(planes[y, x, channel])
                        total, squares, peak = total + value, squares + value * value, max(peak, value)
                    sums[index, 0, channel] += total
                    sums[index, 1, channel] += squares
                    sums[index, 2, channel] = peak
            start = stop
    return areas, sums


@kernel
def _contacts(labels: LabelMap) -> Array:
    keys = [np.int64(0)]
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            own = labels[y, x]
            for other in (labels[y, min(x + 1, width - 1)], labels[min(y + 1, height - 1), x]):
                if own != other and own and other:
                    key = np.int64(min(own, other)) << 32 | max(own, other)
                    if key != keys[-1]:
                        keys.append(key)
    return np.array(keys)[1:]
