"""Grains and seeds on trays, cloth and light tables."""

import cv2
import numpy as np

from linelens.arrays import Array
from linelens.frames.resize import scaled
from linelens.scenes.camera import photographed
from linelens.scenes.scatter import blob, posed, scatter
from linelens.scenes.scene import Materials, Rng, Scene, Shape, chance, log_uniform
from linelens.scenes.textures import (
    any_colour,
    anywhere,
    bar,
    blurred,
    clouds,
    coloured,
    cover_of,
    noise,
    paint,
    patch_of,
    shadows,
)

_COATS = (
    *((232, 228, 215), (215, 215, 210), (205, 170, 110), (225, 195, 130), (235, 180, 55), (165, 115, 70)),
    *((85, 50, 35), (125, 40, 40), (40, 35, 35), (120, 145, 75), (225, 125, 65), (160, 155, 120)),
)
_SPRITES = 10


def grain_scene(rng: Rng, shape: Shape, materials: Materials) -> Scene:
    width = log_uniform(rng, 14, 34) if chance(rng, 0.85) else log_uniform(rng, 6, 110)
    is_backlit, aspect = (
        chance(rng, 0.12),
        log_uniform(rng, 1, 4.2) if chance(rng, 0.7) else rng.uniform(1, 1.4),
    )
    if materials.cutouts and not is_backlit and chance(rng, 0.5):
        first, tint = rng.integers(len(materials.cutouts)), np.exp(rng.normal(rng.normal(0, 0.2), 0.06, 3))
        chosen = (materials.cutouts[(first + step) % len(materials.cutouts)] for step in range(_SPRITES))
        kinds = [_real(cutout, width, tint) for cutout in chosen]
    else:
        coat = any_colour(rng, 0.15, 10, 70) if is_backlit else np.array(_COATS[rng.integers(len(_COATS))])
        style = int(rng.integers(1 << 30))
        kinds = [_drawn(rng, np.random.default_rng(style), width, aspect, coat) for _ in range(_SPRITES)]
    density = 0 if chance(rng, 0.07) else log_uniform(rng, 0.03, 1.4) if chance(rng, 0.6) else rng.uniform(0.4, 1.3)
    count = min(int(np.ceil(density * shape[0] * shape[1] / kinds[0][..., 3].sum())), shape[0] * shape[1] // 300)
    spread, broken = rng.uniform(0.03, 0.12), rng.uniform(0, 0.25) * chance(rng, 0.3)
    sprites = (_varied(rng, kinds[rng.integers(_SPRITES)], spread, broken) for _ in range(count))
    overlap = rng.choice((0.01, 0.04, 0.1, 0.25), p=(0.3, 0.35, 0.25, 0.1))
    colours, cover, labels = scatter(rng, shape, sprites, rng.uniform(0.1, 0.95), overlap)
    usual = kinds[0][..., :3].sum((0, 1)) / kinds[0][..., 3].sum()
    canvas = _tray(rng, shape, materials, width, usual, is_backlit)
    if not is_backlit and chance(rng, 0.75):
        shade = np.roll(cover, (width * rng.normal(0, 0.16, 2)).astype(int), (0, 1))
        canvas *= coloured(1 - rng.uniform(0.15, 0.8) * blurred(shade, width * rng.uniform(0.04, 0.25)))
    canvas = canvas * coloured(1 - cover) + colours
    light = np.exp(rng.uniform(0, 0.3) * noise(rng, shape, 300)) * (shadows(rng, shape) if chance(rng, 0.1) else 1)
    return Scene(photographed(rng, canvas * coloured(light), max(0.6, width / 18)), labels)


def wheat_scene(rng: Rng, shape: Shape) -> Scene:
    """A plain scene: touching kernels of one kind on a dark tray."""
    width, density, broken = 20, 0.25, 0.08
    kinds = [_drawn(rng, np.random.default_rng(1), width, 2.2, np.array(_COATS[2])) for _ in range(_SPRITES)]
    count = int(density * shape[0] * shape[1] / kinds[0][..., 3].sum())
    sprites = (_varied(rng, kinds[rng.integers(_SPRITES)], 0.04, broken) for _ in range(count))
    colours, cover, labels = scatter(rng, shape, sprites, clumping=0.35, overlap=0.01)
    tray = coloured((1 - cover) * np.exp(0.04 * clouds(rng, shape, 100)), (30, 36, 52))
    return Scene(photographed(rng, tray + colours, 0.7, 2), labels)


def _real(cutout: Array, width: float, tint: Array) -> Array:
    cover = cutout[..., 3] / np.float32(255)
    sprite = np.dstack([np.minimum(cutout[..., :3] * tint, 255) * cover[..., None], cover]).astype(np.float32)
    own_width = 2 * cv2.distanceTransform(np.pad(cutout[..., 3], 1), cv2.DIST_L2, 3).max()
    return scaled(np.pad(sprite, ((4, 4), (4, 4), (0, 0))), width / own_width)


def _drawn(rng: Rng, species: Rng, width: float, aspect: float, coat: Array) -> Array:
    """`species` gives the same numbers for every kernel of a scene, and `rng` different ones."""
    pointed = species.uniform(-0.4, 0.6) * min(aspect - 1, 1)
    cover = blob(rng, width * aspect * rng.normal(1, 0.05), width, pointed, species.uniform(0, 0.05))
    shape = (cover.shape[0], cover.shape[1])
    depth = blurred(cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, 3), width / 20) / (width / 2)
    y, x = np.indices(shape, np.float32) - (np.array(shape, np.float32) / 2 - 0.5)[:, None, None]
    tone = 1 - species.uniform(0.1, 0.6) * np.exp(-depth / species.uniform(0.1, 0.5))
    tone *= 1 + species.uniform(0, 0.5) * rng.normal() * y / width
    mottle = log_uniform(species, 0.01, 0.35) * noise(rng, shape, max(1.2, width * species.uniform(0.06, 0.4)))
    tone *= np.exp(mottle + rng.normal(0, species.uniform(0.02, 0.15)))
    if chance(species, 0.35) & chance(rng, 0.55):  # The crease of wheat or coffee.
        tone *= 1 - rng.uniform(-0.4, 0.7) * np.exp(
            -(((y + 0.05 * width * np.sin(3 * x / width)) / (0.06 * width)) ** 2)
        )
    canvas = coloured(tone.astype(np.float32), coat * species.normal(1, 0.06, 3))
    for colour, share in (
        (any_colour(species, 0.1), 0.25),
        (np.full(3, 250), 0.35),
    ):  # A hilum, and a highlight.
        if chance(species, share):
            spot = np.hypot((x - rng.normal(0, 0.2) * width) / aspect, y - rng.normal(0, 0.18) * width)
            canvas = paint(
                canvas,
                colour,
                rng.uniform(0.2, 0.9) * np.exp(-((spot / (rng.uniform(0.06, 0.18) * width)) ** 2)),
            )
    return np.dstack([np.minimum(canvas, 255) * cover[..., None], cover])


