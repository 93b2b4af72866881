"""Read a picture's colours as ordered levels, where their order can be known."""

from functools import cache
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array
from linelens.frames.frame import Frame, as_grey

Palette = Literal["grey", "brightness-ordered", "jet", "turbo", "unknown"]

_RAINBOWS: dict[Palette, int] = {"jet": cv2.COLORMAP_JET, "turbo": cv2.COLORMAP_TURBO}
_OFF_PALETTE = 16


def ordered_levels(frame: Frame, palette: Palette) -> Array:
    """H×W. For a photograph or an unknown palette they are mere brightness."""
    if palette not in _RAINBOWS:
        return frame.levels
    levels: Array = _levels_by_colour(palette).take(cv2.cvtColor(frame.picture, cv2.COLOR_RGB2BGR555).view(np.uint16))
    return levels[..., 0]


def palette_of(frame: Frame) -> Palette:
    if frame.pixels.ndim == 2:
        return "grey"
    step = max(1, round((frame.height * frame.width / 1500) ** 0.5))
    sample = np.ascontiguousarray(frame.picture[::step, ::step])
    colours, brightness = sample.reshape(-1, 3), as_grey(sample).ravel()
    saturation = np.ptp(colours, axis=1)
    # A tenth may be burnt-in text, scale bars and JPEG fringes.
    if np.percentile(saturation, 90) < 8:
        return "grey"
    if saturation.mean() > 70:
        for name in _RAINBOWS:
            if np.isfinite(_rainbow(name).query(colours[::5], distance_upper_bound=_OFF_PALETTE)[0]).mean() > 0.8:
                return name
        tints = colours - brightness[:, None].astype(float)
        ranked = tints[np.argsort(brightness, kind="stable")]
        if np.percentile(np.linalg.norm(np.diff(ranked, axis=0, prepend=ranked[:1]), axis=1), 80) < 1.5 * _OFF_PALETTE:
            return "brightness-ordered"
    return "unknown"


@cache
def _rainbow(name: Palette) -> KDTree:
    return KDTree(cv2.applyColorMap(np.arange(256, dtype=np.uint8), _RAINBOWS[name]).reshape(256, 3)[:, ::-1])


@cache
def _levels_by_colour(name: Palette) -> Array:
    """The level nearest to each colour of five bits a channel."""
    levels: Array = _rainbow(name).query(np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 4)[1].astype(np.uint8)
    return levels
