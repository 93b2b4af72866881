"""Cells by a watershed on the gradient, floored at a threshold, with small regions merged afterwards."""

import cv2
import numpy as np
from pydantic import Field

from linelens.frames.frame import Frame
from linelens.frames.resize import resized_labels
from linelens.results.findings import Findings
from linelens.results.labels import only
from linelens.tasks.objects.flood import flooded
from linelens.tasks.objects.foreground import ForegroundOptions, depth_of, find_foreground
from linelens.tasks.objects.markers import basins, usual_area, without_crumbs


class WatershedOptions(ForegroundOptions):
    gradient_floor: float = Field(0.1, ge=0, le=1)
    """Gradients under this share of the cells' contrast count as flat."""
    merge_below: float = Field(0.15, ge=0, le=1)
    """Regions under this share of the usual area join a neighbour."""


def find(frame: Frame, options: WatershedOptions) -> Findings:
    foreground = find_foreground(frame, options)
    contrast, radius = foreground.contrast, foreground.radius
    cells = basins(foreground.mask, radius, neck=0.9)
    inner = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((5, 5))) == 0
    ground = int(cells.max()) + 1
    markers = np.where(depth_of(~foreground.mask) > max(2, 0.3 * radius), ground, cells * inner)
    slope = cv2.magnitude(*(cv2.Sobel(contrast, cv2.CV_32F, *order, scale=0.25) for order in ((1, 0), (0, 1))))
    floored = np.maximum(slope / (2 * foreground.threshold + 1), options.gradient_floor)
    labels = flooded(markers, 255 - cv2.convertScaleAbs(floored, alpha=200), np.ones(cells.shape, bool))
    labels = only(labels, np.arange(1, ground + 1) < ground)
    labels = without_crumbs(labels, options.merge_below * usual_area(labels))
    return Findings(resized_labels(labels, (frame.height, frame.width)), working_scale=foreground.scale)
