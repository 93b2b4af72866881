"""LineLens alone: every method at every size."""

from functools import partial

import httpx
import numpy as np
import orjson

from harness import LONGER, command_ms, frame_of, median_ms, p99, row, service, table, times_ms, under_load
from linelens import Inspector
from linelens.frames.decode import decode
from linelens.frames.resize import scaled
from linelens.tasks.catalogue import TASKS

METHODS = [
    (task.name, name)
    for task in TASKS.values()
    for name, method in task.methods.items()
    if task.name != "regions" and (method.model or not (method.kind and method.needs_model))
]
SIZES = {"1080p": (1080, 1920), "5 MP": (2048, 2448), "20 MP": (3648, 5472)}
CROWDED = [("pv", "unet"), ("grains", "unet"), ("superpixels", "slic")]


def _scene(task: str, method: str) -> str:
    return "el" if method == "grid" else task


def _posted(http: httpx.Client, request: httpx.Request, seconds: float) -> tuple[int, list[float], str]:
    """The count, each request's milliseconds, and the medians of the stages that the replies state."""
    answers: list[httpx.Response] = []
    times = times_ms(lambda: answers.append(http.send(request)), seconds, 1)
    replies = [orjson.loads(answer.raise_for_status().content) for answer in answers]
    stages = (np.median([reply["timings_ms"][name] for reply in replies]) for name in ("decode", "analyse", "encode"))
    return replies[0]["count"], times, ", ".join(f"{ms:.{int(ms < 9.95)}f}" for ms in stages)


def small() -> None:
    """The floor is decoding plus one pass of the bare network at the working scale."""
    inspector = Inspector(device="cpu")
    with service() as running:
        print(f"\nReady after {running.ready_s:.1f} s, holding {running.peak_mb():.0f} MB.")
        lone = ("Library", "Floor", "Over the floor", "HTTP", "p99", "Decode, analyse, encode", "Command")
        table("640×512, ms", "Found", *lone, "Loaded: frames/s", "Loaded: p99")
        for task, method in METHODS:
            frame = frame_of(_scene(task, method))
            result = (inspect := partial(inspector.inspect, task, frame, method=method))()
            library, floor = median_ms(lambda inspect=inspect: inspect().reply, 0.4), ("", "")
            if method == "unet":
                model = result.call.model(inspector.models)
                picture = scaled(result.frame.picture, result.reply.get("working_scale", 1))
                least = median_ms(partial(decode, frame), 0.1) + median_ms(partial(model.maps, picture), 0.4)
                floor = least, library / least
            request = running.http.build_request("POST", TASKS[task].path, params={"method": method}, content=frame)
            load = under_load(request, 1.2, 4)
            count, times, stages = _posted(running.http, request, 1)
            is_default = method == next(iter(TASKS[task].methods))
            command = command_ms(task, frame) if is_default else ""
            http = float(np.median(times)), p99(times), stages
            row(f"{task} `{method}`", count, library, *floor, *http, command, load.rate, load.p99_ms)


def large() -> None:
    """The small scene enlarged, and for some methods also repeated, or in 5,000 superpixels."""
    headings = (heading for size in SIZES for heading in (f"{size}: median, p99", "Stages"))
    with service() as running:
        table("HTTP, ms", "Found in the largest", *headings)
        for task, method in METHODS:
            for is_crowded in (False, True)[: 1 + ((task, method) in CROWDED)]:
                options = {"method": method} | ({"segments": 5000} if is_crowded and task == "superpixels" else {})
                cells = []
                for size, shape in SIZES.items():
                    if (method, size) == ("inception", "20 MP") and LONGER <= 1:  # It takes over ten seconds.
                        cells += ["", ""]
                        continue
                    frame = frame_of(_scene(task, method), shape, is_crowded)
                    request = running.http.build_request("POST", TASKS[task].path, params=options, content=frame)
                    count, times, stages = _posted(running.http, request, 0.6)
                    cells += [f"{np.median(times):.0f}, {p99(times):.0f}", stages]
                row(f"{task} `{method}`" + ", crowded" * is_crowded, count, *cells)
        print(f"\nThe service peaked at {running.peak_mb():.0f} MB.")
    frame_of.cache_clear()
