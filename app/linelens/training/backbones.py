"""Pretrained networks, by their names in timm."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn

from linelens.errors import ModelError
from linelens.training.course import as_floats


def pretrained(name: str, afresh: bool, **arguments: Any) -> Any:
    try:
        return timm.create_model(name, pretrained=not afresh, **arguments)
    except Exception as error:  # timm and the hub's client raise many kinds.
        raise ModelError(f"The backbone {name!r} cannot be loaded ({error}). Check its name in timm's list.") from error


class Normalised(nn.Module):
    """A pretrained network that takes N×H×W×3 uint8."""

    mean: Tensor
    std: Tensor

    def __init__(self, body: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.body = body
        self.register_buffer("mean", torch.tensor(mean).reshape(3, 1, 1))
        self.register_buffer("std", torch.tensor(std).reshape(3, 1, 1))

    def forward(self, pictures: Tensor) -> Any:
        return self.body((as_floats(pictures) - self.mean) / self.std)
