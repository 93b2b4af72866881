"""DINOv2 (Oquab et al., 2024), whose features tell flaws from a surface's own marks after few examples."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.training.classifier import pretrained
from linelens.training.networks import LeanUNet, convolution

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PATCH = 14

_CHANNELS = 384
_STAGES = 2
_BLOCKS = 4
"""In each stage. The first shows pits and chips best, the second wide flaws; later blocks lose the place."""
_EXPOSURE = 0.47
_KNOWN_ROWS = 37
"""Of the patches that the backbone has position codes for."""


class Dino(nn.Module):
    """Frozen. timm's own way to other frame sizes cannot be exported."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = pretrained(BACKBONE, afresh=False).requires_grad_(False)
        self.body.blocks = self.body.blocks[: _STAGES * _BLOCKS]
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.body.pretrained_cfg[name]).reshape(3, 1, 1))

    def forward(self, pictures: Tensor, rows: int, columns: int) -> Tensor:
        """N×3×H×W from 0 to 1, at any exposure, as stages×N×rows×columns×C features."""
        body, positions = self.body, self.body.pos_embed
        pictures = (pictures * (_EXPOSURE / pictures.mean((1, 2, 3), keepdim=True).clamp(min=0.1))).clamp(max=1)
        pictures = functional.interpolate(pictures, (rows * PATCH, columns * PATCH), mode="bilinear")
        grid = positions[:, 1:].reshape(1, _KNOWN_ROWS, _KNOWN_ROWS, _CHANNELS).permute(0, 3, 1, 2)
        tokens = body.patch_embed.proj((pictures - self.mean) / self.std)
        tokens = (tokens + functional.interpolate(grid, (rows, columns), mode="bicubic")).flatten(2).transpose(1, 2)
        leader = (body.cls_token + positions[:, :1]).expand(tokens.shape[0], -1, -1)
        tokens, stages = torch.cat([leader, tokens], 1), []
        for stage in range(_STAGES):
            tokens = body.blocks[stage * _BLOCKS : (stage + 1) * _BLOCKS](tokens)
            stages.append(body.norm(tokens)[:, 1:].reshape(tokens.shape[0], rows, columns, _CHANNELS))
        return torch.stack(stages)


class GuidedUNet(LeanUNet):
    """The lean U-Net, with DINOv2's features added where it has shrunk the picture sixteen times."""

    def __init__(self, outputs: int, width: int = 16) -> None:
        super().__init__(outputs, width)
        self.dino = Dino()
        self.hint = nn.Sequential(nn.Dropout2d(0.1), convolution(_STAGES * _CHANNELS, 4 * width, size=1))

    def forward(self, pictures: Tensor) -> Tensor:
        levels = self.encode(pictures)
        features = torch.cat(self.dino(pictures / 4 + 0.5, *levels[3].shape[2:]).unbind(), 3).permute(0, 3, 1, 2)
        levels[3] = levels[3] + self.hint(features)
        return self.decode(levels)
