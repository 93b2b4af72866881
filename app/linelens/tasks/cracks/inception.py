"""Cracks by superpixels and InceptionV3, in the four published steps.

The network's convolutions run once over the frame, and each patch reads its answer at its centre.
"""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from linelens.arrays import Array, Grey, LabelMap, Mask
from linelens.frames.frame import Frame
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, pieces_of, relabelled, statistics, touching_pairs
from linelens.results.regions import Regions
from linelens.tasks.cracks.join import joined
from linelens.tasks.cracks.options import CrackOptions
from linelens.tasks.superpixels.options import MOST_SEGMENTS
from linelens.tasks.superpixels.slic import slic

MIDDLE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
"""A patch is crack when a crack passes through this much of its middle."""

_SQUARE = np.ones((3, 3), np.uint8)
_FAINT_STEPS = 4
_MOST_STEPS = 20
_AS_DARK = 0.7
_STANDS_OUT = 2.5
_WIDEN = 9


class InceptionOptions(CrackOptions):
    superpixel_px: int = Field(125, ge=16, le=10_000)
    """A superpixel's area (published: 2,000 in 500×500 pixels)."""
    compactness: float = Field(6, gt=0, le=100)
    """Of the superpixels; low lets them follow a crack."""
    patches: Literal["superpixels", "grid"] = "superpixels"
    """Where patches are centred."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """The confidence from which a patch is crack; by default the model's calibrated one."""
    min_elongation: float = Field(1.5, ge=1)
    """Small regions whose rectangle is less long and thin are dropped."""
    grow: bool = True
    """Grow from each crack's ends toward darker superpixels."""


def find(frame: Frame, options: InceptionOptions, model: Model) -> Findings:
    superpixels, centres = patches(frame.grey, options)
    confidence = classified(frame, centres, model)
    is_crack = confidence > (options.threshold or model.card.threshold)
    darkness = cv2.subtract(cv2.medianBlur(frame.grey, 31), cv2.GaussianBlur(frame.grey, (0, 0), 0.9))
    if options.grow:
        is_crack = _grown(is_crack, superpixels, centres, darkness)
    regions = _long_and_thin(relabelled(superpixels, is_crack) > 0, options)
    labels = joined(_bridged(_crack_pixels(regions, darkness), darkness), options.gap_px, options.min_length_px)
    levels = relabelled(superpixels, confidence * 255).astype(np.uint8)
    return Findings(labels, statistics(labels, levels, int(labels.max()))[1] / 255)


