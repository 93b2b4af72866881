"""What a task's measuring step is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from linelens.arrays import Array, Mask, Points
from linelens.calibration.calibration import Calibration
from linelens.frames.frame import Frame
from linelens.frames.placement import unplaced
from linelens.frames.region import Region
from linelens.inference.model import Model
from linelens.results.components import Column, rounded
from linelens.results.findings import Findings
from linelens.results.regions import Regions


@dataclass(frozen=True)
class Subject:
    """In the whole frame's coordinates; every label owns pixels."""

    frame: Frame
    findings: Findings
    regions: Regions
    truncated: Array
    """For each label, whether the edge of the frame or of the searched region cuts it."""
    searched_area: int
    """In pixels."""
    calibration: Calibration | None
    classifier: Model | None
    """The model that the option `classifier` names, in a task that has one."""
    known_classes: list[str]
    """All that the classifier or else the method's model can give, whether or not the frame has them."""
    region: Region | None = None
    placement: Array | None = None
    """Where the region's coordinates lie in the frame, if it follows a part."""

    def is_searched(self, points: Points) -> Mask:
        """For each of N×2 points of the frame."""
        if self.region is None:
            return np.ones(len(points), bool)
        return self.region.holds(points if self.placement is None else unplaced(points, self.placement))

    def covered_share(self, chosen: Array) -> Any:
        return rounded(min(self.regions.areas[chosen].sum() / self.searched_area, 1))

    def areas_mm2(self) -> dict[str, Column]:
        return {"area_mm2": self.calibration.areas(self.regions)} if self.calibration else {}


@dataclass(frozen=True)
class Measured:
    findings: Findings
    """With the classes and outlines that measuring has settled."""
    columns: dict[str, Column]
    summarise: Callable[[Array], dict[str, Any]] = lambda _: {}
    """Takes a boolean for each label, and sums up those that are true: all, or those that a recipe selects."""
    order: Array | None = None
    """Label indices in the order of the ids; reading order by default."""
    image: Mapping[str, Any] = field(default_factory=dict)
    """What measuring adds to the reply's `image`."""
