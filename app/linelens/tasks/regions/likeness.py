"""Regions of like pixels: growing, split and merge, k-means and mean shift."""

import cv2
import numpy as np
from pydantic import Field
from scipy.cluster.hierarchy import DisjointSet
from scipy.cluster.vq import kmeans2, vq

from linelens.arrays import Array, LabelMap
from linelens.cores import kernel
from linelens.errors import OptionError
from linelens.frames.frame import Frame
from linelens.frames.resize import resized_labels, scale_within, scaled
from linelens.results.findings import Findings
from linelens.results.labels import relabelled, statistics, touching_pairs
from linelens.tasks.regions.options import RegionOptions

_SLOW_METHOD_PIXELS = 3.5e5


class ToleranceOptions(RegionOptions):
    tolerance: float = Field(16, ge=0, le=255)
    """How far a pixel or a block may differ from its region, in grey levels."""


class GrowOptions(ToleranceOptions):
    seed_x: int | None = Field(None, ge=0)
    """With seed_y: grow one region from this pixel, counted from the roi's corner. By default all regions grow."""
    seed_y: int | None = Field(None, ge=0)
    """See seed_x."""


class KmeansOptions(RegionOptions):
    clusters: int = Field(3, ge=1, le=64)
    """The number of colours."""


class MeanShiftOptions(ToleranceOptions):
    reach: int = Field(8, ge=1, le=30)
    """The spatial radius, in pixels of the working scale."""


def grow(frame: Frame, options: GrowOptions) -> Findings:
    planes = _planes(options.smoothed(frame.picture))
    if options.seed_x is None and options.seed_y is None:
        return options.partition(_grown(planes, options.tolerance, 0, frame.grey.size))
    if (
        options.seed_x is None
        or options.seed_y is None
        or options.seed_x >= frame.width
        or options.seed_y >= frame.height
    ):
        raise OptionError(f"seed_x and seed_y must both be given, within {frame.width}×{frame.height}.")
    seed = options.seed_y * frame.width + options.seed_x
    return Findings(_grown(planes, options.tolerance, seed, seed + 1))


def split_and_merge(frame: Frame, options: ToleranceOptions) -> Findings:
    """A quadtree's even blocks, merged with the likest neighbours first."""
    grey, scale = _shrunk(options.smoothed(frame.grey))
    blocks, count = np.zeros(grey.shape, np.int32), 0
    for depth in range(int(np.ceil(np.log2(max(grey.shape)))), -1, -1):
        rows, columns = (np.arange(side, dtype=np.int32) >> depth for side in grey.shape)
        cells = rows[:, None] * (columns[-1] + 1) + columns + 1
        peaks, troughs = (statistics(cells, plane, int(cells[-1, -1]))[3] for plane in (grey, 255 - grey))
        is_even = peaks + troughs - 255 <= options.tolerance
        blocks = np.where(blocks, blocks, relabelled(cells, (np.arange(1, len(peaks) + 1) + count) * is_even))
        count += len(peaks)
    areas, means, _, _ = (part.tolist() for part in statistics(blocks, grey, count))
    pairs, groups = touching_pairs(blocks) - 1, DisjointSet(np.unique(blocks - 1).tolist())
    for first, second in sorted(pairs.tolist(), key=lambda pair: abs(means[pair[0]] - means[pair[1]])):
        one, other = groups[first], groups[second]
        if one != other and abs(means[one] - means[other]) <= options.tolerance:
            groups.merge(one, other)
            area = areas[one] + areas[other]
            areas[groups[one]], means[groups[one]] = (
                area,
                (areas[one] * means[one] + areas[other] * means[other]) / area,
            )
    roots = np.zeros(count, int)
    roots[list(groups)] = [groups[block] for block in groups]
    return _enlarged(relabelled(blocks, roots), frame, options, scale)


def kmeans(frame: Frame, options: KmeansOptions) -> Findings:
    colours = _planes(options.smoothed(frame.picture)).reshape(frame.grey.size, -1)
    sample = colours[:: len(colours) // 20_000 + 1].astype(np.float32)
    count = min(options.clusters, len(np.unique(sample, axis=0)))
    centres = kmeans2(sample, count, 20, minit="++", rng=0)[0]
    nearest = [vq(part.astype(np.float32), centres)[0] for part in np.array_split(colours, len(colours) // 2**20 + 1)]
    return options.partition(np.concatenate(nearest).reshape(frame.grey.shape))


def mean_shift(frame: Frame, options: MeanShiftOptions) -> Findings:
    rgb, scale = _shrunk(options.smoothed(frame.rgb))
    modes = cv2.pyrMeanShiftFiltering(
        rgb, options.reach, 2 * options.tolerance + 1, maxLevel=int(min(rgb.shape[:2]) > 64)
    )
    return _enlarged(_grown(modes, options.tolerance, 0, modes.size // 3), frame, options, scale)


def _planes(picture: Array) -> Array:
    return np.ascontiguousarray(picture).reshape(*picture.shape[:2], -1)


def _shrunk(picture: Array) -> tuple[Array, float]:
    scale = scale_within(picture, _SLOW_METHOD_PIXELS)
    return scaled(picture, scale), scale


def _enlarged(labels: LabelMap, frame: Frame, options: RegionOptions, scale: float) -> Findings:
    findings = options.partition(resized_labels(labels, frame.grey.shape))
    findings.working_scale = scale
    return findings


@kernel
def _grown(planes: Array, tolerance: float, first_seed: int, last_seed: int) -> LabelMap:
    """From each free seed in turn, take in the neighbours that are near the region's running mean."""
    height, width, channels = planes.shape
    labels, queue, sums, count = (
        np.zeros((height, width), np.int32),
        np.empty(height * width, np.int32),
        np.empty(channels),
        0,
    )
    for seed in range(first_seed, last_seed):
        if labels[seed // width, seed % width]:
            continue
        count += 1
        labels[seed // width, seed % width], queue[0], done, size = count, seed, 0, 1
        for channel in range(channels):
            sums[channel] = planes[seed // width, seed % width, channel]
        while done < size:
            row, column = divmod(queue[done], width)
            done += 1
            for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if 0 <= y < height and 0 <= x < width and not labels[y, x]:
                    difference = 0.0
                    for channel in range(channels):
                        difference = max(difference, abs(planes[y, x, channel] - sums[channel] / size))
                    if difference <= tolerance:
                        labels[y, x], queue[size], size = count, y * width + x, size + 1
                        for channel in range(channels):
                            sums[channel] += planes[y, x, channel]
    return labels
