"""What a rectified module shows along one of its axes."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from linelens.arrays import Array

_BANDS = 9
_STEP_BANDS = 24
_FAINTEST_LINE = 0.015
"""As a difference of logarithms."""
_PRESENT = 0.3
"""The share of the usual glow at which cells are surely there."""


@dataclass(frozen=True)
class Profile:
    """One value for each pixel along the axis."""

    lines: Array
    """How dark a thin line is there: about 1 for the boldest gaps or busbars."""
    shades: Array
    """Bands×length: the logarithm of brightness in bands along the axis, less the lines that all of them share."""
    glow: Array
    """How clearly the lines of the other axis show: about 1 in cells, and 0 in stray light and in the dark."""
    span: tuple[int, int]
    """The part of the axis in which the module is sought."""

    @cached_property
    def presence(self) -> Array:
        """From 0 to 1: whether there are cells."""
        presence: Array = np.clip(2 * self.glow / _PRESENT - 1, 0, 1)
        return presence

    def steps(self, reach: int) -> Array:
        """How much the brightness differs to either side. It steps between cells, and not at a busbar."""
        length = self.shades.shape[1]
        sides = uniform_filter1d(self.shades, 2 * reach + 1).take(
            np.arange(-reach - 1, length + reach + 1), 1, mode="clip"
        )
        steps: Array = np.minimum(np.abs(sides[:, 2 * reach + 2 :] - sides[:, : -2 * reach - 2]), 0.1).mean(0)
        return steps


def profile_of(flat: Array, span: tuple[int, int], seed: tuple[slice, slice]) -> Profile:
    """Along the x axis of a rectified picture (float32, 0 is black), from the rows that `seed` covers.

    `seed` is the rows and columns of a part that is within one module.
    """
    reach = max(3, max(part.stop - part.start for part in seed) // 70, (span[1] - span[0]) // 90)
    own = flat[seed[0]]
    softening = 0.15 * float(flat[seed].mean()) + 1
    bands = np.log(cv2.resize(own, (own.shape[1], _BANDS), interpolation=cv2.INTER_AREA) + softening)
    lines = np.median(cv2.morphologyEx(bands, cv2.MORPH_BLACKHAT, np.ones((1, 2 * reach + 1), np.uint8)), axis=0)
    lines = gaussian_filter1d(lines, 0.8)
    floor = np.percentile(lines[seed[1]], 30)
    # Not the very boldest, which may be the space between two modules.
    boldest = np.median([part.max() for part in np.array_split(lines[seed[1]], min(5, len(lines[seed[1]])))])
    bands = np.log(cv2.resize(own, (own.shape[1], _STEP_BANDS), interpolation=cv2.INTER_AREA) + softening)
    return Profile(
        np.clip((lines - floor) / max(boldest - floor, _FAINTEST_LINE), 0, 1),
        bands - np.median(bands, axis=0),
        _glow(flat, seed, reach),
        span,
    )


def _glow(flat: Array, seed: tuple[slice, slice], reach: int) -> Array:
    """Each column's regression on the fine pattern of the seed's mean column, which smooth light does not have."""
    rows = flat[max(seed[0].start - reach, 0) : seed[0].stop + reach]
    pattern = rows[:, seed[1]].mean(1)
    for _ in range(2):
        pattern = pattern - gaussian_filter1d(pattern, reach / 2)
    glow = gaussian_filter1d(pattern @ rows, 1)
    relative: Array = glow / max(float(np.median(glow[seed[1]])), 1e-6)
    return relative
