"""Muon (Jordan et al., 2024), which reaches a given loss in far fewer steps than Adam on small networks.

PyTorch's own takes no convolution kernels and works in bfloat16, which many CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.92
_DECAY = 0.03


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
                direction = _orthogonal(kernel.grad.lerp(velocity, _MOMENTUM).flatten(1))
                kernel.mul_(1 - group["lr"] * _DECAY).sub_(direction.reshape(kernel.shape), alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values near 1, by Newton–Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-7)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix


def muon_and_adam(network: nn.Module, pace: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden kernels that mix channels; Adam for the rest."""
    kernels: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            mixes_channels = parameter.ndim == 4 and parameter.shape[1] > 1
            (kernels if mixes_channels and not name.startswith("head") else rest).append(parameter)
    return [Muon(kernels, 0.02 * pace), torch.optim.AdamW(rest, 0.004 * pace, weight_decay=0, fused=True)]
