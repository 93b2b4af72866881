"""SLIC superpixels (Achanta et al., 2012), in integer arithmetic that the CPU can vectorise.

Distances are sums of absolute differences. All passes but the last look at a sample of the rows.
"""

from functools import partial
from itertools import pairwise

import cv2
import numpy as np
from pydantic import Field

from linelens import cores
from linelens.arrays import Array, Grey, LabelMap, Rgb
from linelens.cores import kernel
from linelens.frames.frame import Frame
from linelens.results.findings import Findings
from linelens.tasks.superpixels.connect import connected
from linelens.tasks.superpixels.options import SuperpixelOptions

_UNCLAIMED = 0xFFFFFFFF
_BAND_PIXELS = 1 << 18
_LANES = 16
_OPPONENT = np.array([[0.3, 0.59, 0.11, 0], [0.8, -0.8, 0, 128], [0.4, 0.4, -0.8, 128]], np.float32)
_ROWS = 4
_BLUR = 0.7
_COMPACTNESS = 13
_ITERATIONS = 3


class SlicOptions(SuperpixelOptions):
    compactness: float = Field(_COMPACTNESS, gt=0, le=100)
    """Higher gives squarer regions. It is relative to the frame's contrast, so dull and grey frames work alike."""
    iterations: int = Field(_ITERATIONS, ge=1, le=50)
    """Passes of k-means."""


def find(frame: Frame, options: SlicOptions) -> Findings:
    return Findings(slic(frame.picture, options.segments, options.compactness, options.iterations))


def slic(
    picture: Grey | Rgb, segments: int, compactness: float = _COMPACTNESS, iterations: int = _ITERATIONS
) -> LabelMap:
    """Labels from 1, each region 4-connected."""
    height, width = picture.shape[:2]
    if segments >= height * width:
        return np.arange(1, height * width + 1, dtype=np.int32).reshape(height, width)
    planes = _planes(picture)
    centres, reach = _seeds(planes, segments)
    spacing = (height * width / segments) ** 0.5
    weight = 16 * compactness * _contrast(planes, spacing) / spacing
    claims = np.empty((height, width + _LANES), np.uint32)
    # Each band has sums of its own for every centre.
    band_pixels = max(_BAND_PIXELS, 40 * segments)
    bands = list(pairwise(np.linspace(0, height, -(-height * width // band_pixels) + 1).astype(int)))
    stride = max(1, min(int(spacing / _ROWS), height // 3))

    def sweep(step: int, phase: int, band: tuple[int, int]) -> Array:
        top, bottom = band[0] + (phase - band[0]) % step, band[1]
        _claim(planes, centres, claims, top, bottom, step, reach[0], reach[1], weight)
        return _sums(planes, claims, top, bottom if phase >= 0 else top, step, len(centres))

    for turn in range(iterations - 1):
        sums = np.sum(cores.spread(partial(sweep, stride, (stride // 2 + turn * (stride // 3 + 1)) % stride), bands), 0)
        is_alive = sums[:, 5] > 0
        centres[is_alive] = sums[is_alive, :5] / sums[is_alive, 5:] + 0.5
    cores.spread(partial(sweep, 1, -1), bands)
    return connected(claims[:, :width].astype(np.uint16), planes, segments)


def _planes(picture: Grey | Rgb) -> Array:
    """3×H×(W + padding): lightness and two colour differences, which serve as well as CIELAB and cost less."""
    smooth = cv2.GaussianBlur(picture, (3, 3), _BLUR)
    planes = np.zeros((3, picture.shape[0], picture.shape[1] + _LANES), np.uint8)
    for plane, values in zip(
        planes, [smooth] if smooth.ndim == 2 else cv2.split(cv2.transform(smooth, _OPPONENT)), strict=False
    ):
        plane[:, :-_LANES] = values
    return planes


def _contrast(planes: Array, spacing: float) -> float:
    """How much the colour usually changes over half a region, where 1 is an ordinary photograph."""
    step = max(1, int(spacing / 2))
    sample = planes[:, ::step, :-_LANES:step].astype(np.int16)
    change = sum(np.abs(np.diff(sample, axis=axis)).sum() for axis in (1, 2)) / (2 * sample[0].size)
    return float(np.clip(change / 20, 0.05, 2))


def _seeds(planes: Array, segments: int) -> tuple[Array, tuple[int, int]]:
    """Exactly that many centres (three colours, x, y) in even rows, and how far each reaches across and down."""
    height, width = planes.shape[1], planes.shape[2] - _LANES
    rows = int(np.clip(round((segments * height / width) ** 0.5), -(-segments // width), min(height, segments)))
    place = (np.arange(segments) + 0.5) * rows / segments
    x, y = (place % 1 * width).astype(int), ((place.astype(int) + 0.5) * height / rows).astype(int)
    return np.c_[planes[:, y, x].T, x, y].astype(np.int32), (-(-width * rows // segments), -(-height // rows))


@kernel
def _claim(
    planes: Array,
    centres: Array,
    claims: Array,
    top: int,
    bottom: int,
    step: int,
    across: int,
    down: int,
    weight: float,
) -> None:
    """Each pixel keeps its least claim: the distance in the upper 16 bits, and the centre in the lower."""
    width = claims.shape[1] - _LANES
    for y in range(top, bottom, step):
        claims[y] = _UNCLAIMED
    ramp = np.empty(2 * across + 2 * _LANES, np.uint16)
    for offset in range(len(ramp)):
        ramp[offset] = min(abs(offset - across) * weight, 20000)
    light, red, yellow, flat = planes[0].ravel(), planes[1].ravel(), planes[2].ravel(), claims.ravel()
    for centre in range(len(centres)):
        x, y = centres[centre, 3], centres[centre, 4]
        first = max(y - down, top)
        left = max(x - across, 0)
        # Whole vectors only: the remainder of a short loop would cost more than the loop.
        span = min((min(x + across + 1, width) - left + _LANES // 2) // _LANES * _LANES, width + _LANES - left)
        count, skipped = np.uint64(max(span, _LANES)), np.uint64(left - x + across)
        own_light, own_red, own_yellow = centres[centre, 0], centres[centre, 1], centres[centre, 2]
        # Flat, unsigned indices: slices of rows this short would cost more than the work on them.
        for row in range(first + (top - first) % step, min(y + down + 1, bottom), step):
            start, rise = np.uint64(row * claims.shape[1] + left), np.int32(min(abs(row - y) * weight, 20000))
            for place in range(count):
                pixel = start + place
                difference = (
                    abs(np.int32(np.int32(light[pixel]) - own_light))
                    + abs(np.int32(np.int32(red[pixel]) - own_red))
                    + abs(np.int32(np.int32(yellow[pixel]) - own_yellow))
                )
                claim = np.uint32((difference * 16 + ramp[skipped + place] + rise) << 16 | centre)
                flat[pixel] = min(flat[pixel], claim)


@kernel
def _sums(planes: Array, claims: Array, top: int, bottom: int, step: int, count: int) -> Array:
    sums = np.zeros((count, 6), np.int64)
    for y in range(top, bottom, step):
        for x in range(y // step % 2 if step > 1 else 0, claims.shape[1] - _LANES, min(step, 2)):
            centre = claims[y, x] & 0xFFFF
            if centre < count:
                sums[centre, 0] += planes[0, y, x]
                sums[centre, 1] += planes[1, y, x]
                sums[centre, 2] += planes[2, y, x]
                sums[centre, 3] += x
                sums[centre, 4] += y
                sums[centre, 5] += 1
    return sums
