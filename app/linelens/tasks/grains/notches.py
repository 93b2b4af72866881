"""The concave points of a mask's outlines, by three published detectors."""

from typing import Literal

import numpy as np

from linelens.arrays import Array, Mask
from linelens.tasks.objects.outlines import Outlines

Detector = Literal["angle", "chain", "tangent"]


def notches(mask: Mask, radius: float, detector: Detector, least_deg: float) -> tuple[Array, Array, Array]:
    """Each notch's pixel (x, y), its unit direction into the mask, and how sharply the outline turns there."""
    outlines, step = Outlines.of(mask, 5), max(3, round(0.4 * radius))
    points, reaches = outlines.points, np.minimum(step, outlines.sizes // 5)
    before, after = (
        _unit(points - points[outlines.further(-reaches)]),
        _unit(points[outlines.further(reaches)] - points),
    )
    turns = _chain_difference(outlines, reaches) if detector == "chain" else _angle_between(before, after)
    if detector == "tangent":
        turns = np.maximum(turns, 0) * _tangent_test(mask, points, _unit(before + after), reaches)
    # The ramp lets exactly one of equal neighbours win.
    ranked = turns + 1e-6 * (np.arange(len(points)) - outlines.starts) / outlines.sizes
    found = np.flatnonzero((turns >= least_deg) & ((points > 0) & (points < np.subtract(mask.shape[::-1], 1))).all(1))
    for offset in range(-step, step + 1):
        found = found[(abs(offset) > reaches[found]) | (ranked[found] >= ranked[outlines.further(offset, found)])]
    return points[found], _unit(before[found] - after[found]), turns[found]


def _unit(vectors: Array) -> Array:
    units: Array = vectors / np.maximum(np.hypot(*vectors.T), 1e-9)[:, None]
    return units


def _angle_between(before: Array, after: Array) -> Array:
    """Degrees, positive where the outline turns into the mask."""
    cross = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    turn: Array = np.degrees(np.arctan2(cross, (before * after).sum(1)))
    return np.where(turn < -179.9, 180, turn)


def _chain_difference(outlines: Outlines, reaches: Array) -> Array:
    """The mean Freeman code after each point, less the mean before it, in degrees."""
    moves, most = outlines.points[outlines.further(1)] - outlines.points, reaches.max(initial=0)
    codes = np.round(np.arctan2(moves[:, 1], moves[:, 0]) * 4 / np.pi)
    changes = (codes - codes[outlines.further(-1)] + 4) % 8 - 4
    turns = np.zeros(len(codes))
    for offset in range(1 - most, most):
        turns += np.maximum(reaches - abs(offset), 0) * changes[outlines.further(offset)]
    degrees: Array = turns * 45 / reaches
    return degrees


def _tangent_test(mask: Mask, points: Array, tangents: Array, reaches: Array) -> Array:
    """The share of each point's tangent that lies in the mask: all of it only at a concave point."""
    inside, most = np.zeros(len(points)), reaches.max(initial=0)
    for offset in (*range(-most, 0), *range(1, most + 1)):
        x, y = np.round(points + tangents * offset).astype(int).T
        inside += mask[y.clip(0, mask.shape[0] - 1), x.clip(0, mask.shape[1] - 1)] & (abs(offset) <= reaches)
    share: Array = inside / (2 * reaches)
    return share
