"""Measure and grade kernels."""

from dataclasses import replace
from typing import Any, Literal, NotRequired

import cv2
import numpy as np
from typing_extensions import TypedDict

from linelens.arrays import Array
from linelens.errors import OptionError
from linelens.frames.levels import percentiles
from linelens.inference.model import Model
from linelens.results.components import Column, rounded
from linelens.results.labels import statistics
from linelens.tasks.grains.crops import kernel_crop
from linelens.tasks.grains.options import GradingOptions
from linelens.tasks.measuring import Measured, Subject
from linelens.tasks.objects.shapes import ShapeMeasurements, SizeSummary, outlined, size_summary

_CHALK_CONTRAST = 1.2
_TRANSLUCENT_SHARE = 0.3


class GrainMeasurements(ShapeMeasurements):
    """`broken` is null for a truncated kernel.

    Chalkiness has been checked on generated kernels only, not on real truth.
    """

    broken: bool | None
    chalky_share: NotRequired[float]
    chalky: NotRequired[bool]
    class_score: NotRequired[float]


class Share(TypedDict):
    """Of the kernels that are not truncated. Mass is estimated as area times width."""

    count: int
    by_count: float
    by_mass: float


class GrainSummary(SizeSummary):
    """An estimated whole length makes a lot that is all broken look whole; give it before judging `broken`."""

    whole_length_px: NotRequired[float]
    whole_length_mm: NotRequired[float]
    whole_length_source: NotRequired[Literal["given", "estimated"]]
    broken: NotRequired[Share]
    chalky: NotRequired[Share]
    chalk_level: NotRequired[int]
    classes: dict[str, Share]
    thousand_kernel_weight_g: NotRequired[float]


def measure(subject: Subject, options: GradingOptions) -> Measured:
    if options.whole_length_mm and not subject.mm_per_px:
        raise OptionError("whole_length_mm needs mm_per_px. Add it, or give whole_length_px.")
    (findings, sizes), truncated = outlined(subject), subject.truncated
    columns: dict[str, Column] = dict(sizes)
    summary: dict[str, Any] = size_summary(sizes, truncated)
    masses = sizes["area_px2"] * sizes["width_px"] * ~truncated

    def share(chosen: Array) -> Share:
        count = int((chosen & ~truncated).sum())
        by_mass = masses[chosen].sum() / max(masses.sum(), 1e-30)
        return Share(count=count, by_count=rounded(count / (~truncated).sum()), by_mass=rounded(by_mass))

    classes = subject.findings.classes
    names = subject.known_classes if classes else []
    if options.classifier:
        model = subject.models.get(options.classifier, "grains", "classifier")
        names, probabilities = model.card.classes, _classified(subject, model)
        classes, columns["class_score"] = (
            [names[index] for index in probabilities.argmax(1)],
            probabilities.max(1),
        )
    columns["broken"] = [None] * len(truncated)
    summary["classes"] = {}
    if options.chalk:
        chalky_share, summary["chalk_level"] = _chalkiness(subject, options)
        columns |= {"chalky_share": chalky_share, "chalky": chalky_share >= 0.5}
    if not truncated.all():
        unit = "mm" if subject.mm_per_px and not options.whole_length_px else "px"
        lengths, given = sizes[f"length_{unit}"], options.whole_length_px or options.whole_length_mm
        whole = given or _whole_length(lengths[~truncated])
        is_broken = lengths < options.broken_below * whole
        columns["broken"] = [
            None if is_cut else flag for flag, is_cut in zip(is_broken.tolist(), truncated, strict=True)
        ]
        summary |= {
            f"whole_length_{unit}": rounded(whole),
            "whole_length_source": "given" if given else "estimated",
        }
        summary["broken"] = share(is_broken)
        summary["classes"] = {name: share(np.array(classes) == name) for name in names}
        if options.chalk:
            summary["chalky"] = share(chalky_share >= 0.5)
    if options.sample_mass_g and len(truncated):
        summary["thousand_kernel_weight_g"] = rounded(1000 * options.sample_mass_g / len(truncated))
    return Measured(replace(findings, classes=classes), columns, summary)


def _whole_length(lengths: Array) -> float:
    """The median of the longest group, which holds even where most kernels are broken."""
    return float(np.median(lengths[lengths >= 0.78 * np.percentile(lengths, 88, method="lower")]))


def _chalkiness(subject: Subject, options: GradingOptions) -> tuple[Array, int]:
    """Each kernel's chalky share, without its rim, which the ground's light dims or brightens."""
    labels, grey = subject.findings.labels, subject.frame.grey
    inner = labels * cv2.erode((labels > 0).view(np.uint8), np.ones((3, 3)), iterations=2)
    is_bright = options.chalk == "reflected"
    level = options.chalk_level
    if level is None:
        translucent = percentiles(grey, _TRANSLUCENT_SHARE if is_bright else 1 - _TRANSLUCENT_SHARE, where=inner > 0)[0]
        level = int(
            min(translucent * _CHALK_CONTRAST, (translucent + 255) / 2) if is_bright else translucent / _CHALK_CONTRAST
        )
    is_chalky = grey > level if is_bright else grey < level
    return statistics(inner, is_chalky.view(np.uint8), len(subject.regions))[1], level


def _classified(subject: Subject, model: Model) -> Array:
    assert model.card.input.side
    picture, labels = subject.frame.rgb, subject.findings.labels
    crops = [
        kernel_crop(picture[y0:y1, x0:x1], labels[y0:y1, x0:x1] == label, model.card.input.side)
        for label, (x0, y0, x1, y1) in enumerate(subject.regions.boxes, 1)
    ]
    return model.classify(crops)
