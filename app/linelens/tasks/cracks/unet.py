"""Cracks by a U-Net."""

import numpy as np
from pydantic import Field

from linelens.frames.frame import Frame
from linelens.frames.resize import resized, scaled
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, statistics
from linelens.tasks.cracks.join import joined
from linelens.tasks.cracks.options import CrackOptions

_DOUBT = 0.2
_SURE_PIXELS = 12


class UnetOptions(CrackOptions):
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence from which a pixel is crack; by default the model's calibrated one."""


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    card = model.card
    maps = model.maps(scaled(frame.picture, card.scale))
    confidence = resized(maps[card.outputs.index("mask")], (frame.height, frame.width))
    threshold = 255 * (options.threshold or card.threshold)
    labels = joined(confidence > threshold, options.gap_px, options.min_length_px)
    areas, means, _, _ = statistics(
        labels, np.dstack([confidence, confidence > 255 - _DOUBT * (255 - threshold)]), int(labels.max())
    )
    # A real crack is plain to see somewhere along its length.
    is_sure = areas * means[:, 1] >= _SURE_PIXELS
    return Findings(only(labels, is_sure), means[is_sure, 0] / 255, working_scale=card.scale)
