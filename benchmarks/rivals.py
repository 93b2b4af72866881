"""LineLens beside what a user would run instead, in one run. Each peer has a script in `peers`, and an environment."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import httpx
import numpy as np
from pycocotools import mask as coco
from scipy.stats import mannwhitneyu

from harness import (
    DATA,
    LONGER,
    PORT,
    ROOT,
    SEED,
    SMALL,
    frame_of,
    median_ms,
    row,
    served,
    service,
    table,
    under_load,
)
from linelens import cores
from linelens.cli.train import train
from linelens.datasets.example import files_in
from linelens.datasets.folder import load, read_dataset
from linelens.evaluation.metrics import compare, summarise
from linelens.frames.decode import read_frame
from linelens.frames.encode import encode
from linelens.inference.twin import twin_of
from linelens.scenes.parts import part_scene
from linelens.scenes.samples import sample
from linelens.scenes.scene import Materials
from linelens.tasks.catalogue import TASKS
from linelens.tasks.superpixels.slic import slic

PEERS = Path(os.environ.get("PEERS", ROOT / ".venv-peers")).resolve()
SCRIPTS = ROOT / "benchmarks/peers"
QUIET = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
CORES = cores.available()

DETECTORS = {
    "maskrcnn": {"segment": "Mask R-CNN with ResNet-50, untrained"},
    "yolo": {"segment": "YOLO26n-seg, untrained", "forward": "the same, its network alone"},
}
OBJECTS = 108
"""As many as the PV frame has; the grain frame has about as many."""
GOOD_PARTS = round(20 * max(LONGER, 1))
BACKBONES = {"wide_resnet50_2": " (its default)", "resnet18": ""}
SEGMENTS = 400


class Peer:
    """A running script of `peers`, which takes jobs as `peers/jobs.py` says."""

    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name, self._log = name, stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        command, pipe = [PEERS / name / "bin/python", SCRIPTS / f"with_{name}.py"], subprocess.PIPE
        self._process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log, text=True, env=os.environ | QUIET)
        )
        stack.callback(self._process.kill)

    def start(self, job: str, **arguments: object) -> None:
        print(json.dumps([job, arguments], default=str), file=self._process.stdin, flush=True)

    def answer(self) -> Any:
        if not (line := self._process.stdout.readline()):
            self._log.seek(0)
            raise RuntimeError(f"{self.name} failed:\n{self._log.read()[-2000:]}")
        return json.loads(line)

    def do(self, job: str, **arguments: object) -> Any:
        self.start(job, **arguments)
        return self.answer()


@contextmanager
def peers(name: str, count: int = CORES) -> Iterator[list[Peer]]:
    with ExitStack() as stack:
        yield [Peer(name, stack) for _ in range(count)]


def _peer_speed(crew: list[Peer], job: str, seconds: float, **arguments: object) -> tuple[Any, float, float]:
    """The result, the milliseconds of a lone frame on all cores, and the frames a second of one process a core."""
    crew[0].do(job, threads=CORES, seconds=0, **arguments)
    alone = crew[0].do(job, threads=CORES, seconds=seconds * LONGER / 2, **arguments)
    for length in (0, seconds * LONGER):  # The first round warms up.
        for peer in crew:
            peer.start(job, threads=1, seconds=length, **arguments)
        rate = sum(1000 / np.mean(peer.answer()["times_ms"]) for peer in crew)
    return alone["result"], float(np.median(alone["times_ms"])), float(rate)


def _served_speed(http: httpx.Client, request: httpx.Request) -> tuple[Any, float, float]:
    """As `_peer_speed`, through HTTP."""
    reply = http.send(request).raise_for_status().json()
    return reply, median_ms(partial(http.send, request), 1), under_load(request, 3).rate


def detectors() -> None:
    """Ours through HTTP with all its measuring; theirs from the JPEG to the masks, with no server."""
    table("640×512", "Objects", "One frame, ms", "Frames/s", "Ours, times as many: pv, grains")
    rates = []
    with service() as running:
        for task in ("pv", "grains"):
            request = running.http.build_request("POST", TASKS[task].path, content=frame_of(task))
            reply, ms, rate = _served_speed(running.http, request)
            row(f"LineLens {task}", f"{reply['count']} found of {sample(task, SEED).labels.max()}", ms, rate, "")
            rates.append(rate)
    with tempfile.NamedTemporaryFile(suffix=".jpg") as frame:
        Path(frame.name).write_bytes(frame_of("pv"))
        for name, jobs in DETECTORS.items():
            with peers(name) as crew:
                for job, title in jobs.items():
                    count, ms, rate = _peer_speed(crew, job, 3, frame=frame.name, objects=OBJECTS)
                    ratios = ", ".join(f"{own / rate:.1f}" for own in rates)
                    row(title, f"{count or 'no'} masks", ms, rate, ratios)


def litserve() -> None:
    """Both through HTTP, with the same network."""
    truth = sample("cracks", SEED).labels > 0

    def iou(masks: list[dict[str, Any]]) -> str:
        found = coco.decode(masks).any(2)
        return f"{(found & truth).sum() / (found | truth).sum():.2f}"

    table("Cracks, 640×512", "IoU with the truth", "One frame, ms", "Frames/s", "Ours, times as many")
    with service() as running:
        request = running.http.build_request("POST", TASKS["cracks"].path, content=frame_of("cracks"))
        reply, ms, own_rate = _served_speed(running.http, request)
    row("LineLens, with measuring", iou([each["mask"] for each in reply["components"]]), ms, own_rate, "")
    shipped = (ROOT / "models/cracks.onnx").read_bytes()
    graphs = {"our file as it loads, in floats": shipped, "the 8-bit twin that we run": twin_of(shipped)}
    for title, graph in graphs.items():
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            Path(file.name).write_bytes(graph)
            command = [PEERS / "litserve/bin/python", "with_litserve.py", PORT, file.name]
            with served(command, "/health", SCRIPTS, **QUIET) as running:
                request = running.http.build_request("POST", "/predict", files={"frame": frame_of("cracks")})
                mask, ms, rate = _served_speed(running.http, request)
        row(f"LitServe, {title}", iou([mask]), ms, rate, own_rate / rate)


def patchcore() -> None:
    """Both are taught from the same good parts. Ours is served through HTTP; theirs runs with no server."""
    with tempfile.TemporaryDirectory() as folder:
        good, models = Path(folder, "good"), Path(folder, "models")
        title, frames, is_faulty = _parts(good, Path(folder, "test"))

        def auroc(scores: list[float]) -> str:
            faulty, sound = np.array(scores)[is_faulty], np.array(scores)[~is_faulty]
            return f"{mannwhitneyu(faulty, sound).statistic / (len(faulty) * len(sound)):.3f}"

        table(title, "AUROC", "Teaching, s", "One frame, ms", "Frames/s", "Ours, times as fast: teaching, serving")
        with redirect_stdout(StringIO()):
            began = time.perf_counter()
            train("defects", [good], out=models, name="part", device="cpu")
            own_s = time.perf_counter() - began
        with service(more=("--models", models)) as running:
            path = f"{TASKS['defects'].path}?model=part"
            requests = [running.http.build_request("POST", path, content=frame.read_bytes()) for frame in frames]
            scores = [
                running.http.send(each).raise_for_status().json()["summary"]["anomaly_score"] for each in requests
            ]
            _, ms, own_rate = _served_speed(running.http, requests[0])
        row("LineLens", auroc(scores), own_s, ms, own_rate, "")
        for backbone, note in BACKBONES.items():
            with peers("patchcore") as crew:  # New ones, since each model holds gigabytes.
                out = Path(folder, backbone)
                seconds = crew[0].do("teach", good=good, backbone=backbone, out=out, threads=CORES)
                scores = crew[0].do("score", frames=frames, out=out, threads=CORES)
                _, ms, rate = _peer_speed(crew, "inspect", 3, frames=frames[:1], out=out)
                ratios = f"{seconds / own_s:.1f}, {own_rate / rate:.1f}"
                row(f"PatchCore, `{backbone}`{note}", auroc(scores), seconds, ms, rate, ratios)


def _parts(good: Path, test: Path) -> tuple[str, list[Path], np.ndarray]:
    """Fills `good`. Gives a title, the frames to score, and which are faulty: MVTec's bottles, or generated parts."""
    good.mkdir()
    if (bottles := DATA / "defects/mvtec-bottle").is_dir():
        taught = [shutil.copy(path, good) for path in files_in(bottles / "train/images")[:GOOD_PARTS]]
        examples = read_dataset(bottles / "test").examples
        is_faulty = np.array([load(example)[1].labels.any() for example in examples])
        return f"MVTec AD bottle, {len(taught)} good parts", [example.image for example in examples], is_faulty
    test.mkdir()
    rng = np.random.default_rng(SEED)
    for folder, flaws in ((good, [0] * GOOD_PARTS), (test, [1, 0] * 30)):
        for number, count in enumerate(flaws):
            picture = part_scene(rng, SMALL, Materials(), count).picture
            (folder / f"{number:03}.jpg").write_bytes(encode(picture, ".jpg"))
    return f"Generated, {GOOD_PARTS} good parts", files_in(test), np.array(flaws, bool)


