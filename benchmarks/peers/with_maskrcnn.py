"""torchvision's Mask R-CNN (ResNet-50 FPN), untrained, as ONNX, with torchvision's own pasting of the masks.

It gives its best `objects` boxes whatever their scores. Two choices favour it: the frame is not enlarged to the usual
800 px, and masks are pasted outside the graph, where that is several times as fast.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch
from torchvision.models.detection import maskrcnn_resnet50_fpn
from torchvision.models.detection.roi_heads import paste_masks_in_image

from jobs import HOME, serve, timed
from untrained import settle


def _exported(objects: int, height: int, width: int) -> Path:
    path = HOME / f"maskrcnn-{objects}-{height}x{width}.onnx"
    if not path.exists():
        torch.manual_seed(0)
        sides = {"min_size": min(height, width), "max_size": max(height, width)}
        network = maskrcnn_resnet50_fpn(
            weights_backbone=None, num_classes=2, box_score_thresh=0, box_detections_per_img=objects, **sides
        )
        settle(network.backbone, height // 2, width // 2)
        # Random shifts would move the boxes out of the frame, and random logits would round most scores to 0.
        for layer in (network.rpn.head.bbox_pred, *network.roi_heads.box_predictor.children()):
            layer.weight.data *= 1e-3
        network.transform.postprocess = lambda found, *_: found
        pictures = torch.rand(1, 3, height, width)
        with torch.no_grad():
            torch.onnx.export(network.eval(), (pictures,), path, dynamo=False, opset_version=17, input_names=["x"])
    return path


@cache
def _session(objects: int, height: int, width: int, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(_exported(objects, height, width), options, ["CPUExecutionProvider"])


def segment(frame: str, objects: int, threads: int, seconds: float) -> object:
    shape = cv2.imread(frame).shape[:2]
    session = _session(objects, *shape, threads)
    torch.set_num_threads(threads)

    def count() -> int:
        tensor = cv2.dnn.blobFromImage(cv2.imread(frame), np.float32(1 / 255), swapRB=True)
        boxes, _, _, masks = map(torch.from_numpy, session.run(None, {"x": tensor}))
        return len(paste_masks_in_image(masks, boxes, shape) > 0.5)

    return timed(count, seconds)


serve(segment)
