"""Find a coin, or any disc of known size, and take the scale from it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Points
from linelens.calibration.calibration import Calibration
from linelens.calibration.edges import edge_offsets, profiles, slopes
from linelens.calibration.lens import Lens, straightened
from linelens.errors import CalibrationError
from linelens.frames.frame import Frame
from linelens.frames.levels import median, stretched
from linelens.frames.resize import scale_within, scaled

_SEARCH_PIXELS = 800 * 800
_LEAST_RADIUS_PX = 12
_MOST_RADIUS = 0.25
"""As a share of the frame's short side. A larger circle is the dish that holds the sample."""
_CANDIDATES = 24
_LEVELS = range(24, 255, 24)
_LEAST_FILL = 0.8
"""The share of its enclosing circle that a round outline fills."""
_BLOBS_A_LEVEL, _LEAST_CLEAR = 3, 0.6
"""So many of the thickest blobs are tried, where that share of the ring just outside them is not of the blob."""

_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
_RAYS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
_HARMONICS = np.c_[np.ones_like(_ANGLES), _RAYS, np.cos(2 * _ANGLES), np.sin(2 * _ANGLES)]
"""The radius of a near-circle: its mean, its centre's offset and its ellipticity."""

_LEAST_AXIS_RATIO = 0.94
"""A coin looks this oval from 20° off its axis, where one scale no longer fits the frame."""
_RIM_TOLERANCE, _RIM_TOLERANCE_PX = 0.01, 0.3
_LEAST_RIM_SHARE = 0.75
"""So much of a coin's rim lies within the tolerance, a share of its radius, of an ellipse. A seed's does not."""
_RIVAL_AXIS_RATIO, _RIVAL_RIM_GAP = 0.85, 0.25
_CLEARLY_LARGER = 1.3
_COVERED_RADII, _COVERED_PX = 1.03, 1.5


@dataclass(frozen=True)
class Disc:
    centre: Array
    radius: float
    axis_ratio: float
    rim_share: float

    @property
    def is_coin(self) -> bool:
        return self.axis_ratio >= _LEAST_AXIS_RATIO and self.rim_share >= _LEAST_RIM_SHARE

    def rim(self, radius: float) -> Points:
        points: Points = self.centre + radius * _RAYS
        return points


def by_coin(frame: Frame, diameter_mm: float, lens: Lens | None) -> Calibration:
    """One scale for the whole frame, so the camera must look straight down.

    At several grey levels, round outlines propose circles, and so do the thickest blobs, for a coin that touches
    something. Each one's outermost rim is then found along rays, and an ellipse is fitted to it. The coin is the
    largest true circle, and must be clearly larger than any other.
    """
    discs = [_settled(frame.picture, guess) for guess in _circles(frame)]
    if not (coins := [disc for disc in discs if disc.is_coin]):
        raise CalibrationError(
            "coin_mm: no coin was found. Lay one flat and clear of other things, on a ground that differs from it, "
            f"and photograph it from straight above, at least {2 * _LEAST_RADIUS_PX} px across."
        )
    coin = max(coins, key=lambda disc: disc.radius)
    if rivals := [disc for disc in discs if _is_rival(disc, coin)]:
        places = " and ".join(f"({x:.0f}, {y:.0f})" for x, y in (coin.centre, rivals[0].centre))
        raise CalibrationError(
            f"coin_mm: the discs at {places} could both be the coin. Use one coin that is clearly larger than any "
            "other round thing, or use marker_mm."
        )
    rim = straightened(coin.rim(coin.radius), lens)
    scale = diameter_mm / 2 / np.hypot(*(rim - rim.mean(0)).T).mean()
    covered = coin.rim(_COVERED_RADII * coin.radius + _COVERED_PX)
    return Calibration("coin", np.diag([scale, scale, 1]), lens, (covered,))


def _is_rival(disc: Disc, coin: Disc) -> bool:
    """Rings stamped on a coin share its centre. A disc that holds another off its centre may be a dish.

    Among round seeds one may pass for a coin by chance, so a disc that is nearly as true a circle counts too.
    """
    if not disc.is_coin and (disc.axis_ratio < _RIVAL_AXIS_RATIO or disc.rim_share < coin.rim_share - _RIVAL_RIM_GAP):
        return False
    distance = np.hypot(*(disc.centre - coin.centre))
    return bool(
        distance > 0.15 * coin.radius and (distance < coin.radius or _CLEARLY_LARGER * disc.radius > coin.radius)
    )


def _circles(frame: Frame) -> Array:
    """N×3: x, y and radius."""
    scale = scale_within(frame.grey, _SEARCH_PIXELS)
    small = cv2.GaussianBlur(stretched(scaled(frame.grey, scale)), (0, 0), 1.2)
    least, most = max(_LEAST_RADIUS_PX * scale, 6), _MOST_RADIUS * min(small.shape)
    found = [*_round_outlines(small, least, most)[:_CANDIDATES], *_thickest_blobs(small, least, most)]
    distinct: list[Array] = []
    for circle in found:
        if all(np.abs(circle - other).max() > 0.1 * other[2] for other in distinct):
            distinct.append(circle)
    circles: Array = np.reshape(distinct, (-1, 3)) / scale
    return circles


