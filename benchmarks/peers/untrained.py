"""Random weights that cost what trained ones do."""

import torch


def settle(network: torch.nn.Module, height: int, width: int) -> None:
    """Fit the batch norms to noise. Else activations die away to denormal numbers, on which a CPU is slow."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        network.train()(torch.rand(2, 3, height, width))
    network.eval()
