"""Teach a model from good parts alone, after PatchCore (Roth et al., 2022).

Pretrained features of the good parts' patches are kept. A patch of a new part is as unusual as its
distance from the nearest of them, wherever that lay, so a shifted part is no stranger than a still one.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.arrays import Array, Rgb
from linelens.datasets.example import Example
from linelens.datasets.folder import Dataset, load
from linelens.errors import DatasetError
from linelens.frames.frame import Frame
from linelens.frames.resize import resized, scaled
from linelens.inference.card import FORMAT, Card, Input
from linelens.inference.model import Model
from linelens.tasks.defects.ers import CompareOptions, find
from linelens.training.classifier import pretrained
from linelens.training.course import Normalised, Scores
from linelens.training.plan import Plan
from linelens.training.samples import split

_BACKBONE = "resnet18.a1_in1k"
_WORKING_PIXELS = 4e5
_LEAST_PARTS = 10
_MOST_PARTS = 150
_VIEWS = 3
_CANDIDATES = 150_000
_BANK = 6000
_PASSED = 0.92
"""The share of held-out good parts that the threshold passes."""


class _Features(nn.Module):
    def __init__(self, backbone: str, afresh: bool) -> None:
        super().__init__()
        body = pretrained(backbone, afresh, features_only=True, out_indices=(2, 3))
        self.body = Normalised(body, body.pretrained_cfg["mean"], body.pretrained_cfg["std"])

    def forward(self, pictures: Tensor) -> Tensor:
        """N×H/8×W/8×C, for sides that are multiples of 16."""
        fine, coarse = (functional.avg_pool2d(maps, 3, 1, 1, count_include_pad=False) for maps in self.body(pictures))
        both = torch.cat([fine, functional.interpolate(coarse, scale_factor=2, mode="bilinear")], 1)
        return both.permute(0, 2, 3, 1)


class _Distance(nn.Module):
    bank: Tensor

    def __init__(self, features: _Features, bank: Tensor, unit: float) -> None:
        super().__init__()
        self.features, self.unit = features, unit
        self.register_buffer("bank", bank)

    def forward(self, pictures: Tensor) -> Tensor:
        patches = self.features(pictures)
        nearest = (patches @ (-2 * self.bank.T) + self.bank.square().sum(1)).amin(3) + patches.square().sum(3)
        distances = (nearest.clamp(min=1e-6).sqrt() / self.unit).clamp(max=1)[:, None]
        return functional.interpolate(distances, scale_factor=8, mode="bilinear")


class Teaching:
    output_names: tuple[str, ...] = ("distances",)

    def __init__(self, plan: Plan, datasets: list[Dataset]) -> None:
        self.backbone = plan.backbone or _BACKBONE
        good = [each for dataset in datasets for each in dataset.examples if _is_good(each)]
        if len(good) < _LEAST_PARTS:
            raise DatasetError(f"Teaching needs {_LEAST_PARTS} good parts or more, and there are {len(good)}.")
        learned, held_out = split(Dataset(Path(), "", good, []), most=50, share=0.25)
        self._learned, self._held_out = learned[:_MOST_PARTS], [load(each)[0] for each in held_out]
        self._rng = np.random.default_rng(plan.seed)
        scale = min(1, (_WORKING_PIXELS / np.median([frame.grey.size for frame in self._held_out])) ** 0.5)
        self.card = Card(
            format=FORMAT, task="defects", kind="memory", input=Input(layout="NHWC"), scale=round(scale, 4)
        )
        self._features = _Features(self.backbone, plan.afresh).eval()

    @torch.no_grad()
    def network(self) -> nn.Module:
        share = _CANDIDATES // (_VIEWS * len(self._learned))
        patches = []
        for example in self._learned:
            for view in self._views(scaled(load(example)[0].rgb, self.card.scale)):
                found = self._features(torch.from_numpy(view[None])).flatten(0, 2)
                patches.append(found[self._rng.permutation(len(found))[:share]])
        candidates = torch.cat(patches)
        bank, radius = _most_diverse(candidates, _BANK)
        return _Distance(self._features, bank, unit=5 * radius + 1e-3)

    def _views(self, picture: Rgb) -> list[Rgb]:
        """As it lies, turned a little, and turned at random: features do not turn with the part."""
        height, width = picture.shape[:2]
        size = (-(-width // 16) * 16, -(-height // 16) * 16)
        turns = (0, self._rng.normal(0, 8) + 180 * self._rng.integers(2), self._rng.uniform(0, 360))
        transforms = (cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1) for turn in turns)
        return [cv2.warpAffine(picture, transform, size, borderMode=cv2.BORDER_REFLECT) for transform in transforms]

    def served(self, network: nn.Module) -> nn.Module:
        return network

    def probes(self) -> list[Array]:
        return [resized(self._held_out[0].rgb, shape)[None] for shape in ((128, 256), (256, 128))]

    def calibrate(self, model: Model) -> tuple[float, Scores]:
        """The card's threshold, and how the held-out good parts fare under it."""
        levels = np.array([_level(frame, model) for frame in self._held_out])
        # The worst of a few parts says less about the next ones than the worst of many.
        margin = 1 + max(0.02, 0.45 / len(levels))
        threshold = float(np.clip(np.quantile(levels, _PASSED, method="higher") * margin, 0.01, 0.99))
        return round(threshold, 4), {"good parts": {"false_alarms": round(float(np.mean(levels > threshold)), 4)}}


def _level(frame: Frame, model: Model) -> float:
    return float(find(frame, CompareOptions(), model).summary["anomaly_score"] * model.card.threshold)


def _is_good(example: Example) -> bool:
    labels = load(example)[1].labels
    return labels is None or not labels.any()


def _most_diverse(patches: Tensor, count: int) -> tuple[Tensor, float]:
    """Farthest-point sampling, on the main components for speed; also how far a patch may then be from the bank."""
    reduced = patches @ torch.pca_lowrank(patches[:: len(patches) // 10_000 + 1], 48)[2]
    norms, distances, chosen = reduced.square().sum(1), torch.full((len(patches),), torch.inf), [0]
    for _ in range(min(count, len(patches)) - 1):
        torch.minimum(
            distances,
            torch.addmv(norms + norms[chosen[-1]], reduced, reduced[chosen[-1]], alpha=-2),
            out=distances,
        )
        chosen.append(int(distances.argmax()))
    bank = patches[chosen]
    return bank, float(torch.cdist(patches[:: len(patches) // 2000 + 1], bank).amin(1).max())
