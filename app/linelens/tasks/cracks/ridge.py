"""Cracks without a model: the darkest continuous paths.

A ridge filter answers to every pit between stones. Darkness summed along the best path through each
pixel does not, since only a crack stays dark for long.
"""

import cv2
import numpy as np
from pydantic import Field

from linelens.arrays import Array, Grey, Mask
from linelens.cores import kernel
from linelens.frames.frame import Frame
from linelens.frames.levels import quantiles
from linelens.frames.resize import resized, scaled
from linelens.results.findings import Findings
from linelens.results.labels import pieces_of, relabelled, statistics
from linelens.tasks.cracks.join import joined
from linelens.tasks.cracks.options import CrackOptions

_SCALES = (1, 0.4, 0.16)
_MEMORY = 0.93
_CAP = 3.5
_WEAK = 0.65
_OF_BEST = 0.75
_OF_CREST = 0.72
_LEAST_AREA = 25
_SIGMA = 1.0
_EDGE = 1.8


class RidgeOptions(CrackOptions):
    contrast: float = Field(2.5, gt=0, le=100)
    """How far a path's darkness must stand out, in deviations of the surface's own."""


def find(frame: Frame, options: RidgeOptions) -> Findings:
    looks = [
        (scale, *_evidence(scaled(frame.grey, scale)))
        for scale in _SCALES
        if scale == 1 or scale * min(frame.grey.shape) > 48
    ]
    # A coarser scale sees every crack that a finer one does, so it must be clearly better to be taken.
    scale, darkness, strength = max(looks, key=lambda look: _peak(look[2]) * look[0] ** 0.15)
    labels, count = pieces_of(strength > _WEAK * options.contrast)
    areas, _, _, peaks = statistics(labels, strength, count)
    on_path: Mask = (
        relabelled(labels, (peaks > max(options.contrast, _OF_BEST * peaks.max(initial=0))) & (areas > _LEAST_AREA)) > 0
    )
    # A pit beside a crack borrows its darkness, by a path that turns into it, but stays well under its crest.
    on_path &= strength > _OF_CREST * cv2.dilate(strength, np.ones((21, 21), np.uint8))
    cover = (on_path & (darkness > _EDGE)) * np.uint8(255)
    mask = resized(cover, frame.grey.shape) > 127
    return Findings(joined(mask, options.gap_px, options.min_length_px / scale), working_scale=scale)


def _peak(strength: Array) -> float:
    return float(quantiles(strength[::2, ::2], 1 - 1 / 300)[0])


def _evidence(grey: Grey) -> tuple[Array, Array]:
    """How dark each pixel is, and how dark the best path through it, both in deviations."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), _SIGMA)
    # Closing follows the edges of shadows and paint, which a mean would turn into dark lines.
    closed = cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    ground = np.minimum(resized(cv2.medianBlur(scaled(grey, 0.5), 11), grey.shape), closed)
    darkness = _standardised((ground - smooth) / (ground + 20), least=0.006)
    capped = np.minimum(darkness, np.float32(_CAP))
    paths = np.maximum(_path_means(capped, _MEMORY), cv2.transpose(_path_means(cv2.transpose(capped), _MEMORY)))
    return darkness, _standardised(paths, least=0.15)


def _standardised(plane: Array, least: float) -> Array:
    step = max(1, round((plane.size / 2e4) ** 0.5))
    middle, high = quantiles(plane[::step, ::step], 0.5, 0.84)
    return (plane - np.float32(middle)) * np.float32(1 / max(high - middle, least))


@kernel
def _path_means(darkness: Array, memory: float) -> Array:
    """The mean darkness along the darkest downward path through each pixel, fading with distance."""
    height, width = darkness.shape
    total, keep, take = np.zeros_like(darkness), np.float32(memory), np.float32(1 - memory)
    for backward in (False, True):
        previous, current = np.zeros(width + 2, np.float32), np.zeros(width + 2, np.float32)
        for step in range(height):
            y = height - 1 - step if backward else step
            for x in range(width):
                current[x + 1] = take * darkness[y, x] + keep * max(previous[x], previous[x + 1], previous[x + 2])
                total[y, x] += current[x + 1]
            previous, current = current, previous
    return total
