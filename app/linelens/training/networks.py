"""The segmentation networks. All map N×3×H×W floats to N×outputs×H×W logits."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = convolution(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.body(features))


class LeanUNet(nn.Module):
    """A U-Net that never convolves at full resolution, where a CPU spends most of its time.

    A stride-2 stem and a pixel-shuffle head keep one-pixel detail; skips are added, not joined.
    Sides must be multiples of 32.
    """

    def __init__(self, outputs: int, width: int = 16) -> None:
        super().__init__()
        channels = [width * factor for factor in (1, 2, 3, 4, 6)]
        depths = (1, 1, 2, 2)
        self.stem = convolution(3, width, stride=2, size=4)
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, 2), *(_Residual(coarse) for _ in range(depth)))
            for (fine, coarse), depth in zip(pairwise(channels), depths, strict=True)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(channels))
        self.enlarge: nn.Module = nn.Upsample(scale_factor=2)
        self.merge = nn.ModuleList(convolution(fine, fine) for fine in channels[:-1])
        self.head: nn.Module = nn.Conv2d(width, 4 * outputs, 3, padding=1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.decode(self.encode(pictures))

    def encode(self, pictures: Tensor) -> list[Tensor]:
        """The features of each level, the finest first."""
        levels = [self.stem(pictures)]
        for down in self.down:
            levels.append(down(levels[-1]))
        return levels

    def decode(self, levels: list[Tensor]) -> Tensor:
        features = levels[-1]
        for level in reversed(range(len(self.merge))):
            coarse = self.enlarge(self.narrow[level](features))
            features = self.merge[level](levels[level] + coarse)
        return _pixel_shuffle(self.head(features))


class SlimUNet(LeanUNet):
    """The lean U-Net in three fifths of the time: its costliest convolutions are split, as in MobileNet.

    The coarse levels, which hold most of the weights and take little time, stay whole.
    """

    SPLIT = ("merge.0", "merge.1", "merge.2", "down.0.1.body", "down.1.1.body", "head")

    def __init__(self, outputs: int, width: int = 16) -> None:
        super().__init__(outputs, width)
        for name, level in zip(self.SPLIT, (1, 2, 3, 2, 3), strict=False):
            channels = width * level
            hidden = channels * (level + 1) // 2
            widen = nn.Conv2d(channels, hidden, 1, bias=False)
            layers = (widen, _by_channel(hidden), nn.ReLU(inplace=True), *convolution(hidden, channels, size=1))
            self.set_submodule(name, nn.Sequential(*layers))
        self.head = nn.Sequential(_by_channel(width), nn.Conv2d(width, 4 * outputs, 1))


def _by_channel(channels: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels)


def _pixel_shuffle(planes: Tensor) -> Tensor:
    """As PyTorch's by 2, in two steps for which ONNX Runtime has fast paths."""
    count, _, height, width = planes.shape
    rows = planes.reshape(-1, 2, height * width).transpose(1, 2).reshape(-1, 2, height, 2 * width)
    return rows.transpose(1, 2).reshape(count, -1, 2 * height, 2 * width)


class UNet(nn.Module):
    """The five-level U-Net of Ronneberger et al. (2015), with batch norm; 64 is the published width."""

    def __init__(self, outputs: int, width: int = 64) -> None:
        super().__init__()
        channels = [width << level for level in range(5)]
        self.down = nn.ModuleList(self._pair(a, b) for a, b in pairwise([3, *channels]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * fine, fine, 2, 2) for fine in channels[:-1])
        self.merge = nn.ModuleList(self._pair(2 * fine, fine) for fine in channels[:-1])
        self.head = nn.Conv2d(width, outputs, 1)

    @staticmethod
    def _pair(inputs: int, outputs: int) -> nn.Sequential:
        return nn.Sequential(convolution(inputs, outputs), convolution(outputs, outputs))

    def forward(self, pictures: Tensor) -> Tensor:
        features, skips = self.down[0](pictures), []
        for down in list(self.down)[1:]:
            skips.append(features)
            features = down(functional.max_pool2d(features, 2))
        for level in reversed(range(len(skips))):
            features = self.merge[level](torch.cat([skips[level], self.up[level](features)], dim=1))
        logits: Tensor = self.head(features)
        return logits
