"""A model taught from good parts: NAME.npz holds a bank for each scale, and a shipped network gives the features."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Rgb
from linelens.errors import ModelError
from linelens.frames.resize import scaled
from linelens.inference.bank import Bank
from linelens.inference.card import read_card
from linelens.inference.model import Model

FEATURE_NETWORK = "patch-features"
SUFFIX = ".npz"
_MOST_PIXELS = 8e6


@dataclass(frozen=True)
class Memory:
    """What NAME.npz holds. The defaults are for a file that has banks alone."""

    banks: list[Bank]
    """The first is of pictures at the card's scale."""
    scale_step: float = 0.4
    """Each further bank is of pictures this much smaller than the one before it."""
    joint_weight: float = 1
    """Of the mean over the scales, against each scale alone."""

    def maps(self, picture: Grey | Rgb, network: Model) -> Array:
        pairs = zip(self.banks, pyramid(picture, len(self.banks), self.scale_step), strict=True)
        return self.joined(aligned([bank.scores(network.features(each)) for bank, each in pairs]))

    def joined(self, maps: Array) -> Array:
        """The L×h×w float32 scores of each scale and, as one more map, their weighted mean."""
        return np.concatenate([maps, self.joint_weight * maps.mean(0, keepdims=True)])

    def packed(self) -> bytes:
        arrays = {
            f"{name}_{level}": array.astype(np.float16) if name == "patches" else array
            for level, bank in enumerate(self.banks)
            for name, array in vars(bank).items()
        }
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, scale_step=self.scale_step, joint_weight=self.joint_weight, **arrays)
        return file.getvalue()

    @classmethod
    def unpacked(cls, content: bytes) -> Self:
        names = [field.name for field in fields(Bank)]
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            levels = range(max(1, sum(name.startswith("patches") for name in arrays)))
            banks = [Bank(*(arrays[f"{name}_{level}"].astype(np.float32) for name in names)) for level in levels]
            return cls(
                banks, **{name: float(arrays[name]) for name in ("scale_step", "joint_weight") if name in arrays}
            )


def pyramid(picture: Grey | Rgb, levels: int, step: float) -> list[Grey | Rgb]:
    pictures = [picture]
    for _ in range(levels - 1):
        pictures.append(scaled(pictures[-1], step))
    return pictures


def aligned(maps: Sequence[Array]) -> Array:
    """L×h×w: all at the size of the first. Each keeps its peak, which enlarging would flatten."""
    enlarged = np.stack([cv2.resize(each, maps[0].shape[::-1], interpolation=cv2.INTER_LINEAR) for each in maps])
    for large, small in zip(enlarged, maps, strict=True):
        large *= small.max() / max(large.max(), 1e-9)
    return enlarged


class TaughtModel(Model):
    """It has no graph of its own, and shares the feature network's runner."""

    def __init__(self, path: Path, model_named: Callable[[str], Model]) -> None:
        self.name, self.path = path.stem, path
        self.card_path = path.with_suffix(".json")
        self.card = card = read_card(self.card_path)
        content = self._checked_content()
        self._network = model_named(FEATURE_NETWORK)
        self.runner = self._network.runner
        if card.kind != "memory":
            raise self._mismatch("kind", "it holds banks of patches, as the kind memory does")
        if card.features_sha256 != self._network.sha256:
            raise self._mismatch("features_sha256", f"it was taught with another {FEATURE_NETWORK}, so teach it again")
        try:
            self._memory = Memory.unpacked(content)
        except Exception as error:
            raise ModelError(f"{path}: not the file of a taught model ({error}).") from error

    def anomaly_maps(self, picture: Grey | Rgb) -> Array:
        scale = min(self.card.scale, (_MOST_PIXELS / (picture.shape[0] * picture.shape[1])) ** 0.5)
        # The card's threshold is a confidence, s / (1 + s) for a score s.
        gain = np.float32(1 / self.card.threshold - 1)
        return gain * self._memory.maps(scaled(picture, scale), self._network)

    @property
    def highest_anomaly(self) -> float:
        return np.inf

    def warm_up(self) -> None:
        try:
            is_sound = bool(np.isfinite(self.anomaly_maps(np.zeros((32, 32), np.uint8))).all())
        except (ValueError, IndexError):
            is_sound = False
        if not is_sound:
            raise ModelError(f"{self.path}: its banks do not fit the features of {FEATURE_NETWORK}.")
