"""Training of the U-Nets.

A crack model has one output, the mask. A model of countable objects adds each object's core, which
parts it from its neighbours, and its size, from which serving finds the working scale.
"""

import copy
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from linelens.arrays import Array
from linelens.datasets.example import UNJUDGED
from linelens.datasets.folder import Dataset
from linelens.inference.card import (
    FORMAT,
    LEAST_SIDE,
    MOST_ENLARGEMENT,
    SIZE_OCTAVES,
    Card,
    Input,
    Output,
)
from linelens.inference.model import Model
from linelens.scenes.scene import Rng, chance, log_uniform
from linelens.tasks.objects.scale import FIRST_LOOK_PX
from linelens.training import dino, mobile
from linelens.training.augment import random_view, weathered, with_thin_cracks_kept
from linelens.training.distilling import Teacher
from linelens.training.eight_bit import aligned, quantised
from linelens.training.export import traced
from linelens.training.finder import FinderCourse
from linelens.training.networks import LeanUNet
from linelens.training.optimiser import muon_and_adam
from linelens.training.plan import Plan
from linelens.training.samples import Sample, depth_inside, seams_of
from linelens.training.start import start_of

_BATCH = 8
_HAND_OVER_BATCHES = 60
_MIDDLE_LEVEL = 127.5
_RANGE_BATCHES = 8
_DICE_SLACK_PX = 120
_CORE_DEPTH = 0.3
"""The core reaches 1 this far inside an object, as a share of its width."""


