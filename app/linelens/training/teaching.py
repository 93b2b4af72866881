"""Teach a model from good parts alone, after PatchCore (Roth et al., 2022) and AnomalyDINO (Damm et al., 2025).

DINOv2's features of the good parts' patches are kept. A patch of a new part is as unusual as its
distance from the nearest of them, wherever that lay, so a shifted part is no stranger than a still one.
"""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.arrays import Array, Rgb
from linelens.datasets.example import Example
from linelens.datasets.folder import Dataset, load
from linelens.errors import DatasetError
from linelens.frames.resize import resized, scaled
from linelens.inference.card import FORMAT, Card, Input
from linelens.training.course import as_floats
from linelens.training.dino import PATCH, Dino
from linelens.training.plan import Plan

_WORKING_PIXELS = 2.5e5
_LARGEST_SCALE = 0.9
_LARGEST_FRAME = 2.4
"""In usual frames; serving shrinks larger ones further than the card says."""
_LEAST_PARTS = 10
_MOST_PARTS = 150
_ALL_VIEWS = 200
_CANDIDATES = 100_000
_BANK = 6000
_SECOND_LOOKS = 16
_TWINS = 0.04
_UNRELATED = 0.85
_PASSED = 0.9
"""The share of held-out good parts that the threshold passes."""


def _patches(dino: Dino, pictures: Tensor) -> tuple[Tensor, tuple[int, int]]:
    """One 1×H×W×3 uint8 picture as stages×patches×C unit vectors, and its rows and columns of patches."""
    rows, columns = (side // PATCH + 1 for side in pictures.shape[1:3])
    return functional.normalize(dino(as_floats(pictures), rows, columns).flatten(1, 3), dim=2), (rows, columns)


def _distances(likeness: Tensor) -> Tensor:
    """From stages×patches×bank cosines: for each patch, 0 if the bank has its like, and 1 if nothing near."""
    return torch.clamp(1 - likeness.amax(2), 1e-6, 1).sqrt().mean(0)


class _Memory(nn.Module):
    bank: Tensor

    def __init__(self, dino: Dino, bank: Tensor) -> None:
        super().__init__()
        self.dino = dino
        self.register_buffer("bank", bank)

    def forward(self, pictures: Tensor) -> Tensor:
        patches, grid = _patches(self.dino, pictures)
        distances = _distances(patches @ self.bank).reshape(1, 1, *grid)
        return functional.interpolate(distances, pictures.shape[1:3], mode="bilinear")


class Teaching:
    output_names: tuple[str, ...] = ("distances",)

    def __init__(self, plan: Plan, datasets: list[Dataset]) -> None:
        for dataset in datasets:
            folders = sorted({each.image.parent.name for each in dataset.examples})
            if dataset.layout == "unlabelled" and len(folders) > 1:
                raise DatasetError(
                    f"{dataset.folder} has frames in several folders ({', '.join(folders[:5])}), and all would be "
                    "taught as good. Name the folders of good parts themselves."
                )
        good = [each for dataset in datasets for each in dataset.examples if _is_good(each)]
        if len(good) < _LEAST_PARTS:
            raise DatasetError(f"Teaching needs {_LEAST_PARTS} good parts or more, and there are {len(good)}.")
        self._rng = np.random.default_rng(plan.seed)
        self._good = [good[index] for index in self._rng.permutation(len(good))[:_MOST_PARTS]]
        pixels = [load(each)[0].grey.size for each in self._good]
        usual_pixels = np.median(pixels)
        if max(pixels) > _LARGEST_FRAME * max(usual_pixels, _WORKING_PIXELS):
            raise DatasetError(
                f"{self._good[np.argmax(pixels)].image} is far larger than the other good parts' frames."
            )
        self._scale = round(min(_LARGEST_SCALE, float(_WORKING_PIXELS / usual_pixels) ** 0.5), 4)
        self._dino = Dino().eval()

    @torch.no_grad()
    def teach(self) -> tuple[nn.Module, Card]:
        """Each part is held out in turn, and judged by what the others gave to the bank."""
        parts, candidates, share = [], [], _CANDIDATES // len(self._good)
        for example in self._good:
            views = [_patches(self._dino, torch.from_numpy(view[None]))[0] for view in self._views(example)]
            parts.append(views[0])
            patches = torch.cat(views, 1)
            candidates.append(patches[:, self._rng.permutation(patches.shape[1])[:share]])
        givers = torch.cat([torch.full((each.shape[1],), number) for number, each in enumerate(candidates)])
        patches = torch.cat(candidates, 1)
        chosen = _most_diverse(torch.cat(patches.unbind(), 1), _BANK)
        bank, levels = patches[:, chosen].mT.contiguous(), np.empty(len(parts))
        for number, part in enumerate(parts):
            likeness = part @ bank * (givers[chosen] != number)
            # One part is often photographed several times, so those most like it are held out with it.
            votes = torch.bincount(givers[chosen][likeness.argmax(2)].flatten(), minlength=len(parts))
            is_known = ~torch.isin(givers, votes.topk(round(_TWINS * len(parts))).indices) & (givers != number)
            # That leaves holes in the bank which other patches would have filled, so the worst get a second look.
            worst = _distances(likeness * is_known[chosen]).topk(min(_SECOND_LOOKS, part.shape[1])).indices
            levels[number] = _distances(part[:, worst] @ patches.mT * is_known).max()
        # The worst of a few parts says less about the next ones than the worst of many.
        threshold = float(np.quantile(levels, _PASSED, method="higher")) * (1 + 1 / len(levels))
        if threshold > _UNRELATED:
            raise DatasetError("The good parts are so unlike each other that nothing would fail. Teach one kind.")
        card = Card(
            format=FORMAT,
            task="defects",
            kind="memory",
            input=Input(layout="NHWC"),
            scale=self._scale,
            threshold=round(max(threshold, 0.05), 4),
        )
        return _Memory(self._dino, bank), card

    def _views(self, example: Example) -> list[Rgb]:
        """As it lies, and turned: features do not turn with the part. Few parts get more turns."""
        picture = scaled(load(example)[0].rgb, self._scale)
        height, width = picture.shape[:2]
        views = [picture]
        for _ in range(np.clip(_ALL_VIEWS // len(self._good), 2, 6) - 1):
            turn = self._rng.choice((self._rng.normal(0, 8), self._rng.normal(180, 4), self._rng.uniform(0, 360)))
            transform = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1)
            views.append(cv2.warpAffine(picture, transform, (width, height), borderMode=cv2.BORDER_REFLECT))
        return views

    def served(self, network: nn.Module) -> nn.Module:
        return network

    def probes(self) -> list[Array]:
        return [resized(load(self._good[0])[0].rgb, shape)[None] for shape in ((100, 150), (170, 60))]


def _is_good(example: Example) -> bool:
    labels = load(example)[1].labels
    return labels is None or not labels.any()


def _most_diverse(patches: Tensor, count: int) -> list[int]:
    """Farthest-point sampling, on a random projection for speed."""
    reduced = patches @ torch.randn(patches.shape[1], 48)
    norms, distances, chosen = reduced.square().sum(1), torch.full((len(patches),), torch.inf), [0]
    for _ in range(min(count, len(patches)) - 1):
        away = torch.addmv(norms + norms[chosen[-1]], reduced, reduced[chosen[-1]], alpha=-2)
        torch.minimum(distances, away, out=distances)
        distances[chosen[-1]] = -torch.inf
        chosen.append(int(distances.argmax()))
    return chosen
