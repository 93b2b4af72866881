"""The service under a line's load, under overload, and over a long run."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np

from harness import LONGER, SEED, SMALL, exchange, frame_of, on_the_wire, row, service, table
from linelens.frames.encode import encode
from linelens.scenes.samples import sample


async def _at(delays: list[float], request: bytes, probe: bytes) -> tuple[list[tuple[int, float]], float]:
    """The answers, and the slowest probe meanwhile."""

    async def later(delay: float, wire: bytes) -> tuple[int, float]:
        await asyncio.sleep(delay)
        return await exchange(wire)

    probes = (later(delay, probe) for delay in np.arange(0, max(delays) + 3, 0.1))
    answers = await asyncio.gather(*(later(delay, request) for delay in delays), *probes)
    return answers[: len(delays)], max(ms for _, ms in answers[len(delays) :])


def line() -> None:
    """Only a longer run sends the huge frames."""
    table("Load", "Statuses", "Median, ms", "Within 200 ms", "Slowest `/healthz`, ms", "Peak MB")
    with service() as running:
        build = running.http.build_request
        loads = [
            ("three cameras in step, 5 frames/s each", np.arange(50 * LONGER).repeat(3) / 5, "/inspect/wheat", SMALL),
            ("300 frames/s", np.arange(900) / 300, "/inspect/wheat", SMALL),
            ("ten of 100 MP at once", np.zeros(10), "/segment/grains", (10_000, 10_000)),
        ]
        for name, delays, path, shape in loads[: 3 if LONGER > 1 else 2]:
            content = frame_of("grains", shape)
            wires = map(on_the_wire, (build("POST", path, content=content), build("GET", "/healthz")))
            answers, slowest_probe = asyncio.run(_at(list(delays), *wires))
            times = np.array([ms for status, ms in answers if status == 200])
            statuses = ", ".join(
                f"{count} × {status}" for status, count in Counter(each[0] for each in answers).items()
            )
            row(
                name,
                statuses,
                float(np.median(times)),
                f"{np.mean(times <= 200):.1%}",
                slowest_probe,
                running.peak_mb(),
            )


def soak() -> None:
    """20,000 small frames of mixed sizes, over four tasks."""
    rng, picture = np.random.default_rng(SEED), sample("grains", SEED).picture
    paths = ("/superpixels?segments=20", "/segment/regions", "/detect/cracks", "/inspect/even-finish")
    with service() as running, ThreadPoolExecutor(3) as pool:
        http, process = running.http, running.process
        for thousands in range(4, 21, 4):
            frames = [encode(picture[:height, :width], ".jpg") for height, width in rng.integers(32, 160, (4000, 2))]
            statuses = Counter(
                pool.map(lambda path, frame: http.post(path, content=frame).status_code, cycle(paths), frames)
            )
            print(f"{thousands},000 frames: {dict(statuses)}, {process.memory_info().rss / 1e6:.0f} MB", flush=True)
