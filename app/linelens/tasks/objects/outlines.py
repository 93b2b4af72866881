"""A mask's outlines in one array, so that NumPy can follow them all at once."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from linelens.arrays import Array, Mask


@dataclass(frozen=True)
class Outlines:
    """All closed outlines, one after another. Each array has a row for every point."""

    points: Array
    starts: Array
    sizes: Array

    @classmethod
    def of(cls, mask: Mask, least_points: int) -> Self:
        found = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        kept = [each[:, 0] for each in found if len(each) >= least_points]
        counts = np.array([len(each) for each in kept], int)
        points = np.concatenate([np.empty((0, 2), int), *kept])
        return cls(points, (np.cumsum(counts) - counts).repeat(counts), counts.repeat(counts))

    def further(self, steps: Array | int, indices: Array | None = None) -> Array:
        """The index of the point that many steps on from each point, or from the given ones."""
        own = slice(None) if indices is None else indices
        places = np.arange(len(self.points)) if indices is None else indices
        result: Array = self.starts[own] + (places - self.starts[own] + steps) % self.sizes[own]
        return result
