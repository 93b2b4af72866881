"""Cracks by a U-Net."""

import cv2
import numpy as np
from pydantic import Field

from linelens.arrays import Grey, Rgb
from linelens.frames.frame import Frame
from linelens.frames.resize import resized, scaled
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of, statistics
from linelens.tasks.cracks.join import joined
from linelens.tasks.cracks.options import CrackOptions

_SCALE_STEP = 4
_LEAST_SIDE = 96
_WIDE_PX = 6
"""In a coarser look. What is thinner there was within the reach of the finer one, which outlines it better."""
_WIDE_LEVEL = 200
_HALF_SIZE_WEIGHT = 1 / 3
"""That look sees enough of a wall to tell its joints from cracks. With more weight, hairlines would be lost."""


class UnetOptions(CrackOptions):
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence from which a pixel is crack; by default the model's calibrated one."""


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    """Cracks by a U-Net (Ronneberger et al. 2015), at several scales.

    1. Mark cracks at full size, and add the gaping ones that only a coarser look takes in.
    2. Mix in a look at half size, as a second opinion.
    3. Join pieces across small gaps, and drop short ones.
    4. Keep each crack that is plain to see somewhere along its length.
    """
    card = model.card
    picture, threshold = scaled(frame.picture, card.scale), 255 * (options.threshold or card.threshold)
    # Every tile is run. Skipping those that look clear at half size loses 6% of a motorway's crack pixels.
    confidence = _confidence(picture, model)
    # Only our own networks are known to have learned from cracks at many scales.
    if card.training:
        confidence = _with_coarser_looks(confidence, picture, model)
    confidence = resized(confidence, (frame.height, frame.width))
    labels = joined(confidence > threshold, options.gap_px, options.min_length_px)
    _, means, _, peaks = statistics(labels, confidence, int(labels.max()))
    is_sure = peaks > (threshold + 255) / 2
    return Findings(only(labels, is_sure), means[is_sure] / 255, working_scale=card.scale)


def _with_coarser_looks(confidence: Grey, picture: Grey | Rgb, model: Model) -> Grey:
    coarse = picture
    while max(coarse.shape[:2]) >= _SCALE_STEP * _LEAST_SIDE:
        coarse = scaled(coarse, 1 / _SCALE_STEP)
        if (wide := _wide_cracks(_confidence(coarse, model))).any():
            confidence = np.maximum(confidence, resized(wide, confidence.shape))
    second = resized(_confidence(scaled(picture, 0.5), model), confidence.shape)
    mixed: Grey = cv2.addWeighted(confidence, 1 - _HALF_SIZE_WEIGHT, second, _HALF_SIZE_WEIGHT, 0)
    return mixed


def _confidence(picture: Grey | Rgb, model: Model) -> Grey:
    confidence: Grey = model.maps(picture)[model.card.outputs.index("mask")]
    return confidence


def _wide_cracks(confidence: Grey) -> Grey:
    """The confidence on the cracks that are wide and plain, and 0 elsewhere."""
    mask = confidence > 127
    labels, count = pieces_of(mask)
    # Across a band, the mean distance from its banks is a quarter of its width.
    widths = 4 * statistics(labels, cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), count)[1] - 2
    is_wide = (widths >= _WIDE_PX) & (statistics(labels, confidence, count)[1] > _WIDE_LEVEL)
    wide: Grey = confidence * cv2.dilate((only(labels, is_wide) > 0).view(np.uint8), np.ones((3, 3)))
    return wide
