"""PV arrays from the air, in thermal and in colour."""

from dataclasses import dataclass

import cv2
import numpy as np

from linelens.arrays import Array, Mask
from linelens.frames.frame import as_grey
from linelens.scenes.camera import in_palette, perspective, photographed
from linelens.scenes.ground import ground
from linelens.scenes.scene import Materials, Rng, Scene, Shape, chance, log_uniform
from linelens.scenes.textures import any_colour, blurred, bricks, clouds, coloured, noise, paint, shadows

_HASHES = 4099
_GLASS = (
    (60, 75, 135),
    (75, 70, 120),
    (30, 40, 85),
    (25, 28, 40),
    (70, 105, 165),
    (110, 125, 155),
    (45, 50, 60),
)


@dataclass(frozen=True)
class Axis:
    """The layout along a table's rows, or along its columns, in pixels at the frame's centre."""

    module: float
    gap: float
    count: int
    aisle: float

    @property
    def period(self) -> float:
        return self.count * (self.module + self.gap) + self.aisle


@dataclass(frozen=True)
class Site:
    along: Axis
    down: Axis
    angle: float = 0.0
    tilt: float = 0.0
    barrel: float = 0.0
    tables: tuple[int, int] | None = None
    """How many there are, across and down, in the middle of the frame; None for a whole field of them."""
    missing: tuple[tuple[int, int], ...] = ()
    """The rows and columns, from 1, at which tables have no module."""


@dataclass
class _Place:
    """Where each pixel lies along one axis."""

    axis: Axis
    table: Array
    index: Array
    offset: Array
    """From the module's start."""
    rim: Array
    """The distance into the module; negative in a gap or an aisle."""
    in_table: Array

    @classmethod
    def at(cls, axis: Axis, position: Array) -> "_Place":
        pitch = axis.module + axis.gap
        table = np.floor((position + axis.aisle / 2) / axis.period)
        within = position - table * axis.period
        index = np.clip(np.floor((within + axis.gap / 2) / pitch), 0, axis.count - 1)
        offset = within - index * pitch
        in_table = np.clip(np.minimum(within, axis.count * pitch - axis.gap - within) + 0.5, 0, 1)
        rim = np.minimum(offset, axis.module - offset)
        return cls(axis, table.astype(np.int32), index.astype(np.int32), offset, rim, in_table)

    def lines(self, parts: int, width: float) -> Array:
        """The lines that divide the module into equal parts."""
        step = self.axis.module / parts
        return _line(self.offset - step * np.round(self.offset / step), width)


def random_site(rng: Rng) -> Site:
    size = log_uniform(rng, 15, 42) if chance(rng, 0.8) else log_uniform(rng, 5, 120)
    sides = [size, size * rng.uniform(1.55, 2.15)][:: rng.choice((-1, 1))]
    if chance(rng, 0.4):  # Seen at a slant.
        sides[1] *= rng.uniform(0.65, 1.2)
    gap, rows = size * rng.uniform(0.01, 0.05), int(rng.choice((1, 2, 2, 2, 3, 3, 4, 6)))
    along = Axis(sides[0], gap, int(log_uniform(rng, 3, 40)), size * log_uniform(rng, 0.2, 4))
    row_gap = gap if chance(rng, 0.65) else size * rng.uniform(0.05, 0.22)
    down = Axis(sides[1], row_gap, rows, sides[1] * rows * log_uniform(rng, 0.15, 1.8))
    tables = (int(rng.integers(1, 3)), int(rng.integers(1, 3))) if chance(rng, 0.3) else None
    missing = tuple((int(rng.integers(1, rows + 1)), int(rng.integers(1, 12))) for _ in range(rng.poisson(0.3)))
    angle = rng.normal(0, 0.06) if chance(rng, 0.6) else rng.uniform(0, np.pi)
    return Site(along, down, angle, rng.uniform(0, 0.3) * rng.random(), rng.uniform(-0.02, 0.08), tables, missing)


