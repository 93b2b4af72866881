"""Measure PV modules, or the cells of one."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NotRequired

import cv2
import numpy as np
from typing_extensions import TypedDict

from linelens.arrays import Array
from linelens.frames.encode import png_base64
from linelens.results.components import Column
from linelens.results.declared import CELSIUS, KELVIN, PX, SHARE, Bulky, Called, Counts, Mm, Mm2, Needs, Parts
from linelens.results.labels import statistics
from linelens.tasks.measuring import Measured, Subject
from linelens.tasks.pv.aisles import missing_columns
from linelens.tasks.pv.options import ModuleOptions, PvOptions, ThermalOptions
from linelens.tasks.pv.palette import Palette
from linelens.tasks.pv.quads import axes_of
from linelens.tasks.pv.thermal.assess import FIELDS, Modules, assess
from linelens.tasks.pv.thermal.faults import ModuleFault
from linelens.tasks.pv.thermal.iec import LEAST_IRRADIANCE
from linelens.tasks.pv.thermal.reading import Source, read_heat

_NO_HEAT = ThermalOptions(float_unit="none")
_PLACE = ("table", "row", "column")

FLAGGED = Counts(lambda component, _: component["measurements"]["fault"] not in (None, "none"))
_UNJUDGED = Counts(lambda component, _: component["measurements"]["fault"] is None and not component["truncated"])
_OF_CELLS = Needs(lambda call: call.method_name == "grid", 'only cells are graded so; set target = "cells".')


class PvMeasurements(TypedDict):
    """Levels are the picture's own values. Null means that it cannot be judged, or that there are no temperatures.

    Corners run clockwise from the top left, as the table is read. `recovered` means placed by the lattice.
    """

    table: int
    row: int
    column: int
    corners: Annotated[list[list[float]], Parts()]
    recovered: bool
    mean_level: float
    peak_level: float
    mean_c: Annotated[float | None, CELSIUS, Called("mean temperature")]
    max_c: Annotated[float | None, CELSIUS, Called("highest temperature")]
    fault: Literal[ModuleFault, "crack", "inactive", "dark"] | None
    anomaly: str | None
    fault_x: Annotated[float | None, PX]
    fault_y: Annotated[float | None, PX]
    fault_across: float | None
    fault_down: float | None
    excess_level: float | None
    delta_k: Annotated[float | None, KELVIN, Called("excess temperature")]
    iec_class: Annotated[int | None, Called("IEC class")]
    in_reflection: Annotated[bool | None, Called("in the sun's reflection")]
    stands_out: Annotated[bool | None, Called("standing out")]
    patch_stands_out: Annotated[bool | None, Called("showing a patch that stands out")]
    table_stands_out: Annotated[bool | None, Called("in a table that stands out")]
    inactive_share: NotRequired[Annotated[float, SHARE, _OF_CELLS]]
    darkness: NotRequired[Annotated[float, _OF_CELLS]]
    crack_score: NotRequired[Annotated[float, _OF_CELLS]]
    defect_score: NotRequired[Annotated[float, _OF_CELLS]]
    length_mm: NotRequired[Mm]
    width_mm: NotRequired[Mm]
    area_mm2: NotRequired[Mm2]
    crop_png: NotRequired[Annotated[str | None, Bulky()]]


class Gap(TypedDict):
    table: int
    row: int
    column: int


class PvSummary(TypedDict):
    """`flagged` counts the components whose `fault` is not `none`, and is null where none could be judged."""

    whole: Annotated[int, Called("number of whole {things}"), Counts(lambda each, _: not each["truncated"])]
    truncated: Annotated[int, Called("number of truncated {things}"), Counts(lambda each, _: each["truncated"])]
    tables: Annotated[int, Called("number of tables")]
    truncated_tables: Annotated[int, Called("number of truncated tables"), Counts(lambda each, _: each["truncated"])]
    gaps: Annotated[list[Gap], Called("number of missing {things}")]
    palette: Palette
    judged_by: Source
    unjudged: Annotated[int, Called("number of whole {things} that cannot be judged"), _UNJUDGED]
    flagged: Annotated[int | None, Called("number of flagged {things}"), FLAGGED]


def measure(subject: Subject, options: PvOptions) -> Measured:
    """Modules are judged by their heat. A method for cells grades them itself, and gives `fault` among its facts."""
    findings, truncated, count = subject.findings, subject.truncated, len(subject.regions)
    quads = np.array(findings.outlines or [], float).reshape(-1, 4, 2)
    places = np.array([findings.facts.get(name, []) for name in _PLACE], int).T
    tables, is_thermal = places[:, 0], isinstance(options, ThermalOptions)
    reading = read_heat(subject.frame, options if isinstance(options, ThermalOptions) else _NO_HEAT)
    _, means, _, peaks = statistics(findings.labels, reading.levels, count)
    if isinstance(options, ThermalOptions):
        judged = assess(reading, Modules(findings.labels, quads, places, ~truncated), options, subject.classifier)
        findings = replace(findings, doubts=findings.doubts + _doubts(options))
    else:
        judged = {name: findings.facts.get(name, [None] * count) for name in FIELDS}
        findings = replace(findings, classes=["cell"] * count)
    if isinstance(options, ModuleOptions) and not options.aisles and len(set(tables.tolist())) > 1:
        columns_lost = [dict(zip(_PLACE, place, strict=True)) for place in missing_columns(quads, places, ~truncated)]
        findings = replace(findings, summary=findings.summary | {"gaps": findings.summary["gaps"] + columns_lost})
    if subject.region:
        gaps = [gap for gap in findings.summary["gaps"] if _is_searched(gap, subject, quads, places)]
        findings = replace(findings, summary=findings.summary | {"gaps": gaps})
    columns: dict[str, Column] = {
        "corners": quads.round(2).tolist(),
        "mean_level": means,
        "peak_level": peaks,
        **judged,
    }
    if subject.calibration:
        sides = np.linalg.norm(axes_of(subject.calibration.in_plane(quads)), axis=2)
        columns |= {"length_mm": sides.max(1), "width_mm": sides.min(1), **subject.areas_mm2()}
    if options.crops:
        columns["crop_png"] = [
            None if is_cut else _crop(subject, quad) for quad, is_cut in zip(quads, truncated, strict=True)
        ]
    is_judged = np.array([fault is not None for fault in judged["fault"]], bool)
    is_flagged = is_judged & np.array([fault != "none" for fault in judged["fault"]], bool)

    def summarise(chosen: Array) -> dict[str, Any]:
        return {
            "whole": int((chosen & ~truncated).sum()),
            "truncated": int((chosen & truncated).sum()),
            "tables": len(set(tables[chosen].tolist())),
            "truncated_tables": len(set(tables[chosen & truncated].tolist())),
            "palette": reading.palette,
            "judged_by": reading.source if is_thermal else "picture",
            "unjudged": int((chosen & ~truncated & ~is_judged).sum()),
            "flagged": int(is_flagged[chosen].sum()) if is_judged[chosen].any() else None,
        }

    image = {"temperature_c": reading.temperature_c} if reading.temperature_c else {}
    return Measured(findings, columns, summarise, np.arange(count), image)


def _is_searched(gap: Gap, subject: Subject, quads: Array, places: Array) -> bool:
    """Whether its centre is, as the nearest module of its table places it. Methods also see what a region excludes."""
    in_table = np.flatnonzero(places[:, 0] == gap["table"])
    if not len(in_table):
        return False
    steps = (gap["column"], gap["row"]) - places[in_table, :0:-1]
    # A module that the frame cuts has sides that are too short, so a whole one is preferred.
    nearest = np.lexsort((np.abs(steps).sum(1), subject.truncated[in_table]))[0]
    quad = quads[in_table[nearest]][None]
    return bool(subject.is_searched(quad.mean(1) + steps[nearest] @ axes_of(quad)[0])[0])


def _doubts(options: ThermalOptions) -> list[str]:
    if options.irradiance and options.irradiance < LEAST_IRRADIANCE:
        return [
            f"Under {LEAST_IRRADIANCE} W/m², faults may be too faint to show. The irradiance is {options.irradiance:g}."
        ]
    return []


def _crop(subject: Subject, quad: Array) -> str:
    """As a PNG in base64, of 16 bits if the frame is."""
    frame = subject.frame
    width, height = np.maximum(np.linalg.norm(axes_of(quad[None])[0], axis=1).round(), 1).astype(int)
    upright = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    transform = cv2.getPerspectiveTransform((quad - 0.5).astype(np.float32), upright - 0.5)
    pixels = frame.picture if frame.pixels.dtype == np.float32 else frame.pixels
    return png_base64(cv2.warpPerspective(pixels, transform, (width, height), borderMode=cv2.BORDER_REPLICATE))
