"""The view of one kernel that classifiers learn from and are shown."""

import cv2
import numpy as np

from linelens.arrays import Mask, Rgb
from linelens.frames.resize import scaled
from linelens.tasks.objects.shapes import principal_axes

_FILL = 0.9


def kernel_crop(picture: Rgb, own: Mask, side: int) -> Rgb:
    """The kernel alone on black, lying along x and filling the square, so that neither ground nor zoom matters."""
    outline = np.concatenate(cv2.findContours(own.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[:, 0]
    axes = principal_axes(outline[None])[0]
    along = axes.T @ outline.T
    low, high = along.min(1), along.max(1)
    zoom = _FILL * side / ((high - low).max() + 1)
    # Shrinking comes first, since warping alone would alias.
    alone = scaled(cv2.copyTo(picture, own.view(np.uint8)), min(zoom, 1))
    shrunk = np.divide(alone.shape[1::-1], own.shape[::-1])
    turn = zoom * axes.T / shrunk
    shift = (side - 1) / 2 - zoom * (low + high) / 2 + turn @ (1 - shrunk) / 2
    crop: Rgb = cv2.warpAffine(alone, np.column_stack([turn, shift]), (side, side))
    return crop
