"""Quadrilaterals: fitted to labels, painted back, and sampled. All are N×4×2, clockwise on the screen."""

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.cores import kernel
from linelens.results.rectangles import Rectangles
from linelens.results.rings import Rings
from linelens.results.subpixel import level_at

_POINTS = 64
_SIDES = np.array([(-1, 1, 1, -1), (-1, -1, 1, 1)]) / 2


def fit_quads(labels: LabelMap) -> tuple[Array, Array]:
    """For each label, the four lines that fit its outline best, and its mean distance from them."""
    rings = Rings.of(labels)
    outlines = rings.resampled(rings.largest(), _POINTS)
    quads = Rectangles.around_each(outlines).corners.copy()
    return quads, _refit(quads, outlines)


def axes_of(quads: Array) -> Array:
    """(N×)2×2: the mean top side, then the mean left side, as vectors."""
    axes: Array = _SIDES @ quads
    return axes


def in_sides(vectors: Array, axes: Array) -> Array:
    """N×2: each vector as multiples of its own two axes; 0 where those span nothing."""
    x, y = vectors.T
    (top_x, top_y), (left_x, left_y) = axes.transpose(1, 2, 0)
    areas = top_x * left_y - top_y * left_x
    steps: Array = np.array([x * left_y - y * left_x, y * top_x - x * top_y]) / np.where(areas, areas, np.inf)
    return steps.T


def areas_of(quads: Array) -> Array:
    axes = axes_of(quads)
    areas: Array = axes[..., 0, 0] * axes[..., 1, 1] - axes[..., 0, 1] * axes[..., 1, 0]
    return areas


def sampled(picture: Array, quads: Array, size: tuple[int, int], inset: float) -> Array:
    """N×rows×columns×channels values on a grid in each quadrilateral, without `inset` of each side."""
    down, along = (inset + (np.arange(count) + 0.5) / count * (1 - 2 * inset) for count in size)
    planes = np.ascontiguousarray(picture).reshape(*picture.shape[:2], -1)
    return _sampled(planes, np.ascontiguousarray(quads), down, along)


@kernel
def paint(labels: LabelMap, quads: Array, owners: Array) -> None:
    """Give each owner the pixels whose centres lie in its quadrilateral."""
    for index in range(len(quads)):
        quad = quads[index]
        for y in range(max(int(quad[:, 1].min()), 0), min(int(quad[:, 1].max()) + 1, labels.shape[0])):
            left, right = np.inf, -np.inf
            for side in range(4):
                x0, y0, x1, y1 = (
                    quad[side, 0],
                    quad[side, 1],
                    quad[(side + 1) % 4, 0],
                    quad[(side + 1) % 4, 1],
                )
                if (y0 <= y + 0.5) != (y1 <= y + 0.5):
                    x = x0 + (y + 0.5 - y0) * (x1 - x0) / (y1 - y0)
                    left, right = min(left, x), max(right, x)
            if left < right:
                labels[y, max(int(left + 0.5), 0) : max(int(right + 0.5), 0)] = owners[index]


@kernel
def _sampled(planes: Array, quads: Array, down: Array, along: Array) -> Array:
    values = np.empty((len(quads), len(down), len(along), planes.shape[2]), np.float32)
    for index in range(len(quads)):
        for row, v in enumerate(down):
            for column, u in enumerate(along):
                x = y = 0.0
                for corner, weight in enumerate(((1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v)):
                    x, y = x + weight * quads[index, corner, 0], y + weight * quads[index, corner, 1]
                for channel in range(planes.shape[2]):
                    values[index, row, column, channel] = level_at(planes, x, y, channel)
    return values


@kernel
def _refit(quads: Array, outlines: Array) -> Array:
    errors, lines, moments = np.zeros(len(quads)), np.empty((4, 3)), np.empty((4, 6))
    for index in range(len(quads)):
        quad = quads[index]
        for _ in range(4):
            moments[:], errors[index] = 0, 0
            for side in range(4):
                dx, dy = quad[(side + 1) % 4, 0] - quad[side, 0], quad[(side + 1) % 4, 1] - quad[side, 1]
                lines[side, 0], lines[side, 1] = dy / np.hypot(dx, dy), -dx / np.hypot(dx, dy)
                lines[side, 2] = lines[side, 0] * quad[side, 0] + lines[side, 1] * quad[side, 1]
            for point in range(outlines.shape[1]):
                x, y = outlines[index, point, 0], outlines[index, point, 1]
                nearest, least, second = 0, np.inf, np.inf
                for side in range(4):
                    distance = abs(lines[side, 0] * x + lines[side, 1] * y - lines[side, 2])
                    if distance < least:
                        nearest, least, second = side, distance, least
                    else:
                        second = min(second, distance)
                errors[index] += least / outlines.shape[1]
                # Corners are rounded, and clamps make dents.
                weight = min(max(second - least - 1, 0.01), 2) / (1 + least * least)
                for place, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    moments[nearest, place] += weight * value
            if moments[:, 0].min() < 0.5:
                break
            for side in range(4):
                total = moments[side, 0]
                x, y = moments[side, 1] / total, moments[side, 2] / total
                spread = (moments[side, 3] - moments[side, 5]) / total - x * x + y * y
                angle = np.arctan2(2 * (moments[side, 4] / total - x * y), spread) / 2
                lines[side, 0], lines[side, 1] = np.sin(angle), -np.cos(angle)
                lines[side, 2] = lines[side, 0] * x + lines[side, 1] * y
            for side in range(4):
                a, b = lines[side - 1], lines[side]
                sine = a[0] * b[1] - a[1] * b[0]
                if abs(sine) > 0.4:
                    quad[side, 0], quad[side, 1] = (
                        (a[2] * b[1] - a[1] * b[2]) / sine,
                        (a[0] * b[2] - a[2] * b[0]) / sine,
                    )
    return errors
