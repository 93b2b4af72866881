"""The plane of a module, found from its gaps and busbars. Its outline is not needed, so stray light cannot skew it."""

from dataclasses import dataclass

import cv2
import numpy as np

from linelens.arrays import Array, Mask, Points
from linelens.cores import kernel

_MOST_EDGE_POINTS = 5000
_LEAST_EDGE_POINTS = 40
_MOST_SLOPE = 0.55
"""Of a line against the mean direction of its family. Steeper edges are cracks and chamfers."""
_SEARCH_STEPS_PX = (4, 2, 1, 0.5)
_BARRELS = np.linspace(-0.03, 0.07, 11)
_BARREL_NUDGES = np.linspace(-0.008, 0.008, 5)
_MAP_STEP = 16


@dataclass(frozen=True)
class Plane:
    """Coordinates in which rows run along x and columns along y, in about the picture's pixels."""

    to_ideal: Array
    """3×3, from the plane to the picture as a lens without distortion would give it."""
    barrel: float
    """The share by which that lens would move the picture's corners outward."""
    shape: tuple[int, ...]
    """Of the picture."""

    def in_picture(self, points: Points) -> Points:
        ideal = _transformed(points, self.to_ideal)
        bent = ideal
        for _ in range(3):
            bent = bent + ideal - _unbent(bent, self.barrel, self.shape)
        return bent

    def from_picture(self, points: Points) -> Points:
        return _transformed(_unbent(points, self.barrel, self.shape), np.linalg.inv(self.to_ideal))

    @property
    def lean(self) -> Array:
        """Along x and along y, how far the scale changes across the picture's longer side."""
        lean: Array = self.to_ideal[2, :2] * max(self.shape)
        return lean

    def moved_to(self, origin: Array) -> "Plane":
        shift = np.array([[1, 0, origin[0]], [0, 1, origin[1]], [0, 0, 1]])
        return Plane(self.to_ideal @ shift, self.barrel, self.shape)

    def sources(self, width: int, height: int) -> Array:
        """height×width×2 float32, for `cv2.remap`: the picture's pixel under each pixel of the plane."""
        knots = np.dstack(np.meshgrid(*(np.arange(0, side + _MAP_STEP, _MAP_STEP) + 0.5 for side in (width, height))))
        coarse = (self.in_picture(knots) - 0.5).astype(np.float32)
        sources: Array = cv2.warpAffine(coarse, np.eye(2, 3) * _MAP_STEP, (width, height))
        return sources


def fit_plane(levels: Array, area: Mask) -> Plane | None:
    """The plane of the lines in that area of a float32 picture, or None where it has no lines.

    1. The strongest edges are sorted into two families, a right angle apart.
    2. Each family's slopes give a first vanishing point, by robust regression.
    3. Both points and the lens's distortion are refined until the edges pile up most sharply along their lines.
    """
    points, gradients = _edges(levels, area)
    if len(points) < 2 * _LEAST_EDGE_POINTS:
        return None
    angle = np.angle(np.sum((gradients / np.abs(gradients)) ** 4)) / 4
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    gradients, centre = gradients * np.exp(-1j * angle), points.mean(0)
    # The second family is handled as the first, with x and y exchanged.
    families = []
    for order, across, along in ((1, gradients.real, gradients.imag), (-1, gradients.imag, gradients.real)):
        members = np.flatnonzero(np.abs(along) < _MOST_SLOPE * np.abs(across))
        if len(members) < _LEAST_EDGE_POINTS:
            return None
        members = np.random.default_rng(0).permutation(members)[:_MOST_EDGE_POINTS]
        families.append((order, points[members], -along[members] / across[members]))

    def turned(vectors: Points, order: int) -> Points:
        return np.ascontiguousarray((vectors @ turn)[:, ::order])

    # The distortion's shifts are proportional to the barrel, so they are found once.
    bends = [
        (turned(own - centre, order), turned(_unbent(own, 1, levels.shape) - own, order)) for order, own, _ in families
    ]

    def placed(barrel: float) -> list[Array]:
        return [straight + barrel * shifts for straight, shifts in bends]

    barrel, places = 0.0, placed(0)
    fans = [_fan_by_slopes(own, slopes) for own, (*_, slopes) in zip(places, families, strict=True)]
    for step in _SEARCH_STEPS_PX:
        fans = [_sharpest_fan(own, *fan, step) for own, fan in zip(places, fans, strict=True)]
        if step in _SEARCH_STEPS_PX[1:3]:
            barrel = max(
                _BARRELS if step == _SEARCH_STEPS_PX[1] else barrel + _BARREL_NUDGES,
                key=lambda each: sum(_sharpness(own, *fan, step) for own, fan in zip(placed(each), fans, strict=True)),
            )
            places = placed(barrel)
    (slope_x, spread_x), (slope_y, spread_y) = fans
    vanishing_points = np.array([[1, slope_x, 0], [slope_y, 1, 0], [-spread_y, -spread_x, 1]])
    return Plane(np.vstack([np.c_[turn, centre], (0, 0, 1)]) @ vanishing_points, barrel, levels.shape)


