"""Grains by a watershed whose markers come from cuts at the concave points."""

from pydantic import Field

from linelens.frames.frame import Frame
from linelens.results.findings import Findings
from linelens.tasks.grains.concave import ConcaveOptions, completed, cut_apart
from linelens.tasks.objects.foreground import find_foreground
from linelens.tasks.objects.markers import basins


class HybridOptions(ConcaveOptions):
    neck: float = Field(0.85, gt=0, le=1)
    """What the cuts left whole is split where it narrows to this share of the width on either side."""


def find(frame: Frame, options: HybridOptions) -> Findings:
    foreground = find_foreground(frame, options)
    return completed(basins(cut_apart(foreground, options), foreground.radius, options.neck), foreground, frame)
