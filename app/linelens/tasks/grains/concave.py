"""Grains by cuts between the concave points of their joint outline."""

import cv2
import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from linelens.arrays import Array, LabelMap, Mask
from linelens.cores import kernel
from linelens.frames.frame import Frame
from linelens.results.findings import Findings
from linelens.results.labels import pieces_of
from linelens.tasks.grains.notches import Detector, notches
from linelens.tasks.grains.options import ClassicalOptions
from linelens.tasks.objects.flood import flooded
from linelens.tasks.objects.foreground import Foreground, find_foreground
from linelens.tasks.objects.markers import as_findings, relief, usual_area, without_crumbs

_LONGEST_CUT = 6
_LONGEST_LONE_CUT = 2.2
"""Both in radii."""
_SHARP_DEG = 75
_CRUMB = 0.22


class ConcaveOptions(ClassicalOptions):
    detector: Detector = "angle"
    """How concave points are found: by vector angle, by chain-code difference, or by the tangent test."""
    concavity_deg: float = Field(32, ge=5, le=170)
    """How far the outline must turn inward at a concave point."""


def find(frame: Frame, options: ConcaveOptions) -> Findings:
    foreground = find_foreground(frame, options)
    return completed(pieces_of(cut_apart(foreground, options), 4)[0], foreground, frame)


def completed(markers: LabelMap, foreground: Foreground, frame: Frame) -> Findings:
    """Give the cuts' own pixels back, and undo cuts that took off a crumb."""
    labels = flooded(markers, relief(foreground.mask, foreground.radius), foreground.mask)
    return as_findings(without_crumbs(labels, _CRUMB * usual_area(labels)), foreground, (frame.height, frame.width))


def cut_apart(foreground: Foreground, options: ConcaveOptions) -> Mask:
    """The mask with a line of background between grains.

    Notches pair up, best first, where they face each other across the mask; holes have notches too,
    which opens rings and clumps. A sharp notch left over cuts straight on to the nearest cut or edge.
    """
    points, directions, turns = notches(foreground.mask, foreground.radius, options.detector, options.concavity_deg)
    solid, is_used = foreground.mask.astype(np.uint8), np.zeros(len(points), bool)
    places = points.astype(float)
    for first, second in _facing_pairs(points, directions, turns, foreground.radius):
        if not (is_used[first] or is_used[second]) and _along(solid, places[first], places[second])[2:-2].all():
            is_used[first] = is_used[second] = True
            cv2.line(solid, points[first].tolist(), points[second].tolist(), 0)
    for index in np.flatnonzero(~is_used & (turns > _SHARP_DEG)):
        start = points[index]
        end = start + directions[index] * _LONGEST_LONE_CUT * foreground.radius
        inside = _along(solid, places[index], end)
        if not inside[2:].all():
            stop = start + (end - start) * (2 + inside[2:].argmin()) / (len(inside) - 1)
            cv2.line(solid, start.tolist(), np.round(stop).astype(int).tolist(), 0)
    return solid > 0


def _facing_pairs(points: Array, directions: Array, turns: Array, radius: float) -> list[list[int]]:
    pairs = KDTree(points).query_pairs(_LONGEST_CUT * radius, output_type="ndarray")
    first, second = pairs.T
    chord = points[second] - points[first]
    length = np.maximum(np.hypot(*chord.T), 1)
    facing = np.c_[(directions[first] * chord).sum(1), -(directions[second] * chord).sum(1)] / length[:, None]
    facing[length < 3] = 1
    cost = (length / radius + 0.5) * (1 + 3 * (2 - facing.sum(1))) * (1 + 60 / (turns[first] + turns[second]))
    is_likely = (facing.min(1) > 0.3) & (cost < 14)
    ordered: list[list[int]] = pairs[is_likely][np.argsort(cost[is_likely], kind="stable")].tolist()
    return ordered


@kernel
def _along(solid: Array, start: Array, end: Array) -> Array:
    """The mask's values on the way from one point to another, a pixel apart at most."""
    across, down = end[0] - start[0], end[1] - start[1]
    steps = int(np.hypot(across, down)) + 1
    values = np.empty(steps + 1, np.uint8)
    for step in range(steps + 1):
        x, y = round(start[0] + step * (across / steps)), round(start[1] + step * (down / steps))
        values[step] = solid[min(max(y, 0), solid.shape[0] - 1), min(max(x, 0), solid.shape[1] - 1)]
    return values
