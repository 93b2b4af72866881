"""The frames that a segmenter or detector learns from: real ones held in a cache, and generated ones."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from linelens.arrays import Array, LabelMap, Mask, Rgb
from linelens.datasets.example import Example, Truth
from linelens.datasets.folder import Dataset, load
from linelens.errors import DatasetError
from linelens.frames.frame import Frame, as_grey
from linelens.frames.levels import stretched
from linelens.scenes.materials import read_materials
from linelens.scenes.scene import Rng, Scene, chance
from linelens.training.plan import Plan

_CACHE_BYTES = 5 << 30
_SCENE_SIDE = 352
_POOL = 400
_CROPS_PER_SCENE = 10
_LEAST_FOCUS_PX = 5
_PASTED_FRAMES = 40
"""From each folder of real cracks."""
_HELD_OUT_SCENES = 24

Judged = tuple[Frame, Truth]


def depth_inside(labels: LabelMap) -> Array:
    """Each pixel's distance, from its centre, to the edge of its object."""
    plane = labels.astype(np.float32)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    inner = (cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, cross) == 0) & (labels > 0)
    depth: Array = (cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 5) + 0.5) * (labels > 0)
    finite: Array = np.minimum(depth, max(labels.shape))
    return finite


def seams_of(labels: LabelMap) -> Mask:
    """The pixels that have two objects within two pixels of them."""
    plane, near = labels.astype(np.float32), np.ones((5, 5), np.uint8)
    seams: Mask = cv2.dilate(plane, near) > cv2.erode(np.where(labels > 0, plane, np.float32(np.inf)), near)
    return seams


@dataclass
class Sample:
    picture: Rgb
    labels: LabelMap
    classes: list[str]
    is_real: bool = True

    @cached_property
    def widths(self) -> Array:
        """By label, the diameter of the largest circle inside the object."""
        widths = np.zeros(max(self.labels.max(), len(self.classes), 0) + 1, np.float32)
        np.maximum.at(widths, np.maximum(self.labels, 0).ravel(), 2 * depth_inside(self.labels).ravel())
        return widths

    @cached_property
    def whole_widths(self) -> Array:
        """The same, where an object cut by the frame is at least as wide as the usual whole one."""
        widths = self.widths.copy()
        cut = np.setdiff1d(np.r_[self.labels[[0, -1]].ravel(), self.labels[:, [0, -1]].ravel()], (-1, 0))
        whole = np.delete(widths, cut)
        if whole.any():
            widths[cut] = np.maximum(widths[cut], np.median(whole[whole > 0]))
        return widths

    @cached_property
    def usual_width(self) -> float | None:
        return float(np.median(self.whole_widths[self.widths > 0])) if self.widths.any() else None

    @cached_property
    def spots(self) -> Array:
        """Some pixels (y, x) that lie on objects."""
        return _some(self.labels > 0)

    @cached_property
    def hard_negatives(self) -> Array:
        """Some pixels (y, x) of the darkest marks that are no objects, such as joints and stains."""
        smooth = cv2.GaussianBlur(as_grey(self.picture), (0, 0), 2)
        darkness = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, np.ones((17, 17), np.uint8)) * (self.labels == 0)
        return _some(darkness >= np.percentile(darkness[::4, ::4], 99))

    def focus(self, rng: Rng) -> Array:
        """A pixel (y, x) to crop around: mostly on an object, or else on a mark that looks like one."""
        if len(self.spots) and chance(rng, 0.65):
            # Chosen by pixel alone, the near modules of a steep view would crowd out the far ones.
            odds = 1 / np.maximum(self.widths[self.labels[*self.spots.T]], _LEAST_FOCUS_PX)
            spot: Array = self.spots[rng.choice(len(odds), p=odds / odds.sum())]
            return spot
        if len(self.hard_negatives) and chance(rng, 0.6):
            return np.asarray(self.hard_negatives[rng.integers(len(self.hard_negatives))])
        return rng.integers(self.labels.shape)

    def width_at(self, focus: Array) -> float | None:
        """Of the object there, or else of the usual one."""
        label = self.labels[*focus]
        return max(float(self.whole_widths[label]), _LEAST_FOCUS_PX) if label > 0 else self.usual_width


