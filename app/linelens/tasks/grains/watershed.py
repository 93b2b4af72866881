"""Grains by a marker watershed on the distance transform."""

from pydantic import Field

from linelens.frames.frame import Frame
from linelens.results.findings import Findings
from linelens.tasks.grains.options import ClassicalOptions
from linelens.tasks.objects.foreground import find_foreground
from linelens.tasks.objects.markers import as_findings, basins, usual_area, without_crumbs


class WatershedOptions(ClassicalOptions):
    neck: float = Field(0.9, gt=0, le=1)
    """A shape is split where it narrows to this share of the width on either side."""


def find(frame: Frame, options: WatershedOptions) -> Findings:
    foreground = find_foreground(frame, options)
    labels = basins(foreground.mask, foreground.radius, options.neck)
    return as_findings(without_crumbs(labels, 0.15 * usual_area(labels)), foreground, (frame.height, frame.width))
