"""Lay objects on a ground so that they touch, chain and clump."""

from collections.abc import Iterable

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap, Points
from linelens.cores import kernel
from linelens.results.labels import only
from linelens.scenes.scene import Rng, Shape, chance, heading
from linelens.scenes.textures import anywhere, cover_of


def blob(rng: Rng, length: float, width: float, pointed: float = 0.0, lumpy: float = 0.0) -> Array:
    """The cover of an oval that lies along x. `pointed` runs from -0.4 (a rod) to 0.6 (a spindle)."""
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    x, y = np.cos(turn), np.sign(np.sin(turn)) * np.abs(np.sin(turn)) ** (1 + pointed)
    y = y * (1 + rng.normal(0, 1.5 * lumpy) * x) + rng.normal(0, 2 * lumpy) * (x * x - 0.5)
    swell = 1 + sum(lumpy / k**0.5 * rng.normal() * np.cos(k * turn + rng.uniform(0, 7)) for k in (3, 4, 5))
    outline: Points = np.c_[x * length / 2 * swell, y * width / 2 * swell]
    outline -= outline.min(0) - 2
    columns, rows = np.ceil(outline.max(0)).astype(int) + 2
    return cover_of((rows, columns), [outline])


def posed(sprite: Array, scale: float, angle: float) -> Array:
    """An H×W×4 float sprite, scaled and turned."""
    cos, sin = heading(angle) * scale
    turn, size = np.array([[cos, -sin], [sin, cos]]), np.array(sprite.shape[1::-1])
    room = np.ceil(np.abs(turn) @ size).astype(int) + 2
    turned: Array = cv2.warpAffine(sprite, np.c_[turn, (room - turn @ size) / 2], tuple(room))
    return turned


def scatter(
    rng: Rng, shape: Shape, sprites: Iterable[Array], clumping: float, overlap: float
) -> tuple[Array, Array, LabelMap]:
    """The objects' colours (multiplied by their cover), their cover, and their labels.

    Sprites are H×W×4 floats: colours multiplied by the cover, then the cover. With the chance `clumping`,
    one starts on an earlier object and slides off it until no more than `overlap` of it lies on others.
    """
    layer, labels = np.zeros((*shape, 4), np.float32), np.zeros(shape, np.int32)
    places: list[Array] = []
    for sprite in sprites:
        start = places[rng.integers(len(places))] if places and chance(rng, clumping) else anywhere(rng, shape)
        x, y = start - np.array(sprite.shape[1::-1]) / 2
        dx, dy = heading(rng.uniform(0, 2 * np.pi))
        allowed = overlap * rng.random() ** 2 * float(sprite[..., 3].sum())
        slid = _settle(layer, labels, sprite, x, y, dx, dy, allowed, len(places) + 1)
        if slid >= 0:
            places.append(np.clip(start + slid * np.array([dx, dy]), 0, shape[::-1]))
    labels = only(labels, np.bincount(labels.ravel())[1:] > 0)
    return np.ascontiguousarray(layer[..., :3]), np.ascontiguousarray(layer[..., 3]), labels


@kernel
def _settle(
    layer: Array,
    labels: LabelMap,
    sprite: Array,
    x: float,
    y: float,
    dx: float,
    dy: float,
    allowed: float,
    label: int,
) -> int:
    """How far the sprite slid before it was laid, or -1 if it found no room."""
    height, width = labels.shape
    for slid in range(3 * max(sprite.shape[0], sprite.shape[1])):
        left, top = int(x + slid * dx), int(y + slid * dy)
        rows = range(max(0, -top), min(sprite.shape[0], height - top))
        columns = range(max(0, -left), min(sprite.shape[1], width - left))
        shared = 0
        for row in rows:
            for column in columns:
                shared += sprite[row, column, 3] > 0.5 and labels[top + row, left + column] > 0
            if shared > allowed:
                break
        if shared <= allowed:
            for row in rows:
                for column in columns:
                    cover, pixel = sprite[row, column, 3], layer[top + row, left + column]
                    for channel in range(4):
                        pixel[channel] = pixel[channel] * (1 - cover) + sprite[row, column, channel]
                    if cover > 0.5:
                        labels[top + row, left + column] = label
            return slid
    return -1
