"""Check that the GPU answers as the CPU and PyTorch do, and time it beside PyTorch. `make bench-gpu` runs this.

python benchmarks/gpu.py [cuda|cpu-queue] [PYTHON WITH PYTORCH]

With cpu-queue, the same code runs on the CPU. It exits with 1 if an answer differs.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness import LONGER, ROOT, SEED, frame_of, row, service, table, under_load
from linelens.arrays import Array
from linelens.errors import DeviceError
from linelens.frames.frame import as_rgb
from linelens.inference.device import Device, choose, open_session
from linelens.inference.model import Model
from linelens.inference.registry import SHIPPED
from linelens.scenes.samples import sample
from linelens.tasks.catalogue import TASKS

UNETS = ("pv", "grains", "cells", "cracks")
REQUESTS = 8
_SECONDS = 3
_MOST_DIFFERENCE = 0.05
"""Of a probability, on all but a thousandth of the pixels. Newer cards round float32 too (TF32)."""


def answers_at_once(model: Model, pictures: list[Array]) -> list[Array]:
    """As from several requests, so that they share batches."""
    with ThreadPoolExecutor(len(pictures)) as pool:
        return list(pool.map(lambda picture: model.runner.run(picture)[0], pictures))


def difference(ours: Array, theirs: Array) -> float:
    return float(np.quantile(np.abs(np.asarray(ours, np.float32) - theirs), 0.999))


def rate(model: Model, picture: Array, requests: int) -> float:
    def frames(_: int) -> int:
        count = 0
        while time.perf_counter() < began + _SECONDS * LONGER:
            count += len(model.runner.run(picture)[0])
        return count

    answers_at_once(model, [picture] * requests)
    began = time.perf_counter()
    with ThreadPoolExecutor(requests) as pool:
        return sum(pool.map(frames, range(requests))) / (time.perf_counter() - began)


def networks(device: Device, torch_python: str) -> bool:
    """The bare U-Nets on 640×512 frames. True if all answers agree."""
    pictures = {name: as_rgb(sample(name, SEED).picture)[None] for name in UNETS}
    with tempfile.TemporaryDirectory() as folder:
        for name, picture in pictures.items():
            np.save(Path(folder, name), picture)
        arguments = ("cpu" if device.is_cpu else "cuda", str(_SECONDS * LONGER), folder)
        torch = json.loads(subprocess.check_output([torch_python, ROOT / "benchmarks/gpu_torch.py", *arguments]))
        by_torch = {name: np.load(Path(folder, f"{name}.torch.npy")) for name in UNETS}
    print(f"On {torch['card']}.")
    devices, worst, rates = [device, *([] if device.is_cpu else [replace(device, fp16=True)])], 0.0, {}
    table("Difference", "From the CPU", "From PyTorch")
    for name, picture in pictures.items():
        # Each request is another picture, so an answer that goes to the wrong one shows.
        turned = [np.ascontiguousarray(each) for each in (picture, picture[:, ::-1], picture[:, :, ::-1])]
        session = open_session((SHIPPED / f"{name}.onnx").read_bytes(), Device("cpu"), 1)
        by_cpu = np.array([session.run(None, {"pictures": each})[0] for each in turned])
        for each in devices:
            model = Model(SHIPPED / f"{name}.onnx", replace(each, batch_delay_ms=100))
            ours = answers_at_once(model, turned)
            differences = difference(ours, by_cpu), difference(ours[0], by_torch[name])
            worst = float(np.max([worst, *differences]))
            row(f"{name}{', fp16' * each.fp16}", *(f"{value:.5f}" for value in differences))
            model = Model(SHIPPED / f"{name}.onnx", each)
            rates.setdefault(name, []).extend(rate(model, picture, n) for n in (1, REQUESTS)[each.fp16 :])
    ways = ("one at a time", f"{REQUESTS} at once", f"{REQUESTS} at once, fp16")[: len(devices) + 1]
    table("Frames/s, ours / PyTorch", *ways)
    for name in UNETS:
        row(
            name,
            *(f"{ours:.1f} / {theirs:.1f}" for ours, theirs in zip(rates[name], torch["rates"][name], strict=True)),
        )
    return worst <= _MOST_DIFFERENCE


def whole_requests(device: Device) -> None:
    """Through HTTP, the workers and the GPU's process, with decoding and measuring."""

    def counted(name: str) -> float:
        time.sleep(0.3)  # The service asks the GPU's process four times a second.
        return float(running.http.get("/metrics").text.partition(f"\nlinelens_{name} ")[2].split()[0])

    with service(more=("--device", device.kind)) as running:
        table("Whole requests", "Frames/s", "p99, ms", "Pictures a run")
        for name in UNETS:
            request = running.http.build_request("POST", TASKS[name].path, content=frame_of(name))
            runs, pictures = counted("gpu_runs_total"), counted("gpu_pictures_total")
            load = under_load(request, _SECONDS, clients=int(counted("workers")) + 2)
            batch = (counted("gpu_pictures_total") - pictures) / (counted("gpu_runs_total") - runs)
            row(name, load.rate, load.p99_ms, batch)


def main(kind: str = "cuda", torch_python: str = str(ROOT / ".venv-train/bin/python")) -> str | None:
    try:
        device = choose(Device(kind))
    except DeviceError as error:
        return f"{error} Without a GPU, `make bench-gpu DEVICE=cpu-queue` runs the same on the CPU."
    do_agree = networks(device, torch_python)
    whole_requests(device)
    return None if do_agree else f"An answer differs by more than {_MOST_DIFFERENCE}."


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
