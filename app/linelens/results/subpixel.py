"""Move outlines from pixel edges onto the picture's own edges."""

import numpy as np

from linelens.arrays import Array, Grey, LabelMap, Points, Rgb
from linelens.cores import kernel
from linelens.results.rings import Rings

_LEAST_POINTS = 48
_ALL_POINTS = 400_000
_STEP = 0.5
_LEAST_RISE = 2.0
"""Levels a pixel; below this there is no edge to go to."""
_LEAST_BLUR_PX2 = 0.4
"""The variance of the blur that pixels, interpolation and the sharpest lens give an edge."""
_NEAR_PX, _NOISE_SHARE = 2.5, 0.2
"""Further from the outline, changes under this share of the steepest are noise, and would pull hard on the edge."""


def refined_outlines(picture: Grey | Rgb, labels: LabelMap) -> tuple[Array, Array, Array]:
    """N×points×2 around each label's largest piece, clockwise on the screen.

    Also whether that is its only piece, and whether it has no holes either.
    Where two objects touch, their border stays where it was.
    """
    rings = Rings.of(labels)
    largest = rings.largest()
    longest = np.diff(rings.first)[largest].max(initial=0)
    outlines = rings.resampled(
        largest, int(np.clip(min(longest / 3, _ALL_POINTS / (len(largest) + 1)), _LEAST_POINTS, 8192))
    )
    others = np.bincount(rings.owners, np.abs(rings.areas), 1)[1:] - rings.areas[largest]
    is_simple = others <= 0.01 * rings.areas[largest]
    pieces = np.bincount(rings.owners, np.maximum(rings.areas, 0), 1)[1:]
    is_one_piece = pieces <= 1.01 * rings.areas[largest]
    if not len(largest):
        return outlines, is_one_piece, is_simple
    radii = 2 * rings.areas[largest] / np.diff(rings.first)[largest]
    reaches, planes = (
        np.clip(2 + 0.1 * radii, 2.5, 12),
        np.ascontiguousarray(picture).reshape(*labels.shape, -1),
    )
    _refine(planes, np.ascontiguousarray(labels), outlines, reaches, *_SMOOTHINGS)
    return outlines, is_one_piece, is_simple