def _varied(rng: Rng, sprite: Array, spread: float, broken: float) -> Array:
    if sprite.shape[1] > 1.7 * sprite.shape[0] and chance(rng, broken):
        sprite = sprite[:, : int(sprite.shape[1] * rng.uniform(0.4, 0.75))]
    return posed(sprite, np.exp(rng.normal(0, spread)), rng.uniform(0, 2 * np.pi))


def _tray(rng: Rng, shape: Shape, materials: Materials, width: float, coat: Array, is_backlit: bool) -> Array:
    colour = any_colour(rng, 0.04, 170, 255) if is_backlit else coat
    while np.abs(colour - coat).max() < 28:
        colour = any_colour(rng, rng.choice((0.03, 0.1, 0.6)), 5, rng.choice((70, 250)))
    plane = log_uniform(rng, 0.003, 0.06) * clouds(rng, shape, 100, 1.2, 0.95)
    if not is_backlit and chance(rng, 0.35):  # Cloth or wood.
        thread, along = max(1.1, width * log_uniform(rng, 0.05, 0.3)), log_uniform(rng, 4, 200)
        weave = noise(rng, shape, thread, along) + noise(rng, shape, along, thread) * chance(rng, 0.7)
        plane += log_uniform(rng, 0.03, 0.22) * weave
    if materials.backgrounds and not is_backlit and chance(rng, 0.2):
        texture = patch_of(rng, materials.backgrounds, shape)[..., 1] + 10
        plane += np.log(texture / texture.mean()) * rng.uniform(0.4, 1)
    canvas = coloured(np.exp(plane), colour)
    if chance(rng, 0.3):  # The tray's edge, a ruler or a scratch.
        edge = bar(anywhere(rng, shape), rng.uniform(0, np.pi), 4000, log_uniform(rng, 1, 200))
        canvas = paint(canvas, any_colour(rng, 0.15), cover_of(shape, [edge]) * rng.uniform(0.3, 1))
    if chance(rng, 0.4):
        dust = [
            bar(anywhere(rng, shape), rng.uniform(0, 3), *rng.uniform(0.03, 0.22, 2) * width)
            for _ in range(rng.integers(40))
        ]
        canvas = paint(canvas, coat if chance(rng, 0.6) else any_colour(rng, 0.1), cover_of(shape, dust))
    return canvas
