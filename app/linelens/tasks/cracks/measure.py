"""Measure and classify cracks."""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal, NotRequired

import cv2
import numpy as np
from typing_extensions import TypedDict

from linelens.arrays import Array, Grey
from linelens.results.components import rounded
from linelens.tasks.cracks.centre_lines import Line, centre_lines
from linelens.tasks.cracks.options import CrackOptions
from linelens.tasks.cracks.widths import widths
from linelens.tasks.measuring import Measured, Subject

_BLUR_PX = 1.25
"""The width that pixels and interpolation alone give an infinitely thin line."""


class CrackMeasurements(TypedDict):
    """Widths are at half the depth of the picture's profile. The direction runs from +x toward +y, in [0, 180)."""

    length_px: float
    mean_width_px: float
    max_width_px: float
    length_mm: NotRequired[float]
    mean_width_mm: NotRequired[float]
    max_width_mm: NotRequired[float]
    area_mm2: NotRequired[float]
    severity: NotRequired[Literal["low", "moderate", "high"]]
    widest_x: float
    widest_y: float
    direction_deg: float
    branches: int
    centre_lines: list[list[list[float]]]


class CrackSummary(TypedDict):
    """`cracked_share` is the masks' share of the searched area."""

    total_length_px: float
    max_width_px: float
    total_length_mm: NotRequired[float]
    max_width_mm: NotRequired[float]
    cracked_share: float


def measure(subject: Subject, options: CrackOptions) -> Measured:
    by_label: list[list[Line]] = [[] for _ in range(len(subject.regions))]
    for line in centre_lines(subject.findings.labels, subject.regions):
        by_label[line.label - 1].append(line)
    cracks = [_crack(subject.frame.grey, lines, subject.mm_per_px, options) for lines in by_label]
    classes = [crack.pop("label") for crack in cracks]
    summary = {"cracked_share": subject.covered_share()}
    for unit in ("px", "mm") if subject.mm_per_px else ("px",):
        summary[f"total_length_{unit}"] = rounded(sum(crack[f"length_{unit}"] for crack in cracks))
        summary[f"max_width_{unit}"] = max((crack[f"max_width_{unit}"] for crack in cracks), default=0.0)
    columns = {name: [crack[name] for crack in cracks] for name in (cracks[0] if cracks else ())}
    return Measured(replace(subject.findings, classes=classes), {**columns, **subject.areas_mm2()}, summary)


def _crack(
    grey: Grey, lines: list[Line], mm_per_px: tuple[float, float] | None, options: CrackOptions
) -> dict[str, Any]:
    points, along = np.concatenate([line.points for line in lines]), np.concatenate([line.tangents for line in lines])
    steps = np.concatenate([np.diff(line.points, axis=0) for line in lines])
    across = _sharpened(np.concatenate([widths(grey, line) for line in lines]))
    if np.isnan(across).all():
        across = np.concatenate([2 * line.half_widths - 1 for line in lines])
    crack: dict[str, Any] = {}
    for unit, factors in (("px", (1.0, 1.0)), ("mm", mm_per_px)):
        if factors:
            # With unequal factors, the distance between the banks depends on the crack's direction.
            scaled = across * factors[0] * factors[1] / np.maximum(np.hypot(*(along * factors).T), 1e-3 * min(factors))
            crack[f"length_{unit}"] = rounded(max(np.hypot(*(steps * factors).T).sum(), min(factors)))
            crack[f"mean_width_{unit}"] = rounded(np.nanmean(scaled))
            crack[f"max_width_{unit}"] = rounded(np.nanmax(scaled))
    if mm_per_px:
        grade = int(np.searchsorted((options.low_mm, options.moderate_mm), crack["mean_width_mm"]))
        crack["severity"] = ("low", "moderate", "high")[grade]
    crack["widest_x"], crack["widest_y"] = points[np.nanargmax(scaled)].round(1).tolist()
    direction, elongation = _direction(points * (mm_per_px or 1))
    degrees = Counter(
        junction for line in lines if len(set(line.junctions)) == 2 for junction in line.junctions if junction
    )
    branches = sum(max(degree - 2, 0) for degree in degrees.values())
    off_travel = abs((direction - options.travel_deg + 90) % 180 - 90)
    label = "longitudinal" if off_travel <= 30 else "transverse" if off_travel >= 60 else "diagonal"
    return crack | {
        "direction_deg": direction,
        "branches": branches,
        "centre_lines": [_simplified(line.points) for line in lines],
        "label": "network" if branches >= 3 and elongation < 2.5 else label,
    }


def _sharpened(measured: Array) -> Array:
    """Take out the blur of sampling, which matters only for cracks a pixel or two wide."""
    sharp: Array = np.maximum(measured**4 - _BLUR_PX**4, 0.5**4) ** 0.25
    return sharp


def _direction(points: Array) -> tuple[float, float]:
    """The principal axis in degrees, and how many times further the points spread along it than across."""
    centred = points - points.mean(0)
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    angle = round(float(np.degrees(np.arctan2(axes[1, 1], axes[0, 1]))), 1) % 180
    return round(angle, 1), float(np.sqrt(spreads[1] / max(spreads[0], 1e-30)))


def _simplified(points: Array) -> Any:
    return cv2.approxPolyDP(points.astype(np.float32), 0.4, False)[:, 0].astype(float).round(1).tolist()
