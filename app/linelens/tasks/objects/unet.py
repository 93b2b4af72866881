"""Separate objects by a U-Net that marks them and their cores."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from linelens.arrays import Array, Grey, Mask
from linelens.frames.frame import Frame
from linelens.inference.card import Card, width_of
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of, relabelled, statistics
from linelens.tasks.objects.combine import Sighting, combined
from linelens.tasks.objects.doubts import doubts_of
from linelens.tasks.objects.enlarge import at_full_size
from linelens.tasks.objects.flood import flooded
from linelens.tasks.objects.fragments import rejoined
from linelens.tasks.objects.scale import Look, looks_at
from linelens.tasks.task import Options

_ROUNDED_CORE_LEVEL, _CORE_LEVEL = 140, 128
"""Rounded objects touch with faint seams, while the lines between a module's cells dent its core."""
_LEAST_PEAK = 190
_SEAM_LEVEL = 60
_SLIVER_PX = 8
_LEAST_CORE_AREA, _MOST_AREA = 0.04, 10
"""Of an object's core, and of all of it, against the square of its width."""


class NetworkOptions(Options):
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence from which a pixel belongs to an object; by default the model's."""
    size_px: float | None = Field(None, ge=2, le=10_000)
    """The objects' usual width; by default it is found from the frame."""


def find(frame: Frame, options: NetworkOptions, model: Model) -> Findings:
    """Objects by a U-Net (Ronneberger et al. 2015) whose cores seed a watershed.

    1. Look at the frame at the scale that suits most objects, and again where some are far larger or smaller.
    2. In each look, grow the cores over the mask, and rejoin the objects that a mark has split.
    3. Take each object from the look that saw it best.
    4. Doubt the count where much is left over, or the network cannot tell the objects apart.
    """
    found, main = sighted(frame, options, model, are_rounded=True)
    return replace(found, doubts=doubts_of(found, main, model, frame.picture))


def sighted(frame: Frame, options: NetworkOptions, model: Model, are_rounded: bool = False) -> tuple[Findings, Look]:
    """The objects of all looks, and the main look."""
    # The scale is found anew in each frame, so that no answer depends on earlier ones.
    looks, shape = looks_at(frame.picture, model, options.size_px), (frame.height, frame.width)
    main, *others = (separated(look, model.card, options.threshold, shape, are_rounded) for look in looks)
    return combined(main, others, have_cells=not are_rounded), looks[0]


def separated(
    look: Look, card: Card, least_confidence: float | None, shape: tuple[int, int], are_rounded: bool = False
) -> Sighting:
    """`shape` is the frame's. Rounded objects can be told from their fragments by shape."""
    planes = dict(zip(card.outputs, look.maps, strict=True))
    confidence, core = _mask_and_core(planes)
    threshold = 255 * (least_confidence or card.threshold)
    mask = confidence > threshold
    core_level = _ROUNDED_CORE_LEVEL if are_rounded else _CORE_LEVEL
    markers, count = pieces_of(mask & (core > core_level), 4) if core is not confidence else pieces_of(mask)
    widths = width_of(statistics(markers, planes["size"], count)[1]) if "size" in planes else np.zeros(count)
    if "core" in planes:
        is_real = _real_cores(markers, planes["core"], widths)
        markers, count, widths = only(markers, is_real), int(is_real.sum()), widths[is_real]
        markers = _with_slivers(markers, count + 1, mask & (core > _SEAM_LEVEL))
    labels = flooded(markers, core, mask)
    labels[labels > count] = 0
    if are_rounded:
        labels, is_kept = rejoined(labels)
        count, widths = int(is_kept.sum()), widths[is_kept]
    classes = None
    if "class" in planes:
        votes = np.moveaxis(look.maps[np.array(card.outputs) == "class"], 0, -1)
        classes = [card.classes[index] for index in statistics(labels, votes, count)[1].argmax(1)]
    x0, y0, x1, y1 = box = look.box or (0, 0, shape[1], shape[0])
    areas, confidences = statistics(labels, confidence, count)[:2]
    findings = Findings(
        at_full_size(labels, confidence, threshold, (y1 - y0, x1 - x0)),
        confidences / 255,
        classes,
        working_scale=look.scale,
    )
    support = np.ones(count) if look.hint is None else statistics(labels, look.hint, count)[1] / 255
    return Sighting(findings, box, widths / (card.object_px or 1), support, areas > _MOST_AREA * widths**2)


def _mask_and_core(planes: dict[str, Grey]) -> tuple[Grey, Grey]:
    """Models from elsewhere may mark edges in place of cores, or give a mask alone."""
    if "edge" in planes:
        return planes.get("mask", 255 - planes["edge"]), 255 - planes["edge"]
    return planes["mask"], planes.get("core", planes["mask"])


def _real_cores(markers: Array, core: Grey, widths: Array) -> Array:
    """A faint core, or a crumb of one, would split an object or invent one."""
    areas, _, _, peaks = statistics(markers, core, len(widths))
    is_real: Array = (peaks > _LEAST_PEAK) & (areas > _LEAST_CORE_AREA * widths**2)
    return is_real


def _with_slivers(markers: Array, label: int, is_inside: Mask) -> Array:
    """Marks what the frame cuts too thin to have a core. Joined to a whole neighbour, it would spoil that one."""
    pieces, count = pieces_of(is_inside, 4)
    is_sliver = np.zeros(count + 1, bool)
    is_sliver[np.r_[pieces[[0, -1]].ravel(), pieces[:, [0, -1]].ravel()]] = True
    is_sliver[pieces[_SLIVER_PX:-_SLIVER_PX, _SLIVER_PX:-_SLIVER_PX]] = False
    is_sliver[0] = is_sliver[pieces[markers > 0]] = False
    return markers + relabelled(pieces, label * is_sliver[1:]) if is_sliver.any() else markers
