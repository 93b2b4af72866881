"""Tell objects from their ground without a model: the channel, polarity, lighting and size are all found here."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from linelens.arrays import Array, Grey, Mask, Rgb
from linelens.frames.frame import Frame, as_grey
from linelens.frames.resize import resized, scaled, within
from linelens.results.labels import pieces_of, relabelled, statistics
from linelens.results.regions import Regions
from linelens.tasks.objects.outlines import Outlines
from linelens.tasks.task import Options

_TRIAL_SIDE, _GROUND_SIDE = 512, 128
_WORKING_RADIUS = 13
_LEAST_CONTRAST = 10
_LEAST_CLARITY, _MOST_CLARITY = 2, 8
"""The objects' contrast over the ground's unevenness. Under the first, nothing is there; the second is ample."""
_COLOUR_HANDICAP = 0.8
_PLAIN_MERIT = 2.2
"""Where lightness sets objects apart this well, colour does no better."""
_BULGING_BY_CHANCE = 0.45
_RESOLVED_RADIUS = 4
"""In the thumbnail's pixels. Smaller objects have too few for their outlines to bulge."""
_LEAST_CLOSER_MERIT, _MANY_OBJECTS = 0.8, 8
"""What a finer scale must show, so that the dust or the weave of an empty tray is not counted."""

# These are in the objects' usual radius, or its square.
_LARGEST_MOTTLE = 1.5
_LARGEST_DUST, _DEEPEST_SCRATCH = 0.5, 0.35
_LEAST_TRAY_EDGE_AREA, _LEAST_STRAIGHT_RUN = 12, 6


class ForegroundOptions(Options):
    polarity: Literal["auto", "bright", "dark"] = "auto"
    """Whether the objects are brighter or darker than their ground."""
    size_px: float | None = Field(None, ge=2, le=10_000)
    """The objects' usual width; by default it is found from the frame."""


@dataclass(frozen=True)
class Foreground:
    """At the working scale."""

    mask: Mask
    contrast: Grey
    """How far each pixel stands out from the ground."""
    threshold: float
    radius: float
    """Half of the objects' usual width."""
    scale: float


@dataclass(frozen=True)
class _Trial:
    """One guess at the channel and the polarity. Its `merit` is higher the more its mask looks like objects."""

    channel: int
    is_dark: bool
    ground: Grey
    threshold: float
    mask: Mask
    merit: float


def find_foreground(frame: Frame, options: ForegroundOptions) -> Foreground:
    """Threshold each pixel's contrast with the local ground.

    1. On a thumbnail, try lightness and two colour axes, bright and dark, each with Otsu's threshold (1979).
    2. Keep the trial whose mask is clearest and has the most bulging outlines. Where the objects may be too small or
       too close for the thumbnail, try a part of the frame at finer scales.
    3. Take the objects' usual radius from its distance transform, and choose a scale that makes that 13 px.
    4. Threshold again at that scale, and remove dust, scratches and the tray's edge.
    """
    small = within(frame.picture, max(_TRIAL_SIDE, int(np.sqrt(frame.height * frame.width) / 4)))
    if min(small.shape[:2]) < 8:
        return Foreground(np.zeros(frame.grey.shape, bool), np.zeros_like(frame.grey), 1, 2, 1)
    best = _best_trial(small, options)
    if closer := _closer_trial(frame.picture, small, best, options):
        best = closer
    radius = options.size_px / 2 if options.size_px else usual_radius(best.mask) * frame.width / best.mask.shape[1]
    scale = min(1, max(_WORKING_RADIUS / radius, 8 / min(frame.grey.shape)))
    plane = cv2.GaussianBlur(_plane(scaled(frame.picture, scale), best.channel), (0, 0), 0.7)
    contrast = _above(255 - plane if best.is_dark else plane, resized(best.ground, plane.shape), best.is_dark)
    mask = (contrast > best.threshold) & (best.merit > 0)
    radius = radius * scale if options.size_px else usual_radius(mask)
    return Foreground(_cleaned(mask, contrast, best.threshold, radius), contrast, best.threshold, radius, scale)


def _best_trial(picture: Grey | Rgb, options: ForegroundOptions) -> _Trial:
    trials: list[_Trial] = []
    for channel in range(3 if picture.ndim == 3 and options.polarity == "auto" else 1):
        plane = _trial_plane(picture, channel)
        for is_dark in {"auto": (False, True), "bright": (False,), "dark": (True,)}[options.polarity]:
            trials.append(_try(255 - plane if is_dark else plane, channel, is_dark))
        if max(trial.merit for trial in trials) > _PLAIN_MERIT:
            break
    return max(trials, key=lambda trial: trial.merit)


