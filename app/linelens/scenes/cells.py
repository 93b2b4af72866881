"""Nuclei, fluorescent on black or stained in tissue."""

import numpy as np

from linelens.arrays import Array
from linelens.scenes.camera import photographed
from linelens.scenes.scatter import blob, posed, scatter
from linelens.scenes.scene import Materials, Rng, Scene, Shape, chance, log_uniform
from linelens.scenes.textures import blurred, clouds, coloured, noise, paint


def cell_scene(rng: Rng, shape: Shape, materials: Materials) -> Scene:
    width, speckle = log_uniform(rng, 11, 38), log_uniform(rng, 0.03, 0.3)
    kinds = [_nucleus(rng, width, speckle) for _ in range(12)]
    count = int(log_uniform(rng, 0.03, 0.55) * shape[0] * shape[1] / width**2) * chance(rng, 0.94)
    sprites = (posed(kinds[rng.integers(12)], np.exp(rng.normal(0, 0.15)), rng.uniform(0, 7)) for _ in range(count))
    colours, cover, labels = scatter(rng, shape, sprites, rng.uniform(0.2, 0.8), rng.uniform(0.02, 0.2))
    signal = colours[..., 0] + rng.uniform(0, 0.35) * blurred(cover, width * rng.uniform(0.2, 0.8))
    if chance(rng, 0.6):
        dye = (1, 1, 1) if chance(rng, 0.75) else rng.permutation((0.1, 0.3, 1))
        haze = rng.uniform(2, 30) * np.exp(0.2 * noise(rng, shape, 200))
        canvas = coloured(haze + signal * rng.uniform(40, 200), dye)
    else:
        glass, eosin, haematoxylin = (
            np.array(colour) * rng.normal(1, 0.05, 3) for colour in ((235, 228, 235), (215, 150, 195), (85, 55, 140))
        )
        tissue = np.clip(0.5 + 0.35 * clouds(rng, shape, 60, 2, 0.8), 0, 1) * rng.uniform(0, 1)
        canvas = paint(paint(coloured(np.ones_like(cover), glass), eosin, tissue), haematoxylin, np.clip(signal, 0, 1))
    return Scene(photographed(rng, canvas, max(0.7, width / 12), 8), labels)


def _nucleus(rng: Rng, width: float, speckle: float) -> Array:
    cover = blob(rng, width * log_uniform(rng, 1, 1.9), width, rng.uniform(-0.1, 0.15), 0.045)
    body = 0.45 + 0.55 * blurred(cover, width * rng.uniform(0.08, 0.25))
    grain = speckle * noise(rng, (cover.shape[0], cover.shape[1]), max(1.5, width / 7))
    level = body * np.exp(grain + rng.normal(-0.2, 0.25)) * cover
    return np.dstack([level, level, level, cover]).astype(np.float32)
