"""Masks of what lies between module frames, for a range of guesses at the frames' width and polarity."""

from collections.abc import Iterator

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Mask

_ALONG = 3.0
_LEVELS = (0.15, 0.3, 0.55)


def interiors(grey: Grey) -> Iterator[Mask]:
    """Frames are thin lines in two directions. Smoothing along each lifts them out of the noise."""
    plane, angle = grey.astype(np.float32), _main_direction(grey)
    bends = [
        cv2.filter2D(plane, -1, _line_filter(angle + turn), borderType=cv2.BORDER_REFLECT)
        for turn in (0, np.pi / 2)
    ]
    for sign in (1, -1):
        strengths = [float(np.percentile(sign * bend[::3, ::3], 95)) for bend in bends]
        # Each direction has its own strength, since seams between rows are often the bolder.
        floor = max(0.25 * max(strengths), 0.05)
        lines = np.maximum(
            *(bend * np.float32(sign / max(each, floor)) for bend, each in zip(bends, strengths, strict=True))
        )
        for level in _LEVELS:
            yield lines < level


def _main_direction(grey: Grey) -> float:
    """Of the edges, up to a quarter turn."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.2)
    dx, dy = (cv2.Scharr(smooth, cv2.CV_32F, *order)[::3, ::3] for order in ((1, 0), (0, 1)))
    return float(np.angle((np.hypot(dx, dy) * np.exp(4j * np.arctan2(dy, dx))).sum()) / 4)


def _line_filter(angle: float) -> Array:
    """Positive on a dark line along the angle."""
    y, x = np.mgrid[-5:6, -5:6]
    along, across = x * np.cos(angle) + y * np.sin(angle), (y * np.cos(angle) - x * np.sin(angle)) / 1.1
    bell = np.exp(-((along / _ALONG) ** 2 + across**2) / 2)
    weights: Array = bell * (across**2 - (bell * across**2).sum() / bell.sum())
    balanced: Array = (weights / np.abs(weights).sum()).astype(np.float32)
    return balanced
