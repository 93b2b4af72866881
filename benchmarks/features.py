"""What regions, calibration, grading, recipes, batches and teaching cost: small, and at ten times the size."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from harness import LINELENS, LONGER, SEED, SMALL, command_ms, frame_of, median_ms, row, service, table
from linelens import Inspector
from linelens.arrays import Rgb
from linelens.calibration.markers import DICTIONARY
from linelens.frames.encode import encode
from linelens.scenes.flight import Flight, Plan
from linelens.scenes.parts import part_scene
from linelens.scenes.samples import sample
from linelens.scenes.scene import Materials, Shape
from linelens.tasks.catalogue import TASKS

LARGE = (1620, 2024)
"""Ten times the pixels of the small frame."""

BATCHES = (10, 100)
_BY_COMMAND = ("grains, no options", "`classifier`")

_RECIPE = """
reference = "{name}.jpg"
calibration = {{ mm_per_px = 0.1, frame_size = [{width}, {height}] }}

[[checks]]
name = "pits"
task = "regions"
options = {{ roi = {box}, polarity = "dark" }}
limits = [{{ field = "count", max = 4 }}]

[[checks]]
name = "cracks"
task = "cracks"
options = {{ roi = {triangle} }}
limits = [{{ field = "summary.total_length_mm", max = 5 }}]

[[checks]]
name = "outline"
task = "regions"
options = {{ polarity = "bright" }}
limits = [{{ field = "measurements.length_mm", min = 10 }}]
"""


def _at(shape: Shape, *shares: tuple[float, float]) -> list[int]:
    """x, y, x, y, … from shares of the frame's width and height."""
    return (np.array(shares) * shape[::-1]).astype(int).ravel().tolist()


@cache
def _tray(shape: Shape, target: str = "") -> bytes:
    """Kernels of one size, so ten times as many in the large frame, with a coin or a marker among them."""
    picture: Rgb = np.tile(sample("grains", SEED).picture, (4, 4, 1))[: shape[0], : shape[1]].copy()
    if target == "coin":
        picture[20:220, 20:220] = np.median(picture, axis=(0, 1))
        cv2.circle(picture, (120, 120), 75, (205, 205, 210), cv2.FILLED, cv2.LINE_AA)
    if target == "marker":
        picture[20:200, 20:200] = np.pad(cv2.aruco.generateImageMarker(DICTIONARY, 0, 144), 18, "maximum")[..., None]
    return encode(picture, ".jpg")


def _temperatures(shape: Shape) -> bytes:
    grey = np.tile(sample("pv", SEED).picture.mean(2, np.float32), (4, 4))[: shape[0], : shape[1]]
    return cv2.imencode(".tiff", 20 + grey / 8)[1].tobytes()


def _calls(shape: Shape) -> Iterator[tuple[str, str, bytes, dict[str, object]]]:
    """A title, the task, the frame and the options."""

    def at(*shares: tuple[float, float]) -> str:
        return ",".join(map(str, _at(shape, *shares)))

    tray, corners = _tray(shape), ((0.15, 0.05), (0.85, 0.05), (0.98, 0.95), (0.02, 0.95))
    polygon = ";".join(map(at, corners))
    yield "grains, no options", "grains", tray, {}
    yield "a polygon with an exclusion", "grains", tray, {"roi": polygon, "exclude": at((0.4, 0.4), (0.6, 0.6))}
    yield "`plane`", "grains", tray, {"plane": at(*corners), "plane_mm": "90,70"}
    yield "`coin_mm`", "grains", _tray(shape, "coin"), {"coin_mm": 23}
    yield "`marker_mm`", "grains", _tray(shape, "marker"), {"marker_mm": 22}
    grading = {"mm_per_px": 0.15, "standard": "iso7301", "sieve_mm": 1.7, "chalk": "reflected"}
    yield "ISO 7301, sieve and chalk", "grains", tray, grading
    yield "`classifier`", "grains", tray, {"classifier": "rice-variety"}
    yield "`masks=polygon`", "grains", tray, {"masks": "polygon"}
    yield "pv, in temperatures", "pv", _temperatures(shape), {}


def _warm_ms(call: Callable[[], object]) -> float:
    call()
    return median_ms(call, 0.3, 1)


