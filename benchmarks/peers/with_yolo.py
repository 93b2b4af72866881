"""YOLO26n-seg, untrained, exported to ONNX and run by Ultralytics' own predictor, which decodes the masks.

Its head needs no non-maximum suppression, and gives its best `objects` boxes whatever their scores.
"""

import os
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

from jobs import HOME, serve, timed

# Without these, Ultralytics sends analytics and installs packages by itself.
os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(HOME)}

import cv2
import onnxruntime
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import yaml_model_load
from ultralytics.utils import YAML

from untrained import settle


def _exported(objects: int, height: int, width: int) -> Path:
    path = HOME / f"yolo26n-seg-{objects}-{height}x{width}.onnx"
    if not path.exists():
        torch.manual_seed(0)
        # The name says which scale to take; the copy has one class in place of COCO's 80.
        YAML.save(layout := path.with_suffix(".yaml"), yaml_model_load("yolo26n-seg.yaml") | {"nc": 1})
        model = YOLO(layout, "segment")
        model.model.pt_path = str(path.with_suffix(".pt"))
        settle(model.model, height, width)
        # Random boxes and masks would be empty, and be dropped. These are about 32 px wide, and full.
        head = model.model.model[-1]
        for branches, bias in ((head.one2one_cv2, 2), (head.one2one_cv4, 1)):
            for branch in branches:
                branch[-1].weight.data.zero_().add_(1e-5)
                branch[-1].bias.data.fill_(bias)
        model.export(format="onnx", imgsz=(height, width), max_det=objects, nms=False)
    return path


@cache
def _session(objects: int, height: int, width: int, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Mask decoding needs the cores next.
    return onnxruntime.InferenceSession(_exported(objects, height, width), options, ["CPUExecutionProvider"])


@cache
def _predictor(objects: int, height: int, width: int, threads: int) -> partial:
    model, session = YOLO(_exported(objects, height, width), "segment"), _session(objects, height, width, threads)
    predict = partial(model.predict, conf=0.0, device="cpu", verbose=False)
    # The predictor has no setting for threads, so it is handed a session.
    with patch.object(onnxruntime, "InferenceSession", return_value=session):
        predict(torch.zeros(height, width, 3, dtype=torch.uint8).numpy())
    return predict


def segment(frame: str, objects: int, threads: int, seconds: float) -> object:
    predict = _predictor(objects, *cv2.imread(frame).shape[:2], threads)
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    return timed(lambda: len(predict(cv2.imread(frame))[0].masks), seconds)


def forward(frame: str, objects: int, threads: int, seconds: float) -> object:
    """The network alone: the most that a faster mask decoder could give."""
    shape = cv2.imread(frame).shape[:2]
    session, tensor = _session(objects, *shape, threads), cv2.dnn.blobFromImage(cv2.imread(frame), 1 / 255)

    def run() -> int:
        session.run(None, {"images": tensor})
        return 0

    return timed(run, seconds)


serve(segment, forward)
