"""Defects as superpixels that differ from their surroundings or, with a taught model, from good parts."""

import cv2
import numpy as np
from pydantic import Field

from linelens.arrays import Array, Grey, LabelMap, Mask, Rgb
from linelens.errors import OptionError
from linelens.frames.frame import Frame
from linelens.frames.resize import resized_labels, scale_within, scaled
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of, relabelled, statistics
from linelens.results.regions import Regions
from linelens.tasks.defects.surroundings import oddness
from linelens.tasks.superpixels.ers import ErsOptions, ers
from linelens.tasks.superpixels.options import MOST_SEGMENTS
from linelens.tasks.task import Options

_MOST_PIXELS = 1.5e6
_MOST_TAUGHT_PIXELS = 6e5
"""A taught model's time grows with the square of this."""
_SUSPECT = 0.8
_AROUND = np.ones((3, 3), np.uint8)


class CompareOptions(Options):
    superpixel_px: int = Field(60, ge=9, le=10_000)
    """A superpixel's area at the working scale; about that of the smallest defect."""
    threshold: float = Field(1, gt=0, le=100)
    """The anomaly score from which a region is a defect. At 1, a taught model passes most good parts."""


def find(frame: Frame, options: CompareOptions, model: Model | None) -> Findings:
    return _taught(frame, options, model) if model else _untaught(frame, options)


def _untaught(frame: Frame, options: CompareOptions) -> Findings:
    scale = scale_within(frame.grey, _MOST_PIXELS)
    superpixels = _superpixels(scaled(frame.picture, scale), options)
    areas, means, _, _ = statistics(superpixels, oddness(scaled(frame.grey, scale)), int(superpixels.max()))
    # A few pixels alone are noise, whatever their value.
    levels = np.r_[0, means * np.minimum(areas / 12, 1) ** 0.5].astype(np.float32)[superpixels]
    return _defects(frame, levels, levels > _SUSPECT * options.threshold, options.threshold, scale)


def _taught(frame: Frame, options: CompareOptions, model: Model) -> Findings:
    if options.threshold * model.card.threshold >= 1:
        raise OptionError(f"threshold: with this model no score exceeds {1 / model.card.threshold:.2f}. Set it lower.")
    scale = min(model.card.scale, (_MOST_TAUGHT_PIXELS / frame.grey.size) ** 0.5)
    picture = scaled(frame.picture, scale)
    superpixels = _superpixels(picture, options)
    unusual = model.maps(picture)[0] / np.float32(255 * model.card.threshold)
    scores = statistics(superpixels, unusual, int(superpixels.max()))[3]
    levels = np.r_[0, scores].astype(np.float32)[superpixels]
    suspects, count = pieces_of(levels > _SUSPECT * options.threshold)
    # Distances are never near 0, and they spill over a patch or two, so a defect ends halfway up its peak.
    edges = 0.55 * np.r_[np.inf, statistics(suspects, levels, count)[3]] + 0.45 * np.median(scores)
    return _defects(frame, levels, levels >= edges[suspects], options.threshold, scale)


def _superpixels(picture: Grey | Rgb, options: CompareOptions) -> LabelMap:
    segments = picture.shape[0] * picture.shape[1] // options.superpixel_px
    return ers(picture, ErsOptions(segments=int(np.clip(segments, 1, MOST_SEGMENTS)), connectivity=4))


def _defects(frame: Frame, levels: Array, is_suspect: Mask, threshold: float, scale: float) -> Findings:
    """The suspect regions whose level passes the threshold somewhere."""
    suspects, count = pieces_of(is_suspect)
    peaks = statistics(suspects, levels, count)[3]
    is_defect = peaks > threshold
    labels = _by_pixel(resized_labels(only(suspects, is_defect), frame.grey.shape), frame.grey, scale)
    sure = peaks[is_defect] / (peaks[is_defect] + threshold)
    return Findings(labels, sure, summary={"anomaly_score": round(float(levels.max()), 4)}, working_scale=scale)


def _by_pixel(labels: LabelMap, grey: Grey, scale: float) -> LabelMap:
    """Keep the pixels that depart from the ring around a suspect, unless it differs in texture and not in level."""
    reach, refined = round(3 / scale), np.zeros_like(labels)
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.8)
    for label, (x0, y0, x1, y1) in enumerate(Regions.of(labels).boxes, 1):
        window = (
            slice(max(y0 - 3 * reach, 0), y1 + 3 * reach),
            slice(max(x0 - 3 * reach, 0), x1 + 3 * reach),
        )
        own = labels[window] == label
        if own.any():
            refined[window][_departing(own, smooth[window], reach)] = label
    return refined


def _departing(own: Mask, levels: Array, reach: int) -> Mask:
    near, around = (cv2.dilate(own.view(np.uint8), _AROUND, iterations=steps) > 0 for steps in (reach, 3 * reach))
    ring = levels[around & ~near]
    if ring.size:
        departure = np.abs(levels - np.median(ring))
        strongest = np.percentile(departure[own], 98)
        if strongest > 4 * np.median(departure[around & ~near]) + 3:
            pieces, count = pieces_of(
                cv2.morphologyEx((near & (departure > strongest / 2)).view(np.uint8), cv2.MORPH_CLOSE, _AROUND) > 0
            )
            areas, shares, _, _ = statistics(pieces, own.view(np.uint8), count)
            kept: Mask = (
                relabelled(pieces, (shares > 0.2) & (areas > 0.2 * (areas * (shares > 0.2)).max(initial=0))) > 0
            )
            return kept if kept.any() else own
    return own
