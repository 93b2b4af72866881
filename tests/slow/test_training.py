"""Each architecture is trained for a few steps, exported, served and asked. Needs the extra `train`."""

import json
import re
import subprocess

import cv2
import numpy as np
import pytest

from linelens.frames.encode import encode
from linelens.inference.twin import twin_of
from linelens.scenes.parts import part_scene
from linelens.scenes.samples import sample
from linelens.scenes.scene import Materials
from support import LINELENS, cli, sample_png, serving, wait_for

SHAPE = (192, 256)


def write(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(picture))


def part(seed, defects):
    return part_scene(np.random.default_rng(seed), SHAPE, Materials(), defects)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    for seed in range(16):
        for task, scene in (
            ("grains", sample("grains", seed, SHAPE)),
            ("cracks", sample("cracks", seed, SHAPE)),
            ("defects", part(seed, seed % 3)),
        ):
            write(root / task / f"images/{seed}.png", scene.picture)
            write(root / task / f"labels/{seed}.png", scene.labels.astype(np.uint16))
        write(root / f"good/{seed}.png", part(seed, 0).picture)
        for name, axes in (("round", (20, 18)), ("long", (30, 9))):
            write(
                root / f"crops/{name}/{seed}.png",
                cv2.ellipse(np.zeros((80, 80), np.uint8), (40, 40), axes, 20 * seed, 0, 360, 200, -1),
            )
        scene = sample("grains", seed, SHAPE)
        write(root / f"painted/images/{seed}.png", scene.picture)
        colours = np.array([(0, 0, 0), *[(255, 0, 0), (0, 0, 255)] * 200], np.uint8)
        write(root / f"painted/masks/{seed}.png", colours[scene.labels])
    return root


def train(folder, name, *arguments):
    finished = cli("train", *arguments, "--out", "models", "--name", name, cwd=folder)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return json.loads((folder / f"models/{name}.json").read_text())


def test_a_network_learns_and_resumes_after_a_kill(folder):
    arguments = ("grains", "grains", "--afresh", "--minutes", 0.6)
    first = subprocess.Popen(
        [LINELENS, "train", *map(str, arguments), "--out", "models", "--name", "lean"],
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
    )
    untrained_loss = float(next(line for line in first.stdout if "step 0:" in line).split()[-1])
    next(line for line in first.stdout if "score" in line)
    checkpoint = folder / "models/lean.training/checkpoint.pt"
    seen = checkpoint.stat().st_mtime_ns
    wait_for(lambda: checkpoint.stat().st_mtime_ns != seen, 60)
    first.kill()
    first.wait()
    resumed = cli("train", *arguments, "--out", "models", "--name", "lean", cwd=folder)
    assert "Resuming at step" in resumed.stdout
    assert "step 0" not in resumed.stdout
    card = json.loads((folder / "models/lean.json").read_text())
    scores = card["scores"]["grains, held out"]
    assert (scores["f1_50"] + scores["f1_75"]) / 2 > 0.6
    assert float(re.findall(r"validation loss ([\d.]+)", resumed.stdout)[-1]) < untrained_loss / 2
    assert card["training"]["command"].startswith("linelens train grains grains --afresh")
    assert {"history.png", "samples.png"} <= {path.name for path in checkpoint.parent.iterdir()}


def test_a_slim_network_learns_from_a_lean_one(folder):
    lean = train(folder, "teacher", "grains", "grains", "--architecture", "lean", "--steps", 150)
    start = ("grains", "grains", "--start", "models/teacher.pt")
    slim = train(folder, "pupil", *start, "--architecture", "slim", "--steps", 10)
    taught, learned = (card["scores"]["grains, held out"]["f1_50"] for card in (lean, slim))
    assert [bool(twin_of((folder / f"models/{name}.onnx").read_bytes())) for name in ("teacher", "pupil")] == [1, 0]
    assert (slim["training"]["architecture"], learned > 0.8 * taught > 0.4) == ("slim", True)
    assert train(folder, "heir", *start, "--steps", 1)["training"]["architecture"] == "lean"


def test_the_same_seed_gives_the_same_model_from_worker_processes(folder):
    arguments = ("cracks", "cracks", "--generated", 0.5, "--steps", 6, "--batch", 4, "--crop", 96, "--workers", 2)
    first, again, other = (
        train(folder, name, *arguments, "--seed", seed) for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first["sha256"] == again["sha256"] != other["sha256"]
    assert (first["training"]["architecture"], first["training"]["started_from"]) == ("mobile", "cracks")


def test_a_flag_that_would_do_nothing_is_refused(folder):
    finished = cli("train", "cracks", "cracks", "--backbone", "resnet18", "--out", "refused", cwd=folder)
    assert (finished.returncode, "--backbone does not go with" in finished.stderr) == (2, True)


def test_every_other_architecture_is_exported_and_served(folder):
    tuned = train(folder, "tuned", "cells", "painted", "--steps", 3)
    assert (tuned["training"]["started_from"], tuned["classes"]) == ("cells", ["#0000ff", "#ff0000"])
    assert "cells/dsb2018" in [source["name"] for source in tuned["data"]]
    train(folder, "published", "cracks", "cracks", "--architecture", "unet", "--width", 4, "--steps", 3)
    train(folder, "patches", "cracks", "cracks", "--architecture", "inception", "--steps", 3)
    train(
        folder,
        "shapes",
        "grains",
        "crops",
        "--architecture",
        "classifier",
        "--backbone",
        "inception_v3.tv_in1k",
        "--steps",
        2,
    )
    train(folder, "detector", "grains", "grains", "--architecture", "maskrcnn", "--steps", 5)
    assert train(folder, "masked", "defects", "defects", "--steps", 3)["training"]["architecture"] == "guided"
    assert train(folder, "taught", "defects", "good")["kind"] == "memory"
    calls = {
        "tuned": "/segment/cells?",
        "published": "/detect/cracks?",
        "patches": "/detect/cracks?method=inception&",
        "detector": "/segment/grains?method=maskrcnn&",
        "masked": "/detect/defects?method=unet&",
    }
    with serving(folder, "--models", "models", until="/healthz") as server:
        for name, call in calls.items():
            assert server.post(f"{call}model={name}", content=sample_png("grains")).json()["model"]["name"] == name
        classified = server.post("/segment/grains?classifier=shapes", content=sample_png("grains")).json()
        assert set(classified["summary"]["classes"]) == {"long", "round"}
        sound, faulty = (
            [
                server.post("/detect/defects?model=taught", content=encode(part(seed, defects).picture)).json()[
                    "summary"
                ]["anomaly_score"]
                for seed in range(50, 56)
            ]
            for defects in (0, 2)
        )
        assert np.median(sound) < 1 < np.median(faulty)


def test_unlabelled_frames_in_several_folders_are_not_all_taught_as_good(folder):
    finished = cli("train", "defects", "crops", "--out", "refused", cwd=folder)
    assert (finished.returncode, "several folders (long, round)" in finished.stderr) == (2, True)


def test_faulty_labels_stop_training_before_it_starts(tmp_path):
    write(tmp_path / "set/images/a.png", sample("cracks", 0, SHAPE).picture)
    write(tmp_path / "set/masks/a.png", np.zeros((5, 5), np.uint8))
    finished = cli("train", "cracks", tmp_path / "set", "--out", tmp_path / "models")
    assert (finished.returncode, "a.png is 5×5" in finished.stderr, (tmp_path / "models").exists()) == (
        2,
        True,
        False,
    )
