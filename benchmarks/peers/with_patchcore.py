"""anomalib's PatchCore with its defaults, taught by its engine and served by its OpenVINO inferencer."""

import os
import time
from functools import cache
from itertools import cycle
from pathlib import Path

import torch
from anomalib.data import Folder
from anomalib.deploy import OpenVINOInferencer
from anomalib.engine import Engine
from anomalib.models import Patchcore
from PIL import Image

from jobs import serve, timed


def teach(good: str, backbone: str, out: str, threads: int) -> float:
    """The seconds that it takes, without the export. The backbone's weights are fetched before the clock starts."""
    torch.set_num_threads(threads)
    # The scores stay raw: normalising them needs faulty parts, and leaves their ranks as they are.
    model = Patchcore(backbone, post_processor=False, evaluator=False, visualizer=False)
    parts = Folder("parts", good, num_workers=0, test_split_mode="none", val_split_mode="none")
    engine = Engine(default_root_dir=out, accelerator="cpu", limit_val_batches=0, enable_progress_bar=False)
    began = time.perf_counter()
    engine.fit(model, datamodule=parts)
    seconds = time.perf_counter() - began
    model.to_onnx(out, input_size=Image.open(next(Path(good).iterdir())).size[::-1])
    return seconds


@cache
def _inferencer(out: str, threads: int) -> OpenVINOInferencer:
    os.chdir(out)  # It writes a cache where it runs.
    return OpenVINOInferencer(next(Path(out).rglob("*.onnx")), "CPU", {"INFERENCE_NUM_THREADS": threads})


def score(frames: list[str], out: str, threads: int) -> list[float]:
    return [float(_inferencer(out, threads).predict(frame).pred_score.item()) for frame in frames]


def inspect(frames: list[str], out: str, threads: int, seconds: float) -> object:
    _inferencer(out, threads)
    torch.set_num_threads(threads)
    turns = cycle(frames)
    return timed(lambda: score([next(turns)], out, threads), seconds)


serve(teach, score, inspect)
