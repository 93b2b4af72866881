"""What a method found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap, Mask, Points
from linelens.frames.placement import AS_IT_IS, on_pixel_centres, placed, shifted
from linelens.results.labels import only


@dataclass
class Findings:
    """Lists and arrays hold one entry for each label, label 1 first. A label may own no pixel."""

    labels: LabelMap
    scores: Array | None = None
    classes: list[str] | None = None
    outlines: Sequence[Points | None] | None = None
    """Sub-pixel outlines, where the method or the measuring step knows better than the pixels."""
    facts: dict[str, list[Any]] = field(default_factory=dict)
    """What only the method knows of each object, by measurement name."""
    summary: dict[str, Any] = field(default_factory=dict)
    working_scale: float | None = None
    truncated: Array | None = None
    """Whether the searched region cuts the object, where that region is not the frame."""
    doubts: list[str] = field(default_factory=list)
    """Why the method distrusts this result, in plain sentences. They become `doubtful_result` warnings."""

    def within(self, searched: Mask | None) -> "Findings":
        """Cut to the searched pixels (None for all), and truncated where they reach the edge of those."""
        if searched is None:
            labels, at_edge = self.labels, np.r_[self.labels[[0, -1]].ravel(), self.labels[:, [0, -1]].ravel()]
        else:
            mask = searched.view(np.uint8)
            rim = cv2.erode(mask, np.ones((3, 3)), borderType=cv2.BORDER_CONSTANT, borderValue=0)
            labels = self.labels * searched
            at_edge = labels.ravel()[np.flatnonzero(np.bitwise_xor(rim, mask, out=rim).view(bool))]
        return replace(self, labels=labels, truncated=np.isin(np.arange(1, self.labels.max() + 1), at_edge))

    def in_frame(self, placement: Array, shape: tuple[int, int]) -> "Findings":
        """Findings of a region, in the whole frame."""
        (x, y), (height, width) = placement[:, 2].astype(int), self.labels.shape
        is_inside = 0 <= x <= shape[1] - width and 0 <= y <= shape[0] - height
        if is_inside and np.array_equal(placement, shifted(AS_IT_IS, x, y)):
            labels = np.zeros(shape, np.int32)
            labels[y : y + height, x : x + width] = self.labels
        else:
            levels, transform = self.labels.astype(np.float32), on_pixel_centres(placement)
            labels = cv2.warpAffine(levels, transform, shape[::-1], flags=cv2.INTER_NEAREST).astype(np.int32)
        return replace(
            self,
            labels=labels,
            outlines=None
            if self.outlines is None
            else [None if outline is None else placed(outline, placement) for outline in self.outlines],
        )

    def only(self, keep: Array) -> "Findings":
        """The kept labels, numbered from 1 again."""

        def kept(values: Any) -> Any:
            return None if values is None else list(compress(values, keep))

        return replace(
            self,
            labels=only(self.labels, keep),
            scores=None if self.scores is None else np.array(kept(self.scores)),
            truncated=None if self.truncated is None else np.array(kept(self.truncated), bool),
            classes=kept(self.classes),
            outlines=kept(self.outlines),
            facts={name: kept(values) for name, values in self.facts.items()},
        )
