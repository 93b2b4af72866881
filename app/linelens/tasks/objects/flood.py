"""Marker watershed on 8-bit heights, with a bucket queue: linear time, and no dividing lines."""

import numpy as np

from linelens.arrays import Array, Grey, LabelMap, Mask
from linelens.cores import kernel


def flooded(markers: LabelMap, heights: Grey, mask: Mask) -> LabelMap:
    """Grow the markers over the mask, highest pixels first. Parts that no marker reaches stay 0."""
    labels = np.ascontiguousarray(markers * mask, np.int32)
    _flood(labels.ravel(), heights.ravel(), mask.ravel(), labels.shape[1], np.empty(labels.size, np.int32))
    return labels


@kernel
def _flood(labels: Array, heights: Array, mask: Array, width: int, following: Array) -> None:
    first, last = np.full(256, -1, np.int32), np.full(256, -1, np.int32)

    def enqueue(pixel: int, level: int) -> None:
        following[pixel] = -1
        if first[level] < 0:
            first[level] = pixel
        else:
            following[last[level]] = pixel
        last[level] = pixel

    def is_open(pixel: int, other: int) -> bool:
        if other < 0 or other >= labels.size or labels[other] or not mask[other]:
            return False
        return abs(other - pixel) == width or other // width == pixel // width

    for pixel in range(labels.size):
        if labels[pixel]:
            for step in (-width, -1, 1, width):
                if is_open(pixel, pixel + step):
                    enqueue(pixel, heights[pixel])
                    break
    for level in range(255, -1, -1):
        while first[level] >= 0:
            pixel = first[level]
            first[level] = following[pixel]
            for step in (-width, -1, 1, width):
                if is_open(pixel, pixel + step):
                    labels[pixel + step] = labels[pixel]
                    enqueue(pixel + step, min(level, heights[pixel + step]))