class SegmenterCourse(FinderCourse):
    output_names = ("maps",)
    method = "unet"
    _teacher: Teacher | None = None

    def __init__(self, plan: Plan, datasets: list[Dataset]) -> None:
        self._counts_objects = plan.trainable.object_px is not None
        super().__init__(plan, datasets, stretch=self._counts_objects)
        classes = self.classes if self._counts_objects and len(self.classes) > 1 else []
        outputs: list[Output] = ["mask", "core", "size"] if self._counts_objects else ["mask"]
        outputs.extend("class" for _ in classes)
        self.card = Card(
            format=FORMAT,
            task=plan.task,
            input=Input(layout="NHWC", stretch=self._counts_objects),
            outputs=outputs,
            classes=classes,
            object_px=plan.trainable.object_px,
        )
        self._build(plan)

    def _build(self, plan: Plan) -> None:
        start = start_of(plan, self.card)
        self.network, self.width, self._teacher = start.network, start.width, start.teacher
        self.started_from, self.inherited_data = start.model_name, start.data
        self.backbone = {"guided": dino.BACKBONE, "mobile": mobile.BACKBONE}.get(plan.architecture)

    def prepare(self, device: str, is_resumed: bool) -> None:
        if self._teacher:
            self._teacher.network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self._teacher and not is_resumed:
            rng = np.random.default_rng(self.plan.seed)
            crops = np.concatenate([self.batch(rng)[0] for _ in range(_HAND_OVER_BATCHES)])
            self._teacher.hand_over(self.network, _centred(torch.from_numpy(crops).to(device)))

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return muon_and_adam(self.network, pace=0.5 if self.started_from else 1)

    def batch(self, rng: Rng, held_out: bool = False) -> list[Array]:
        crops = [self._crop(rng, self.draw(rng, held_out)) for _ in range(self.plan.batch or _BATCH)]
        return [np.stack(part) for part in zip(*crops, strict=True)]

    def _zoom(self, rng: Rng, sample: Sample) -> float:
        """For a plain mask: often none. Lines are also learned much enlarged, as a close camera sees them."""
        least, most = self.plan.trainable.zoom
        if self.plan.trainable.marks_lines and chance(rng, 0.07):
            return log_uniform(rng, most, 1.8 * most)
        # Shrunk further, a small frame or a scene would be little but its own mirror images.
        least = max(least, (150 if sample.is_real else 210) / max(sample.labels.shape))
        return 1.0 if chance(rng, 0.45) else log_uniform(rng, min(least, 1), most)

    def _scale(self, rng: Rng, sample: Sample, focus: Array) -> float:
        if self.card.object_px is None:
            return self._zoom(rng, sample)
        if (width := sample.width_at(focus)) is None:
            return log_uniform(rng, 0.4, 2)
        # Mostly the working scale; at times that of the first look at a frame, or any other.
        side = max(sample.labels.shape)
        working = max(self.card.object_px / width, LEAST_SIDE * log_uniform(rng, 1, 1.7) / side)
        scale = working * (log_uniform(rng, 0.62, 1.5) if chance(rng, 0.78) else log_uniform(rng, 0.2, 4))
        if chance(rng, 0.14):
            scale = min(1, FIRST_LOOK_PX / side) * log_uniform(rng, 0.6, 1.2)
        return min(max(scale, LEAST_SIDE / 3 / side), 1.5 * MOST_ENLARGEMENT)

    def _crop(self, rng: Rng, sample: Sample) -> tuple[Array, ...]:
        focus = sample.focus(rng)
        scale = self._scale(rng, sample, focus)
        # Frames that were turned or stitched have black corners.
        mirror_edges = not (self._counts_objects and chance(rng, 0.06))
        view = random_view(rng, sample, focus, scale, self.plan.crop or self.plan.trainable.crop_px, mirror_edges)
        if self.plan.trainable.marks_lines:
            view = weathered(rng, view, scale) if sample.is_real else with_thin_cracks_kept(view, scale)
        targets = [view.cover * np.float32(1 / 255)]
        if self._counts_objects:
            owners = np.maximum(view.labels, 0)
            widths = np.maximum(sample.widths * scale, 2)
            targets.append(np.minimum(depth_inside(view.labels) / (_CORE_DEPTH * widths)[owners], 1))
            targets.append(np.minimum(np.log2(np.maximum(sample.whole_widths * scale, 2)) / SIZE_OCTAVES, 1)[owners])
            classes = np.array(["", *(sample.classes or [""] * (len(widths) - 1))])
            targets.extend((classes == name)[owners] for name in self.card.classes)
        return view.picture, np.stack(targets, dtype=np.float32), view.labels != UNJUDGED, seams_of(view.labels)

    def loss(self, network: nn.Module, batch: list[Tensor]) -> Tensor:
        pictures, targets, judged, seams = batch
        pictures = _centred(pictures)
        logits = network(pictures).float()
        loss = self._against_truth(logits, targets, judged, seams)
        if self._teacher and self._teacher.is_imitated:
            return loss + self._teacher.loss(logits, pictures)
        return loss

    def _against_truth(self, logits: Tensor, targets: Tensor, judged: Tensor, seams: Tensor) -> Tensor:
        mask, found = targets[:, 0] * judged, logits[:, 0].sigmoid() * judged
        # Dice keeps thin, rare objects from being outvoted by the background. Taken crop by crop, it also gives
        # a hairline as much say as a wide crack, and a false alarm on a sound surface as much as a miss.
        shared, drawn = (found * mask).sum((1, 2)), (found + mask).sum((1, 2))
        dice = (_dice(shared.sum(), drawn.sum()) + _dice(shared, drawn)) / 2
        loss: Tensor = cross_entropy(logits[:, 0], mask, judged.float())
        if not self._counts_objects:
            return torch.add(2 * loss, dice)
        inside = (mask > 0.5).float()
        share = inside.mean() + 0.02
        # Seams between neighbours are few pixels, yet they decide the count.
        weights = judged * (1 + 3 * inside * (targets[:, 1] < 0.4) + self.plan.trainable.seam_weight * seams)
        terms = [loss, 0.3 * dice, 1.5 * cross_entropy(logits[:, 1], targets[:, 1], weights)]
        # Most crops are at the working scale. Unweighted, the size would learn to say so when in doubt.
        octaves_off: Tensor = (targets[:, 2] * SIZE_OCTAVES - np.log2(self.card.object_px or 1)).abs()
        rarity = inside * (0.3 + 1.5 * (octaves_off - 0.4).clamp(0, 1))
        terms.append(4 * ((logits[:, 2].sigmoid() - targets[:, 2]).abs() * rarity).mean() / share)
        if self.card.classes:
            terms.append(cross_entropy(logits[:, 3:], targets[:, 3:], inside[:, None]) / share)
        return torch.stack(terms).sum()

    def served(self, network: nn.Module) -> nn.Module:
        return _Served(network)

    def twin(self, network: nn.Module, scratch: Path) -> bytes | None:
        # The slim network's split layers are no quicker on integers.
        if self.plan.architecture not in ("mobile", "lean") or not isinstance(network, LeanUNet):
            return None
        # About a middle between two levels, rounding would merge the levels in pairs.
        served = _Served(aligned(network), middle=round(_MIDDLE_LEVEL)).eval()
        traced(served, self.probes()[0], self.output_names, self.card.kind, scratch)
        rng = np.random.default_rng(self.plan.seed)
        return quantised(scratch, [self.batch(rng)[0][:_BATCH] for _ in range(_RANGE_BATCHES)])

    def calibrate(self, model: Model) -> dict[str, Any]:
        if not (levels := self.plan.trainable.thresholds):
            return {}
        # The network's answers do not depend on the threshold, so they are worked out once.
        answers: dict[int, Array] = {}
        remembering, answer = copy.copy(model), model.maps

        def maps(picture: Array) -> Array:
            key = zlib.crc32(np.ascontiguousarray(picture).data)
            if key not in answers:
                answers[key] = answer(picture)
            return answers[key]

        remembering.maps = maps  # type: ignore[method-assign]
        return {"threshold": max(levels, key=lambda level: self.merit(self.score(remembering, threshold=level)))}


def _dice(shared: Tensor, drawn: Tensor) -> Tensor:
    return torch.mean(1 - (2 * shared + _DICE_SLACK_PX) / (drawn + _DICE_SLACK_PX))


def _centred(pictures: Tensor, middle: float = _MIDDLE_LEVEL) -> Tensor:
    """N×H×W×3 uint8 as N×3×H×W from -2 to 2."""
    return (pictures.permute(0, 3, 1, 2).float() - middle) * (4 / 255)


class _Served(nn.Module):
    def __init__(self, network: nn.Module, middle: float = _MIDDLE_LEVEL) -> None:
        super().__init__()
        self.network, self.middle = network, middle

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.sigmoid(self.network(_centred(pictures, self.middle)))