def _round_outlines(grey: Grey, least: float, most: float) -> list[Array]:
    """The largest first, each at the first level that shows it."""
    circles: dict[tuple[int, int, int], Array] = {}
    for level in _LEVELS:
        for outline in cv2.findContours((grey > level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            # The enclosing circle is slow to find, and is at least as wide as the box.
            if len(outline) >= 5 * least and _fills(outline, (max(cv2.boundingRect(outline)[2:]) - 1) / 2):
                (x, y), radius = cv2.minEnclosingCircle(outline)
                if least <= radius <= most and _fills(outline, radius):
                    place = (round(x / least), round(y / least), round(5 * np.log(radius)))
                    circles.setdefault(place, np.array([x + 0.5, y + 0.5, radius]))
    return sorted(circles.values(), key=lambda circle: -circle[2])


def _fills(outline: Array, radius: float) -> bool:
    return bool(cv2.contourArea(outline) > _LEAST_FILL * np.pi * radius**2)


def _thickest_blobs(grey: Grey, least: float, most: float) -> list[Array]:
    """The largest circles that fit into the bright or the dark parts, from their distance transform."""
    half, circles = scaled(grey, 0.5), []
    for mask in (side for level in _LEVELS for side in (half > level, half <= level)):
        depths = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
        for _ in range(_BLOBS_A_LEVEL):
            _, radius, _, centre = cv2.minMaxLoc(depths)
            if not least <= 2 * radius <= most:
                break
            x, y = np.clip(centre + (1.15 * radius + 1) * _RAYS, 0, np.subtract(half.shape[::-1], 1)).astype(int).T
            if np.mean(~mask[y, x]) >= _LEAST_CLEAR:
                circles.append(2 * np.array([centre[0] + 0.5, centre[1] + 0.5, radius]))
            cv2.circle(depths, centre, round(1.2 * radius), 0, cv2.FILLED)
    return circles


def _settled(picture: Array, guess: Array) -> Disc:
    """Rays from off the centre make a circle look oval, so a promising fit is repeated from its own result."""
    disc = _fitted(picture, guess[:2], guess[2])
    for _ in range(3):
        if disc.rim_share < _LEAST_RIM_SHARE / 2 or disc.radius < _LEAST_RADIUS_PX - 1:
            return replace(disc, rim_share=0)
        before, disc = disc, _fitted(picture, disc.centre, disc.radius)
        if np.abs(np.r_[disc.centre - before.centre, disc.radius - before.radius]).max() < 0.005 * disc.radius:
            break
    return disc


def _fitted(picture: Array, centre: Array, radius: float) -> Disc:
    """Follow the strongest ring near the guess, move out to the last ring that goes all round, and fit that."""
    step = max(0.25, radius / 160)

    def slopes_across(radii: Array, inward: float, outward: float) -> tuple[Array, Array]:
        offsets = np.arange(-round(inward / step), round(outward / step) + 1) * step
        return slopes(profiles(picture, centre + radii[:, None] * _RAYS, _RAYS, offsets)), offsets

    steepness, offsets = slopes_across(np.full(len(_RAYS), radius), 0.12 * radius, 0.12 * radius)
    radii = _HARMONICS @ _ellipse(radius + offsets[steepness.argmax(1)] + step / 2)
    steepness, offsets = slopes_across(radii, 0.1 * radius, 0.2 * radius)
    all_round = np.median(steepness, axis=0)
    is_peak = (all_round >= np.r_[0, all_round[:-1]]) & (all_round >= np.r_[all_round[1:], 0])
    radii += offsets[np.flatnonzero(is_peak & (all_round >= (all_round.max() + all_round.min()) / 2))[-1]] + step / 2
    reach = max(2, 0.035 * radius)
    for _ in range(2):
        rim = radii + edge_offsets(*slopes_across(radii, reach, reach))
        terms = _ellipse(rim)
        radii = _HARMONICS @ terms
    # A featureless ray puts its edge in the middle, so it must not count as agreeing.
    steepness = slopes_across(radii, reach, reach)[0]
    has_edge = steepness.max(1) > 1.5 * median(slopes_across(radii, -reach, 4 * reach)[0].max(1))
    is_on = has_edge & (np.abs(rim - radii) < max(_RIM_TOLERANCE * terms[0], _RIM_TOLERANCE_PX))
    oval = np.hypot(*terms[3:])
    return Disc(centre + terms[1:3], terms[0], (terms[0] - oval) / (terms[0] + oval), is_on.mean())


def _ellipse(radii: Array) -> Array:
    """The terms of `_HARMONICS`, by Cauchy-weighted least squares, which ignores a neighbour or a shadow."""
    misses = radii - median(radii)
    for _ in range(8):
        weighted = _HARMONICS.T / (1 + (misses / (1.5 * median(np.abs(misses)) + 0.02)) ** 2)
        terms: Array = np.linalg.solve(weighted @ _HARMONICS, weighted @ radii)
        misses = radii - _HARMONICS @ terms
    return terms
