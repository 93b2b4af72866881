"""PV arrays from the air and from the ground, in thermal and in colour."""

import cv2
import numpy as np

from linelens.datasets.example import UNJUDGED
from linelens.frames.frame import as_grey
from linelens.results.labels import borders
from linelens.scenes.camera import photographed
from linelens.scenes.ground import ground, under_a_sky
from linelens.scenes.pv_glass import glass
from linelens.scenes.pv_layout import Axis, Site, Slant, laid_out
from linelens.scenes.pv_thermal import from_close_by, from_the_air
from linelens.scenes.scene import Materials, Rng, Scene, Shape, chance, log_uniform
from linelens.scenes.textures import any_colour, blurred, bricks, coloured, paint, shadows

__all__ = ["Axis", "Site", "close_scene", "pv_scene", "steep_scene"]

_HASHES = 4099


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
    missing = tuple((int(rng.integers(1, rows + 1)), int(rng.integers(1, 12))) for _ in range(rng.poisson(1.2)))
    angle = rng.normal(0, 0.06) if chance(rng, 0.6) else rng.uniform(0, np.pi)
    return Site(along, down, angle, rng.uniform(0, 0.3) * rng.random(), rng.uniform(-0.02, 0.08), tables, missing)


def close_up(rng: Rng, shape: Shape) -> Site:
    """A few modules from a metre or two away, at times as one small table with its ground around it."""
    size = min(shape) * log_uniform(rng, 0.1, 0.7)
    sides = [size, size * rng.uniform(1.2, 2.4)][:: rng.choice((-1, 1))]
    gap, is_alone = size * rng.uniform(0.01, 0.05), chance(rng, 0.45)
    along = Axis(
        sides[0], gap, int(rng.integers(1, 5) if is_alone else rng.integers(2, 9)), size * log_uniform(rng, 0.2, 2)
    )
    rows = int(rng.choice((1, 1, 2) if is_alone else (1, 2, 3, 6)))
    down = Axis(sides[1], gap * rng.uniform(1, 2.5), rows, size * log_uniform(rng, 0.15, 1))
    return Site(along, down, rng.uniform(0, np.pi), rng.uniform(0.03, 0.55), tables=(1, 1) if is_alone else None)


def steep_site(rng: Rng, shape: Shape) -> Site:
    """One table from the ground before it, a strip of them on a roof, or a field that runs to the horizon."""
    kind, size = rng.choice(("table", "strip", "field"), p=(0.3, 0.25, 0.45)), min(shape) * log_uniform(rng, 0.08, 0.32)
    sides = [size, size * rng.uniform(1.5, 2.1)][:: rng.choice((-1, 1))]
    gaps = [size * (rng.uniform(0.01, 0.05) if chance(rng, 0.8) else rng.uniform(0.05, 0.2)) for _ in range(2)]
    columns = int(rng.integers(3, 14) if kind == "field" else rng.integers(3, 8))
    rows = int(rng.choice((2, 2, 3, 4) if kind == "table" else (1, 2, 2, 2, 3)))
    along = Axis(sides[0], gaps[0], columns, size * log_uniform(rng, 0.1, 1.5))
    down = Axis(sides[1], gaps[1], rows, sides[1] * log_uniform(rng, 0.08, 1))
    angle = rng.normal(0, 0.12) + np.pi / 2 * chance(rng, 0.25) if chance(rng, 0.6) else rng.uniform(0, np.pi)
    convergence = rng.uniform(0.4, 1.3) if kind == "table" else rng.uniform(0.5, 1.6)
    slant = Slant(rng.uniform(0.25, 0.9), convergence, rng.normal(0, 0.18) * chance(rng, 0.5))
    tables = {"table": (1, int(rng.choice((1, 1, 2)))), "strip": (1, 12), "field": None}[kind]
    return Site(along, down, angle, barrel=rng.uniform(-0.02, 0.05), tables=tables, slant=slant)


def close_scene(rng: Rng, shape: Shape, materials: Materials) -> Scene:
    return _scene(rng, shape, materials, close_up(rng, shape), thermal_share=0.55)


def steep_scene(rng: Rng, shape: Shape, materials: Materials) -> Scene:
    scene = _scene(rng, shape, materials, steep_site(rng, shape), thermal_share=0.35, is_bare=chance(rng, 0.08))
    # Near the horizon modules melt together. Taught as separate, they would make the network unsure of all.
    thick = cv2.erode((~borders(scene.labels) & (scene.labels > 0)).view(np.uint8), np.ones((3, 3)))
    is_thin = np.bincount(scene.labels.ravel(), thick.ravel()) < 0.2 * np.bincount(scene.labels.ravel())
    return Scene(scene.picture, np.where(is_thin[scene.labels] & (scene.labels > 0), UNJUDGED, scene.labels))


def pv_scene(rng: Rng, shape: Shape, materials: Materials, site: Site | None = None, is_plain: bool = False) -> Scene:
    """From the air. A plain scene is thermal, with warm modules and clear frames."""
    is_bare = site is None and chance(rng, 0.2)
    return _scene(rng, shape, materials, site or random_site(rng), 0.62, is_bare, is_plain)


def _scene(
    rng: Rng,
    shape: Shape,
    materials: Materials,
    site: Site,
    thermal_share: float,
    is_bare: bool = False,
    is_plain: bool = False,
) -> Scene:
    size = min(site.along.module, site.down.module)
    along, down, is_built = laid_out(rng, shape, site)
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
    is_thermal = is_plain or chance(rng, thermal_share)
    if site.slant:
        canvas = under_a_sky(rng, canvas, is_thermal)
    if is_thermal and not is_plain and chance(rng, 0.85 if site.slant else 0.7 if size > 40 else 0.15):
        picture = from_close_by(rng, as_grey(canvas), cover, along, down, luck)
    elif is_thermal:
        picture = from_the_air(rng, as_grey(canvas), cover, along, down, luck, is_plain)
    else:
        canvas = paint(canvas, glass(rng, along, down, luck), cover)
        picture = photographed(rng, canvas * coloured(shadows(rng, shape)) if chance(rng, 0.12) else canvas, 0.8)
    is_module = is_built & (along.rim > 0) & (down.rim > 0)
    labels = np.zeros(shape, np.int32)
    labels[is_module] = np.unique(number[is_module], return_inverse=True)[1] + 1
    return Scene(picture, labels)
