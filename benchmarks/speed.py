"""Time each method through the library and through HTTP, and beside its peers, in one run.

    python benchmarks/speed.py [latency] [peers] [published] [large] [line] [soak]

Frames are generated with seeds that no training used. Peers that are not installed are left out.
"""

import asyncio
import importlib.util
import io
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil
from skimage.segmentation import slic as skimage_slic

from linelens import Inspector, cores
from linelens.frames.encode import encode
from linelens.scenes.samples import sample
from linelens.tasks.catalogue import TASKS
from linelens.tasks.superpixels.ers import ErsOptions, ers
from linelens.tasks.superpixels.slic import slic

SEED, PORT = 900, 8765
ROOT = Path(__file__).parents[1]
METHODS = [
    (task.name, name)
    for task in TASKS.values()
    for name, method in task.methods.items()
    if task.name != "regions" and (method.model or not (method.kind and method.needs_model))
]


def median_ms(call: Callable[[], object], rounds: int = 9) -> float:
    call()
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - began))
    return float(np.median(times))


@contextmanager
def service() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with (
        tempfile.TemporaryDirectory() as data,
        httpx.Client(base_url=f"http://127.0.0.1:{PORT}", timeout=300, trust_env=False) as http,
    ):
        command = [
            Path(sys.executable).with_name("linelens"),
            "serve",
            "--port",
            str(PORT),
            "--recipes",
            ROOT / "recipes",
            "--data",
            data,
        ]
        began, process = (
            time.perf_counter(),
            psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
        )
        try:
            while process.poll() is None and not _is_ready(http):
                time.sleep(0.1)
            print(f"ready after {time.perf_counter() - began:.1f} s, holding {process.memory_info().rss / 1e6:.0f} MB")
            yield http, process
        finally:
            process.terminate()
            process.wait()


def _is_ready(http: httpx.Client) -> bool:
    try:
        return http.get("/readyz").is_success
    except httpx.TransportError:
        return False


def latency() -> None:
    inspector = Inspector(device="cpu")
    with service() as (http, _):
        for task, method in METHODS:
            frame = encode(sample("el" if method == "grid" else task, SEED).picture, ".jpg")
            library = median_ms(partial(inspector.inspect, task, frame, method=method))
            served = median_ms(partial(http.post, TASKS[task].path, params={"method": method}, content=frame))
            print(f"{task} {method}, 640×512: library {library:.1f} ms, HTTP {served:.1f} ms")


def peers() -> None:
    """On one thread each."""
    cv2.setNumThreads(1)
    alone, cores.alone = cores.alone, lambda: False
    for shape in ((321, 481), (1080, 1920)):
        picture = sample("grains", SEED, shape).picture
        calls = {"slic": partial(slic, picture, 400), "ers": partial(ers, picture, ErsOptions())}
        calls["scikit-image"] = partial(skimage_slic, picture, 400)
        if importlib.util.find_spec("fast_slic"):
            from fast_slic.avx2 import SlicAvx2

            calls["fast-slic"] = lambda picture=picture: SlicAvx2(400, compactness=10, num_threads=1).iterate(picture)
        print(
            shape,
            *(f"{name} {median_ms(call, 3 if name == 'scikit-image' else 7):.1f} ms;" for name, call in calls.items()),
        )
    cores.alone = alone
    cv2.setNumThreads(-1)


def published() -> None:
    """Beside the published networks, with random weights, on all cores. Needs the extra `train`."""
    if not importlib.util.find_spec("torch"):
        return
    import timm
    import torch

    from linelens.inference.device import Device, open_session
    from linelens.training.networks import UNet

    def network_ms(network: torch.nn.Module, shape: tuple[int, ...]) -> float:
        graph, pictures = io.BytesIO(), torch.zeros(shape)
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            torch.onnx.export(network.eval(), (pictures,), graph, dynamo=False, opset_version=17, input_names=["x"])
        session = open_session(graph.getvalue(), Device("cpu"), cores.available())
        return median_ms(partial(session.run, None, {"x": pictures.numpy()}), 1)

    unet, patches = (
        network_ms(UNet(1), (1, 3, 512, 640)),
        10 * network_ms(timm.create_model("inception_v3"), (200, 3, 75, 75)),
    )
    with service() as (http, _):
        array, road = (
            encode(sample("pv", SEED).picture, ".jpg"),
            encode(sample("cracks", SEED, (500, 500)).picture, ".jpg"),
        )
        ours = median_ms(partial(http.post, "/segment/pv", content=array))
        print(f"published U-Net {unet:.0f} ms, /segment/pv {ours:.0f} ms: {unet / ours:.0f} times")
        ours = median_ms(partial(http.post, "/detect/cracks?method=inception", content=road))
        print(
            f"InceptionV3 on 2,000 patches {patches:.0f} ms, method=inception {ours:.0f} ms: {patches / ours:.0f} times"
        )


