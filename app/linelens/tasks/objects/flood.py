"""Marker watershed on 8-bit heights, level by level: linear time, and no dividing lines."""

import cv2
import numpy as np

from linelens.arrays import Array, Grey, LabelMap, Mask
from linelens.cores import kernel

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def flooded(markers: LabelMap, heights: Grey, mask: Mask) -> LabelMap:
    """Grow the markers over the mask, highest pixels first. Parts that no marker reaches stay 0."""
    labels = np.ascontiguousarray(markers * mask, np.int32)
    levels, is_open = np.maximum(heights, 1) * mask, mask & (labels == 0)
    shore = np.flatnonzero(cv2.dilate(is_open.view(np.uint8), _CROSS).view(bool) & mask & ~is_open)
    _flood(labels.ravel(), levels.ravel(), (levels * is_open).ravel(), shore, labels.shape[1])
    return labels


@kernel
def _flood(labels: Array, levels: Array, dry: Array, shore: Array, width: int) -> None:
    """`dry` holds the level of each pixel still to be reached, and 0 elsewhere.

    All queues share one array, the highest level's last. The current one also takes the pixels that lie
    above it, for which the spent queues behind it have just the room. Read in order, they suit the cache.
    """
    sizes = np.zeros(257, np.int64)
    for level in dry:
        if level:
            sizes[level + 1] += 1
    for pixel in shore:
        sizes[levels[pixel] + 1] += 1
    starts = np.cumsum(sizes)
    ends, queue = starts.copy(), np.empty((starts[-1], 2), np.int32)

    def enqueue(pixel: int, label: int, level: int) -> None:
        queue[ends[level], 0], queue[ends[level], 1], labels[pixel], dry[pixel] = pixel, label, label, 0
        ends[level] += 1

    for pixel in shore:
        enqueue(pixel, labels[pixel], levels[pixel])
    for level in range(255, 0, -1):
        place = starts[level]
        while place < ends[level]:
            pixel, label, x = queue[place, 0], queue[place, 1], queue[place, 0] % width
            place += 1
            for other in (pixel - width, pixel - (x > 0), pixel + (x < width - 1), pixel + width):
                if 0 <= other < len(dry) and dry[other]:
                    enqueue(other, label, min(level, dry[other]))
