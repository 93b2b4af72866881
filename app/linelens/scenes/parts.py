"""A machined part on a conveyor, sound or with pits and scratches."""

import numpy as np

from linelens.frames.placement import placed
from linelens.results.labels import pieces_of
from linelens.scenes.camera import photographed
from linelens.scenes.scene import Materials, Rng, Scene, Shape, heading
from linelens.scenes.textures import bar, clouds, coloured, cover_of, noise, paint

_OUTLINE = np.array([(-1, -0.7), (0.65, -0.7), (1, -0.35), (1, 0.7), (-1, 0.7)])


def part_scene(
    rng: Rng,
    shape: Shape,
    materials: Materials,
    defects: int | None = None,
    pose: tuple[float, float, float] | None = None,
) -> Scene:
    """`pose` is the shift in x and y and the turn in radians."""
    x, y, turn = pose or (*rng.normal(0, 0.025 * min(shape), 2), rng.normal(0, 0.15))
    size = 0.34 * min(shape)
    placement = np.c_[size * heading(turn), size * heading(turn + np.pi / 2), (shape[1] / 2 + x, shape[0] / 2 + y)]
    belt = coloured(45 * np.exp(0.05 * noise(rng, shape, 2)))
    metal = 165 * np.exp(0.02 * noise(rng, shape, 1.5) + 0.02 * clouds(rng, shape, 150, 20))
    flaws = []
    for _ in range(rng.integers(3) if defects is None else defects):
        centre, angle = placed(rng.uniform(-0.55, 0.55, 2) * (1, 0.7), placement), rng.uniform(0, np.pi)
        pit = (
            centre + heading(np.linspace(0, 2 * np.pi, 12, endpoint=False)).T * rng.uniform(0.03, 0.055, (12, 1)) * size
        )
        flaws.append(pit if rng.random() < 0.6 else bar(centre, angle, 0.3 * size, max(2.5, 0.018 * size)))
    cover = cover_of(shape, flaws)
    canvas = paint(belt, coloured(metal * (1 - 0.55 * cover)), cover_of(shape, [placed(_OUTLINE, placement)]))
    return Scene(photographed(rng, canvas, 0.7, 2), pieces_of(cover > 0.5)[0])
