"""The part of a frame that is searched: a polygon, less any exclusions."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from linelens.arrays import Array, Mask, Points
from linelens.cores import kernel
from linelens.errors import OptionError
from linelens.frames.frame import Frame

Corners = tuple[tuple[int, int], ...]
"""Of a polygon, as x, y on the corners of pixels."""


@dataclass(frozen=True)
class Region:
    outline: Corners
    excluded: tuple[Corners, ...] = ()

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        xs, ys = zip(*self.outline, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @cached_property
    def mask(self) -> Mask | None:
        """Which of the box's pixels are searched, or None for all."""
        x0, y0, x1, y1 = self.box
        if not self.excluded and self.outline == box_corners(x0, y0, x1, y1):
            return None
        mask = self._covered(self.outline)
        for corners in self.excluded:
            mask &= ~self._covered(corners)
        if not mask.any():
            raise OptionError("roi, exclude: no pixel is left to search.")
        return mask

    @property
    def area(self) -> int:
        x0, y0, x1, y1 = self.box
        return (x1 - x0) * (y1 - y0) if self.mask is None else int(np.count_nonzero(self.mask))

    def holds(self, points: Points) -> Mask:
        """Which of the N×2 points, in the region's own coordinates, lie on a searched pixel."""
        x0, y0, x1, y1 = self.box
        x, y = (np.floor(points).astype(int) - (x0, y0)).T
        is_held: Mask = (x >= 0) & (x < x1 - x0) & (y >= 0) & (y < y1 - y0)
        if self.mask is not None:
            is_held[is_held] = self.mask[y[is_held], x[is_held]]
        return is_held

    def mirrored(self, cut: Frame) -> Frame:
        """The box's pixels, with those that are not searched replaced by mirror images of those that are.

        What lies outside then cannot move a threshold. A flat fill would, and would add an edge that is not there.
        """
        if self.mask is None:
            return cut
        pixels = np.take(cut.pixels.reshape(self.mask.size, -1), self._sources, axis=0)
        return replace(cut, pixels=pixels.reshape(cut.pixels.shape))

    @cached_property
    def _sources(self) -> Array:
        assert self.mask is not None
        _, nearest = cv2.distanceTransformWithLabels(
            (~self.mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        return _mirror_images(np.ascontiguousarray(self.mask), nearest)

    def _covered(self, corners: Corners) -> Mask:
        """The box's pixels whose centres lie in the polygon, by the even-odd rule.

        OpenCV's `fillPoly` also takes every pixel that the outline touches.
        """
        x0, y0, x1, y1 = self.box
        crossings = np.zeros((y1 - y0, x1 - x0 + 1), np.uint8)
        for (xa, ya), (xb, yb) in zip(corners, (*corners[1:], corners[0]), strict=True):
            rows = np.arange(max(min(ya, yb), y0), min(max(ya, yb), y1))
            across = xa + (rows + 0.5 - ya) * (xb - xa) / (yb - ya or 1)
            crossings[rows - y0, np.clip(np.round(across).astype(int) - x0, 0, x1 - x0)] ^= 1
        covered: Mask = np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1] > 0
        return covered


def box_corners(x0: int, y0: int, x1: int, y1: int) -> Corners:
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


@kernel
def _mirror_images(mask: Mask, nearest: Array) -> Array:
    """For each pixel, the flat index of itself or, outside the mask, of its image across the nearest pixel inside.

    `nearest` names that pixel as OpenCV does, which numbers those inside from 1, row by row.
    """
    height, width = mask.shape
    rows, columns, count = np.empty(mask.size + 1, np.int32), np.empty(mask.size + 1, np.int32), 0
    for y in range(height):
        for x in range(width):
            if mask[y, x]:
                count += 1
                rows[count], columns[count] = y, x
    sources = np.empty(mask.size, np.uint32)
    for start_y in range(height):
        for start_x in range(width):
            y, x = start_y, start_x
            # A narrow region's image may fall outside again, and is then mirrored once more.
            for _ in range(3):
                if not mask[y, x]:
                    pivot = nearest[y, x]
                    y, x = min(max(2 * rows[pivot] - y, 0), height - 1), min(max(2 * columns[pivot] - x, 0), width - 1)
            sources[start_y * width + start_x] = rows[nearest[y, x]] * width + columns[nearest[y, x]]
    return sources
