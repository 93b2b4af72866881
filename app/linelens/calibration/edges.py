"""Where a picture's edge lies along short lines across it, to a fraction of a pixel."""

import cv2
import numpy as np

from linelens.arrays import Array, Points


def profiles(picture: Array, points: Points, normals: Points, offsets: Array) -> Array:
    """len(points)×len(offsets)×channels float32: the levels at each point plus each multiple of its normal."""
    xs, ys = (points[:, axis, None] + offsets * normals[:, axis, None] - 0.5 for axis in (0, 1))
    # Only the part that is needed becomes float, in which OpenCV interpolates without rounding.
    (left, right), (top, bottom) = (
        [int(min(max(bound, 0), side - 1)) for bound in (places.min() - 1, places.max() + 2)]
        for places, side in ((xs, picture.shape[1]), (ys, picture.shape[0]))
    )
    part = picture[top : bottom + 1, left : right + 1].astype(np.float32)
    maps = (xs - left).astype(np.float32), (ys - top).astype(np.float32)
    levels = cv2.remap(part, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shaped: Array = levels.reshape(len(points), len(offsets), -1)
    return shaped


def slopes(levels: Array) -> Array:
    """How steeply `profiles` change between each two offsets, in all channels together."""
    # NumPy is slow along a short last axis.
    changes = np.ascontiguousarray(np.abs(levels[:, 1:] - levels[:, :-1]).transpose(2, 0, 1))
    steepness: Array = changes.mean(0)
    return steepness


def edge_offsets(steepness: Array, offsets: Array) -> Array:
    """For each row of `slopes`, the centroid of what exceeds a third of its peak."""
    weights = np.maximum(steepness - steepness.max(1, keepdims=True) / 3, 0) + 1e-9
    centroids: Array = weights @ (offsets[1:] + offsets[:-1]) / 2 / weights.sum(1)
    return centroids
