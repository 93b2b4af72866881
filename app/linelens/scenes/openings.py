"""How an open crack looks: its banks break along the surface's own grain, and its inside is its own."""

import numpy as np

from linelens.arrays import Array
from linelens.frames.frame import as_grey
from linelens.scenes.scene import Rng, chance, log_uniform
from linelens.scenes.textures import blurred, clouds, coloured, noise, paint


def along_the_grain(rng: Rng, canvas: Array, cover: Array, width: float) -> Array:
    """The cover with its banks moved into the dark marks beside it. A network tells drawn banks from real ones."""
    level = np.log(as_grey(canvas) + 20)
    marks = np.clip(3 * (blurred(level, 3.5) - blurred(level, 0.7)), -1, 1)
    nearness = blurred(cover, min(0.4 * width, 2.5))
    moved = nearness + rng.uniform(0.3, 1.2) * marks * np.minimum(3 * nearness, 1) * (1 - nearness)
    grained: Array = np.clip(0.5 + rng.uniform(2, 5) * (moved - 0.45), 0, 1)
    return grained


def opened(rng: Rng, canvas: Array, cover: Array, width: float) -> Array:
    """The canvas with a gap where `cover` (0 to 1) says: dark, with rubble in it and light on one wall."""
    shape, surface = (cover.shape[0], cover.shape[1]), canvas[::8, ::8].mean((0, 1))
    rubble = rng.uniform(0, 0.4) * noise(rng, shape, log_uniform(rng, 1.5, 3 + width / 2))
    shallows = rng.uniform(0.1, 0.55) * clouds(rng, shape, log_uniform(rng, 25, 120), 8)
    inside = log_uniform(rng, 0.04, 0.42) * np.exp(rubble + shallows)
    light_from = np.round(rng.normal(0, 0.3 * width + 0.5, 2)).astype(int)
    turned = blurred(np.roll(cover, light_from, (0, 1)), 0.5 + width / 10)
    if chance(rng, 0.55):
        inside += rng.uniform(0.15, 0.6) * (1 - turned) * np.clip(0.7 + 0.5 * noise(rng, shape, 50), 0, 1.2)
    if chance(rng, 0.5):  # Crumbled banks are shaded, or pale where they are fresh.
        canvas = canvas * coloured(1 + rng.uniform(-0.45, 0.35) * blurred(turned, rng.uniform(0.8, 3)))
    colour = surface.mean() * (surface / surface.mean()) ** rng.uniform(-0.2, 1.2) * np.exp(rng.normal(0, 0.08, 3))
    return paint(canvas, coloured(np.minimum(inside, 0.8), colour), blurred(cover, rng.uniform(0.3, 0.7 + width / 14)))
