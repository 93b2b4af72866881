"""A frame as a grid of tiles, and what each tile shows. A hot pixel or a clock then spoils only its own tiles."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Mask
from linelens.cores import kernel
from linelens.frames.levels import quantiles
from linelens.frames.resize import scaled

PITCH_PX = 64
SIDE_PX = 80
"""Tiles overlap, so that no edge falls between two."""
RISE_PX = 16
"""An edge's height is the rise in level over this distance."""
STEP_PX = 2
"""Tiles are measured at half size, which halves the noise. Slopes are rises over this distance."""

_DIRECTIONS = np.radians(np.arange(0, 180, 15, dtype=np.float32))
_CLIPPED_LEVEL = 252
_LEAST_NOISE = 1.0
"""Rounding and JPEG leave this much unevenness, even where they have wiped out the sensor's noise."""
_USUAL_NOISE = 4.0
_MOST_NOISE = 7.0
"""Grain beyond this is a surface's texture."""
_PLAIN_EDGE = 5
"""In deviations of the noise, which itself reaches rises of about 2.5."""
_FAINTEST_EDGE = 6
_WHITE, _PLAIN_DETAIL = 1.1, 1.3
"""As multiples of what noise alone would give."""
_JPEG_DETAIL = 0.3
"""Compression spares this much more of the noise at 8 px than at the finest scale."""


