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
        mask = np.zeros((y1 - y0, x1 - x0), bool)
        _fill(mask, self._spans(self.outline), True)
        for corners in self.excluded:
            _fill(mask, self._spans(corners), False)
        if not mask.any():
            raise OptionError("roi, exclude: no pixel is left to search.")
        return mask

    @cached_property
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
        pixels, (outside, sources) = cut.pixels.copy(), self._mirror
        _copy(pixels.reshape(self.mask.size, -1).view(np.uint8), outside, sources)
        return replace(cut, pixels=pixels)

    @cached_property
    def _mirror(self) -> tuple[Array, Array]:
        """The flat indices of the pixels that are not searched, and of their mirror images."""
        assert self.mask is not None
        is_outside = ~self.mask
        _, nearest = cv2.distanceTransformWithLabels(
            is_outside.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        outside, inside = np.flatnonzero(is_outside), np.empty(self.area + 2, np.uint32)
        return outside, _mirror_images(self.mask, nearest, outside, inside)

    def _spans(self, corners: Corners) -> Array:
        """N×3: the row, start and stop of each run of the box's pixels whose centres lie in the polygon.

        By the even-odd rule. OpenCV's `fillPoly` also takes every pixel that the outline touches.
        """
        x0, y0, x1, y1 = self.box
        crossings, stride = [], x1 - x0 + 1
        for (xa, ya), (xb, yb) in zip(corners, (*corners[1:], corners[0]), strict=True):
            rows = np.arange(max(min(ya, yb), y0), min(max(ya, yb), y1))
            across = xa + (rows + 0.5 - ya) * (xb - xa) / (yb - ya or 1)
            crossings.append((rows - y0) * stride + np.clip(np.round(across).astype(int) - x0, 0, x1 - x0))
        rows, columns = np.divmod(np.sort(np.concatenate(crossings)), stride)
        return np.column_stack([rows[::2], columns[::2], columns[1::2]])


def box_corners(x0: int, y0: int, x1: int, y1: int) -> Corners:
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


@kernel
def _fill(mask: Mask, spans: Array, value: bool) -> None:
    for span in spans:
        mask[span[0], span[1] : span[2]] = value


@kernel
def _copy(pixels: Array, targets: Array, sources: Array) -> None:
    """`pixels` has a row of bytes for each."""
    for index in range(len(targets)):
        for part in range(pixels.shape[1]):
            pixels[np.uint64(targets[index]), part] = pixels[sources[index], part]


@kernel
def _mirror_images(mask: Mask, nearest: Array, outside: Array, inside: Array) -> Array:
    """For each flat index `outside` the mask, that of its image across the nearest pixel inside.

    `nearest` names that pixel as OpenCV does, which numbers those inside from 1, row by row. `inside` is room for
    their flat indices.
    """
    (height, width), count = mask.shape, np.uint64(1)
    for place, is_inside in enumerate(mask.ravel()):
        inside[count], count = place, count + np.uint64(is_inside)
    sources, stride = np.empty(len(outside), np.uint32), np.uint32(width)
    for index, place in enumerate(outside):
        y, x = np.int64(np.uint32(place) // stride), np.int64(np.uint32(place) % stride)
        # A narrow region's image may fall outside again, and is then mirrored once more.
        for _ in range(3):
            if not mask[y, x]:
                pivot = inside[nearest[y, x]]
                row, column = np.int64(pivot // stride), np.int64(pivot % stride)
                y, x = min(max(2 * row - y, 0), height - 1), min(max(2 * column - x, 0), width - 1)
        sources[index] = y * width + x if mask[y, x] else inside[nearest[y, x]]
    return sources
