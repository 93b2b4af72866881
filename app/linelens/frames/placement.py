"""Placements: 2×3 affine maps from a region's coordinates to a frame's."""

import cv2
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


def cut_out(picture: Array, placement: Array, size: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The region of that width and height, upright. Beyond the picture's edge, its last pixels repeat."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    cut: Array = cv2.warpAffine(
        picture, on_pixel_centres(placement), size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cut
