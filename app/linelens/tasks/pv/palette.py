"""Read a picture's colours as ordered levels, where their order can be known.

A false-colour picture's colours all lie on one curve through the colour cube, and a photograph's do not.
"""

from functools import cache
from typing import Literal

import cv2
import numpy as np
from scipy.spatial import KDTree

from linelens.arrays import Array, Rgb
from linelens.frames.frame import Frame, as_grey
from linelens.frames.levels import quantiles
from linelens.frames.resize import scaled
from linelens.tasks.pv.colour_curve import WARMTH, recovered_curve

Palette = Literal["grey", "brightness-ordered", "jet", "turbo", "recovered", "unknown"]

_RAINBOWS: dict[Palette, int] = {"jet": cv2.COLORMAP_JET, "turbo": cv2.COLORMAP_TURBO}
_SAMPLES = 6000
_MOST_OF_THEM = 0.85
"""The rest may be burnt-in text and scale bars."""
_GREY = 8
"""Saturation here is the range of a colour's three channels."""
_VIVID = 60
_CALM_SHARE = 0.5
_OFF_PALETTE = 22
_LEAST_OF_A_RAINBOW = 0.45
"""From red to yellow, a rainbow is also the rising part of other palettes, in reverse."""
_RUN = 15
_BRIGHTNESS_STEP, _STEEPEST_TINT = 8, 1.5
_MOST_TINT_LEFT, _MOST_PALE_TINT_LEFT = 0.25, 0.33
_FAR_OFF = 50


def read_palette(frame: Frame) -> tuple[Palette, Array]:
    """The palette, and the H×W levels. For a photograph they are mere brightness."""
    if frame.pixels.ndim == 2:
        return "grey", frame.levels
    colours = _plain_colours(frame.picture)
    saturation = np.ptp(colours.T.copy(), axis=0)  # NumPy is slow along a short last axis.
    if quantiles(saturation, 0.9)[0] < _GREY:
        return "grey", frame.levels
    is_vivid = saturation.mean() > _VIVID
    for name in _RAINBOWS if is_vivid else ():
        if _share_used(colours, _rainbow(name)) > _LEAST_OF_A_RAINBOW:
            return name, _levels_along(frame.picture, _rainbow(name))
    mostly, nearly_all = _tint_left_over(colours) < (_MOST_TINT_LEFT if is_vivid else _MOST_PALE_TINT_LEFT)
    if not is_vivid and _has_jumps(colours):
        return "unknown", frame.levels
    curve = recovered_curve(colours) if is_vivid and not nearly_all else None
    if curve is None or not _share_used(colours, curve):
        return "brightness-ordered" if mostly else "unknown", frame.levels
    brightness = as_grey(curve.data[None].astype(np.float32))[0]
    if (np.maximum.accumulate(brightness) - brightness).max() < _GREY:
        return "brightness-ordered", frame.levels
    return "recovered", _levels_along(frame.picture, curve, is_whole=False)


def _plain_colours(picture: Rgb) -> Array:
    """N×3 float32, from the calmer parts. JPEG keeps colour at half size, and mixes it at edges into no palette's."""
    half = scaled(picture, 0.5)
    step = max(1, round((half.shape[0] * half.shape[1] / _SAMPLES) ** 0.5))
    rows = np.arange(0, len(half), step)
    # Only the sampled rows are filtered, each between its two neighbours.
    bands = half[(rows[:, None] + (-1, 0, 1)).clip(0, len(half) - 1).ravel()]
    unrest = cv2.morphologyEx(bands, cv2.MORPH_GRADIENT, None)
    colours, unrest = (each[1::3, ::step].reshape(-1, 3).astype(np.float32) for each in (bands, unrest))
    unrest = unrest @ np.ones(3, np.float32)
    plain: Array = colours[unrest <= quantiles(unrest, _CALM_SHARE)[0]]
    return plain


def _share_used(colours: Array, curve: KDTree) -> float:
    """The share of the curve that the colours span, or 0 if they do not lie on it."""
    distances, places = curve.query(colours[:: len(colours) // 300 + 1], distance_upper_bound=_OFF_PALETTE)
    is_on = np.isfinite(distances)
    return float(np.ptp(places[is_on]) / curve.n) if is_on.mean() > _MOST_OF_THEM else 0


def _tint_left_over(colours: Array) -> Array:
    """The share of the variety of tints that brightness leaves unexplained: in most colours, and in nearly all.

    Where it is small, brightness is the best level, since JPEG keeps it finest.
    """
    brightness = as_grey(colours[None])[0]
    tints = (colours - brightness[:, None])[np.argsort(brightness, kind="stable")]
    alike = tints[: len(tints) // _RUN * _RUN].reshape(-1, _RUN, 3) if len(tints) >= _RUN else tints[None]
    left_over = np.linalg.norm(alike - np.sort(alike, 1)[:, [alike.shape[1] // 2]], axis=2)
    variety = np.linalg.norm(tints - tints.mean(0), axis=1)
    shares: Array = quantiles(left_over, 0.9, 0.99) / max(quantiles(variety, 0.9)[0], 1)
    return shares


def _has_jumps(colours: Array) -> bool:
    """Whether the tint changes faster than the brightness, as between two materials and never in a pale palette."""
    brightness = as_grey(colours[None])[0]
    steps = (brightness // _BRIGHTNESS_STEP).astype(int)
    counts = np.bincount(steps)
    used = np.flatnonzero(counts >= min(_RUN, counts.max()))
    tints = np.array([np.bincount(steps, each)[used] / counts[used] for each in (colours - brightness[:, None]).T])
    return bool((np.linalg.norm(np.diff(tints), axis=0) > _STEEPEST_TINT * _BRIGHTNESS_STEP * np.diff(used)).any())


@cache
def _rainbow(name: Palette) -> KDTree:
    return KDTree(cv2.applyColorMap(np.arange(256, dtype=np.uint8), _RAINBOWS[name]).reshape(256, 3)[:, ::-1])


def _levels_along(picture: Rgb, curve: KDTree, is_whole: bool = True) -> Array:
    """H×W uint8: each pixel's nearest place on the curve, found once for each colour of five bits a channel.

    A recovered curve may lack the colours of a few hot spots. So patches that lie far off it count as its end.
    """
    codes = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR555).view(np.uint16)[..., 0]
    used = np.flatnonzero(cv2.calcHist([codes], [0], None, [1 << 15], [0, 1 << 15]))
    colours = (used[:, None] >> (10, 5, 0) & 31).astype(np.float32) * 8 + 4
    points, table = curve.data.astype(np.float32), np.zeros(1 << 15, np.uint8)
    nearest = ((points * points).sum(1) - 2 * colours @ points.T).argmin(1)
    table[used] = nearest
    levels: Array = table.take(codes)
    if not is_whole:
        is_far = np.zeros(1 << 15, np.uint8)
        is_far[used] = (np.linalg.norm(colours - points[nearest], axis=1) > _FAR_OFF) & (
            colours @ WARMTH > (points[[0, -1]] @ WARMTH).mean()
        )
        levels[cv2.morphologyEx(is_far.take(codes), cv2.MORPH_OPEN, np.ones((4, 4), np.uint8)).view(bool)] = 255
    return levels
