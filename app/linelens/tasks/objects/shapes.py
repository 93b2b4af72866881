"""The size, shape and colour of separate objects, from their sub-pixel outlines."""

from dataclasses import replace
from typing import Annotated, Any, NotRequired

import cv2
import numpy as np
from typing_extensions import TypedDict

from linelens.arrays import Array
from linelens.cores import kernel
from linelens.frames.levels import median
from linelens.results.components import rounded
from linelens.results.declared import ALL, MM, MM2, PX, PX2, Called, Counts, Mm, Mm2, Px, Px2, Spans, counts_flag
from linelens.results.findings import Findings
from linelens.results.flat_sides import gauged_boxes
from linelens.results.labels import contacts, mean_colours, statistics
from linelens.results.rectangles import Rectangles
from linelens.results.subpixel import refined_outlines
from linelens.tasks.measuring import Subject


class ShapeMeasurements(TypedDict):
    """Length and width are the outline's extents along its principal axes, or for `regions` its rotated box's.

    The diameter is that of a circle with the area inside the outline.
    Colour is CIELAB, taking the frame as sRGB; `mean_level` is in the file's own values.
    """

    length_px: Px
    width_px: Px
    perimeter_px: Px
    area_px2: Px2
    length_mm: NotRequired[Mm]
    width_mm: NotRequired[Mm]
    perimeter_mm: NotRequired[Mm]
    area_mm2: NotRequired[Mm2]
    diameter_px: Px
    diameter_mm: NotRequired[Mm]
    aspect: float
    roundness: float
    solidity: float
    lab_l: Annotated[float, Called("lightness L*")]
    lab_a: Annotated[float, Called("redness a*")]
    lab_b: Annotated[float, Called("yellowness b*")]
    mean_level: float
    touching: bool


class Spread(TypedDict):
    mean: float
    std: Annotated[float, Called("standard deviation of the {of}")]
    min: Annotated[float, Called("least {of}")]
    median: float
    max: Annotated[float, Called("greatest {of}")]


class SizeSummary(TypedDict):
    """Sizes are of the objects that are not truncated, and absent when there is none."""

    count: Annotated[int, Called("number of {things}"), ALL]
    truncated: Annotated[int, Called("number of truncated {things}"), Counts(lambda each, _: each["truncated"])]
    touching: Annotated[int, Called("number of touching {things}"), counts_flag("touching")]
    length_px: NotRequired[Annotated[Spread, PX, Spans("length_px")]]
    width_px: NotRequired[Annotated[Spread, PX, Spans("width_px")]]
    area_px2: NotRequired[Annotated[Spread, PX2, Spans("area_px2")]]
    length_mm: NotRequired[Annotated[Spread, MM, Spans("length_mm")]]
    width_mm: NotRequired[Annotated[Spread, MM, Spans("width_mm")]]
    area_mm2: NotRequired[Annotated[Spread, MM2, Spans("area_mm2")]]


def outlined(subject: Subject, by_box: bool = False) -> tuple[Findings, dict[str, Array]]:
    """The findings with sub-pixel outlines, and the ShapeMeasurements.

    `by_box` takes length and width from the smallest rotated box. That suits a made part, whose principal axes a
    notch would turn.
    """
    labels = subject.findings.labels
    columns: dict[str, Array] = {}
    diameters: dict[str, Array] = {}
    outlines, is_one_piece, is_simple = refined_outlines(subject.frame.picture, labels)
    spaces = {"px": (outlines, subject.regions.areas)}
    if calibration := subject.calibration:
        spaces["mm"] = calibration.in_plane(outlines), calibration.areas(subject.regions)
    for unit, (points, mask_areas) in spaces.items():
        length, width, perimeter, area = _sizes(points)
        if by_box:
            first, pixel_sizes = (
                np.arange(len(points) + 1) * points.shape[1],
                np.sqrt(mask_areas / subject.regions.areas),
            )
            length, width, _ = gauged_boxes(points.reshape(-1, 2), first, pixel_sizes).dimensions()
            width = np.maximum(width, 1e-12)
        diameters[f"diameter_{unit}"] = np.sqrt(4 / np.pi * np.where(is_one_piece, area, mask_areas))
        area = np.where(is_simple, area, mask_areas)
        columns |= {f"length_{unit}": length, f"width_{unit}": width}
        columns |= {f"perimeter_{unit}": perimeter, f"area_{unit}2": area}
    count = len(outlines)
    rgb = mean_colours(labels, subject.frame.picture, count).astype(np.float32) / 255
    lab = cv2.cvtColor(rgb[None], cv2.COLOR_RGB2Lab)[0] if count else rgb
    findings = replace(
        subject.findings,
        outlines=[each if flag else None for each, flag in zip(outlines, is_one_piece, strict=True)],
    )
    return findings, columns | {
        "aspect": length / width,
        "roundness": np.minimum(4 * np.pi * area / perimeter**2, 1),
        "solidity": np.minimum(columns["area_px2"] / np.maximum(Rectangles.around_each(outlines).hull_areas, 1e-9), 1),
        **dict(zip(("lab_l", "lab_a", "lab_b"), lab.T.round(2), strict=True)),
        "mean_level": statistics(labels, subject.frame.levels, count)[1],
        "touching": np.bincount(labels.ravel()[contacts(labels)].ravel(), minlength=count + 1)[1:] > 0,
        **diameters,
    }


