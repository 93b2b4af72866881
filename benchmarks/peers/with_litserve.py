"""Our crack network behind LitServe, one worker a core: one pass at full size, and one mask in the reply.

    python with_litserve.py PORT GRAPH

It measures nothing, does not look for wide cracks at a coarser scale, and does not check that the frame is usable.
"""

import json
import os
import sys
from pathlib import Path

import cv2
import litserve
import numpy as np
import onnxruntime
from fastapi import Request
from pycocotools import mask as coco

CARD = Path(__file__).parents[2] / "models/cracks.json"


class Api(litserve.LitAPI):
    def setup(self, device: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        cv2.setNumThreads(1)
        self.session = onnxruntime.InferenceSession(sys.argv[2], options)
        self.threshold = json.loads(CARD.read_text())["threshold"]

    def decode_request(self, request: Request) -> np.ndarray:
        return cv2.imdecode(np.frombuffer(request["frame"].file.read(), np.uint8), cv2.IMREAD_COLOR_RGB)

    def predict(self, picture: np.ndarray) -> np.ndarray:
        (confidence,) = self.session.run(None, {self.session.get_inputs()[0].name: picture[None]})
        return confidence.reshape(picture.shape[:2]) > self.threshold

    def encode_response(self, mask: np.ndarray) -> dict:
        encoded = coco.encode(np.asfortranarray(mask.view(np.uint8)))
        return {"size": encoded["size"], "counts": encoded["counts"].decode()}


if __name__ == "__main__":
    server = litserve.LitServer(Api(), accelerator="cpu", workers_per_device=len(os.sched_getaffinity(0)))
    server.run("127.0.0.1", int(sys.argv[1]), num_api_servers=1, log_level="warning", generate_client_file=False)
