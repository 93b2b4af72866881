"""Separate objects by a U-Net that marks them and their cores."""

import numpy as np
from pydantic import Field

from linelens.arrays import Array, Grey
from linelens.frames.frame import Frame
from linelens.inference.card import Card, width_of
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of, statistics
from linelens.tasks.objects.enlarge import at_full_size
from linelens.tasks.objects.flood import flooded
from linelens.tasks.objects.scale import Look, best_look
from linelens.tasks.task import Options

_CORE_LEVEL = 140
_LEAST_PEAK = 175


class NetworkOptions(Options):
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence from which a pixel belongs to an object; by default the model's."""
    size_px: float | None = Field(None, ge=2, le=10_000)
    """The objects' usual width; by default it is found from the frame."""


def find(frame: Frame, options: NetworkOptions, model: Model) -> Findings:
    look = best_look(frame.picture, model, options.size_px)
    return separated(look, model.card, options.threshold, (frame.height, frame.width))


def separated(look: Look, card: Card, least_confidence: float | None, shape: tuple[int, int]) -> Findings:
    planes = dict(zip(card.outputs, look.maps, strict=True))
    confidence, core = _mask_and_core(planes)
    threshold = 255 * (least_confidence or card.threshold)
    mask = confidence > threshold
    markers, count = pieces_of(mask & (core > _CORE_LEVEL), 4) if core is not confidence else pieces_of(mask)
    if "core" in planes:
        is_real = _real_cores(markers, count, planes)
        markers, count = only(markers, is_real), int(is_real.sum())
    labels = flooded(markers, core, mask)
    classes = None
    if "class" in planes:
        votes = np.moveaxis(look.maps[np.array(card.outputs) == "class"], 0, -1)
        classes = [card.classes[index] for index in statistics(labels, votes, count)[1].argmax(1)]
    return Findings(
        at_full_size(labels, confidence, threshold, shape),
        statistics(labels, confidence, count)[1] / 255,
        classes,
        working_scale=look.scale,
    )


def _mask_and_core(planes: dict[str, Grey]) -> tuple[Grey, Grey]:
    """Models from elsewhere may mark edges in place of cores, or give a mask alone."""
    if "edge" in planes:
        return planes.get("mask", 255 - planes["edge"]), 255 - planes["edge"]
    return planes["mask"], planes.get("core", planes["mask"])


def _real_cores(markers: Array, count: int, planes: dict[str, Grey]) -> Array:
    """A faint core, or a crumb of one, would split an object or invent one."""
    areas, _, _, peaks = statistics(markers, planes["core"], count)
    is_real: Array = peaks > _LEAST_PEAK
    if "size" in planes:
        widths = width_of(statistics(markers, planes["size"], count)[1])
        is_real &= areas > 0.04 * widths**2
    return is_real