def patches(grey: Grey, options: InceptionOptions) -> tuple[LabelMap, Array]:
    """Step 1: the superpixels, and their centroids."""
    if options.patches == "grid":
        side = round(options.superpixel_px**0.5)
        rows, columns = (np.arange(length, dtype=np.int32) // side for length in grey.shape)
        labels = rows[:, None] * (columns[-1] + 1) + columns + 1
    else:
        strip = max(1, MOST_SEGMENTS * options.superpixel_px // grey.shape[1])
        labels, count = np.empty(grey.shape, np.int32), 0
        for top in range(0, len(grey), strip):
            part = grey[top : top + strip]
            labels[top : top + strip] = (
                slic(part, max(1, part.size // options.superpixel_px), options.compactness) + count
            )
            count = int(labels[top : top + strip].max())
    return labels, Regions.of(labels).centres


def classified(frame: Frame, centres: Array, model: Model) -> Array:
    """Step 2: for each centre, the confidence that a crack runs through its patch's middle."""
    x, y = centres.astype(int).T
    confidence: Array = model.maps(frame.picture)[0][y, x] / 255
    return confidence


def _long_and_thin(mask: Mask, options: InceptionOptions) -> LabelMap:
    """Step 3, first half. A network of cracks has a square rectangle, but fills little of it."""
    tidy = cv2.morphologyEx(
        cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE, iterations=2),
        cv2.MORPH_OPEN,
        np.ones((2, 2)),
    )
    labels = pieces_of(cv2.dilate(tidy, _SQUARE, iterations=2) > 0)[0]
    regions = Regions.of(labels)
    lengths, widths, _ = regions.rectangles().dimensions()
    return only(labels, (lengths >= options.min_elongation * widths) | (regions.areas < 0.6 * lengths * widths))


def _crack_pixels(regions: LabelMap, darkness: Grey) -> Mask:
    """Step 3, second half: the darkest pixel across each row or column, widened, then Otsu inside it."""
    inside = darkness * (regions > 0)
    skeleton = np.zeros(regions.shape, bool)
    for line in ((1, 21), (21, 1)):
        skeleton |= (inside > 0) & (inside == cv2.dilate(inside, np.ones(line, np.uint8)))
    band = regions * cv2.dilate(skeleton.view(np.uint8), np.ones((_WIDEN, _WIDEN), np.uint8))
    mask = np.zeros(regions.shape, bool)
    for label, (x0, y0, x1, y1) in enumerate(Regions.of(band).boxes, 1):
        own, window = band[y0:y1, x0:x1] == label, darkness[y0:y1, x0:x1]
        if own.any():
            mask[y0:y1, x0:x1] |= own & (window > cv2.threshold(window[own], 0, 1, cv2.THRESH_OTSU)[0])
    pieces = pieces_of(mask)[0]
    shapes = Regions.of(pieces)
    lengths, widths, _ = shapes.rectangles().dimensions()
    kept: Mask = relabelled(pieces, (shapes.areas >= 40) | ((shapes.areas >= 8) & (lengths >= 1.8 * widths))) > 0
    return kept


def _bridged(mask: Mask, darkness: Grey) -> Mask:
    """Step 4, first half: fill one-pixel gaps that are nearly as dark as the crack."""
    if not mask.any():
        return mask
    gaps = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE) > 0
    bridged: Mask = mask | (gaps & (darkness > 0.4 * darkness[mask].mean()))
    return bridged


def _grown(is_crack: Array, superpixels: LabelMap, centres: Array, darkness: Grey) -> Array:
    """Step 4, second half: from each end, step to the darkest neighbour ahead.

    Steps are kept while they are about as dark as the crack, and fainter ones if they reach another piece.
    """
    _, means, _, peaks = statistics(superpixels, darkness, len(centres))
    shade, pairs = means + peaks / 4, touching_pairs(superpixels) - 1
    links = np.r_[pairs, pairs[:, ::-1]]
    graph = csr_array((np.ones(len(links), bool), links.T), (len(centres),) * 2)

    def neighbours(index: int) -> list[int]:
        others: list[int] = graph.indices[graph.indptr[index] : graph.indptr[index + 1]].tolist()
        return others

    pieces = statistics(superpixels, pieces_of(relabelled(superpixels, is_crack) > 0)[0], len(centres))[3]
    grown, usual = is_crack.copy(), np.median(shade)

    def follow(end: int, heading: Array) -> None:
        path, faint_steps = [end], 0
        while faint_steps < _FAINT_STEPS and len(path) < _MOST_STEPS:
            ahead = [other for other in neighbours(path[-1]) if (centres[other] - centres[path[-1]]) @ heading > 0]
            if any(is_crack[other] and pieces[other] != pieces[end] for other in ahead):
                grown[path] = True
                break
            best = max(ahead, key=shade.__getitem__, default=None)
            if best is None or shade[best] < 0.4 * shade[end]:
                break
            path.append(best)
            faint_steps += shade[best] < max(_AS_DARK * shade[end], _STANDS_OUT * usual)
            grown[best] |= not faint_steps

    for end in np.flatnonzero(is_crack).tolist():
        behind = [other for other in neighbours(end) if is_crack[other]]
        if 1 <= len(behind) <= 2:
            follow(end, centres[end] - centres[behind].mean(0))
        elif neighbours(end) and not behind:
            along = centres[max(neighbours(end), key=shade.__getitem__)] - centres[end]
            follow(end, along)
            follow(end, -along)
    return grown
