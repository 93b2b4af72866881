"""What the one training loop needs to know of an architecture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from linelens.arrays import Array, Rgb
from linelens.inference.card import Card, Source
from linelens.inference.model import Model
from linelens.scenes.scene import Rng

Scores = dict[str, dict[str, float]]
"""By set, then by metric."""


class Course(ABC):
    network: nn.Module
    card: Card
    width: int | None = None
    backbone: str | None = None
    started_from: str | None = None
    inherited_data: Sequence[Source] = ()
    output_names: tuple[str, ...]
    deciding: tuple[str, ...]
    """The metrics whose mean picks the best checkpoint."""

    @abstractmethod
    def batch(self, rng: Rng, held_out: bool = False) -> list[Array]: ...

    @abstractmethod
    def loss(self, network: nn.Module, batch: list[Tensor]) -> Tensor: ...

    @abstractmethod
    def optimisers(self) -> list[torch.optim.Optimizer]: ...

    @abstractmethod
    def served(self, network: nn.Module) -> nn.Module:
        """The network as it is exported: N×H×W×3 uint8 in, probabilities out."""

    @abstractmethod
    def probes(self) -> list[Array]:
        """Real inputs of different shapes: the first traces the graph, and all check it."""

    @abstractmethod
    def score(self, model: Model) -> Scores:
        """On the held-out frames, through the code that serves the model."""

    @abstractmethod
    def illustrate(self, model: Model) -> list[tuple[str, Rgb]]:
        """Some held-out frames with the model's answers, each with a caption."""

    def prepare(self, device: str, is_resumed: bool) -> None:  # noqa: B027
        """Called before the first step, once the network is on its device."""

    def calibrate(self, model: Model) -> dict[str, Any]:
        """Card fields to set from the held-out frames, once training is over."""
        return {}

    def twin(self, network: nn.Module, scratch: Path) -> bytes | None:
        """The served graph in 8-bit integers, where that is quicker. `scratch` is a file to work in."""
        return None

    def merit(self, scores: Scores) -> float:
        values = [each[name] for each in scores.values() for name in self.deciding if name in each]
        return sum(values) / max(len(values), 1)


def weights_file(model_path: Path) -> Path:
    """Where the weights that fine-tuning starts from lie."""
    return model_path.with_suffix(".pt")


def as_floats(pictures: Tensor) -> Tensor:
    """N×H×W×3 uint8 as N×3×H×W from 0 to 1."""
    return pictures.permute(0, 3, 1, 2).float() * (1 / 255)
