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


def ordered_levels(frame: Frame) -> tuple[Array, Palette]:
    """H×W levels and the palette. For a photograph or an unknown palette they are mere brightness."""
    if frame.pixels.ndim == 2:
        return frame.levels, "grey"
    step = max(1, round((frame.height * frame.width / 1500) ** 0.5))
    sample = np.ascontiguousarray(frame.picture[::step, ::step])
    colours, brightness = sample.reshape(-1, 3), as_grey(sample).ravel()
    saturation = np.ptp(colours, axis=1)
    # A tenth may be burnt-in text, scale bars and JPEG fringes.
    if np.percentile(saturation, 90) < 8:
        return frame.levels, "grey"
    if saturation.mean() > 70:
        for name in _RAINBOWS:
            if np.percentile(_rainbow(name)[0].query(colours[::5])[0], 80) < _OFF_PALETTE:
                coarse = frame.picture >> 3
                return _rainbow(name)[1][coarse[..., 0], coarse[..., 1], coarse[..., 2]], name
        tints = colours - brightness[:, None].astype(float)
        ranked = tints[np.argsort(brightness, kind="stable")]
        if np.percentile(np.linalg.norm(np.diff(ranked, axis=0), axis=1), 80) < 1.5 * _OFF_PALETTE:
            return frame.levels, "brightness-ordered"
    return frame.levels, "unknown"


@cache
def _rainbow(name: Palette) -> tuple[KDTree, Array]:
    """The palette's colours, and the level nearest to each colour of five bits a channel."""
    tree = KDTree(cv2.applyColorMap(np.arange(256, dtype=np.uint8), _RAINBOWS[name]).reshape(256, 3)[:, ::-1])
    return tree, tree.query(np.moveaxis(np.indices((32, 32, 32)), 0, -1) * 8 + 4)[1].astype(np.uint8)
