"""From findings to the reply's components."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from linelens.arrays import Array
from linelens.results.findings import Findings
from linelens.results.rectangles import Rectangles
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
    masks: MaskKind,
) -> list[AnyComponent]:
    """`order` holds the label indices in the order of the ids."""
    count = len(regions)
    rectangles = _rectangles(findings, regions)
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
    if masks == "rle":
        counts = regions.coco_counts()
        for component, index in zip(result, indices, strict=True):
            component["mask"] = {"size": list(regions.shape), "counts": counts[index]}
    elif masks == "polygon":
        shapes = polygons(findings.labels, findings.outlines)
        for component, index in zip(result, indices, strict=True):
            component["polygons"] = shapes[index]
    return result


def _rectangles(findings: Findings, regions: Regions) -> Rectangles:
    """Around the sub-pixel outline where there is one, and else around the pixels."""
    outlines = findings.outlines or ()
    known = [outline for outline in outlines if outline is not None]
    if len(known) == len(regions):
        return Rectangles.around_each(known)
    rectangles = regions.rectangles()
    if known:
        rectangles.corners[[outline is not None for outline in outlines]] = Rectangles.around_each(known).corners
    return rectangles


def rounded(values: Array | float) -> Any:
    """Five significant digits, as plain Python numbers: millimetres may be thousands or millionths."""
    numbers = np.asarray(values, float)
    factor = 10 ** np.clip(4 - np.floor(np.log10(np.maximum(np.abs(numbers), 1e-18))), 2, 22)
    return (np.round(numbers * factor) / factor).tolist()


def _plain(column: Column) -> Any:
    if isinstance(column, list):
        return column
    return rounded(column) if column.dtype.kind == "f" else column.tolist()
