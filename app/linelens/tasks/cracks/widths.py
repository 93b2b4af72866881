"""A crack's width from the picture's own profile, since masks are drawn wider than cracks are."""

import numpy as np
from scipy.ndimage import median_filter

from linelens.arrays import Array, Grey
from linelens.cores import kernel
from linelens.results.subpixel import level_at
from linelens.tasks.cracks.centre_lines import Line

_STEP = 0.5
_LEAST_DEPTH = 3.0


def widths(grey: Grey, line: Line) -> Array:
    """At each point, the width of the dark valley at half its depth; NaN where the picture shows none."""
    planes = np.ascontiguousarray(grey)[..., None]
    found = _half_depth_widths(planes, line.points, line.tangents, 1.5 * line.half_widths.astype(float) + 4)
    is_seen = np.isfinite(found)
    found[is_seen] = median_filter(found[is_seen], 7, mode="reflect")
    return found


@kernel
def _half_depth_widths(planes: Array, points: Array, tangents: Array, reaches: Array) -> Array:
    result = np.full(len(points), np.nan)
    for index in range(len(points)):
        steps, dx, dy = int(reaches[index] / _STEP), tangents[index, 0], tangents[index, 1]
        profile = np.zeros(2 * steps + 1)
        for step in range(2 * steps + 1):
            x, y = (
                points[index, 0] - dy * (step - steps) * _STEP,
                points[index, 1] + dx * (step - steps) * _STEP,
            )
            for along in (-1, 0, 1):
                profile[step] += level_at(planes, x + along * dx, y + along * dy, 0) / 3
        bank = max(3, steps // 4)
        lowest = steps // 2 + int(profile[steps // 2 : steps + steps // 2 + 1].argmin())
        width = 0.0
        for direction, shore in ((-1, profile[:bank].mean()), (1, profile[-bank:].mean())):
            half, step = (shore + profile[lowest]) / 2, lowest
            if shore - profile[lowest] < _LEAST_DEPTH:
                width = np.nan
                break
            while 0 < step < 2 * steps and profile[step + direction] < half:
                step += direction
            width += abs(step - lowest)
            if 0 < step < 2 * steps:
                width += (half - profile[step]) / (profile[step + direction] - profile[step])
        result[index] = width * _STEP
    return result