def _transformed(points: Points, homography: Array) -> Points:
    moved: Points = cv2.perspectiveTransform(points.reshape(1, -1, 2).astype(float), homography).reshape(points.shape)
    return moved


def _unbent(points: Points, barrel: float, shape: tuple[int, ...]) -> Points:
    centre = np.array(shape[1::-1]) / 2
    offsets = points - centre
    squares = offsets[..., :1] ** 2 + offsets[..., 1:] ** 2
    ideal: Points = points + offsets * (barrel * np.minimum(squares / (centre @ centre), 1.5))
    return ideal


def _edges(levels: Array, area: Mask) -> tuple[Points, Array]:
    """The strongest edges among a third of the area's pixels: where they are, and their gradients as x + iy."""
    smooth = cv2.GaussianBlur(levels, (0, 0), 1.1)
    along_x, along_y = cv2.Scharr(smooth, -1, 1, 0).ravel(), cv2.Scharr(smooth, -1, 0, 1).ravel()
    pixels = np.flatnonzero(area)[::3]
    along_x, along_y = along_x[pixels], along_y[pixels]
    # Each direction has its own threshold: bold busbars must not crowd out the faint gaps that cross them.
    is_strong = np.zeros(len(pixels), bool)
    for own, other in ((np.abs(along_x), np.abs(along_y)), (np.abs(along_y), np.abs(along_x))):
        strengths = own * (own > other)
        is_strong |= strengths > max(np.sort(strengths[::7])[int(0.94 * len(strengths[::7]))], 0.02)
    rows, columns = np.divmod(pixels[is_strong], levels.shape[1])
    return np.c_[columns, rows] + 0.5, along_x[is_strong] + 1j * along_y[is_strong].astype(float)


def _fan_by_slopes(points: Points, slopes: Array) -> tuple[float, float]:
    """A fan is the lines x = x0 + (slope + spread·x0)·y, for every x0."""
    x, y = points.T
    slope = spread = 0.0
    for tolerance in (0.3, 0.15, 0.1, 0.06, 0.04, 0.04):
        starts = (x - slope * y) / np.maximum(1 + spread * y, 0.2)
        weights = 1 / (1 + ((slopes - slope - spread * starts) / tolerance) ** 2)
        slope, spread = np.linalg.lstsq(np.c_[weights, weights * starts], weights * slopes)[0]
    return slope, spread


@kernel
def _sharpness(points: Points, slope: float, spread: float, step: float) -> float:
    """How sharply the points pile up when slid along the fan's lines to y = 0."""
    bin_px = max(step, 1.0)
    piles = np.zeros(int(4000 / bin_px))
    first, last = len(piles), 0
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        place = (x - slope * y) / (1 + spread * y) / bin_px + len(piles) / 2
        if 0 <= place < len(piles) - 1:
            piles[int(place)] += 1 - (place - int(place))
            piles[int(place) + 1] += place - int(place)
            first, last = min(first, int(place)), max(last, int(place) + 1)
    total = 0.0
    # Smoothed differences, so that nothing is gained by lining up with the pixel grid.
    for index in range(max(first - 4, 0), min(last + 1, len(piles) - 5)):
        total += (piles[index] + piles[index + 1] - piles[index + 3] - piles[index + 4]) ** 2
    return total


@kernel
def _sharpest_fan(points: Points, slope: float, spread: float, step: float) -> tuple[float, float]:
    """Climb in steps that move the farthest points by about `step` pixels."""
    width, height = np.abs(points[:, 0]).max() + 1, np.abs(points[:, 1]).max() + 1
    best = (_sharpness(points, slope, spread, step), slope, spread)
    for _ in range(4):
        _, slope, spread = best
        for turns in range(-2, 3):
            for spreads in range(-2, 3):
                fan = (slope + turns * step / height, spread + spreads * step / (width * height))
                sharpness = _sharpness(points, fan[0], fan[1], step)
                if sharpness > best[0]:
                    best = (sharpness, fan[0], fan[1])
        if max(abs(best[1] - slope) * height, abs(best[2] - spread) * width * height) < 1.5 * step:
            break
    return best[1], best[2]
