"""The one way from a decoded frame to an analysis, for the service, the command line and the library."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.calibration.calibration import Calibration
from linelens.calibration.hiding import painted_over, within_sight, without_targets
from linelens.deadline import stop_if_late
from linelens.errors import TooLargeError
from linelens.frames.frame import Frame, Notice
from linelens.frames.placement import AS_IT_IS, shifted
from linelens.frames.region import Region
from linelens.frames.usability.measure import Sight, measure_sight
from linelens.inference.model import Model
from linelens.inference.registry import Models
from linelens.results.components import components
from linelens.results.findings import Findings
from linelens.results.labels import relabelled
from linelens.results.regions import Regions
from linelens.results.reply import AnyComponent
from linelens.tasks.call import Call
from linelens.tasks.measuring import Measured, Subject

MOST_COMPONENTS = 100_000
"""Each costs about 6 kB by the time that its reply is written."""


@dataclass(frozen=True)
class Analysis:
    """What one call found and measured in one frame. It knows nothing of formats, requests or recipes."""

    frame: Frame
    call: Call
    model: Model | None
    calibration: Calibration | None
    placement: Array | None
    """Where the region's coordinates lie in the frame, if it follows a part."""
    components: list[AnyComponent]
    """By id, without their masks."""
    summary: dict[str, Any]
    sight: Sight
    warnings: list[Notice]
    seconds: float
    measured: Measured
    regions: Regions
    indices: Array
    """Each component's row in `measured` and `regions`."""

    @cached_property
    def labels(self) -> LabelMap:
        """Each pixel's component id, or 0."""
        ids = np.zeros(len(self.regions), int)
        ids[self.indices] = [component["id"] for component in self.components]
        return relabelled(self.measured.findings.labels, ids)

    def only(self, keep: list[bool]) -> Self:
        """The kept components, under the ids that they had, and the summary of them alone."""
        indices = self.indices[np.array(keep, bool)]
        chosen = np.isin(np.arange(len(self.regions)), indices)
        return replace(
            self,
            components=list(compress(self.components, keep)),
            summary=_summary(self.measured, chosen),
            indices=indices,
        )


def analyse(
    frame: Frame, call: Call, models: Models, calibration: Calibration | None = None, placement: Array | None = None
) -> Analysis:
    """Find the components in the call's region, measure them, and say whether the frame was fit for it.

    `placement` (2×3) says where the region's coordinates lie in the frame, if not as they are.
    """
    began, task, model = time.perf_counter(), call.task, call.model(models)
    region = call.region(frame)
    searched = shown = _searched(frame, region, placement, True)
    if task.reads_layout or (calibration and calibration.targets):
        plain = painted_over(frame, calibration) if calibration else frame
        shown = _searched(plain, region, placement, not task.reads_layout)
    stop_if_late()
    findings = call.method.run(shown, call.options, model)
    stop_if_late()
    findings, regions = _in_frame(findings, frame, region, placement, calibration)
    subject = Subject(
        frame,
        findings,
        regions,
        regions.cut_by((0, 0, frame.width, frame.height)) if findings.truncated is None else findings.truncated,
        region.area if region else frame.width * frame.height,
        calibration,
        call.classifier(models),
        call.known_classes(models),
        region,
        placement,
    )
    measured = task.measure(subject, call.options)
    stop_if_late()
    order = regions.reading_order() if measured.order is None else measured.order
    listed = components(
        measured.findings,
        regions,
        findings.facts | measured.columns,
        order,
        label=task.label,
        truncated=subject.truncated,
        in_mm=calibration.on_part if calibration else None,
    )
    sight = _sight(frame, searched, call, findings.working_scale or 1)
    return Analysis(
        frame=frame,
        call=call,
        model=model,
        calibration=calibration,
        placement=placement,
        components=listed,
        summary=_summary(measured, np.ones(len(regions), bool)),
        sight=sight,
        warnings=warnings_of(frame, measured.findings, call.demands.fault(sight)),
        seconds=time.perf_counter() - began,
        measured=measured,
        regions=regions,
        indices=order,
    )


def warnings_of(frame: Frame, findings: Findings, fault: str | None) -> list[Notice]:
    """`fault` is why the frame is unusable, in words that follow "The frame is". It replaces the method's doubts."""
    if fault:
        message = f"The frame is {fault}, so finding nothing proves nothing. Check the light, lens and exposure."
        return [*frame.warnings, Notice(code="unusable_frame", message=message)]
    return frame.warnings + [Notice(code="doubtful_result", message=doubt) for doubt in findings.doubts]


def _sight(frame: Frame, searched: Frame, call: Call, working_scale: float) -> Sight:
    flaw_scale = working_scale if call.demands.at_working_scale else None
    sight = measure_sight(searched, call.demands.is_surface, flaw_scale)
    if sight.blur_px is None and searched.pixels.size < frame.pixels.size:
        # A region on a smooth part shows no focus, but the part's outline does.
        whole = measure_sight(frame, call.demands.is_surface, flaw_scale)
        return replace(sight, contrast=whole.contrast, blur_px=whole.blur_px, smear_px=whole.smear_px)
    return sight


def _searched(frame: Frame, region: Region | None, placement: Array | None, hides_outside: bool) -> Frame:
    cut = frame.region(region.box, placement) if region else frame
    return region.mirrored(cut) if region and hides_outside else cut


def _in_frame(
    findings: Findings, frame: Frame, region: Region | None, placement: Array | None, calibration: Calibration | None
) -> tuple[Findings, Regions]:
    """Findings of the region's box, cut to the region, in the frame's coordinates and without empty labels."""
    if region:
        origin = shifted(AS_IT_IS if placement is None else placement, *region.box[:2])
        findings = findings.within(region.mask).in_frame(origin, (frame.height, frame.width))
    _refuse_too_many(findings.labels)
    if calibration:
        findings = without_targets(within_sight(findings, calibration), calibration)
    regions = Regions.of(findings.labels)
    return findings.only(regions.areas > 0), regions.only(regions.areas > 0)


def _refuse_too_many(labels: LabelMap) -> None:
    if (
        labels.max() > MOST_COMPONENTS
        and (count := np.count_nonzero(np.bincount(labels.ravel())[1:])) > MOST_COMPONENTS
    ):
        raise TooLargeError(
            f"The frame has {count:,} components, and the limit is {MOST_COMPONENTS:,}. They are likely noise or "
            "texture: smooth more, raise the least size, or search a part of the frame with roi."
        )


def _summary(measured: Measured, chosen: Array) -> dict[str, Any]:
    return measured.findings.summary | measured.summarise(chosen)