def _closer_trial(picture: Grey | Rgb, small: Grey | Rgb, best: _Trial, options: ForegroundOptions) -> _Trial | None:
    """The whole picture's trial at a finer scale, if its busiest part then shows many objects far more clearly."""
    scale = small.shape[1] / picture.shape[1]
    if scale == 1 or best.merit > _PLAIN_MERIT or (best.merit and usual_radius(best.mask) > _RESOLVED_RADIUS):
        return None
    centre, least_merit, chosen = _busiest_place(small) / scale, max(2 * best.merit, _LEAST_CLOSER_MERIT), None
    while scale < 1 and least_merit < _PLAIN_MERIT * 2:
        scale = 1 if scale > 0.4 else 2 * scale
        side = round(_TRIAL_SIDE / scale)
        left, top = np.clip(centre - side / 2, 0, np.maximum(np.subtract(picture.shape[1::-1], side), 0)).astype(int)
        trial = _best_trial(scaled(picture[top : top + side, left : left + side], scale), options)
        if trial.merit > least_merit and len(np.unique(Outlines.of(trial.mask, 16).starts)) >= _MANY_OBJECTS:
            least_merit, chosen = 2 * trial.merit, (scale, trial.channel, trial.is_dark)
    if chosen is None:
        return None
    scale, channel, is_dark = chosen
    plane = _trial_plane(scaled(picture, scale), channel)
    # The ground is sampled as finely as it was in the part, or it would not show between the objects.
    whole = _try(255 - plane if is_dark else plane, channel, is_dark, max(plane.shape) * _GROUND_SIDE // _TRIAL_SIDE)
    return whole if whole.merit > best.merit else None


def _busiest_place(picture: Grey | Rgb) -> Array:
    """The x, y around which most pixels show fine detail. A tray's edge is strong, but has few pixels."""
    detail = cv2.min(as_grey(cv2.absdiff(picture, cv2.blur(picture, (5, 5)))), _LEAST_CONTRAST)
    window = (_TRIAL_SIDE // 4,) * 2
    return np.array(cv2.minMaxLoc(cv2.boxFilter(detail, cv2.CV_32F, window, borderType=cv2.BORDER_CONSTANT))[3])


def _trial_plane(picture: Grey | Rgb, channel: int) -> Grey:
    plane: Grey = cv2.GaussianBlur(_plane(picture, channel), (0, 0), 0.8)
    return plane


def depth_of(mask: Mask, is_exact: bool = False) -> Array:
    """Each pixel's distance from the background, as float32: exact, or within 2% in a third of the time."""
    depth: Array = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE if is_exact else 5)
    finite: Array = np.minimum(depth, max(mask.shape), out=depth)
    return finite


def usual_radius(mask: Mask) -> float:
    """The median height of the distance transform's peaks, weighted by area so that dust counts for little.

    No peak weighs more than the third highest, so that one large thing, such as a coin, does not decide.
    """
    depth = depth_of(np.pad(mask, 1))
    labels, count = pieces_of((depth >= cv2.dilate(depth, np.ones((7, 7)))) & (depth > 1.5))
    if not count:
        return 2.0
    radii = np.sort(statistics(labels, depth, count)[3])
    weights = np.cumsum(np.minimum(radii, radii[max(0, count - 3)]) ** 2)
    return float(radii[np.searchsorted(weights, weights[-1] / 2)])


def _plane(picture: Grey | Rgb, channel: int) -> Grey:
    """Lightness, red against green, or yellow against blue."""
    weights = ((0.7, -0.7, 0, 128), (0.35, 0.35, -0.7, 128))[channel - 1]
    return cv2.transform(picture, np.array([weights])) if channel else as_grey(picture)


def _above(plane: Grey, ground: Grey, is_dark: bool) -> Grey:
    """Dark objects take away a share of the light, so their contrast is a ratio."""
    rise: Grey = cv2.subtract(plane, ground)
    return cv2.divide(rise, cv2.max(255 - ground, 40), scale=float(255 - cv2.mean(ground)[0])) if is_dark else rise


def _try(plane: Grey, channel: int, is_dark: bool, ground_side: int = _GROUND_SIDE) -> _Trial:
    """Estimate the ground by an opening, threshold, estimate it again from what is not object, and threshold again.

    The plane has the objects on its high side.
    """
    coarse = within(plane, ground_side)
    reach = max(coarse.shape) // 3 | 1
    floor = cv2.morphologyEx(coarse, cv2.MORPH_OPEN, np.ones((reach, reach), np.uint8))
    ground = cv2.blur(floor, (reach // 2 | 1,) * 2)
    for is_final in (False, True):
        contrast = _above(plane, spread := resized(ground, plane.shape), is_dark)
        threshold, solid = cv2.threshold(contrast, 0, 255, cv2.THRESH_OTSU)
        if not is_final:
            ground = _lighting(coarse, resized(solid, coarse.shape) == 0, ground)
    mask = solid > 0
    (inside,), _ = cv2.meanStdDev(contrast, mask=solid)
    (outside,), (unevenness,) = cv2.meanStdDev(cv2.absdiff(plane, spread), mask=255 - solid)
    rise = float(inside[0] - outside[0])
    clarity = rise / (float(outside[0] + unevenness[0]) + 2)
    is_clear = rise > _LEAST_CONTRAST and clarity > _LEAST_CLARITY
    merit = _roundedness(mask) * min(clarity, _MOST_CLARITY) * (_COLOUR_HANDICAP if channel else 1) if is_clear else 0
    return _Trial(channel, is_dark, ground, threshold, mask, merit)


def _lighting(plane: Grey, is_ground: Mask, fallback: Grey) -> Grey:
    """The ground's level under the objects too, by normalised convolution (Knutsson and Westin, 1993).

    A narrow window follows the ground that shows nearby, and a wide one takes over where none does.
    """
    weight, total, weights = is_ground.astype(np.float32), fallback * np.float32(1e-5), np.float32(1e-5)
    for share, trust in ((1 / 30, 1.0), (1 / 8, 0.05)):
        window = (int(max(plane.shape) * share * 3) | 1,) * 2
        total = total + trust * cv2.blur(cv2.blur(plane * weight, window), window)
        weights = weights + trust * cv2.blur(cv2.blur(weight, window), window)
    level: Grey = cv2.convertScaleAbs(total / weights)
    return level


def _roundedness(mask: Mask) -> float:
    """The share of the outline that bulges outward, beyond chance: high for grains, and 0 for gaps."""
    outlines = Outlines.of(mask, 16)
    points, steps = outlines.points, np.minimum(6, outlines.sizes // 8)
    before, after = (points[outlines.further(side * steps)] - points for side in (-1, 1))
    turn = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    return max(float(np.count_nonzero(turn > 0) / (np.count_nonzero(turn) + 5)) - _BULGING_BY_CHANCE, 0)


def _cleaned(mask: Mask, contrast: Grey, threshold: float, radius: float) -> Mask:
    """Without dust, scratches and tray edges, and with mottles filled; the gaps between grains stay."""
    side = 2 * int(0.2 * radius) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    filled = with_mottles_filled(mask, contrast, threshold, radius)
    return without_clutter(cv2.morphologyEx(filled.view(np.uint8), cv2.MORPH_OPEN, disc) > 0, radius)


def with_mottles_filled(mask: Mask, contrast: Grey, threshold: float, radius: float) -> Mask:
    """A mottle is a small hole that nowhere falls to the ground's level, as a gap between grains does."""
    gaps, count = pieces_of(~mask, 4)
    areas, _, _, faintness = statistics(gaps, 255 - contrast, count)
    is_mottle = (areas < _LARGEST_MOTTLE * radius**2) & (255 - faintness > 0.6 * threshold)
    return mask | (relabelled(gaps, is_mottle) > 0) if is_mottle.any() else mask


def without_clutter(mask: Mask, radius: float) -> Mask:
    """Dust is small and a scratch is thin. A tray's edge spans the frame and runs straight."""
    labels, count = pieces_of(mask)
    regions, depths = Regions.of(labels), statistics(labels, depth_of(mask), count)[3]
    areas, extents = regions.areas, (regions.boxes[:, 2:] - regions.boxes[:, :2]) / mask.shape[::-1]
    at_rim = regions.cut_by((0, 0, mask.shape[1], mask.shape[0]))
    is_dust = areas < _LARGEST_DUST * radius**2
    # A grain that the frame cuts may be thin too.
    is_scratch = (depths < _DEEPEST_SCRATCH * radius) & ~at_rim
    is_edge = at_rim & (extents.max(1, initial=0) > 0.9) & (areas > _LEAST_TRAY_EDGE_AREA * radius**2)
    for index in np.flatnonzero(is_edge):
        is_edge[index] = _is_smooth(labels == index + 1, radius)
    kept: Mask = relabelled(labels, ~is_dust & ~is_scratch & ~is_edge) > 0
    return kept


def _is_smooth(piece: Mask, radius: float) -> bool:
    """A tray's edge runs straight for many grains' lengths; a chain of grains does not."""
    outlines = cv2.findContours(piece.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    corners = sum(len(cv2.approxPolyDP(outline, 0.3 * radius, True)) for outline in outlines)
    return bool(sum(cv2.arcLength(outline, True) for outline in outlines) / corners > _LEAST_STRAIGHT_RUN * radius)
