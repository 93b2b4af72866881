"""Regions from edges: closed edge maps, the gradient's watershed, and active contours."""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field
from scipy.ndimage import binary_fill_holes
from skimage import filters
from skimage.segmentation import morphological_chan_vese

from linelens.arrays import Array, Grey
from linelens.frames.frame import Frame
from linelens.frames.resize import scale_within, scaled
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of
from linelens.tasks.objects.flood import flooded
from linelens.tasks.regions.options import MaskOptions, PolarOptions, RegionOptions

_SQUARE = np.ones((3, 3), np.uint8)
_CONTOUR_PIXELS = 1e5


class EdgeOptions(MaskOptions):
    operator: Literal["canny", "sobel", "prewitt", "roberts", "log"] = "canny"
    """The edge detector; log is the Laplacian of Gaussian."""
    strength: float = Field(1, gt=0, le=100)
    """How strong an edge must be, relative to Otsu's threshold on the gradient."""


class WatershedOptions(RegionOptions):
    floor: float = Field(0.5, ge=0, le=100)
    """Gradients under this share of Otsu's threshold count as flat."""


class ContourOptions(PolarOptions):
    iterations: int = Field(30, ge=1, le=200)
    """Steps of the contour."""
    smoothing: int = Field(1, ge=0, le=4)
    """How stiff the contour is."""


def _slope(grey: Grey) -> tuple[Array, float]:
    """The gradient in grey levels across two pixels, and Otsu's threshold on it."""
    slope = cv2.magnitude(*(cv2.Sobel(grey, cv2.CV_32F, *order, scale=0.25) for order in ((1, 0), (0, 1))))
    return slope, max(cv2.threshold(cv2.convertScaleAbs(slope), 0, 1, cv2.THRESH_OTSU)[0], 2)


def enclosed(frame: Frame, options: EdgeOptions) -> Findings:
    grey = options.smoothed(frame.grey)
    slope, level = _slope(grey)
    level *= options.strength
    if options.operator == "canny":
        edges = cv2.Canny(grey, 2 * level, 4 * level, L2gradient=True) > 0
    elif options.operator == "log":
        is_convex = (cv2.Laplacian(grey, cv2.CV_32F, ksize=5) > 0).view(np.uint8)
        edges = (cv2.morphologyEx(is_convex, cv2.MORPH_GRADIENT, _SQUARE) > 0) & (slope > level)
    else:
        response = getattr(filters, options.operator)(grey.astype(np.float32))
        edges = response > level * response.max() / max(slope.max(), 1e-6)
    solid = binary_fill_holes(cv2.morphologyEx(edges.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE))
    # The filled shape takes in the outer half of its edge, and stray edges enclose nothing.
    half_edge = (
        round(cv2.distanceTransform(edges.view(np.uint8), cv2.DIST_L2, 3)[edges].mean() * 2 - 2)
        if 0 < edges.mean() < 1
        else 0
    )
    solid = cv2.erode(
        solid.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(half_edge, 0) + 1,) * 2)
    )
    return options.objects(cv2.morphologyEx(solid, cv2.MORPH_OPEN, _SQUARE) > 0)


def watershed(frame: Frame, options: WatershedOptions) -> Findings:
    slope, level = _slope(options.smoothed(frame.grey))
    heights = 255 - cv2.convertScaleAbs(np.maximum(slope, options.floor * level))
    basins = pieces_of(heights == heights.max(), 4)[0]
    areas = np.bincount(basins.ravel())[1:]
    markers = only(basins, areas >= min(options.min_area / 4, areas.max()))
    return options.partition(flooded(markers, heights, np.ones(heights.shape, bool)))


def contour(frame: Frame, options: ContourOptions) -> Findings:
    """Chan and Vese's active contour without edges, by morphological operators."""
    scale = scale_within(frame.grey, _CONTOUR_PIXELS)
    grey = scaled(options.smoothed(frame.grey), scale)
    inside = grey > grey.mean()
    if min(grey.shape) > 2:
        inside = (
            morphological_chan_vese(grey, options.iterations, init_level_set=inside, smoothing=options.smoothing) > 0
        )
    return options.enlarged_objects(options.side(inside), frame, scale)