def _some(mask: Mask) -> Array:
    pixels = np.argwhere(mask)
    return pixels[:: len(pixels) // 500 + 1].copy()


def split(dataset: Dataset, most: int = 16, share: float = 0.13) -> tuple[list[Example], list[Example]]:
    """Frames to learn from and frames to hold out, by a hash of the name, so that a rerun splits alike."""
    if len(dataset.examples) < 2:
        raise DatasetError(f"{dataset.folder}: training needs two frames or more, since some are held out.")
    ranked = sorted(dataset.examples, key=lambda example: zlib.crc32(example.image.name.encode()))
    held = min(most, max(1, round(share * len(ranked))))
    return ranked[held:], ranked[:held]


class Samples:
    def __init__(self, plan: Plan, datasets: list[Dataset], stretch: bool) -> None:
        for dataset in datasets:
            if dataset.layout in ("boxes", "counts", "segmentations", "unlabelled"):
                raise DatasetError(
                    f"{dataset.folder} is read as {dataset.layout}, and training needs masks or outlines."
                )
        self._plan, self._stretch = plan, stretch
        self._materials = read_materials(plan.backgrounds, plan.cutouts)
        splits = [split(dataset, 40 if plan.trainable.rejects_parts else 16) for dataset in datasets]
        self._learned = [learned for learned, _ in splits]
        if plan.trainable.marks_lines and plan.generated:
            real = (load(example) for learned in self._learned for example in learned[:_PASTED_FRAMES])
            self._materials.cracks = [
                Scene(frame.grey, truth.labels)
                for frame, truth in real
                if truth.labels is not None and truth.labels.max() > 0
            ]
        self.held_out: dict[str, list[Judged]] = {}
        seen: set[Path] = set()
        for dataset, (_, held) in zip(datasets, splits, strict=True):
            if dataset.folder not in seen:
                self.held_out.setdefault(dataset.name, []).extend(map(load, held))
            seen.add(dataset.folder)
        if plan.generated:
            rng = np.random.default_rng([plan.seed, 1 << 30])
            scenes = (self._scene(rng) for _ in range(_HELD_OUT_SCENES))
            self.held_out["generated"] = [(Frame(scene.picture), Truth(scene.labels)) for scene in scenes]
        judged = [pair for pairs in self.held_out.values() for pair in pairs]
        pixels = max(frame.height * frame.width for frame, _ in judged)
        self._read: Callable[[Example], Sample] = lru_cache(
            max(4, _CACHE_BYTES // (7 * pixels * max(plan.workers, 1)))
        )(lambda example: self._sample(*load(example)))
        self.validation = [self._sample(*pair) for pair in judged]
        if not plan.generated and not any(len(self._read(each).spots) for part in self._learned for each in part):
            raise DatasetError("No training frame has a labelled object. Check the masks and --masks.")
        # Square roots keep a large set from drowning a small one.
        self._weights = np.sqrt([len(learned) for learned in self._learned])
        self._pool: list[Sample] = []

    def _scene(self, rng: Rng) -> Scene:
        if (generate := self._plan.trainable.scenes) is None:
            raise DatasetError(f"--generated: the task {self._plan.task} has no generated scenes.")
        side = max(_SCENE_SIDE, self._plan.crop or 0)
        return generate(rng, (side, side), self._materials)

    def _sample(self, frame: Frame, truth: Truth, is_real: bool = True) -> Sample:
        assert truth.labels is not None
        return Sample(stretched(frame.rgb) if self._stretch else frame.rgb, truth.labels, truth.classes, is_real)

    def draw(self, rng: Rng) -> Sample:
        if self._learned and not chance(rng, self._plan.generated):
            learned = self._learned[rng.choice(len(self._learned), p=self._weights / self._weights.sum())]
            return self._read(learned[rng.integers(len(learned))])
        # A scene costs more than a crop, so each is used a few times.
        if len(self._pool) < 8 or chance(rng, 1 / _CROPS_PER_SCENE):
            scene = self._scene(rng)
            self._pool = [*self._pool[1 - _POOL :], self._sample(Frame(scene.picture), Truth(scene.labels), False)]
        pool = self._pool
        return pool[rng.integers(len(pool))]
