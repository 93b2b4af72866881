"""LineLens alone: every method at every size, by every way in."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from harness import LINELENS, frame_of, median_ms, row, service, table, under_load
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


def _scene(task: str, method: str) -> str:
    return "el" if method == "grid" else task


def _command_ms(task: str, method: str, frame: bytes) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "frame.jpg")).write_bytes(frame)
        command = [LINELENS, "run", task, path, "--option", f"method={method}"]
        return median_ms(partial(subprocess.run, command, check=True, capture_output=True), 0, 1)


def small() -> None:
    """The floor is decoding plus one pass of the bare network at the working scale."""
    inspector = Inspector(device="cpu")
    with service() as running:
        print(f"Ready after {running.ready_s:.1f} s, holding {running.peak_mb():.0f} MB.")
        table("640×512", "Found", "Library", "HTTP", "Floor", "Decode, analyse, encode", "Command", "Frames/s", "p99")
        for task, method in METHODS:
            frame = frame_of(_scene(task, method))
            result = inspector.inspect(task, frame, method=method)
            library = median_ms(partial(inspector.inspect, task, frame, method=method))
            request = running.http.build_request("POST", TASKS[task].path, params={"method": method}, content=frame)
            http, floor = median_ms(partial(running.http.send, request)), ""
            stages = running.http.send(request).raise_for_status().json()["timings_ms"]
            if model := result.call.model(inspector.models):
                picture = scaled(result.frame.picture, result.reply.get("working_scale", 1))
                floor = median_ms(partial(decode, frame)) + median_ms(partial(model.maps, picture))
            load = under_load(request, 3)
            stages = ", ".join(f"{stages[name]:.1f}" for name in ("decode", "analyse", "encode"))
            command = _command_ms(task, method, frame)
            row(
                f"{task} `{method}`",
                result.reply["count"],
                library,
                http,
                floor,
                stages,
                command,
                load.rate,
                load.p99_ms,
            )


def large() -> None:
    """Few components are the small scene enlarged; many are the scene repeated, or 5,000 superpixels."""
    inspector = Inspector(device="cpu")
    table("HTTP", "Found at 1080p", *SIZES, "20 MP over 1080p", "Peak MB", "5 MP: library, command")
    for task, method in METHODS:
        with service() as running:
            for is_crowded in (False, True)[: 1 + (method != "grid")]:
                options = {"method": method} | ({"segments": 5000} if is_crowded and task == "superpixels" else {})
                frames = [frame_of(_scene(task, method), shape, is_crowded) for shape in SIZES.values()]
                posts = [partial(running.http.post, TASKS[task].path, params=options, content=each) for each in frames]
                count = posts[0]().raise_for_status().json()["count"]
                times = [median_ms(lambda post=post: post().raise_for_status(), 0.8, 1) for post in posts]
                library = median_ms(partial(inspector.inspect, task, frames[1], **options), 0.5, 1)
                others = f"{library:.0f}" + ("" if is_crowded else f", {_command_ms(task, method, frames[1]):.0f}")
                row(f"{task} `{method}`", count, *times, times[-1] / times[0], running.peak_mb(), others)
        frame_of.cache_clear()
