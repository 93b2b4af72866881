"""Rounds a graph's kernels to few bits, so that each weight's error is made up for by those not yet rounded.

This is GPTQ (Frantar et al., 2023). Rounding each weight to its nearest step dims faint cracks until they are lost.
"""

import copy

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn.functional import pad, unfold

from linelens import cores
from linelens.arrays import Array
from linelens.inference.device import Device, open_session

_STEPS = 64
"""Each side of zero, as ONNX Runtime has them in its reduced range."""
_DAMPING = 1e-3
_PLACES = 2000
"""Of each batch, at which a layer's inputs are sampled."""


def round_kernels(model: onnx.ModelProto, batches: list[Array]) -> None:
    """Changes the convolutions' weights and biases in place. The batches are typical pictures."""
    stored = {each.name: each for each in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type == "Conv" and len(stored.keys() & node.input) == 2]
    for layer, moments in zip(layers, _input_moments(model, layers, batches), strict=True):
        kernel, bias = (stored[name] for name in layer.input[1:])
        exact = np.c_[numpy_helper.to_array(kernel).reshape(*bias.dims, -1), numpy_helper.to_array(bias)]
        by_group = torch.tensor(exact.reshape(len(moments), -1, exact.shape[1]), dtype=torch.double)
        weights = _rounded(by_group, moments).flatten(0, 1).float().numpy()
        kernel.raw_data, bias.raw_data = weights[:, :-1].tobytes(), weights[:, -1].tobytes()


def _input_moments(model: onnx.ModelProto, layers: list[onnx.NodeProto], batches: list[Array]) -> list[Tensor]:
    """For each layer, groups×n×n: the sums of products of the n numbers under its kernel, of which the last is 1."""
    probe, names = copy.deepcopy(model), list({layer.input[0] for layer in layers})
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = open_session(probe.SerializeToString(), Device("cpu"), cores.available())
    moments, chance = [torch.zeros(1).double()] * len(layers), torch.Generator().manual_seed(0)
    for batch in batches:
        seen = dict(zip(names, session.run(names, {"pictures": batch}), strict=True))
        for index, layer in enumerate(layers):
            shape = {each.name: helper.get_attribute_value(each) for each in layer.attribute}
            features = torch.from_numpy(seen[layer.input[0]])
            places = unfold(features, shape["kernel_shape"], 1, shape["pads"][:2], shape["strides"]).mT.flatten(0, 1)
            places = places[torch.randperm(len(places), generator=chance)[:_PLACES]]
            inputs = pad(places.reshape(len(places), shape["group"], -1).transpose(0, 1), (0, 1), value=1)
            moments[index] = moments[index] + inputs.mT @ inputs
    return moments


def _rounded(weights: Tensor, moments: Tensor) -> Tensor:
    """`weights` is groups×outputs×n, with the biases last, which stay unrounded."""
    damping = _DAMPING * moments.diagonal(0, 1, 2).mean(1)[:, None, None] * torch.eye(moments.shape[1])
    shares = torch.linalg.cholesky(torch.linalg.inv(moments + damping), upper=True)
    largest, place = weights[..., :-1].abs().max(2)
    step, exact = largest.clamp(min=1e-12) / _STEPS, weights.clone()
    for column in range(weights.shape[2] - 1):
        # Each output's largest weight stays, since the steps are later worked out from it.
        wanted = torch.where(place == column, exact[..., column], weights[..., column])
        error = weights[..., column] - (wanted / step).round().clamp(-_STEPS, _STEPS) * step
        weights -= error[..., None] * (shares[:, column] / shares[:, column, column, None])[:, None]
    return weights
