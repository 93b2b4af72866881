"""A U-Net that pretrained features guide, for defects, of which there are seldom many examples."""

import torch
from torch import Tensor, nn

from linelens.training.dino import FEATURES, Dino
from linelens.training.networks import SlimUNet, convolution


class GuidedUNet(SlimUNet):
    """The slim U-Net, with DINOv2's features added where it has shrunk the picture sixteen times."""

    def __init__(self, outputs: int, width: int = 16) -> None:
        super().__init__(outputs, width)
        self.dino = Dino()
        self.hint = nn.Sequential(nn.Dropout2d(0.1), convolution(FEATURES, 4 * width, size=1))

    def forward(self, pictures: Tensor) -> Tensor:
        levels = self.encode(pictures)
        features = torch.cat(self.dino(pictures / 4 + 0.5, *levels[3].shape[2:]).unbind(), 3).permute(0, 3, 1, 2)
        levels[3] = levels[3] + self.hint(features)
        return self.decode(levels)
