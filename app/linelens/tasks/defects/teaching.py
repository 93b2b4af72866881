"""Teach a model from good parts, with no training: keep their patches' features, and choose a threshold.

1. Each part is shrunk to a few scales. The finest shows small defects, and the coarsest wide and faint ones.
2. Each scale gets a bank of patches, from the parts as they lie and from turned, shifted and relit views.
3. Each quarter of the parts is scored by banks of the other three. That tells what new good parts will score.
4. Each scale is weighted so that those scores are alike. Their mean over the scales counts most, since a defect
   shows at several, and a harmless speck or stain at one. `threshold.py` says where the threshold is set.
"""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from linelens import cores
from linelens.arrays import Array, Grey, Rgb
from linelens.errors import DatasetError, UnseenPartError
from linelens.frames.resize import scaled
from linelens.inference.bank import Bank
from linelens.inference.card import FORMAT, Card, Source, Training, write_card
from linelens.inference.model import Model
from linelens.inference.taught import SUFFIX, Memory, aligned, pyramid
from linelens.tasks.defects.threshold import choose_threshold, scratched

LEAST_PARTS = 10

_MOST_PARTS = 150
_LEAST_PIXELS = 6e4
"""A smaller frame is enlarged, up to `_MOST_SCALE`, since its patches would be too few and too wide."""
_MOST_SCALE = 2
_WORKING_PIXELS = 1e5
_LEAST_SCALE = 0.5
"""A large frame is shrunk no further, so that fine defects stay in view, unless that leaves over `_MOST_PIXELS`."""
_MOST_PIXELS = 2e6
_COARSEST_PIXELS = 2.1e4
_ALL_PIXELS = 3e7
"""Of all parts at the finest scale. It bounds the time and the memory."""
_LARGEST_FRAME = 4
"""In usual frames."""
_LEAST_SIDE = 16
_VIEW_PIXELS = 6e6
"""Parts get more views while those of one scale hold fewer pixels than this."""
_MOST_VIEWS = 8
_ENOUGH_VIEWS = 150
"""Of all parts. More turned views would crowd real patches out of the bank with their mirrored rims."""
_SCALE_STEP = 0.63
_MOST_LEVELS = 4
"""A large frame takes wider steps to its coarsest scale, and not more of them."""
_JOINT_WEIGHT = 1.15
"""Of the mean over the scales. One scale alone must score this much more, as a fine pit on a large frame does."""
_FOLDS = 4
_USUAL_QUANTILE = 0.8
_SCRATCHED_PIXELS = 2e6
_LEAST_SCRATCHED, _MOST_SCRATCHED = 3, 20


@dataclass(frozen=True)
class Part:
    name: str
    read: Callable[[], Grey | Rgb]
    """What the model will be shown of it. A part that raises `UnseenPartError` is left out."""
    is_correction: bool = False
    """A good part that was once rejected. It is used even where there are too many."""


@dataclass(frozen=True)
class Lesson:
    memory: Memory
    card: Card
    good: dict[str, float]
    """The score of each good part that was used, when it was held out."""
    bad: dict[str, float]
    skipped: dict[str, str]
    """Why each part that was left out could not be seen."""

    @property
    def false_alarms(self) -> list[str]:
        """The good parts that would have failed had they not been taught. Any bad one among them is likely here."""
        return [name for name, score in self.good.items() if score > 1]

    @property
    def missed(self) -> list[str]:
        return [name for name, score in self.bad.items() if score <= 1]

    def write(self, folder: Path, name: str, data: list[Source]) -> Path:
        """The card goes last, since the banks are no model without it."""
        folder.mkdir(parents=True, exist_ok=True)
        path, content, draft = folder / f"{name}{SUFFIX}", self.memory.packed(), folder / f".{name}.json"
        path.write_bytes(content)
        write_card(self.card.model_copy(update={"sha256": hashlib.sha256(content).hexdigest(), "data": data}), draft)
        for each in (path, draft):
            with each.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(path.with_suffix(".json"))
        return path


