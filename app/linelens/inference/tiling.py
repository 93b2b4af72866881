"""Run a network over a picture of any size, in overlapping tiles of a few fixed shapes."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from linelens.arrays import Array

SIDES = (128, 256, 320, 384, 512, 640, 1024)
"""GPUs tune and cache their work by shape, so they are fed only these."""
SNUG_SIDES = tuple(range(128, 1153, 32))

_STRIDE = 32
_LEAST_SIDE = 512
OVERLAP = 128
SMALL_OVERLAP = 64
"""Enough for the slim and lean U-Nets; a network from elsewhere may look further."""


@lru_cache(256)
def plan_axis(length: int, sides: tuple[int, ...], overlap: int = OVERLAP) -> tuple[int, list[int]]:
    """The tile side that covers `length` most cheaply, and where its tiles start."""

    def starts(side: int) -> list[int]:
        if length <= side:
            return [0]
        # Starts on the network's stride make overlapping tiles agree.
        stride = min(_STRIDE, side // 4)
        last, longest_step = -(-(length - side) // stride), (side - min(overlap, side // 4)) // stride
        steps = -(-last // longest_step)
        return [stride * (last * step // steps) for step in range(steps + 1)]

    usable = [side for side in sides if side >= min(length, _LEAST_SIDE, max(sides))]
    side = min(usable, key=lambda side: (side * len(starts(side)), -side))
    return side, starts(side)


def padded_tile(picture: Array, top: int, left: int, shape: tuple[int, ...]) -> Array:
    part = picture[top : top + shape[0], left : left + shape[1]]
    missing = (0, shape[0] - part.shape[0], 0, shape[1] - part.shape[1])
    return cv2.copyMakeBorder(part, *missing, cv2.BORDER_REFLECT) if any(missing) else part


def run_tiled(
    picture: Array,
    network: Callable[[Array], Array],
    sides: tuple[tuple[int, ...], tuple[int, ...]] = (SIDES, SIDES),
    batch: int = 1,
    overlap: int = OVERLAP,
) -> Array:
    """The network's C×H×W uint8 maps for the whole picture, cross-faded where tiles overlap.

    `network` maps N×h×w[×3] uint8 tiles to N×C×h×w uint8. `sides` are the heights and widths that it takes.
    """
    height, width = picture.shape[:2]
    tile_height, tops = plan_axis(height, sides[0], overlap)
    tile_width, lefts = plan_axis(width, sides[1], overlap)

    def cut(top: int, left: int) -> Array:
        return padded_tile(picture, top, left, (tile_height, tile_width))

    def strip(top: int) -> Array:
        groups = (lefts[first : first + batch] for first in range(0, len(lefts), batch))
        tiles = [maps for group in groups for maps in network(np.stack([cut(top, left) for left in group]))]
        return _join(tiles, lefts, width, axis=2)

    return _join([strip(top) for top in tops], tops, height, axis=1)


def _join(parts: list[Array], starts: list[int], length: int, axis: int) -> Array:
    def span(array: Array, start: int, stop: int | None) -> Array:
        return array[(slice(None),) * axis + (slice(start, stop),)]

    if len(parts) == 1:
        return span(parts[0], 0, length)
    side = parts[0].shape[axis]
    shape = list(parts[0].shape)
    shape[axis] = starts[-1] + side
    whole = np.empty(shape, np.uint8)
    span(whole, 0, side)[:] = parts[0]
    for (previous, start), part in zip(pairwise(starts), parts[1:], strict=True):
        overlap = previous + side - start
        # The outer quarter of each tile's overlap has seen too little to count at all.
        ramp = np.clip(np.linspace(-0.5, 1.5, overlap, dtype=np.float32), 0, 1)
        ramp = ramp[:, None] if axis == 1 else ramp
        shared = span(whole, start, start + overlap)
        shared[:] = shared * (1 - ramp) + span(part, 0, overlap) * ramp + 0.5
        span(whole, start + overlap, start + side)[:] = span(part, overlap, None)
    return span(whole, 0, length)