def close_up(rng: Rng, shape: Shape) -> Site:
    """A few modules from a metre or two away, steeply foreshortened."""
    size = min(shape) * log_uniform(rng, 0.1, 0.8)
    sides = [size, size * rng.uniform(1, 2.6)][:: rng.choice((-1, 1))]
    gap = size * rng.uniform(0.01, 0.04)
    along = Axis(sides[0], gap, int(rng.integers(2, 9)), size * log_uniform(rng, 0.2, 2))
    down = Axis(sides[1], gap * rng.uniform(1, 2.5), int(rng.choice((1, 2, 3, 6))), size * log_uniform(rng, 0.15, 1))
    return Site(along, down, rng.uniform(0, np.pi), rng.uniform(0.05, 0.6))


def pv_scene(rng: Rng, shape: Shape, materials: Materials, site: Site | None = None, is_plain: bool = False) -> Scene:
    """A plain scene is thermal, with warm modules and clear frames."""
    is_bare = site is None and chance(rng, 0.16)
    is_close = site is None and chance(rng, 0.25)
    site = site or (close_up(rng, shape) if is_close else random_site(rng))
    size = min(site.along.module, site.down.module)
    along, down, is_built = _layout(rng, shape, site)
    is_built &= not is_bare
    for row, column in site.missing:
        is_built &= (down.index != row - 1) | (along.index != column - 1)
    number = (down.table * 64 + down.index) * (1 << 16) + along.table * site.along.count + along.index
    cover = along.in_table * down.in_table * is_built
    canvas = ground(rng, shape, materials, size, site.angle)
    if is_bare and chance(rng, 0.3):
        canvas = coloured(bricks(rng, shape), any_colour(rng, 0.15, 60, 200)) + rng.uniform(0, 0.3) * canvas
    if chance(rng, 0.7):
        shade = np.roll(cover, (size * rng.normal(0, (0.5, 0.25))).astype(int), (0, 1))
        canvas *= coloured(1 - rng.uniform(0.15, 0.85) * blurred(shade, rng.uniform(0.5, 3)))
    luck = rng.standard_normal(_HASHES).astype(np.float32)[number % _HASHES]
    if is_plain or chance(rng, 0.15 if is_close else 0.62):
        picture = _thermal(rng, as_grey(canvas), cover, along, down, luck, is_plain)
    else:
        canvas = paint(canvas, _glass(rng, along, down, luck), cover)
        picture = photographed(rng, canvas * coloured(shadows(rng, shape)) if chance(rng, 0.12) else canvas, 0.8)
    is_module = is_built & (along.rim > 0) & (down.rim > 0)
    labels = np.zeros(shape, np.int32)
    labels[is_module] = np.unique(number[is_module], return_inverse=True)[1] + 1
    return Scene(picture, labels)


def _layout(rng: Rng, shape: Shape, site: Site) -> tuple[_Place, _Place, Mask]:
    y, x = np.indices(shape, np.float32) + 0.5
    x, y = x - shape[1] / 2, y - shape[0] / 2
    bulge = 1 + site.barrel * (x * x + y * y) / (max(shape) / 2) ** 2
    pixels = cv2.merge([x * bulge + shape[1] / 2, y * bulge + shape[0] / 2])
    to_ground = np.linalg.inv(perspective(rng, shape, site.angle, site.tilt))
    u, v = cv2.split(cv2.perspectiveTransform(pixels, to_ground))
    if site.tables is None:
        down = _Place.at(site.down, v + rng.uniform(0, site.down.period))
        stagger = rng.uniform(0, site.along.period, 16).astype(np.float32)[down.table % rng.choice((1, 16))]
        along = _Place.at(site.along, u + stagger)
        return along, down, (rng.random(61) > 0.08)[(along.table * 7 + down.table) % 61]
    along, down = (
        _Place.at(axis, position + (tables * axis.period - axis.aisle) / 2)
        for axis, position, tables in zip((site.along, site.down), (u, v), site.tables, strict=True)
    )
    return (
        along,
        down,
        (np.minimum(along.table, down.table) >= 0) & (along.table < site.tables[0]) & (down.table < site.tables[1]),
    )