def large() -> None:
    """Each in a process of its own, for its peak memory."""
    script = """
import resource, sys, time, numpy as np
from linelens import Inspector
from linelens.scenes.samples import sample
task, method, down, across, zoom = sys.argv[1:3] + list(map(int, sys.argv[3:]))
inspector, tile = Inspector(device="cpu"), sample(task, 900).picture.repeat(zoom, 0).repeat(zoom, 1)
inspector.inspect(task, tile, "rgb", method=method)
for picture in (tile, np.tile(tile, (down, across, 1))):
    began = time.perf_counter()
    count = inspector.inspect(task, picture, "rgb", method=method).reply["count"]
    megapixels = picture.size / 3e6
    pace = 1000 * (time.perf_counter() - began) / megapixels
    print(f"{megapixels:.1f} MP, {count} found, {pace:.0f} ms/MP;", end=" ")
print(f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")
"""
    for case in (
        ("grains", "unet", 5, 3, 2),
        ("cracks", "unet", 8, 16, 1),
        ("superpixels", "ers", 7, 6, 1),
        ("superpixels", "slic", 8, 8, 1),
    ):
        print(
            *case[:2],
            subprocess.check_output([sys.executable, "-c", script, *map(str, case)], text=True),
            end="",
        )


async def _timed(delay: float, request: str, content: bytes = b"") -> tuple[int, float]:
    """On a bare socket: at hundreds of connections an HTTP client costs more than the service."""
    await asyncio.sleep(delay)
    began = time.perf_counter()
    reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
    writer.write(f"{request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content)
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
    writer.close()
    return int(head.split()[1]), 1000 * (time.perf_counter() - began)


async def _load(name: str, delays: list[float], path: str, frame: bytes) -> None:
    probes = (_timed(delay, "GET /healthz") for delay in np.arange(0, max(delays) + 3, 0.1))
    answers = await asyncio.gather(*(_timed(delay, f"POST {path}", frame) for delay in delays), *probes)
    frames, slowest_probe = answers[: len(delays)], max(ms for _, ms in answers[len(delays) :])
    times = np.array([ms for status, ms in frames if status == 200])
    print(name, dict(Counter(status for status, _ in frames)), f"median {np.median(times):.0f} ms,", end=" ")
    print(f"worst {times.max():.0f} ms, {np.mean(times <= 200):.1%} within 200 ms, /healthz {slowest_probe:.0f} ms")


def _peak_mb(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3


def line() -> None:
    frame = encode(sample("grains", SEED).picture, ".jpg")
    huge = encode(np.tile(sample("grains", SEED, (500, 500)).picture[..., 1].repeat(4, 0).repeat(4, 1), (5, 5)), ".jpg")
    with service() as (_, process):
        for name, delays, path, content in (
            ("three cameras in step", list(np.arange(100).repeat(3) / 5), "/inspect/wheat", frame),
            ("overload", list(np.arange(1200) / 300), "/inspect/wheat", frame),
            ("ten of 100 megapixels", [0.0] * 10, "/segment/grains", huge),
        ):
            asyncio.run(_load(name, delays, path, content))
            print(f"  peak {_peak_mb(process):.0f} MB")


def soak() -> None:
    """20,000 small frames of mixed sizes, over four tasks."""
    rng, picture = np.random.default_rng(SEED), sample("grains", SEED).picture
    paths = ("/superpixels?segments=20", "/segment/regions", "/detect/cracks", "/inspect/even-finish")
    with service() as (http, process), ThreadPoolExecutor(3) as pool:
        for thousands in range(4, 21, 4):
            frames = [encode(picture[:height, :width], ".jpg") for height, width in rng.integers(32, 160, (4000, 2))]
            statuses = Counter(
                pool.map(lambda path, frame: http.post(path, content=frame).status_code, cycle(paths), frames)
            )
            print(f"{thousands},000 frames: {dict(statuses)}, {process.memory_info().rss / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, peers, published, large, line, soak)}
    for name in sys.argv[1:] or parts:
        parts[name]()
