"""Statistics of a picture's levels, and contrast stretching."""

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Rgb

_MOST_GAIN = 5


def percentiles(picture: Grey | Rgb, *shares: float) -> Array:
    """The levels below which the given shares (0 to 1) of the values lie."""
    step = max(1, round((picture.size / 2e5) ** 0.5))
    below = np.cumsum(np.bincount(picture[::step, ::step].ravel(), minlength=256))
    levels: Array = np.searchsorted(below, np.maximum(np.multiply(shares, below[-1]), 1))
    return levels


def stretched(picture: Grey | Rgb) -> Grey | Rgb:
    """The picture over the full range, though not so far that a flat frame's noise looks like objects."""
    low, high = percentiles(picture, 0.002, 0.998)
    gain = min(255 / max(high - low, 1), _MOST_GAIN)
    slack = (255 - gain * (high - low)) * low / max(255 - high + low, 1)
    levels = np.clip((np.arange(256) - low) * gain + slack + 0.5, 0, 255).astype(np.uint8)
    result: Array = cv2.LUT(picture, levels)
    return result
