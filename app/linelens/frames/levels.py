"""Statistics of a picture's levels, and contrast stretching."""

from typing import Any

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Mask, Rgb

_MOST_GAIN = 5


def histogram(plane: Grey, where: Mask | None = None) -> Array:
    """How many pixels have each of the 256 levels."""
    counts: Array = cv2.calcHist([plane], [0], None if where is None else where.view(np.uint8), [256], [0, 256])
    return counts.ravel().astype(np.int64)


def percentiles(picture: Grey | Rgb, *shares: float, where: Mask | None = None) -> Array:
    """The levels below which the given shares (0 to 1) of the values lie. `where` needs a grey picture."""
    if where is None:
        step = max(1, round((picture.size / 2e5) ** 0.5))
        size = [-(-side // step) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST).reshape(size[1], -1)
    below = np.cumsum(histogram(picture, where))
    levels: Array = np.searchsorted(below, np.maximum(np.multiply(shares, below[-1]), 1))
    return levels


def quantiles(values: Array, *shares: float) -> Array:
    """Of any numbers, by rank. NumPy's sort is vectorised, and so far faster than its `quantile`."""
    ranked: Array = np.sort(values, None)[[round(share * (values.size - 1)) for share in shares]]
    return ranked


def median(values: Array) -> Any:
    """As `np.median` of numbers without NaN, which takes ten times as long on the few that a frame's objects give."""
    ranked = np.sort(values, None)
    return (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2


def stretched(picture: Grey | Rgb) -> Grey | Rgb:
    """The picture over the full range, though not so far that a flat frame's noise looks like objects."""
    low, high = percentiles(picture, 0.002, 0.998)
    gain = min(255 / max(high - low, 1), _MOST_GAIN)
    slack = (255 - gain * (high - low)) * low / max(255 - high + low, 1)
    levels = np.clip((np.arange(256) - low) * gain + slack + 0.5, 0, 255).astype(np.uint8)
    result: Array = cv2.LUT(picture, levels)
    return result
