"""What a task's measuring step is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

from linelens.arrays import Array
from linelens.frames.frame import Frame
from linelens.inference.registry import Models
from linelens.results.components import Column, rounded
from linelens.results.findings import Findings
from linelens.results.regions import Regions


@dataclass(frozen=True)
class Subject:
    """In the whole frame's coordinates; every label owns pixels."""

    frame: Frame
    findings: Findings
    regions: Regions
    window: tuple[int, int, int, int]
    """The part of the frame that was searched."""
    mm_per_px: tuple[float, float] | None
    models: Models
    known_classes: list[str]
    """All that the method's model can give, whether or not the frame has them."""

    @property
    def truncated(self) -> Array:
        return self.regions.cut_by(self.window) if self.findings.truncated is None else self.findings.truncated

    def covered_share(self) -> Any:
        x0, y0, x1, y1 = self.window
        return rounded(min(self.regions.areas.sum() / ((x1 - x0) * (y1 - y0)), 1))

    def areas_mm2(self) -> dict[str, Column]:
        return {"area_mm2": self.regions.areas * self.mm_per_px[0] * self.mm_per_px[1]} if self.mm_per_px else {}


@dataclass(frozen=True)
class Measured:
    findings: Findings
    """With the classes and outlines that measuring has settled."""
    columns: dict[str, Column]
    summary: dict[str, Any] = field(default_factory=dict)
    order: Array | None = None
    """Label indices in the order of the ids; reading order by default."""