def teach(good: Sequence[Part], bad: Sequence[Part], network: Model, command: str, seed: int = 0) -> Lesson:
    """`good` is in the order of capture, so that near-duplicates are held out together."""
    began, rng = time.monotonic(), np.random.default_rng(seed)
    skipped: dict[str, str] = {}
    scale, pictures = _working_pictures(good, skipped)
    # Corrections are the oddest of the good parts. Taken as a sample, they would raise the threshold for all.
    corrections = {part.name for part in good if part.is_correction}
    is_sample = np.array([name not in corrections for name in pictures])
    is_sample |= is_sample.sum() < LEAST_PARTS
    memory, good_scores, scratch_scores = _memory_and_held_out_scores(list(pictures.values()), is_sample, network, rng)
    bad_scores = {
        name: float(memory.maps(picture, network).max())
        for part in bad[-len(pictures) :]
        for name, picture in _read([part], scale, skipped).items()
    }
    threshold = choose_threshold(good_scores[is_sample], scratch_scores, list(bad_scores.values()))
    card = Card(
        format=FORMAT,
        task="defects",
        kind="memory",
        scale=scale,
        features_sha256=network.sha256,
        scores={"good parts, held out": {"false_alarms": round(float(np.mean(good_scores[is_sample] > threshold)), 4)}},
        training=Training(
            architecture="memory",
            backbone=network.name,
            steps=0,
            minutes=round((time.monotonic() - began) / 60, 2),
            device=network.runner.device.name,
            command=command,
        ),
    )
    return Lesson(
        _loosened(memory, [threshold] * len(memory.banks)),
        card,
        dict(zip(pictures, (good_scores / threshold).tolist(), strict=True)),
        {name: score / threshold for name, score in bad_scores.items()},
        skipped,
    )


def _working_pictures(good: Sequence[Part], skipped: dict[str, str]) -> tuple[float, dict[str, Grey | Rgb]]:
    """The finest scale, and as many of the parts at that scale as the bounds allow."""
    sizes = [_pixels(each) for part in _spread(good, LEAST_PARTS) for each in _read([part], 1, skipped).values()]
    usual = float(np.median(sizes or [1]))
    scale = _finest_scale(usual)
    pictures = _read(_spread(good, min(_MOST_PARTS, int(_ALL_PIXELS / (usual * scale**2)))), scale, skipped)
    if len(pictures) < LEAST_PARTS:
        unseen = f" Of {len(skipped)} more, the first says: {next(iter(skipped.values()))}" if skipped else ""
        raise DatasetError(f"Teaching needs {LEAST_PARTS} good parts or more, and there are {len(pictures)}.{unseen}")
    for name, picture in pictures.items():
        if _pixels(picture) > _LARGEST_FRAME * max(usual * scale**2, _WORKING_PIXELS):
            raise DatasetError(f"{name} is far larger than the other good parts' frames.")
        if min(picture.shape[:2]) < _LEAST_SIDE:
            raise DatasetError(f"{name} is too narrow to teach from: it needs {_LEAST_SIDE / scale:.0f} px each way.")
    return scale, pictures


def _finest_scale(pixels: float) -> float:
    if pixels < _LEAST_PIXELS:
        return float(round(min((_LEAST_PIXELS / pixels) ** 0.5, _MOST_SCALE), 4))
    wanted = max((_WORKING_PIXELS / pixels) ** 0.5, _LEAST_SCALE)
    return float(round(min(1, wanted, (_MOST_PIXELS / pixels) ** 0.5), 4))


