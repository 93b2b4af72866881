"""Placements: 2×3 affine maps from a region's coordinates to a frame's."""

import numpy as np

from linelens.arrays import Array, Points

AS_IT_IS = np.eye(2, 3)


def placed(points: Points, placement: Array) -> Points:
    moved: Points = points @ placement[:, :2].T + placement[:, 2]
    return moved


def unplaced(points: Points, placement: Array) -> Points:
    """From the frame's coordinates back to the region's."""
    moved: Points = (points - placement[:, 2]) @ np.linalg.inv(placement[:, :2]).T
    return moved


def shifted(placement: Array, x: float, y: float) -> Array:
    """For coordinates that start at (x, y)."""
    return np.column_stack([placement[:, :2], placed(np.array([x, y]), placement)])


def on_pixel_centres(placement: Array) -> Array:
    """As OpenCV wants it, where the first pixel's centre is 0 and not 0.5."""
    moved: Array = shifted(placement, 0.5, 0.5) - [[0, 0, 0.5]] * 2
    return moved
