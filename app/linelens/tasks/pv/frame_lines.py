"""Masks of what lies between module frames, for a range of guesses at the frames' width and polarity."""

from collections.abc import Iterator

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Mask
from linelens.frames.levels import quantiles

_ALONG = (4.0, 8.0)
"""A long reach joins frames that show only as dashes, but needs straight ones."""
_LEVELS = (0.15, 0.3, 0.5, 0.75)


def interiors(grey: Grey) -> Iterator[Mask]:
    """Frames are thin lines in two directions. Smoothing along each lifts them out of the noise."""
    plane, angle = grey.astype(np.float32), _main_direction(grey)
    for reach, sign in ((_ALONG[0], 1), (_ALONG[0], -1), (_ALONG[1], -1)):
        filters = (_line_filter(angle + turn, reach) for turn in (0, np.pi / 2))
        bends = [cv2.filter2D(plane, -1, each, borderType=cv2.BORDER_REFLECT) for each in filters]
        strengths = [float(quantiles(sign * bend[::3, ::3], 0.95)[0]) for bend in bends]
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
    strengths, fourfold = np.hypot(dx, dy), 4 * np.arctan2(dy, dx)
    return float(np.arctan2((strengths * np.sin(fourfold)).sum(), (strengths * np.cos(fourfold)).sum()) / 4)


def _line_filter(angle: float, reach: float) -> Array:
    """Positive on a dark line along the angle."""
    y, x = np.indices((2 * round(1.3 * reach) + 1,) * 2) - round(1.3 * reach)
    along, across = x * np.cos(angle) + y * np.sin(angle), (y * np.cos(angle) - x * np.sin(angle)) / 1.1
    bell = np.exp(-((along / reach) ** 2 + across**2) / 2)
    weights: Array = bell * (across**2 - (bell * across**2).sum() / bell.sum())
    balanced: Array = (weights / np.abs(weights).sum()).astype(np.float32)
    return balanced