def options() -> None:
    """One frame each. A command takes its start plus the library's time, so only a longer run times them all."""
    inspector, cells = Inspector(device="cpu"), {}
    with tempfile.TemporaryDirectory() as folder:
        parts = {shape: _part_and_recipe(Path(folder), shape) for shape in (SMALL, LARGE)}
        with service(more=("--recipes", folder)) as running:

            def http_ms(path: str, frame: bytes, given: dict[str, object]) -> float:
                return _warm_ms(lambda: running.http.post(path, params=given, content=frame).raise_for_status())

            for shape, (part, recipe) in parts.items():
                for title, task, frame, given in _calls(shape):
                    inspect = partial(inspector.inspect, task, frame, **given)
                    library = _warm_ms(lambda inspect=inspect: inspect().reply)
                    command = command_ms(task, frame, **given) if LONGER > 1 or title in _BY_COMMAND else ""
                    cells.setdefault(title, []).extend((library, http_ms(TASKS[task].path, frame, given), command))
                drawn = partial(inspector.inspect, "grains", _tray(shape), format="overlay")
                library = _warm_ms(lambda drawn=drawn: drawn().encoded())
                times = library, http_ms(TASKS["grains"].path, _tray(shape), {"format": "overlay"}), ""
                cells.setdefault("an overlay, as PNG", []).extend(times)
                judge = partial(inspector.judge, inspector.recipe(recipe), part)
                if judge().reply["verdict"] == "error":
                    raise RuntimeError(judge().reply["reasons"])
                times = _warm_ms(judge), http_ms(f"/inspect/{recipe.stem}", part, {}), command_ms(recipe, part)
                cells.setdefault("a recipe: a reference and three checks", []).extend(times)
    table("ms", "640×512: library", "HTTP", "Command", "Ten times: library", "HTTP", "Command")
    for title, times in cells.items():
        row(title, *times)


def _part_and_recipe(folder: Path, shape: Shape) -> tuple[bytes, Path]:
    rng, (height, width), name = np.random.default_rng(SEED), shape, f"part-{shape[1]}"
    reference, part = (
        encode(part_scene(rng, shape, Materials(), flaws, pose).picture, ".jpg")
        for flaws, pose in ((0, (0, 0, 0)), (2, (9, -6, 0.1)))
    )
    box = _at(shape, (0.3, 0.32), (0.66, 0.68))
    triangle = [_at(shape, corner) for corner in ((0.12, 0.15), (0.88, 0.15), (0.5, 0.92))]
    (folder / f"{name}.jpg").write_bytes(reference)
    recipe = folder / f"{name}.toml"
    recipe.write_text(_RECIPE.format(name=name, width=width, height=height, box=box, triangle=triangle))
    return part, recipe


def batches() -> None:
    """Whole commands, with their start, on 640×512 frames."""
    cells: dict[str, list[float]] = {}

    def timed(title: str, *command: object) -> None:
        run = partial(subprocess.run, [LINELENS, *map(str, command)], check=True, capture_output=True)
        cells.setdefault(title, []).append(median_ms(run, 0, 0) / 1000)

    with service() as running:
        for count in BATCHES:
            with tempfile.TemporaryDirectory() as folder:
                trays, video, flight, parts = _inputs(Path(folder), count)
                lot, more = ("run", "grains", trays, "-o", "mm_per_px=0.15", "--out"), ("--report", "--csv", "--coco")
                timed("a folder of trays", *lot, Path(folder, "plain"))
                timed("with `--report --csv --coco`", *lot, Path(folder, "report"), *more)
                timed("a video of cracks", "run", "cracks", video, "--out", Path(folder, "road"))
                timed("a flight, with `--survey`", "run", "pv", flight, "--out", Path(folder, "site"), "--survey")
                timed("teaching from good parts", "train", "defects", parts, "--out", Path(folder, "models"))
            lot = {"part_id": f"lot-{count}"}
            for _ in range(count):
                running.http.post("/inspect/wheat", params=lot, content=frame_of("grains")).raise_for_status()
            report_ms = median_ms(
                lambda lot=lot: running.http.get("/results/report", params=lot).raise_for_status(), 0, 0
            )
            cells.setdefault("the journal's report, by HTTP", []).append(report_ms / 1000)
    table("Seconds", *(f"{count} frames" for count in BATCHES))
    for title, seconds in cells.items():
        row(title, *seconds)


def _inputs(folder: Path, count: int) -> tuple[Path, Path, Path, Path]:
    """So many trays, frames of a video, frames of a flight, and good parts."""
    rng, video = np.random.default_rng(SEED), folder / "road.avi"
    flown = Flight(rng, Plan(legs=2, frames_a_leg=count // 2, faults=2))
    files = {
        "trays": [frame_of("grains")] * count,
        "flight": flown.frames(),
        "parts": (encode(part_scene(rng, SMALL, Materials(), 0).picture, ".jpg") for _ in range(count)),
    }
    for name, contents in files.items():
        (folder / name).mkdir()
        for number, content in enumerate(contents):
            (folder / name / f"{number:03}.jpg").write_bytes(content)
    road, writer = (
        sample("cracks", SEED).picture,
        cv2.VideoWriter(video, cv2.VideoWriter.fourcc(*"MJPG"), 25, SMALL[::-1]),
    )
    for number in range(count):
        writer.write(np.roll(road, 5 * number, 0))
    writer.release()
    return folder / "trays", video, folder / "flight", folder / "parts"
