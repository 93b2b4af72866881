"""Objects by minimum cuts: graph cut on the grey level, and GrabCut on colour."""

import cv2
import numpy as np
from pydantic import Field
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from linelens.arrays import Array, Mask
from linelens.frames.frame import Frame
from linelens.frames.resize import scale_within, scaled
from linelens.results.findings import Findings
from linelens.tasks.regions.options import MaskOptions, PolarOptions

_WORKING_PIXELS = 1e5
_UNIT = 40


class GraphCutOptions(PolarOptions):
    smoothness: float = Field(1, ge=0, le=20)
    """The cost of outline, against that of pixels on the wrong side."""


class GrabCutOptions(MaskOptions):
    margin: float = Field(0.03, gt=0, lt=0.5)
    """The share of each side that is known to be background."""
    iterations: int = Field(3, ge=1, le=10)
    """Rounds of learning the colours and cutting."""


def graph_cut(frame: Frame, options: GraphCutOptions) -> Findings:
    """Boykov and Jolly's cut, with the two classes' levels taken from Otsu's threshold."""
    scale = scale_within(frame.grey, _WORKING_PIXELS)
    grey = scaled(options.smoothed(frame.grey), scale)
    is_bright = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] > 0
    if 0 < is_bright.mean() < 1:
        dark, bright = grey[~is_bright].mean(), grey[is_bright].mean()
        is_bright = _cut((grey - (dark + bright) / 2) / (bright - dark) * 2, options.smoothness)
    return options.enlarged_objects(options.side(is_bright), frame, scale)


def _cut(leaning: Array, smoothness: float) -> Mask:
    """`leaning` is -1 at the dark class's level and 1 at the bright one's."""
    count, values = leaning.size, leaning.ravel()
    pixels, source, sink = np.arange(count).reshape(leaning.shape), count, count + 1
    first, second = (
        np.r_[pixels[:, :-1].ravel(), pixels[:-1].ravel()],
        np.r_[pixels[:, 1:].ravel(), pixels[1:].ravel()],
    )
    bonds = smoothness * np.exp(-((values[first] - values[second]) ** 2) / 2)
    starts = np.r_[first, second, np.full(count, source), pixels.ravel()]
    ends = np.r_[second, first, pixels.ravel(), np.full(count, sink)]
    capacities = (_UNIT * np.r_[bonds, bonds, values.clip(0, 2), (-values).clip(0, 2)]).astype(np.int32)
    graph = coo_array((capacities, (starts.astype(np.int32), ends.astype(np.int32))), (count + 2,) * 2).tocsr()
    reached = breadth_first_order(graph - maximum_flow(graph, source, sink).flow > 0, source, return_predecessors=False)
    return np.isin(pixels, reached)


def grab_cut(frame: Frame, options: GrabCutOptions) -> Findings:
    scale = scale_within(frame.grey, _WORKING_PIXELS)
    rgb = scaled(options.smoothed(frame.rgb), scale)
    top, left = (max(1, round(side * options.margin)) for side in rgb.shape[:2])
    states, box = (
        np.zeros(rgb.shape[:2], np.uint8),
        (left, top, rgb.shape[1] - 2 * left, rgb.shape[0] - 2 * top),
    )
    if min(box[2:]) > 2:
        cv2.setRNGSeed(0)
        cv2.grabCut(rgb, states, box, None, None, options.iterations, cv2.GC_INIT_WITH_RECT)
    return options.enlarged_objects(states == cv2.GC_PR_FGD, frame, scale)
