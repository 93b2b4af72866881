import csv
import json
import subprocess
import sys

import cv2
import onnx
import pytest
from pycocotools.coco import COCO

from linelens.frames.encode import encode
from support import ROOT, cli, discs

TWO, ONE = discs([(50, 50), (120, 90)]), discs([(50, 50)])


@pytest.fixture
def frames(tmp_path):
    for name, picture in (("a/x.png", TWO), ("b/x.png", ONE)):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        (tmp_path / "in" / name).write_bytes(encode(picture))
    return tmp_path / "in"


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "belt.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 4, (200, 160))
    for picture in (TWO, ONE, TWO):
        writer.write(cv2.merge([picture] * 3))
    writer.release()
    return tmp_path / "belt.avi"


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_batch_goes_past_a_bad_file_mirrors_folders_and_resumes(frames):
    (frames / "a/bad.jpg").write_bytes(b"\xff\xd8 cut")
    out = frames / "out"
    command = ("run", "grains", frames, "--out", out, "--csv", "--coco", "--overlays")
    first = cli(*command)
    assert (first.returncode, "a/bad.jpg" in first.stderr) == (3, True)
    assert sorted(str(path.relative_to(out)) for path in out.rglob("*.png")) == [
        "overlays/a/x.png.png",
        "overlays/b/x.png.png",
    ]
    before = (out / "results.jsonl").read_text()
    (out / "results.jsonl").write_text(before[:-50])
    (frames / "a/bad.jpg").write_bytes(encode(ONE, ".jpg"))
    (frames / "a/x.png").unlink()
    assert cli(*command).returncode == 0
    after = lines((out / "results.jsonl").read_text())
    assert (after[0], len(after)) == (lines(before)[1], 3)
    assert (
        len(list(csv.DictReader((out / "results.csv").open(encoding="utf-8-sig"))))
        == len(COCO(out / "coco.json").anns)
        == 4
    )
    assert "other inputs, options" in cli(*command, "-o", "method=hybrid").stderr


def test_a_batch_does_not_resume_with_a_retrained_classifier(frames, tmp_path_factory):
    models, codes = tmp_path_factory.mktemp("models"), []
    graph, card = (
        onnx.load(ROOT / "models/rice-variety.onnx"),
        json.loads((ROOT / "models/rice-variety.json").read_text()),
    )
    (models / "mine.json").write_text(json.dumps(card | {"sha256": None}))
    for graph.model_version in (1, 2):
        onnx.save(graph, models / "mine.onnx")
        run = cli("run", "grains", frames / "a", "--out", frames / "out", "--models", models, "-o", "classifier=mine")
        codes.append(run.returncode)
    assert (codes, "other inputs, options" in run.stderr) == ([0, 2], True)


def test_a_task_names_the_frames_that_it_could_not_see(frames):
    (frames / "a/dark.png").write_bytes(encode(TWO // 12))
    finished = cli("run", "regions", frames)
    assert (finished.returncode, finished.stderr.count(".png: ")) == (0, 1)
    assert "a/dark.png: The frame is too dark" in finished.stderr


def test_input_is_never_overwritten(frames):
    refused = cli("run", "grains", frames / "a", "--out", frames)
    assert (refused.returncode, "holds input" in refused.stderr) == (2, True)


def test_a_video_under_a_recipe(video, recipes):
    finished = cli("run", "discs", video, "--recipes", recipes)
    assert [(each["time_s"], each["verdict"]) for each in lines(finished.stdout)] == [
        (0, "pass"),
        (0.25, "fail"),
        (0.5, "pass"),
    ]
    assert finished.returncode == 1


def test_the_camera_example(server, video):
    command = [sys.executable, ROOT / "examples/camera_to_recipe.py", video, "discs", str(server.base_url)]
    assert [line.split()[0] for line in subprocess.check_output(command, text=True).splitlines()] == [
        "pass",
        "fail",
        "pass",
    ]


def test_help_imports_nothing_heavy_and_the_service_no_pytorch():
    for module, heavy in (
        ("linelens.cli.main", {"cv2", "numba", "numpy"}),
        ("linelens.service.app", {"torch"}),
    ):
        assert not heavy & set(
            subprocess.check_output(
                [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
            ).split()
        )


def test_samples_are_scored_side_by_side_with_the_worst_frame_first(tmp_path):
    assert cli("sample", "grains", "--count", 3, "--width", 256, "--height", 256, "--out", tmp_path).returncode == 0
    (tmp_path / "labels/grains-0001.png").write_bytes((tmp_path / "labels/grains-0002.png").read_bytes())
    scores = lines(
        cli(
            "eval",
            "grains",
            tmp_path,
            "--method",
            "hybrid",
            "--model",
            "grains",
            "--json",
            "--report",
            tmp_path / "r.html",
        ).stdout
    )
    assert [(each["name"], 0.6 < each["f1_50"] < 0.8) for each in scores] == [
        ("hybrid", True),
        ("model grains", True),
    ]
    report = (tmp_path / "r.html").read_text()
    assert report.index("grains-0001") < min(report.index("grains-0000"), report.index("grains-0002"))