def _line(distance: Array, width: float) -> Array:
    cover: Array = np.clip((width + 1) / 2 - np.abs(distance), 0, min(width, 1))
    return cover


def _frame(place: _Place, width: float) -> Array:
    """The share of each pixel on a frame or in the gap between two."""
    return _line(place.rim + place.axis.gap / 2, 2 * width + place.axis.gap)


def _clamps(rng: Rng, short: _Place, long: _Place) -> Array:
    size = short.axis.module
    spot = _line(long.rim - long.axis.module * rng.uniform(0.12, 0.28), size * rng.uniform(0.06, 0.16))
    return spot * _frame(short, size * rng.uniform(0.02, 0.05))


def _thermal(rng: Rng, terrain: Array, cover: Array, along: _Place, down: _Place, luck: Array, is_plain: bool) -> Array:
    shape, (short, long) = (
        (cover.shape[0], cover.shape[1]),
        sorted((along, down), key=lambda place: place.axis.module),
    )
    size, level = short.axis.module, rng.uniform(110, 235)
    usual = level * (rng.uniform(0.15, 0.85) if chance(rng, 0.75) else rng.uniform(0.85, 1.5))
    contrast = log_uniform(rng, 0.1, 0.7) * (1 if chance(rng, 0.85) else -0.7)
    is_faint = chance(rng, 0.2) and not is_plain
    if is_faint:  # Little but the clamps parts the modules.
        contrast = rng.choice((-1, 1)) * rng.uniform(0.025, 0.09)
    if is_plain:
        level, usual, contrast = 185, 80, 0.45
    terrain = terrain * (usual / (terrain.mean() + 1))
    heat = 1 + rng.uniform(0, 0.08) * clouds(rng, shape, 200, 10, 0.45) + rng.uniform(0, 0.12) * abs(contrast) * luck
    heat += rng.normal(0, 0.04) * (down.offset / down.axis.module - 0.5)
    heat -= rng.uniform(0, 0.3) * contrast * np.exp(-np.abs(np.minimum(along.rim, down.rim)) / (0.12 * size))
    cells = np.maximum(short.lines(6, size / 40), long.lines(int(rng.choice((10, 12))), size / 40))
    heat -= contrast * (rng.uniform(0, 0.3) * chance(rng, 0.25) * cells)
    heat -= contrast * rng.uniform(-0.3, 0.5) * (chance(rng, 0.3) and not is_plain) * long.lines(2, size / 25)
    if chance(rng, 0.45):  # Rails, junction boxes and the sky's reflection draw soft bands along a table.
        across = (down.offset + down.index * down.axis.module) / down.axis.module
        bands = blurred(rng.standard_normal((1, 256), np.float32), rng.uniform(1, 3))[0]
        heat += rng.uniform(0.1, 0.5) * contrast * bands[(across * 24).astype(int) % 256] * (not is_plain)
    if chance(rng, 0.4):  # Junction boxes.
        box = _line(long.offset - 0.15 * size, size / 7) * _line(short.offset - size / 2, size / 6)
        heat += rng.uniform(0.02, 0.12) * blurred(box, size / 20)
    if chance(rng, 0.5):  # Hot cells, substrings and whole modules.
        spots = np.clip(noise(rng, shape, max(2, size / 6)) - 0.7, 0, 1)
        faults = (
            (luck > rng.uniform(1.1, 2.2)) * spots
            + (luck < -2.3) * (short.offset < size / 3)
            + (np.abs(luck - 1) < 0.02)
        )
        heat += rng.uniform(0.08, 0.4) * blurred(faults.astype(np.float32), 1)
    width = max(0.25, size * rng.uniform(0.01, 0.04))
    frames = np.maximum(_frame(along, width) * rng.uniform(0.55, 1), _frame(down, width) * rng.uniform(0.55, 1))
    heat *= 1 - contrast * frames * np.clip(1 + rng.uniform(0, 0.3) * noise(rng, shape, size), 0.2, 2)
    if down.axis.gap > 0.06 * size and chance(rng, 0.6):
        heat *= 1 - contrast * rng.uniform(-1, 0.8) * _frame(down, -0.2 * down.axis.gap)
    if is_faint or chance(rng, 0.45):
        heat *= 1 - rng.uniform(0.15, 0.85) * _clamps(rng, short, long)
    picture = photographed(
        rng,
        coloured((terrain + (level * heat - terrain) * cover).astype(np.float32)),
        max(0.6, size / 22),
        1 + 4 * abs(contrast),
    )
    return in_palette(rng, as_grey(picture)) if chance(rng, 0.35) else 255 - picture if chance(rng, 0.05) else picture


