"""What is warm within a module: spots and stripes that its peers lack, and that end at its frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from linelens.arrays import Array
from linelens.tasks.pv.thermal.patches import COLUMNS, ROWS, Patches, highest_near, lowest_near, middles

_BODY = COLUMNS - 2
_BOX_FACTOR = 1.5
"""A sound junction box may be this many times as warm as its peers' are."""
_LEAST_OWN_SHARE = 0.4
"""Of a spot's excess, this much must lie above its own module's level."""
_GROUND_FACTOR = 4
_WIDEST_FAULT = _BODY - 1


@dataclass(frozen=True)
class Patterns:
    background: Array
    """N×ROWS×COLUMNS: the level that each place would have without a spot or a stripe."""
    warmth: Array
    """Of the same shape: the excess over that."""
    spots: Array
    """Of the same shape: the warmth at each peak, and 0 elsewhere."""
    stripes: Array
    """N×2×COLUMNS: the excess that holds along most of the upper half and of the lower, over a substring's width."""

    @classmethod
    def of(cls, patches: Patches) -> Self:
        """Join each module to its neighbours. What is as wide as a module there is background, be it vignetting,
        wind or the sun's reflection. The rest is warmth, and a peak of it within the module is a spot.
        """
        background = _background(patches.plain, patches.beside)
        own = patches.wide[:, 2:-2, 1:-1]
        warmth = own - background - np.maximum(patches.usual_peaks, _BOX_FACTOR * patches.usual_peaks)
        # A place that is merely less cold than in the peers, as where a clamp lies elsewhere, is not warm.
        coolest = np.sort(own[:, 2:-2, 1:-1].reshape(len(own), -1))[:, [(ROWS - 4) * _BODY // 4], None]
        ceiling = (own - coolest) / _LEAST_OWN_SHARE
        is_peak = (patches.wide >= highest_near(patches.wide, 1, 1))[:, 2:-2, 1:-1]
        spots = _without_ground(warmth, patches.wide - patches.level[:, None, None]) * (is_peak & (warmth < ceiling))
        excess = np.minimum(patches.plain - background, ceiling / 2)
        halves = middles(excess[:, 1:-1].reshape(len(patches), 2, -1, COLUMNS), 2)
        stripes = np.zeros_like(halves)
        stripes[..., 1:-1] = (halves[..., :-2] + halves[..., 1:-1] + halves[..., 2:]) / 3
        return cls(background, warmth, spots, stripes)

    @property
    def unevenness(self) -> Array:
        """How much the background varies within each module. A few warm rows do not count."""
        along, across = np.sort(self.background.mean(2))[:, [3, -4]], self.background.mean(1)
        unevenness: Array = np.maximum(along[:, 1] - along[:, 0], np.ptp(across, axis=1))
        return unevenness


def _background(levels: Array, beside: Array) -> Array:
    """A morphological opening across each module and its two neighbours, which keeps slopes and broad humps."""
    extended = levels[:, np.arange(-1, ROWS + 1).clip(0, ROWS - 1), 1:-1]
    bodies = lowest_near(highest_near(extended, 1, 1), 1, 1)[:, 1:-1]
    # Where there is no neighbour, each row goes on at its lowest level.
    joined = np.concatenate([bodies[beside[:, 0]], bodies, bodies[beside[:, 1]]], 2)
    for neighbours, side in ((beside[:, 0], np.s_[:_BODY]), (beside[:, 1], np.s_[-_BODY:])):
        joined[neighbours < 0, :, side] = bodies[neighbours < 0].min(2, keepdims=True)
    reach = _WIDEST_FAULT // 2
    opened = highest_near(lowest_near(joined, 0, reach), 0, reach)
    background: Array = opened.take(np.arange(-1, _BODY + 1).clip(0, _BODY - 1) + _BODY, 2)
    return background


def _without_ground(warmth: Array, wide: Array) -> Array:
    """Warm ground or a warm frame reaches into a module whose corners are off, but shows along that whole side."""
    spots = warmth.copy()
    sides = (
        (spots[:, :, :1], wide[:, :, 0]),
        (spots[:, :, -1:], wide[:, :, -1]),
        (spots[:, :2], wide[:, 0]),
        (spots[:, -2:], wide[:, -1]),
    )
    for rim, outside in sides:
        rim *= rim > _GROUND_FACTOR * np.sort(outside)[:, [outside.shape[1] * 2 // 3], None]
    for column in (0, -1):
        spots[:, :, column] -= middles(warmth[:, :, column])[:, None].clip(0)
    for row in (0, -1):
        spots[:, row] -= middles(warmth[:, row])[:, None].clip(0)
    return spots
