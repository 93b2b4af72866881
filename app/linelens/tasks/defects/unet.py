"""Defects by a U-Net that the user has trained on masks."""

import cv2
import numpy as np
from pydantic import Field

from linelens.frames.frame import Frame
from linelens.frames.resize import resized, scaled
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of, statistics
from linelens.tasks.task import Options

_SMALLEST_PX = 5


class UnetOptions(Options):
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence that a defect must reach; by default the model's calibrated one."""


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    card = model.card
    confidence = resized(model.maps(scaled(frame.picture, card.scale))[card.outputs.index("mask")], frame.grey.shape)
    sustained = cv2.blur(confidence.astype(np.float32), (_SMALLEST_PX, _SMALLEST_PX)) / 255
    threshold = options.threshold or card.threshold
    labels, count = pieces_of(confidence > 255 * min(threshold, 0.5))
    peaks = statistics(labels, sustained, count)[3]
    # Confidence saturates, so among sure parts the larger defect ranks worse.
    anomaly = float(sustained.max() + 0.002 * np.log1p(np.count_nonzero(labels)))
    summary = {"anomaly_score": round(anomaly / threshold, 4)}
    return Findings(
        only(labels, peaks > threshold), peaks[peaks > threshold], summary=summary, working_scale=card.scale
    )
