"""A slim U-Net from a lean one: it takes over the layers that both have, and imitates the rest."""

from collections.abc import Sequence
from itertools import cycle, islice

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss

from linelens.training.networks import LeanUNet, SlimUNet
from linelens.training.optimiser import muon_and_adam

_PICTURES_A_STEP = 2
_ROUNDS = 4
_WEIGHT = 4


def take_over(pupil: SlimUNet, teacher: LeanUNet, pictures: Tensor) -> None:
    """Copy the shared layers, and fit each split one alone to the layer that it replaces.

    That takes seconds, and gets as far as many minutes of training the whole.
    """
    shared = {name: values for name, values in teacher.state_dict().items() if not name.startswith(pupil.SPLIT)}
    pupil.load_state_dict(pupil.state_dict() | shared)
    losses: list[Tensor] = []

    def imitate(name: str, inputs: Sequence[Tensor], output: Tensor) -> None:
        with torch.enable_grad():
            losses.append(mse_loss(pupil.get_submodule(name)(*inputs), output) / output.var())

    hooks = [
        teacher.get_submodule(name).register_forward_hook(lambda _, *seen, name=name: imitate(name, *seen))
        for name in pupil.SPLIT
    ]
    optimisers = muon_and_adam(
        nn.ModuleDict({name.replace(".", ""): pupil.get_submodule(name) for name in pupil.SPLIT}), 2
    )
    groups = pictures.split(_PICTURES_A_STEP)
    steps = _ROUNDS * len(groups)
    schedules = [torch.optim.lr_scheduler.LinearLR(each, 1, 0.01, steps) for each in optimisers]
    for group in islice(cycle(groups), steps):
        losses.clear()
        pupil.zero_grad()
        with torch.no_grad():
            teacher(group)
        torch.autograd.backward(losses)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
    for hook in hooks:
        hook.remove()


def imitation_loss(logits: Tensor, teacher: nn.Module, pictures: Tensor) -> Tensor:
    """For the mask and the core; the teacher's other outputs mean nothing outside objects."""
    with torch.no_grad():
        taught = teacher(pictures)[:, :2].float().sigmoid()
    return _WEIGHT * cross_entropy(logits[:, :2], taught)
