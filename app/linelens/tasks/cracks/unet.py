"""Cracks by a U-Net."""

from pydantic import Field

from linelens.frames.frame import Frame
from linelens.frames.resize import resized, scaled
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, statistics
from linelens.tasks.cracks.join import joined
from linelens.tasks.cracks.options import CrackOptions


class UnetOptions(CrackOptions):
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence from which a pixel is crack; by default the model's calibrated one."""


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    card = model.card
    maps = model.maps(scaled(frame.picture, card.scale))
    confidence = resized(maps[card.outputs.index("mask")], (frame.height, frame.width))
    threshold = 255 * (options.threshold or card.threshold)
    labels = joined(confidence > threshold, options.gap_px, options.min_length_px)
    _, means, _, peaks = statistics(labels, confidence, int(labels.max()))
    # A real crack is plain to see somewhere along its length.
    is_sure = peaks > (threshold + 255) / 2
    return Findings(only(labels, is_sure), means[is_sure] / 255, working_scale=card.scale)
