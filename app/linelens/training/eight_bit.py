"""A U-Net's twin in 8-bit integers (Jacob et al., 2018), which a CPU with VNNI runs in about half the time.

ONNX Runtime's integer kernels are quick only on many channels. So the finest layers, which have few, are rewritten to
take several pixels side by side as one.
"""

import copy
import logging
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from linelens import cores
from linelens.arrays import Array
from linelens.inference.device import Device, open_session
from linelens.training.mobile import MobileUNet
from linelens.training.networks import LeanUNet
from linelens.training.rounding import round_kernels

_FOLD = 4
_SUREST_LOGIT = 6.3
"""Beyond it a probability is 0 or 255 in 8 bits anyway, and the steps are better spent within."""
_CHECKED_BATCHES = 3
_MOST_STRAYING = 0.12
"""As a share of the masks' area. The shipped models stray by 0.02 at most, but by 0.06 on cracks, which are all rim."""
_OPERATORS = ["Conv", "Add", "Relu", "Clip", "Concat", "Reshape", "Transpose"]


def aligned(network: LeanUNet) -> LeanUNet:
    """A copy that gives the same answers, by layers that suit the integer kernels."""
    twin = copy.deepcopy(network).cpu().eval()

    def folded(convolution: Any, norm: Any, activation: nn.Module) -> nn.Sequential:
        return nn.Sequential(_Folded(fuse_conv_bn_eval(convolution, norm), activation))

    twin.stem, twin.merge[0] = folded(*twin.stem), folded(*twin.merge[0].children())
    twin.head, twin.enlarge = _Folded(twin.head, nn.Hardtanh(-_SUREST_LOGIT, _SUREST_LOGIT)), _Doubling()
    if isinstance(twin, MobileUNet):
        mobile = twin.mobile
        mobile.conv_stem = folded(mobile.conv_stem, mobile.bn1, mobile.act1)
        mobile.bn1 = mobile.act1 = nn.Identity()
    return twin


def quantised(path: Path, batches: list[Array]) -> bytes | None:
    """The graph in that file, with each layer's range taken from these batches of pictures. It overwrites the file.

    None if its masks stray from the float graph's.
    """
    exact, model = _masks(path, batches), onnx.load(path)
    round_kernels(model, batches)
    # The library advises a step that only other exporters' graphs need.
    logging.disable(logging.WARNING)
    try:
        quantize_static(
            model,
            path,
            _Feeds(batches),
            QuantFormat.QDQ,
            _OPERATORS,
            per_channel=True,
            reduce_range=True,  # CPUs without VNNI would overflow on weights of 8 bits.
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )
    finally:
        logging.disable(logging.NOTSET)
    is_true = np.abs(_masks(path, batches) - exact).sum() < _MOST_STRAYING * exact.sum()
    return path.read_bytes() if is_true else None


def _masks(path: Path, batches: list[Array]) -> Array:
    session = open_session(path.read_bytes(), Device("cpu"), cores.available())
    return np.concatenate([session.run(None, {"pictures": batch})[0][:, 0] for batch in batches[:_CHECKED_BATCHES]])


class _Folded(nn.Module):
    """A convolution and its activation, worked out for `_FOLD` neighbouring pixels of a row at once."""

    def __init__(self, plain: Any, activation: nn.Module) -> None:
        super().__init__()
        (outputs, inputs, rows, columns), stride, padding = plain.weight.shape, plain.stride[0], plain.padding[0]
        self.taken, self.activation = _FOLD * stride, activation
        weight = torch.zeros(_FOLD, outputs, self.taken, inputs, rows, 3)
        for pixel, column in product(range(_FOLD), range(columns)):
            group, place = divmod(stride * pixel + column - padding, self.taken)
            weight[pixel, :, place, :, :, group + 1] = plain.weight.data[..., column]
        self.wide = nn.Conv2d(self.taken * inputs, _FOLD * outputs, (rows, 3), (stride, 1), (padding, 1))
        self.wide.load_state_dict({"weight": weight.flatten(2, 3).flatten(0, 1), "bias": plain.bias.repeat(_FOLD)})

    def forward(self, features: Tensor) -> Tensor:
        answer = self.activation(self.wide(_with_channels(features, self.wide.in_channels)))
        return _with_channels(answer, self.wide.out_channels // _FOLD)


def _with_channels(features: Tensor, channels: int) -> Tensor:
    """Each row's numbers, regrouped into pixels of so many channels. Stored pixel by pixel, nothing moves."""
    pixels = features.permute(0, 2, 3, 1)
    return pixels.reshape(pixels.shape[0], pixels.shape[1], -1, channels).permute(0, 3, 1, 2)


class _Doubling(nn.Module):
    """Nearest-neighbour enlargement by copying whole pixels and rows, which is eight times as quick on integers."""

    def forward(self, features: Tensor) -> Tensor:
        pixels = features.permute(0, 2, 3, 1)
        count, height, width, channels = pixels.shape
        rows = torch.cat([pixels, pixels], 3).reshape(count, height, -1)
        return torch.cat([rows, rows], 2).reshape(count, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)


class _Feeds(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[Array]) -> None:
        self._feeds = ({"pictures": batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)
