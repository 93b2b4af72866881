"""Training of the crack patch classifier: InceptionV3's frozen lower layers under a small head."""

import cv2
import numpy as np
from torch import Tensor, nn

from linelens.arrays import Array
from linelens.scenes.scene import Rng
from linelens.tasks.cracks.inception import MIDDLE
from linelens.training.backbones import pretrained
from linelens.training.networks import convolution
from linelens.training.plan import Plan
from linelens.training.samples import Sample
from linelens.training.segmenter import SegmenterCourse

_BACKBONE = "inception_v3.tv_in1k"
_KEPT = (
    "Conv2d_1a_3x3",
    "Conv2d_2a_3x3",
    "Conv2d_2b_3x3",
    "Pool1",
    "Conv2d_3b_1x1",
    "Conv2d_4a_3x3",
    "Pool2",
    "Mixed_5b",
)


class _PatchNetwork(nn.Module):
    def __init__(self, backbone: str, afresh: bool) -> None:
        super().__init__()
        whole = pretrained(backbone, afresh)
        self.trunk = nn.Sequential(*(getattr(whole, name) for name in _KEPT)).requires_grad_(False)
        for layer in self.trunk.modules():
            # Padding keeps the features on the frame's own grid, and changes none of them inside it.
            if isinstance(layer, nn.Conv2d | nn.MaxPool2d) and layer.kernel_size in (3, (3, 3)):
                layer.padding = (1, 1)
        self.mix = nn.Sequential(convolution(256, 64, size=1), convolution(64, 64), convolution(64, 64))
        self.head = nn.Conv2d(64, 4, 3, padding=1)

    def forward(self, centred: Tensor) -> Tensor:
        logits = nn.functional.pixel_shuffle(self.head(self.mix(self.trunk.eval()(centred / 2))), 2)
        return nn.functional.interpolate(logits, scale_factor=4, mode="bilinear")


class InceptionCourse(SegmenterCourse):
    method = "inception"

    def _build(self, plan: Plan) -> None:
        self.backbone = _BACKBONE
        self.card = self.card.model_copy(update={"kind": "patches"})
        self.network = _PatchNetwork(_BACKBONE, plan.afresh)

    def _crop(self, rng: Rng, sample: Sample) -> tuple[Array, ...]:
        picture, targets, *rest = super()._crop(rng, sample)
        return picture, cv2.dilate((targets[0] > 0.5).astype(np.float32), MIDDLE)[None], *rest