def _gaussian(sigma: float) -> Array:
    reach = round(4 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    normalised: Array = weights / weights.sum()
    return normalised


_SMOOTHINGS = _gaussian(1), _gaussian(0.6), _gaussian(0.8)
"""Along an outline: of its points, of their shifts, and of the steps between them."""


@kernel
def _refine(
    planes: Array,
    labels: LabelMap,
    outlines: Array,
    reaches: Array,
    of_points: Array,
    of_shifts: Array,
    of_steps: Array,
) -> None:
    """The first pass finds the edge. The second starts from a smooth curve on it, so no pixel step is left."""
    count = outlines.shape[1]
    outward, shifts, steps = np.empty((count, 2)), np.empty((count, 1)), np.empty((count, 2))
    for index in range(len(outlines)):
        outline = outlines[index]
        _seek_edge(planes, labels, outline, reaches[index], outward, shifts)
        for point in range(count):
            for axis in range(2):
                outline[point, axis] += outward[point, axis] * shifts[point, 0]
        # Smoothing draws a tip inward, and smoothing again shows by how much.
        once = _smoothed(outline, of_points)
        twice = _smoothed(once, of_points)
        for point in range(count):
            for axis in range(2):
                outline[point, axis] = 2 * once[point, axis] - twice[point, axis]
        _seek_edge(planes, labels, outline, reaches[index], outward, shifts)
        for point in range(count):
            shifts[point, 0] = min(max(shifts[point, 0], -1), 1)
        even = _smoothed(shifts, of_shifts)
        for point in range(count):
            for axis in range(2):
                outline[point, axis] += outward[point, axis] * even[point, 0]
        for point in range(count):
            for axis in range(2):
                steps[point - 1, axis] = outline[point, axis] - outline[point - 1, axis]
        _restore_tips(outline, _smoothed(steps, of_steps))
        for point in range(count):
            for axis in range(2):
                outline[point, axis] = min(max(outline[point, axis], 0), labels.shape[1 - axis])


@kernel
def _smoothed(ring: Array, weights: Array) -> Array:
    """N×C values around a ring, of which there are more than weights."""
    count, reach = len(ring), len(weights) // 2
    values, result = ring.ravel(), np.zeros(ring.size)
    for tap in range(len(weights)):
        split = (tap - reach) % count * ring.shape[1]
        _add(result, values[split:], weights[tap])
        _add(result[len(values) - split :], values[:split], weights[tap])
    return result.reshape(ring.shape)


@kernel
def _add(sums: Array, values: Array, weight: float) -> None:
    for index in range(len(values)):
        sums[index] += weight * values[index]


@kernel
def _restore_tips(outline: Points, steps: Array) -> None:
    """A blur moves a curved edge inward by half its variance times the curvature, which shortens a kernel's tips."""
    squares = 0.0
    for point in range(len(steps)):
        squares += steps[point, 0] ** 2 + steps[point, 1] ** 2
    # Points closer than a pixel or two would give a curvature that is mostly noise.
    gain = _LEAST_BLUR_PX2 / 2 / max(squares / len(steps), 2)
    for point in range(len(steps)):
        for axis in range(2):
            outline[point, axis] += (steps[point - 1, axis] - steps[point, axis]) * gain


@kernel
def level_at(planes: Array, x: float, y: float, channel: int) -> float:
    """The H×W×C picture's value at a point, interpolated."""
    x, y = min(max(x - 0.5, 0), planes.shape[1] - 1), min(max(y - 0.5, 0), planes.shape[0] - 1)
    across, down = x - int(x), y - int(y)
    # Unsigned indices spare Numba the check for negative ones.
    left, top, plane = np.uint64(int(x)), np.uint64(int(y)), np.uint64(channel)
    right, bottom = left + np.uint64(across > 0), top + np.uint64(down > 0)
    upper = planes[top, left, plane] * (1 - across) + planes[top, right, plane] * across
    lower = planes[bottom, left, plane] * (1 - across) + planes[bottom, right, plane] * across
    return float(upper * (1 - down) + lower * down)


@kernel
def _seek_edge(planes: Array, labels: LabelMap, outline: Points, reach: float, outward: Array, shifts: Array) -> None:
    """Fills in each point's normal (N×2), and how far along it the centre of the steepest change lies (N×1)."""
    (height, width, channels), count, steps = planes.shape, len(outline), int(reach / _STEP)
    rays = np.empty((4, count))
    for point in range(count):
        ahead, behind = point + 2 - count, point - 2
        along_x, along_y = outline[ahead, 0] - outline[behind, 0], outline[ahead, 1] - outline[behind, 1]
        length = max(np.sqrt(along_x * along_x + along_y * along_y), 1e-9)
        outward[point, 0], outward[point, 1], shifts[point, 0] = along_y / length, -along_x / length, 0
        for axis in range(2):
            rays[axis, point], rays[2 + axis, point] = outline[point, axis], outward[point, axis] * _STEP
    rises = _rises(planes, rays, steps)
    for point in range(count):
        far_x, far_y = rays[0, point] + rays[2, point] * steps, rays[1, point] + rays[3, point] * steps
        if not (0 <= far_x < width and 0 <= far_y < height) or labels[int(far_y), int(far_x)]:
            continue
        steepest = total = moment = 0.0
        for step in range(2 * steps):
            steepest = max(steepest, rises[step, point])
        if steepest < _LEAST_RISE * _STEP * channels:
            continue
        # Shading and texture change the level too; what they add is taken off.
        floor = min(1.5 * max(rises[0, point], rises[-1, point]), 0.5 * steepest)
        far_floor = max(floor, _NOISE_SHARE * steepest)
        for step in range(2 * steps):
            place = step + 0.5 - steps
            weight = max(rises[step, point] - (floor if abs(place) * _STEP < _NEAR_PX else far_floor), 0.0)
            total, moment = total + weight, moment + weight * place
        shifts[point, 0] = moment / total * _STEP


@kernel
def _rises(planes: Array, rays: Array, steps: int) -> Array:
    """2·steps×N: the change in all channels at each step along rays through x, y by dx, dy (4×N).

    It interpolates as `level_at` does, but for all rays at once, so that all loops but the look-up are vectorised.
    """
    (height, width, channels), count, values = planes.shape, rays.shape[1], planes.ravel()
    xs, ys, dxs, dys = rays[0], rays[1], rays[2], rays[3]
    rises, previous = np.zeros((2 * steps + 1, count)), np.zeros((channels, count))
    across, down, corners, near = (
        np.empty(count),
        np.empty(count),
        np.empty(count, np.uint64),
        np.empty(count, np.uint32),
    )
    right, below = np.uint64(channels * (width > 1)), np.uint64(channels * width * (height > 1))
    for step in range(2 * steps + 1):
        for ray in range(count):
            x = min(max(xs[ray] + dxs[ray] * (step - steps) - 0.5, 0.0), width - 1.0)
            y = min(max(ys[ray] + dys[ray] * (step - steps) - 0.5, 0.0), height - 1.0)
            left, top = min(np.floor(x), max(width - 2.0, 0.0)), min(np.floor(y), max(height - 2.0, 0.0))
            across[ray], down[ray], corners[ray] = x - left, y - top, (top * width + left) * channels
        for channel in range(channels):
            for ray in range(count):
                upper = corners[ray] + np.uint64(channel)
                lower = upper + below
                near[ray] = (
                    values[upper] | values[upper + right] << 8 | values[lower] << 16 | values[lower + right] << 24
                )
            for ray in range(count):
                four, share = np.int32(near[ray]), across[ray]
                above = np.int32(four & 255) * (1 - share) + np.int32(four >> 8 & 255) * share
                under = np.int32(four >> 16 & 255) * (1 - share) + np.int32(four >> 24 & 255) * share
                level = above * (1 - down[ray]) + under * down[ray]
                rises[step, ray] += abs(level - previous[channel, ray])
                previous[channel, ray] = level
    return rises[1:]
