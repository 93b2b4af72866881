"""PyTorch's side of gpu.py. It runs in training's environment, since the two need not agree on CUDA's libraries.

python benchmarks/gpu_torch.py DEVICE SECONDS FOLDER

For each FOLDER/NAME.npy, a picture, it writes the answer of the shipped U-Net NAME to NAME.torch.npy. It prints the
card's name and the frames a second as JSON. Pictures and answers cross to and from the device, as the service's do.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch

from linelens.inference.card import read_card
from linelens.inference.registry import SHIPPED
from linelens.training.mobile import MobileUNet
from linelens.training.segmenter import _Served

BATCH = 8


def network_of(name: str, device: str) -> torch.nn.Module:
    card = read_card(SHIPPED / f"{name}.json")
    network = MobileUNet(len(card.outputs), card.training.width, download=False)
    network.load_state_dict(torch.load(SHIPPED / f"{name}.pt", "cpu"))
    return _Served(network).eval().to(device, memory_format=torch.channels_last)


@torch.inference_mode()
def answer(network: torch.nn.Module, pictures: np.ndarray, device: str, is_half: bool = False) -> np.ndarray:
    with torch.autocast(device, torch.float16, enabled=is_half):
        return network(torch.from_numpy(pictures).to(device)).cpu().numpy()


def rate(network: torch.nn.Module, pictures: np.ndarray, device: str, is_half: bool, seconds: float) -> float:
    for _ in range(3 if device == "cuda" else 1):  # cuDNN chooses its algorithms.
        answer(network, pictures, device, is_half)
    began, frames = time.perf_counter(), 0
    while time.perf_counter() < began + seconds:
        frames += len(answer(network, pictures, device, is_half))
    return frames / (time.perf_counter() - began)


def main(device: str, seconds: float, folder: Path) -> None:
    torch.backends.cudnn.benchmark = True
    rates = {}
    for path in sorted(folder.glob("*.npy")):
        network, picture = network_of(path.stem, device), np.load(path)
        np.save(path.with_suffix(".torch.npy"), answer(network, picture, device))
        ways = [(1, False), (BATCH, False), *([(BATCH, True)] if device == "cuda" else [])]
        rates[path.stem] = [rate(network, picture.repeat(count, 0), device, half, seconds) for count, half in ways]
    print(json.dumps({"card": torch.cuda.get_device_name() if device == "cuda" else "the CPU", "rates": rates}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), Path(sys.argv[3]))