def size_summary(columns: dict[str, Array], truncated: Array, chosen: Array) -> dict[str, Any]:
    """The SizeSummary of the chosen objects."""
    summary: dict[str, Any] = {
        "count": int(chosen.sum()),
        "truncated": int(truncated[chosen].sum()),
        "touching": int(columns["touching"][chosen].sum()),
    }
    for name, column in columns.items():
        if name in SizeSummary.__annotations__ and name not in summary and len(values := column[chosen & ~truncated]):
            figures = rounded(np.array([values.mean(), values.std(), values.min(), median(values), values.max()]))
            summary[name] = dict(zip(Spread.__annotations__, figures, strict=True))
    return summary


def principal_axes(outlines: Array) -> Array:
    """N×2×2: for each outline, the unit vectors along and across it, as columns."""
    return _principal_axes(np.ascontiguousarray(outlines, float))


@kernel
def _principal_axes(outlines: Array) -> Array:
    axes, count = np.empty((len(outlines), 2, 2)), outlines.shape[1]
    for index, outline in enumerate(outlines):
        mean_x = mean_y = skew = stretch = 0.0
        for point in range(count):
            mean_x, mean_y = mean_x + outline[point, 0], mean_y + outline[point, 1]
        for point in range(count):
            x, y = outline[point, 0] - mean_x / count, outline[point, 1] - mean_y / count
            skew, stretch = skew + x * y, stretch + (x * x - y * y)
        angle = np.arctan2(2 * skew, stretch) / 2
        axes[index, 0, 0] = axes[index, 1, 1] = np.cos(angle)
        axes[index, 0, 1], axes[index, 1, 0] = -np.sin(angle), np.sin(angle)
    return axes


def _sizes(outlines: Array) -> tuple[Array, Array, Array, Array]:
    """Lengths, widths, perimeters and areas."""
    along, across, perimeter, area = _spans(np.ascontiguousarray(outlines), principal_axes(outlines))
    return np.maximum(along, across), np.minimum(along, across), perimeter, area


@kernel
def _spans(outlines: Array, axes: Array) -> Array:
    """4×N: the extents along both of each outline's axes, its perimeter and its area."""
    spans, places = np.zeros((4, len(outlines))), np.empty(outlines.shape[1])
    for index, outline in enumerate(outlines):
        for axis in range(2):
            for sign in (1, -1):
                x, y = sign * axes[index, 0, axis], sign * axes[index, 1, axis]
                for point in range(len(outline)):
                    places[point] = outline[point, 0] * x + outline[point, 1] * y
                spans[axis, index] += _apex(places)
        perimeter = area = 0.0
        for point in range(len(outline)):
            x0, y0, x1, y1 = outline[point - 1, 0], outline[point - 1, 1], outline[point, 0], outline[point, 1]
            perimeter, area = perimeter + np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2), area + (x0 * y1 - y0 * x1)
        spans[2, index], spans[3, index] = perimeter, abs(area) / 2
        for row in range(3):
            spans[row, index] = max(spans[row, index], 1e-12)
    return spans


@kernel
def _apex(ring: Array) -> float:
    """The greatest of the values around a ring. A tip may lie between points, so a parabola finds it."""
    peak = 0
    for point in range(len(ring)):
        peak = point if ring[point] > ring[peak] else peak
    before, top, after = ring[peak - 1], ring[peak], ring[(peak + 1) % len(ring)]
    return float(top + (after - before) ** 2 / (8 * max(2 * top - before - after, 1e-30)))
