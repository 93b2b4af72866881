"""From findings to the reply's components."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from linelens.arrays import Array
from linelens.cores import kernel
from linelens.results.findings import Findings
from linelens.results.flat_sides import gauged_boxes
from linelens.results.regions import Regions
from linelens.results.reply import AnyComponent, MaskKind
from linelens.results.rings import polygons

Column = Array | list[Any]
"""One value for each label."""


def components(
    findings: Findings,
    regions: Regions,
    columns: Mapping[str, Column],
    order: Array,
    *,
    label: str,
    truncated: Array,
    in_mm: Callable[[Array], Array] | None,
) -> list[AnyComponent]:
    """`order` holds the label indices in the order of the ids. `in_mm` maps points, if there is a calibration."""
    count = len(regions)
    points, first = _boundaries(findings, regions)
    has_outline = np.array([each is not None for each in findings.outlines or [None] * count], bool)
    rectangles = gauged_boxes(points, first, has_outline)
    corners, lengths, widths, angles = (
        part.round(2).tolist() for part in (rectangles.corners, *rectangles.dimensions())
    )
    boxes, centres, areas, is_cut = (
        part.tolist() for part in (regions.boxes, regions.centres.round(2), regions.areas, truncated)
    )
    scores = [None] * count if findings.scores is None else _plain(findings.scores)
    labels = findings.classes or [label] * count
    rows = list(zip(*map(_plain, columns.values()), strict=True)) or [()] * count
    indices = order.tolist()
    result: list[AnyComponent] = [
        {
            "id": number,
            "label": labels[index],
            "score": scores[index],
            "box": boxes[index],
            "center": centres[index],
            "area": areas[index],
            "rotated_box": {
                "corners": corners[index],
                "length": lengths[index],
                "width": widths[index],
                "angle": angles[index],
            },
            "truncated": is_cut[index],
            "measurements": dict(zip(columns, rows[index], strict=True)),
        }
        for number, index in enumerate(indices, 1)
    ]
    if in_mm:
        # The smallest box in the frame is not the smallest in the plane, so it is sought again there.
        placed = in_mm(points)
        middles = in_mm(regions.centres)
        across, down = (in_mm(regions.centres + step) - middles for step in np.eye(2))
        pixel_sizes = np.sqrt(np.abs(across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]))
        plane = gauged_boxes(placed, first, has_outline * pixel_sizes)
        if has_outline.any():
            centroids = _centroids(placed, first)
            middles = np.where(has_outline[:, None] & np.isfinite(centroids), centroids, middles)
        corners, lengths, widths = map(rounded, (plane.corners, *plane.dimensions()[:2]))
        angles, centres = plane.dimensions()[2].tolist(), rounded(middles)
        for component, index in zip(result, indices, strict=True):
            component["center_mm"] = centres[index]
            component["rotated_box_mm"] = {
                "corners": corners[index],
                "length": lengths[index],
                "width": widths[index],
                "angle": angles[index],
            }
    return result


def with_masks(
    listed: list[AnyComponent], indices: Array, findings: Findings, regions: Regions, masks: MaskKind
) -> list[AnyComponent]:
    """`indices` holds each component's label index."""
    pairs = zip(listed, indices.tolist(), strict=True)
    if masks == "rle":
        counts = regions.coco_counts()
        return [{**each, "mask": {"size": list(regions.shape), "counts": counts[index]}} for each, index in pairs]
    if masks == "polygon":
        shapes = polygons(findings.labels, findings.outlines)
        return [{**each, "polygons": shapes[index]} for each, index in pairs]
    return listed


def _boundaries(findings: Findings, regions: Regions) -> tuple[Array, Array]:
    """Points around each label, and where each label's start: its sub-pixel outline, or else its pixels' corners."""
    outlines = findings.outlines or [None] * len(regions)
    sets = [outline for outline in outlines if outline is not None]
    if len(sets) < len(regions):
        corners, first = regions.extremes()
        if not sets:
            return corners, first
        sets = [corners[first[index] : first[index + 1]] if own is None else own for index, own in enumerate(outlines)]
    return np.concatenate([np.empty((0, 2)), *sets]), np.cumsum([0, *map(len, sets)])


def _centroids(points: Array, first: Array) -> Array:
    """Of the area inside each closed outline; not finite where there is none. Outline i starts at first[i]."""
    starts = points[first[:-1]]
    x, y = (points - starts.repeat(np.diff(first), 0)).T
    # Each outline now starts at the origin, so the step on to the next one's start closes it.
    next_x, next_y = np.roll(x, -1), np.roll(y, -1)
    cross = x * next_y - y * next_x
    sums = np.add.reduceat(np.c_[cross, cross * (x + next_x), cross * (y + next_y)], first[:-1])
    with np.errstate(divide="ignore", invalid="ignore"):
        centroids: Array = starts + sums[:, 1:] / (3 * sums[:, :1])
    return centroids


def rounded(values: Array | float) -> Any:
    """Five significant digits, as plain Python numbers: millimetres may be thousands or millionths."""
    numbers = np.asarray(values, float)
    return _significant(numbers.flatten()).reshape(numbers.shape).tolist()


@kernel
def _significant(numbers: Array) -> Array:
    for index, number in enumerate(numbers):
        factor = 10.0 ** min(max(4 - np.floor(np.log10(max(abs(number), 1e-18))), 2), 22)
        numbers[index] = np.rint(number * factor) / factor
    return numbers


def _plain(column: Column) -> Any:
    if isinstance(column, list):
        return column
    return rounded(column) if column.dtype.kind == "f" else column.tolist()