def _spread(parts: Sequence[Part], most: int) -> list[Part]:
    """In their order: the latest corrections, up to half, and the others at even steps."""
    corrections = [index for index, part in enumerate(parts) if part.is_correction][-(most // 2) :]
    others = np.setdiff1d(np.arange(len(parts)), corrections)
    steps = np.linspace(0, len(others) - 1, min(len(others), most - len(corrections))).round().astype(int)
    return [parts[index] for index in sorted([*corrections, *others[steps]])]


def _read(parts: Sequence[Part], scale: float, skipped: dict[str, str]) -> dict[str, Grey | Rgb]:
    pictures = {}
    for part in parts:
        try:
            pictures[part.name] = scaled(part.read(), scale)
        except UnseenPartError as error:
            skipped[part.name] = str(error)
    return pictures


def _pixels(picture: Grey | Rgb) -> int:
    return int(picture.shape[0] * picture.shape[1])


def _memory_and_held_out_scores(
    pictures: Sequence[Grey | Rgb], is_sample: Array, network: Model, rng: np.random.Generator
) -> tuple[Memory, Array, Array]:
    """The scores are of each picture, and of some of the sample with a scratch drawn on them."""
    pixels = float(np.median([*map(_pixels, pictures)]))
    levels, step = _levels_and_step(pixels)
    count = int(np.clip(_SCRATCHED_PIXELS / pixels, _LEAST_SCRATCHED, _MOST_SCRATCHED))
    originals = np.resize(rng.permutation(np.flatnonzero(is_sample)), count)
    shown = [*pictures, *(scratched(pictures[index], rng) for index in originals)]
    scales = zip(*(pyramid(each, levels, step) for each in shown), strict=True)
    banks, maps = zip(*(_bank_and_held_out_maps(shrunk, originals, network, rng) for shrunk in scales), strict=True)
    peaks = np.array([[each.max() for each in scale[: len(pictures)]] for scale in maps])
    usual = np.maximum(np.quantile(peaks[:, is_sample], _USUAL_QUANTILE, axis=1), 1)
    memory = _loosened(Memory(list(banks), step, _JOINT_WEIGHT), usual.tolist())
    scores = np.array([memory.joined(aligned(each) / usual[:, None, None]).max() for each in zip(*maps, strict=True)])
    return memory, scores[: len(pictures)], scores[len(pictures) :]


def _levels_and_step(pixels: float) -> tuple[int, float]:
    shrinkage = (_COARSEST_PIXELS / pixels) ** 0.5
    levels = 1 + max(0, int(np.ceil(np.log(shrinkage) / np.log(_SCALE_STEP))))
    if levels <= _MOST_LEVELS:
        return levels, _SCALE_STEP
    return _MOST_LEVELS, round(shrinkage ** (1 / (_MOST_LEVELS - 1)), 3)


def _loosened(memory: Memory, factors: Sequence[float]) -> Memory:
    pairs = zip(memory.banks, factors, strict=True)
    return replace(memory, banks=[replace(bank, tolerances=bank.tolerances * factor) for bank, factor in pairs])


def _bank_and_held_out_maps(
    shown: Sequence[Grey | Rgb], originals: Array, network: Model, rng: np.random.Generator
) -> tuple[Bank, list[Array]]:
    """`shown` is the good pictures, and then scratched copies of those whose indices are `originals`."""
    pictures, copies = shown[: -len(originals)], shown[-len(originals) :]
    wanted = min(round(_ENOUGH_VIEWS / len(pictures)), _MOST_VIEWS)
    views = max(1, min(wanted, int(_VIEW_PIXELS / sum(map(_pixels, pictures)))))
    features = [[network.features(view) for view in _views(picture, views, rng)] for picture in pictures]
    folds = np.arange(len(pictures)) * _FOLDS // len(pictures)

    def bank_without(held_out: int | None, rng: np.random.Generator) -> Bank:
        known = (view for fold, part in zip(folds, features, strict=True) if fold != held_out for view in part)
        return Bank.of(np.concatenate([view.reshape(-1, view.shape[2]) for view in known]), rng)

    jobs = [partial(bank_without, *pair) for pair in zip([None, *range(_FOLDS)], rng.spawn(_FOLDS + 1), strict=True)]
    whole, *partial_banks = cores.spread(lambda job: job(), jobs)
    judged = zip(
        [*folds, *folds[originals]], [*(part[0] for part in features), *map(network.features, copies)], strict=True
    )
    return whole, [partial_banks[fold].scores(each) for fold, each in judged]


def _views(picture: Grey | Rgb, count: int, rng: np.random.Generator) -> list[Grey | Rgb]:
    """As it lies, and as it might: features do not turn with the part. None is mirrored, since a part cannot be."""
    height, width = picture.shape[:2]
    views = [picture, np.ascontiguousarray(picture[::-1, ::-1])][:count]
    for number in range(2, count):
        turn = 180 * (number % 2) + rng.normal(0, 5)
        transform = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1)
        transform[:, 2] += rng.uniform(-4, 4, 2)
        moved = cv2.warpAffine(
            picture, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        views.append(cv2.convertScaleAbs(moved, alpha=rng.uniform(0.9, 1.1)))
    return views
