"""Measure defects."""

from typing import NotRequired

from typing_extensions import TypedDict

from linelens.results.components import rounded
from linelens.tasks.measuring import Measured, Subject
from linelens.tasks.objects.shapes import outlined
from linelens.tasks.task import Options


class DefectSummary(TypedDict):
    """`anomaly_score` is higher for worse parts, and about 1 where defects begin."""

    anomaly_score: float
    defect_share: float
    total_area_mm2: NotRequired[float]


def measure(subject: Subject, _: Options) -> Measured:
    findings, columns = outlined(subject)
    summary = {"defect_share": subject.covered_share()}
    if subject.mm_per_px:
        summary["total_area_mm2"] = rounded(columns["area_mm2"].sum())
    return Measured(findings, dict(columns), summary)
