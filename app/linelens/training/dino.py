"""DINOv2 (Oquab et al., 2024), whose features tell flaws from a surface's own marks after few examples."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from linelens.training.backbones import pretrained

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PATCH = 14

_CHANNELS = 384
_STAGES = 2
_BLOCKS = 4
"""In each stage. The first shows pits and chips best, the second wide flaws; later blocks lose the place."""
FEATURES = _STAGES * _CHANNELS
_EXPOSURE = 0.52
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
        # Bright pixels count for more, so that a dark belt around the part does not raise the gain.
        exposure = pictures.square().mean((1, 2, 3), keepdim=True) / (pictures.mean((1, 2, 3), keepdim=True) + 1e-3)
        pictures = pictures * (_EXPOSURE / exposure.clamp(min=0.1))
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
