"""The concave points of a mask's outlines, by three published detectors."""

from typing import Literal

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from linelens.arrays import Array, Mask

Detector = Literal["angle", "chain", "tangent"]


def notches(mask: Mask, radius: float, detector: Detector, least_deg: float) -> tuple[Array, Array, Array]:
    """Each notch's pixel (x, y), its unit direction into the mask, and how sharply the outline turns there."""
    step = max(3, round(0.4 * radius))
    points, directions, turns = [np.empty((0, 2), int)], [np.empty((0, 2))], [np.empty(0)]
    for contour in cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        outline = contour[:, 0]
        reach = min(step, len(outline) // 5)
        if reach < 1:
            continue
        before, after = (
            _unit(outline - np.roll(outline, reach, 0)),
            _unit(np.roll(outline, -reach, 0) - outline),
        )
        if detector == "angle":
            turn = _angle_between(before, after)
        elif detector == "chain":
            turn = _chain_difference(outline, reach)
        else:
            turn = _tangent_test(mask, outline, _unit(before + after), reach) * np.maximum(
                _angle_between(before, after), 0
            )
        # The ramp lets exactly one of equal neighbours win.
        ranked = turn + np.linspace(0, 1e-6, len(turn))
        is_notch = (turn >= least_deg) & (ranked >= maximum_filter1d(ranked, 2 * reach + 1, mode="wrap"))
        is_notch &= ((outline > 0) & (outline < np.subtract(mask.shape[::-1], 1))).all(1)
        points.append(outline[is_notch])
        directions.append(_unit(before - after)[is_notch])
        turns.append(turn[is_notch])
    return np.concatenate(points), np.concatenate(directions), np.concatenate(turns)


def _unit(vectors: Array) -> Array:
    units: Array = vectors / np.maximum(np.hypot(*vectors.T), 1e-9)[:, None]
    return units


def _angle_between(before: Array, after: Array) -> Array:
    """Degrees, positive where the outline turns into the mask."""
    cross = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    turn: Array = np.degrees(np.arctan2(cross, (before * after).sum(1)))
    return np.where(turn < -179.9, 180, turn)


def _chain_difference(outline: Array, reach: int) -> Array:
    """The mean Freeman code after each point, less the mean before it, in degrees."""
    moves = np.roll(outline, -1, 0) - outline
    codes = np.round(np.arctan2(moves[:, 1], moves[:, 0]) * 4 / np.pi)
    changes = (codes - np.roll(codes, 1) + 4) % 8 - 4
    weights = reach - np.abs(np.arange(1 - reach, reach))
    padded = np.pad(changes, reach - 1, mode="wrap")
    turn: Array = np.convolve(padded, weights, "valid") * 45 / reach
    return turn


def _tangent_test(mask: Mask, outline: Array, tangents: Array, reach: int) -> Array:
    """The share of each point's tangent that lies in the mask: all of it only at a concave point."""
    offsets = np.r_[-reach:0, 1 : reach + 1]
    x, y = np.round(outline.T[..., None] + tangents.T[..., None] * offsets).astype(int)
    share: Array = mask[y.clip(0, mask.shape[0] - 1), x.clip(0, mask.shape[1] - 1)].mean(1)
    return share