def _glass(rng: Rng, along: _Place, down: _Place, luck: Array) -> Array:
    shape, (short, long) = (
        (luck.shape[0], luck.shape[1]),
        sorted((along, down), key=lambda place: place.axis.module),
    )
    size = short.axis.module
    colour = np.array(_GLASS[rng.integers(len(_GLASS))]) * rng.normal(1, 0.08, 3) * rng.uniform(0.7, 1.3)
    canvas = coloured(np.exp(rng.uniform(0, 0.12) * luck + 0.04 * noise(rng, shape, max(1.5, size / 8))), colour)
    silver = np.full(3, rng.uniform(165, 250)) * rng.normal(1, 0.02, 3)
    thin, parts = size * log_uniform(rng, 0.003, 0.03 if size < 60 else 0.012), int(rng.choice((10, 10, 12, 20, 24)))
    cell = np.floor(short.offset * 6 / size) * 31 + np.floor(long.offset * parts / long.axis.module) + 99 * luck
    canvas *= coloured(rng.normal(1, rng.uniform(0, 0.12), 101).astype(np.float32)[cell.astype(int) % 101])
    rows, columns = short.lines(6, thin), long.lines(parts, thin)
    cells = np.maximum(rows * rng.uniform(0.3, 1), columns * rng.uniform(0.3, 1))
    if chance(rng, 0.4):  # The white diamonds between monocrystalline cells.
        cells = np.maximum(cells, short.lines(6, size / 28) * long.lines(12, size / 28))
    if chance(rng, 0.3):
        cells = np.maximum(cells, long.lines(2, thin * 1.5) * rng.uniform(0.3, 0.8))
    if chance(rng, 0.4 if size < 60 else 0.8):  # Busbars.
        cells = np.maximum(cells, short.lines(int(rng.choice((18, 24, 30))), thin / 2) * rng.uniform(0.4, 1))
    # Lines finer than a pixel beat against the sensor's grid, and show as dashes and bands.
    beat = rng.uniform(0, 0.6) * noise(rng, shape, log_uniform(rng, 1.5, 12), log_uniform(rng, 1.5, 12))
    canvas = paint(canvas, silver, np.clip(cells * (1 + beat), 0, 1))
    width = max(0.3, thin, size * rng.uniform(0.015, 0.045))
    frames = np.maximum(_frame(along, width) * rng.uniform(0.6, 1), _frame(down, width) * rng.uniform(0.6, 1))
    canvas = paint(canvas, silver if chance(rng, 0.88) else colour * 0.3, np.clip(frames * (1 + beat), 0, 1))
    canvas *= coloured(1 - rng.uniform(0, 0.9) * chance(rng, 0.5) * np.maximum(_frame(along, 0), _frame(down, 0)))
    if chance(rng, 0.3):
        canvas = paint(canvas, silver * rng.uniform(0.3, 1), _clamps(rng, short, long))
    glare = np.clip(clouds(rng, shape, 220, 12, 0.4) * rng.uniform(0, 0.4) * chance(rng, 0.5), 0, 0.75)
    if chance(rng, 0.3 if size > 40 else 0.05):  # Rows that lean another way mirror the sky.
        sky = rng.uniform(0.25, 0.7) + 0.12 * clouds(rng, shape, 60, 8, 0.4)
        glare = np.maximum(glare, np.clip(sky, 0, 0.8) * ((down.index + down.table) % 2))
    return paint(canvas, np.array([235, 238, 245]) * rng.uniform(0.75, 1), glare)
