"""What the general methods share: smoothing before, and morphology and a least area after."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
from pydantic import Field
from skimage.measure import label

from linelens.arrays import Array, Mask
from linelens.frames.frame import Frame
from linelens.frames.resize import resized
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of
from linelens.tasks.objects.flood import flooded
from linelens.tasks.task import Options

_OPERATIONS = {
    "erode": cv2.MORPH_ERODE,
    "dilate": cv2.MORPH_DILATE,
    "open": cv2.MORPH_OPEN,
    "close": cv2.MORPH_CLOSE,
}


class RegionOptions(Options):
    blur: float = Field(1, ge=0, le=20)
    """The deviation of the smoothing before the method, in pixels."""
    min_area: int = Field(20, ge=1, le=10**9)
    """Smaller regions are dropped or, where the method divides the whole frame, given to a neighbour."""

    def smoothed(self, picture: Array) -> Array:
        smooth: Array = cv2.GaussianBlur(picture, (0, 0), self.blur) if self.blur > 0.1 else picture
        return smooth

    def partition(self, values: Array) -> Findings:
        """A region for each connected patch of one value."""
        labels = label(values.astype(np.int32) + 1, connectivity=1).astype(np.int32)
        areas = np.bincount(labels.ravel())[1:]
        markers = only(labels, areas >= min(self.min_area, areas.max()))
        return Findings(flooded(markers, np.zeros(labels.shape, np.uint8), np.ones(labels.shape, bool)))


class MaskOptions(RegionOptions):
    morphology: Literal["none", "erode", "dilate", "open", "close"] = "none"
    """Applied to the mask that the method finds."""
    radius: int = Field(1, ge=1, le=50)
    """Of the morphology's disc."""

    def objects(self, mask: Mask) -> Findings:
        if self.morphology != "none":
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * self.radius + 1,) * 2)
            mask = cv2.morphologyEx(mask.view(np.uint8), _OPERATIONS[self.morphology], disc) > 0
        labels = pieces_of(mask)[0]
        return Findings(only(labels, np.bincount(labels.ravel())[1:] >= self.min_area))

    def enlarged_objects(self, mask: Mask, frame: Frame, scale: float) -> Findings:
        """From a mask at that scale."""
        return replace(self.objects(resized(mask * np.uint8(255), frame.grey.shape) > 127), working_scale=scale)


class PolarOptions(MaskOptions):
    polarity: Literal["auto", "bright", "dark"] = "auto"
    """Which side the objects are on; by default, the side that holds less of the frame's rim."""

    def side(self, is_bright: Mask) -> Mask:
        rim = np.r_[is_bright[[0, -1]].ravel(), is_bright[:, [0, -1]].ravel()]
        return is_bright if self.polarity == "bright" or (self.polarity == "auto" and rim.mean() <= 0.5) else ~is_bright
