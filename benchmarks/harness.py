"""Frames, timers, servers and load for the speed benchmarks. Everything stays on loopback."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil

from linelens.frames.encode import encode
from linelens.scenes.samples import sample

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("DATA", ROOT.parent / "shared/data")).resolve()
LINELENS = Path(sys.executable).with_name("linelens")
SEED = 900
"""No training or tuning used this seed."""
PORT = int(os.environ.get("BENCH_PORT", 8765))
"""This port and the next two must be free."""
LONGER = float(os.environ.get("LONGER", 1))
"""Every measurement runs this many times as long."""
SMALL = (512, 640)


@cache
def frame_of(scene: str, shape: tuple[int, int] = SMALL, is_crowded: bool = False) -> bytes:
    """A JPEG: the small scene enlarged, or else repeated."""
    picture = sample(scene, SEED).picture
    if is_crowded:
        return encode(np.tile(picture, (8, 9, 1))[: shape[0], : shape[1]], ".jpg")
    if shape != SMALL:
        picture = cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_CUBIC)
        picture = cv2.add(picture, np.random.default_rng(SEED).integers(0, 5, picture.shape, np.uint8))
    return encode(picture, ".jpg")


def times_ms(call: Callable[[], object], seconds: float = 0.6, least: int = 3) -> list[float]:
    """Of one call after another, for that long."""
    times: list[float] = []
    while not times or len(times) < least * LONGER or sum(times) < 1000 * seconds * LONGER:
        began = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - began))
    return times


def median_ms(call: Callable[[], object], seconds: float = 0.6, least: int = 3) -> float:
    return float(np.median(times_ms(call, seconds, least)))


def command_ms(job: object, frame: bytes, **options: object) -> float:
    """Of `linelens run` on one file, with its start."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "frame.jpg")).write_bytes(frame)
        flags = [f"--option={name}={value}" for name, value in options.items()]
        began = time.perf_counter()
        ended = subprocess.run([LINELENS, "run", job, path, *flags], capture_output=True, check=False)
        if ended.returncode > 1:  # 1 is a part that failed its recipe.
            raise RuntimeError(ended.stderr.decode())
        return 1000 * (time.perf_counter() - began)


def p99(times: Sequence[float]) -> float:
    """By rank, so of under 100 times it is the longest."""
    return float(np.percentile(times, 99, method="inverted_cdf"))


@dataclass
class Served:
    http: httpx.Client
    process: psutil.Popen
    ready_s: float

    def peak_mb(self) -> float:
        """Of all its processes since it was last asked. Pages that they share count once."""
        total_kb = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(OSError, KeyError):  # It may just have ended.
                folder = Path(f"/proc/{process.pid}")
                lines = ((folder / "status").read_text() + (folder / "smaps_rollup").read_text()).splitlines()
                kb = {line.split(":")[0]: int(line.split()[1]) for line in lines if line.endswith(" kB")}
                (folder / "clear_refs").write_text("5")
                total_kb += kb["Pss"] + kb["VmHWM"] - kb["VmRSS"]
        return total_kb / 1e3


@contextmanager
def served(
    command: Sequence[object], probe: str, folder: Path = ROOT, port: int = PORT, **environment: str
) -> Iterator[Served]:
    log, began = tempfile.TemporaryFile("w+"), time.perf_counter()  # noqa: SIM115
    process = psutil.Popen(list(map(str, command)), cwd=folder, env=os.environ | environment, stdout=log, stderr=log)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as http:
            while True:
                if process.poll() is not None or time.perf_counter() > began + 300:
                    log.seek(0)
                    raise RuntimeError(f"{command} did not start:\n{log.read()[-2000:]}")
                with suppress(httpx.TransportError):
                    if http.get(probe).is_success:
                        break
                time.sleep(0.1)
            yield Served(http, process, time.perf_counter() - began)
    finally:
        log.close()
        family = [*process.children(recursive=True), process] if process.poll() is None else []
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        psutil.wait_procs(family, 2)


@contextmanager
def service(*before: object, port: int = PORT, more: Sequence[object] = ()) -> Iterator[Served]:
    """`before` is a command to run it under, and `more` are flags, which overrule the usual ones."""
    with tempfile.TemporaryDirectory() as data:
        flags = ("--port", port, "--recipes", "recipes", "--data", data, "--device", "cpu", *more)
        with served([*before, LINELENS, "serve", *flags], "/readyz", port=port) as running:
            yield running


def on_the_wire(request: httpx.Request) -> bytes:
    headers = b"".join(b"%s: %s\r\n" % pair for pair in request.headers.raw)
    return b"%s %s HTTP/1.1\r\n%s\r\n%s" % (request.method.encode(), request.url.raw_path, headers, request.read())


async def exchange(request: bytes, port: int = PORT) -> tuple[int, float]:
    """The status and the milliseconds. On a bare socket: under load, an HTTP client costs more than the service."""
    began = time.perf_counter()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(request)
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
    writer.close()
    return int(head.split()[1]), 1000 * (time.perf_counter() - began)


@dataclass
class Load:
    rate: float
    p99_ms: float
    own_cores: float
    """What the load generator took."""


def under_load(request: httpx.Request, seconds: float = 5, clients: int = 6, ports: Sequence[int] = (PORT,)) -> Load:
    """Each client sends its next frame as soon as it has an answer."""
    wire, times = on_the_wire(request), []

    async def client(until: float, port: int) -> None:
        while time.perf_counter() < until:
            status, ms = await exchange(wire, port)
            if status != 200:
                raise RuntimeError(f"{request.url} answered {status}")
            times.append(ms)

    async def crowd(length: float) -> None:
        await asyncio.gather(
            *(client(time.perf_counter() + length, ports[each % len(ports)]) for each in range(clients))
        )

    asyncio.run(crowd(0.3))
    times.clear()
    began, spent = time.perf_counter(), time.process_time()
    asyncio.run(crowd(seconds * LONGER))
    took = time.perf_counter() - began
    return Load(len(times) / took, p99(times), (time.process_time() - spent) / took)


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|" + "---|" * len(headings))


def row(*cells: object) -> None:
    """Of a Markdown table, with fractions to about three digits."""
    texts = (
        f"{cell:.{int(cell < 9.95) + int(cell < 99.5)}f}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("|", " | ".join(texts), "|", flush=True)
