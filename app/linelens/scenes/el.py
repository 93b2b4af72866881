"""A module in electroluminescence, with busbars, half cells and dead cells."""

import cv2
import numpy as np

from linelens.scenes.camera import perspective, photographed
from linelens.scenes.scene import Rng, Scene, Shape
from linelens.scenes.textures import clouds, coloured

_CELL_PX = 120


def el_scene(
    rng: Rng,
    shape: Shape,
    rows: int = 6,
    columns: int = 10,
    busbars: int = 3,
    halved: bool = False,
    gap: float = 0.028,
) -> Scene:
    """Busbars run along the rows. `halved` cuts each cell across them, which doubles the columns."""
    y, x = (np.indices((rows * _CELL_PX, columns * _CELL_PX), np.float32) + 0.5) / _CELL_PX
    parts = 2 if halved else 1
    owners = y.astype(int) * columns * parts + (x * parts).astype(int)
    count = rows * columns * parts
    glow = rng.normal(170, 14, count) * np.where(rng.random(count) < 0.04, 0.08, 1)
    rim = np.minimum(np.abs(y - np.round(y)), np.abs(x * parts - np.round(x * parts)) / parts)
    on_busbar = np.abs(y * busbars % 1 - 0.5) < 0.008 * busbars
    plane = (
        glow[owners]
        * np.where(rim < gap / 2, 0.1, np.where(on_busbar, 0.45, 1))
        * np.exp(0.05 * clouds(rng, y.shape, 60, 4))
    )
    zoom = 0.82 * min(np.divide(shape, y.shape))
    centring = np.array([[zoom, 0, -zoom * y.shape[1] / 2], [0, zoom, -zoom * y.shape[0] / 2], [0, 0, 1]])
    view = perspective(rng, shape, rng.normal(0, 0.03), rng.uniform(0, 0.07)) @ centring
    picture = cv2.warpPerspective(cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 0.4 / zoom), view, shape[::-1]) + 6
    labels = cv2.warpPerspective((owners + 1).astype(np.float32), view, shape[::-1], flags=cv2.INTER_NEAREST)
    return Scene(photographed(rng, coloured(picture), 0.6, 3), labels.astype(np.int32))