def superpixels() -> None:
    """The call alone, on one thread each. Accuracy is the achievable segmentation accuracy, where there is truth."""
    cases = {
        f"generated, {width}×{height}": [(sample("grains", SEED, (height, width)).picture, None)]
        for height, width in (SMALL, (1080, 1920))
    }
    if (photographs := DATA / "superpixels/bsds500/test").is_dir():
        examples = read_dataset(photographs).examples
        cases = {"BSDS500, 481×321": [(read_frame(each.image).rgb, load(each)[1]) for each in examples]} | cases
    table(f"{SEGMENTS} superpixels", "`slic`, ms", "fast-slic, ms", "Times as fast", "Accuracy: ours, theirs")
    cv2.setNumThreads(1)
    on_one_core = patch.object(cores, "alone", lambda: False)
    with peers("fast_slic", 1) as (peer,), tempfile.TemporaryDirectory() as folder, on_one_core:
        files = {name: Path(folder, f"{name}.npy") for name in ("picture", "labels")}
        for name, pictures in cases.items():
            times, tallies, seconds = [], [], 1.5 / len(pictures)
            for picture, truth in pictures:
                np.save(files["picture"], picture)
                labels = slic(picture, SEGMENTS)
                theirs = peer.do("segment", segments=SEGMENTS, seconds=seconds * LONGER, **files)["times_ms"]
                times.append((median_ms(partial(slic, picture, SEGMENTS), seconds), np.median(theirs)))
                if truth:
                    both = labels, np.load(files["labels"]).astype(np.int32) + 1
                    tallies.append([compare(TASKS["superpixels"], each, truth) for each in both])
            own_ms, ms = np.mean(times, 0)
            accuracy = ", ".join(f"{summarise(each)['asa']:.3f}" for each in zip(*tallies, strict=True))
            row(name, own_ms, ms, ms / own_ms, accuracy)
    cv2.setNumThreads(-1)