@dataclass(frozen=True)
class Tiles:
    """Each array has one row a tile, in reading order. All values are in grey levels."""

    corners: Array
    """N×2: the top left x, y in the picture."""
    side: tuple[int, int]
    """Width and height in the picture."""
    level: Array
    deviation: Array
    grain: Array
    """The deviation of the white noise that would explain the tile's finest detail."""
    texture: Array
    """The same for detail of about 8 px. It equals `grain` in a tile of mere noise."""
    mottle: Array
    """The same for detail of about 20 px."""
    clipped: Array
    """The share of the tile that is burnt out."""
    rise: Array
    """The height of its highest edge."""
    slopes: Array
    """N×12: its steepest slope in each direction, 15° apart."""
    steepest: Array
    """N×2: the x, y of its steepest slope in the picture."""

    @classmethod
    def over(cls, grey: Grey) -> Self:
        """The grid that covers the picture."""
        return cls.at(grey, _grid(*grey.shape))

    @classmethod
    def around(cls, grey: Grey, centres: Array, scale: float) -> Self:
        """Tiles of the picture as it would be at `scale`. The rest of it is not read."""
        reach = SIDE_PX / scale
        corners = np.clip(centres - reach / 2, 0, np.maximum(np.subtract(grey.shape[::-1], reach), 0))
        return cls.at(grey, corners.astype(int), scale)

    @classmethod
    def at(cls, grey: Grey, corners: Array, scale: float = 1) -> Self:
        height, width = (min(round(SIDE_PX / scale), length) for length in grey.shape)
        cuts = [grey[y : y + height, x : x + width] for x, y in corners.tolist()]
        cuts = cuts if scale == 1 else [scaled(cut, scale) for cut in cuts]
        rows, columns = (length // STEP_PX for length in cuts[0].shape)
        column = np.concatenate([cut[: rows * STEP_PX, : columns * STEP_PX] for cut in cuts])
        # The median removes hot pixels, which would be the steepest slopes. It would also tint the noise.
        plain, cleaned = (
            cv2.resize(each, (columns, rows * len(cuts))).reshape(-1, rows, columns)
            for each in (column, cv2.medianBlur(column, 3))
        )
        rise, slopes, steepest = _edges(cleaned, np.cos(_DIRECTIONS), np.sin(_DIRECTIONS))
        level, deviation, clipped, grain, texture, mottle = _statistics(plain)
        steepest = corners + steepest * STEP_PX / scale
        return cls(corners, (width, height), level, deviation, grain, texture, mottle, clipped, rise, slopes, steepest)

    @property
    def centres(self) -> Array:
        centres: Array = self.corners + np.divide(self.side, 2)
        return centres

    @cached_property
    def noise(self) -> float:
        """The typical grain where that is plainly noise. Else that of the quieter tiles, which texture inflates."""
        is_white = middle(self.texture / np.maximum(self.grain, 1e-3)) < _WHITE
        grain = middle(self.grain) if is_white else min(quantiles(self.grain, 0.2)[0], _USUAL_NOISE)
        return max(float(grain), _LEAST_NOISE)

    @cached_property
    def has_edge(self) -> Mask:
        return self.rise > max(_PLAIN_EDGE * self.noise, _FAINTEST_EDGE)

    @property
    def has_texture(self) -> Mask:
        noise = np.clip(self.grain, _LEAST_NOISE, _MOST_NOISE)
        has_texture: Mask = self.texture > _PLAIN_DETAIL * noise + _JPEG_DETAIL
        return has_texture

    @cached_property
    def is_featureless(self) -> bool:
        """Whether the typical tile shows nothing but noise and even shading. A blurred texture leaves mottle."""
        return max(middle(self.texture), middle(self.mottle)) < _PLAIN_DETAIL * self.noise + _JPEG_DETAIL

    @property
    def is_inner(self) -> Mask:
        """In neither the top nor the bottom row."""
        tops = self.corners[:, 1]
        is_inner: Mask = (tops > tops.min()) & (tops < tops.max())
        return is_inner

    def touching(self, bands: list[tuple[int, int]]) -> Mask:
        """Which tiles reach into any of these bands of rows, each given by its top and bottom."""
        tops, bottoms = np.reshape(bands, (-1, 2, 1)).swapaxes(0, 1)
        touches: Mask = ((self.corners[:, 1] < bottoms) & (self.corners[:, 1] + self.side[1] > tops)).any(0)
        return touches


@lru_cache(16)
def _grid(height: int, width: int) -> Array:
    lefts, tops = (
        np.linspace(0, max(length - SIDE_PX, 0), max(round(length / PITCH_PX), 1 + (length > SIDE_PX)))
        for length in (width, height)
    )
    return np.stack(np.meshgrid(lefts, tops), -1).reshape(-1, 2).astype(int)


def middle(values: Array) -> float:
    return float(quantiles(values, 0.5)[0])


@kernel
def _statistics(tiles: Array) -> Array:
    """6×N, from N×H×W uint8 at half size: level, deviation, clipped share, grain, texture and mottle."""
    values = np.zeros((6, len(tiles)))
    for index, tile in enumerate(tiles):
        total = squares = clipped = np.int64(0)
        for level in tile.ravel():
            total, squares, clipped = total + level, squares + np.int64(level) ** 2, clipped + (level >= _CLIPPED_LEVEL)
        mean = total / tile.size
        values[0, index], values[1, index] = mean, np.sqrt(max(squares / tile.size - mean * mean, 0))
        values[2, index] = clipped / tile.size
        sums = tile.astype(np.float32)
        for octave in range(3):
            # A sum of n pixels has √n times their noise, and the tile's pixels are means of STEP_PX².
            values[3 + octave, index] = _roughness(sums, octave == 0) * STEP_PX / 2**octave
            halved = np.empty((sums.shape[0] // 2, sums.shape[1] // 2), np.float32)
            for y in range(halved.shape[0]):
                upper, lower = sums[2 * y], sums[2 * y + 1]
                for x in range(halved.shape[1]):
                    halved[y, x] = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            sums = halved
    return values


@kernel
def _roughness(plane: Array, only_finest: bool) -> float:
    """The deviation of the white noise that gives the same mean response to a filter that ignores slopes.

    The filter is the Laplacian, or for the finest detail that of Immerkær, "Fast noise variance estimation", 1996.
    """
    corner, side, centre = (np.float32(1), np.float32(-2), np.float32(4))
    if not only_finest:
        corner, side = np.float32(0), np.float32(-1)
    sums = np.zeros(max(plane.shape[1] - 2, 0), np.float32)
    for y in range(plane.shape[0] - 2):
        above, row, below = plane[y], plane[y + 1], plane[y + 2]
        for x in range(len(sums)):
            sums[x] += abs(
                corner * (above[x] + above[x + 2] + below[x] + below[x + 2])
                + side * (above[x + 1] + below[x + 1] + row[x] + row[x + 2])
                + centre * row[x + 1]
            )
    gain = np.sqrt(4 * corner**2 + 4 * side**2 + centre**2)
    return float(sums.sum() / max(len(sums) * (plane.shape[0] - 2), 1) * np.sqrt(np.pi / 2) / gain)


@kernel
def _edges(tiles: Array, cosines: Array, sines: Array) -> tuple[Array, Array, Array]:
    """From N×H×W uint8 at half size: each tile's highest rise, steepest slopes, and the place of the steepest."""
    count, height, width = tiles.shape
    rises, slopes, places = np.zeros(count), np.zeros((count, len(cosines))), np.zeros((count, 2))
    lag = min(RISE_PX // STEP_PX, height // 2, width // 2)
    across, down = np.zeros((2, height - 1, width), np.int32)
    for index, tile in enumerate(tiles):
        # The first and last rows are left out, since the median has mixed them with the next tile's.
        for y in range(1, height - 2):
            upper, lower, along_x, along_y = tile[y], tile[y + 1], across[y], down[y]
            for x in range(width - 1):
                falling, rising = (
                    np.int32(lower[x + 1]) - np.int32(upper[x]),
                    np.int32(upper[x + 1]) - np.int32(lower[x]),
                )
                along_x[x], along_y[x] = falling + rising, falling - rising
        xs, ys = across.ravel(), down.ravel()
        for direction in range(len(cosines)):
            # In 32-bit integers this loop is vectorised.
            cosine, sine, most = np.int32(256 * cosines[direction]), np.int32(256 * sines[direction]), np.int32(0)
            for place in range(len(xs)):
                most = max(most, abs(np.int32(xs[place] * cosine + ys[place] * sine)))
            slopes[index, direction] = most / 512
        place = int((np.abs(xs) + np.abs(ys)).argmax())
        places[index, 0], places[index, 1] = place % width + 1, place // width + 1
        inner = tile[1:-1]
        rises[index] = max(_highest_rise(inner[:, lag:], inner[:, :-lag]), _highest_rise(inner[lag:], inner[:-lag]))
    return rises, slopes, places


@kernel
def _highest_rise(one: Array, other: Array) -> int:
    highest = np.int64(0)
    for y in range(one.shape[0]):
        for x in range(one.shape[1]):
            highest = max(highest, abs(np.int64(one[y, x]) - np.int64(other[y, x])))
    return int(highest)
