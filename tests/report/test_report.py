import copy
import json
import re
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from linelens.batch.jobs import RecipeJob, TaskJob
from linelens.batch.run import Batch, Outputs
from linelens.frames.encode import encode
from linelens.report.page import page
from linelens.report.report import Report
from linelens.report.sections import RunOptions
from linelens.results.distribution import Distribution
from linelens.scenes.samples import sample
from linelens.tasks.catalogue import TASKS
from support import cli, discs, noisy

MARKUP = "<img src=x onerror=alert(1)>"
CENTRES = [(30 + 45 * step, 60 + 10 * step) for step in range(4)]


def write(folder, pictures):
    folder.mkdir(exist_ok=True)
    for name, picture in pictures.items():
        (folder / name).write_bytes(picture if isinstance(picture, bytes) else encode(picture))
    return folder


@pytest.fixture
def reported(workers):
    def run(job, folder, overlays=False, **run):
        out = folder.parent / "out"
        Batch(job, Outputs(out, True, False, overlays, RunOptions(**run)), workers).run([folder], Console(quiet=True))
        return json.loads((out / "summary.json").read_text()), (out / "report.html").read_text()

    return run


def kernels(*lengths):
    picture = np.full((100, 90 * len(lengths)), 30, np.uint8)
    for index, length in enumerate(lengths):
        cv2.ellipse(picture, ((45 + 90 * index, 50), (length, 20), 0), 200, cv2.FILLED, cv2.LINE_AA)
    return noisy(picture)


def test_a_lot_has_one_whole_length(tmp_path, inspector, reported):
    lot = write(tmp_path / "lot", {"whole.png": kernels(*[60] * 6), "pieces.png": kernels(*[36] * 3)})
    job = TaskJob(inspector, TASKS["grains"], {"method": "hybrid", "mm_per_px": "0.1", "standard": "iso7301"})
    for _ in ("run", "resumed"):
        summary, _ = reported(job, lot)
        (grains,) = summary["checks"]
        assert (summary["frames"], summary["count"]) == (2, 9)
        assert grains["lot"]["whole_length_mm"] == pytest.approx(6.1, abs=0.1)
        classes = grains["groups"]["broken_class"]
        assert {name: each["count"] for name, each in classes.items()} == {"head_rice": 6, "large_broken": 3}
        assert classes["large_broken"]["by_mass"] == pytest.approx(3 * 37 / (3 * 37 + 6 * 61), abs=0.01)
    pieces = json.loads((tmp_path / "out/results.jsonl").read_text().splitlines()[0])
    assert (pieces["summary"]["whole_length_source"], pieces["summary"]["broken"]["count"]) == ("lot", 3)
    assert (tmp_path / "out/results.csv").read_text().count("large_broken") == 3
    assert summary["worst"][0]["frame_id"] == "pieces.png"


def test_a_recipes_yield_reasons_worst_frames_and_unjudged_frames(tmp_path, recipes):
    counts = {"a.png": 2, "b.png": 4, "c.png": 3, "d.png": 1, f"{MARKUP}.png": 1}
    lot = write(
        tmp_path / "lot", {name: discs(CENTRES[:count]) for name, count in counts.items()} | {"cut.jpg": b"\xff\xd8"}
    )
    assert cli("run", "discs", lot, "--recipes", recipes, "--out", tmp_path / "out", "--report").returncode == 3
    summary, html = json.loads((tmp_path / "out/summary.json").read_text()), (tmp_path / "out/report.html").read_text()
    assert (summary["frames"], summary["count"], summary["verdicts"]) == (6, 11, {"pass": 2, "fail": 3, "error": 1})
    assert summary["yield"] == pytest.approx(1 / 3, abs=1e-3)
    assert [(each["code"], each["frames"]) for each in summary["reasons"]] == [("limit", 3), ("damaged_frame", 1)]
    assert [each["frame_id"] for each in summary["worst"][:3]] == [f"{MARKUP}.png", "d.png", "b.png"]
    assert [each["frame_id"] for each in summary["not_judged"]["first"]] == ["cut.jpg"]
    assert (MARKUP in html, html.count("data:image/jpeg"), "watershed" in html) == (False, 5, True)
    assert not re.search(r'<script|(src|href)="(?!data:)', html)


def road(across):
    picture = np.full((200, 200), 150, np.uint8)
    line = np.array([(20, 100), (70, 96), (130, 104), (180, 100)])
    cv2.polylines(picture, [line if across else line[:, ::-1].copy()], False, 40, 3, cv2.LINE_AA)
    return noisy(picture, 4)


@pytest.mark.parametrize("spacing_m", [1, 0.1])
def test_a_road_by_severity_direction_and_section(tmp_path, inspector, reported, spacing_m):
    frames = {f"frame{number}.png": road(across=number >= 10) for number in range(12)} | {"frame4.png": b"lost"}
    options = {"method": "ridge", "mm_per_px": "1", "surface": "reinforced_concrete"}
    job = TaskJob(inspector, TASKS["cracks"], options)
    summary, html = reported(job, write(tmp_path / "road", frames), frame_spacing_m=spacing_m, section_m=5 * spacing_m)
    (cracks,) = summary["checks"]
    one = cracks["totals"]["total_length_mm"] / 11
    assert one == pytest.approx(163, abs=8)
    assert cracks["crossed"]["length_mm"] == {
        "high": pytest.approx({"longitudinal": 9 * one, "transverse": 2 * one}, rel=0.02)
    }
    # A frame shows 0.2 m, so at a spacing of 0.1 m each crack is seen twice.
    sections, share = cracks["run"]["sections"], min(spacing_m / 0.2, 1)
    assert [each["totals"]["length_mm"] / share / one for each in sections] == pytest.approx([4, 5, 2], rel=0.02)
    assert [(each["not_judged"], *each["groups"]["label"]) for each in sections] == [
        (1, "longitudinal"),
        (0, "longitudinal"),
        (0, "transverse"),
    ]
    assert (sections[-1]["to_m"], "By section" in html) == (pytest.approx(12 * spacing_m), True)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"mm_per_px": "0.5", "masks": "none"}], ids=["plain", "calibrated"])
def test_every_task_has_a_report(tmp_path, inspector, reported, task, options):
    frames = {"a.png": sample(task, 0, (192, 256)).picture, "dark.png": np.zeros((64, 64), np.uint8)}
    summary, html = reported(
        TaskJob(inspector, TASKS[task], options), write(tmp_path / "lot", frames), frame_spacing_m=2
    )
    lines = map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
    assert summary["count"] == sum(line["count"] for line in lines)
    assert "dark.png" in [each["frame_id"] for each in summary["not_judged"]["first"]]
    assert "What was used" in html


def test_each_check_of_a_recipe_is_summed(tmp_path, inspector, reported):
    check = '[[checks]]\nname = "{}"\ntask = "{}"\nlimits = [{{ field = "count", max = {} }}]\n'
    (tmp_path / "two.toml").write_text(check.format("spots", "regions", 3) + check.format("seeds", "grains", 9))
    lot = write(tmp_path / "lot", {"a.png": discs(CENTRES), "b.png": discs(CENTRES[:2]), "c.png": b""})
    summary, _ = reported(RecipeJob(inspector, inspector.recipe(tmp_path / "two.toml"), {}), lot)
    assert [(each["name"], each["count"]) for each in summary["checks"]] == [("spots", 6), ("seeds", 6)]
    assert {each["check"] for each in summary["reasons"]} == {"spots", None}


def test_long_names_and_broken_links_do_not_stop_a_batch(tmp_path, inspector, reported):
    lot = write(tmp_path / "lot", {f"{'é' * 124}{end}.png": discs(CENTRES) for end in "ab"})
    (lot / "gone.png").symlink_to("nowhere")
    summary, _ = reported(TaskJob(inspector, TASKS["regions"], {}), lot, overlays=True)
    assert (summary["count"], summary["not_judged"]["frames"]) == (8, 1)
    assert len(list((tmp_path / "out/overlays").glob("é*.png"))) == 2


def test_the_journal_reports_on_a_part(server):
    for part, count in (("lot-1", 2), ("lot-1", 4), ("lot-2", 3)):
        server.post("/inspect/discs", params={"part_id": f"{MARKUP}{part}"}, content=encode(discs(CENTRES[:count])))
    query = {"part_id": f"{MARKUP}lot-1", "api_key": "secret"}
    summary = server.get("/results/report", params=query | {"format": "json"}).json()
    assert (summary["frames"], summary["count"], summary["yield"]) == (2, 6, 0.5)
    assert "watershed" in summary["used"]["recipes"][0]["text"]
    html = server.get("/results/report", params=query).text
    assert (html.count("data:image/jpeg"), MARKUP in html, "secret" in html) == (2, False, False)
    assert "No frame matches" in server.get("/results/report?until=1999-01-01&frame_spacing_m=1").text
    assert server.get("/results/report?section_m=5").status_code == 422


def test_memory_and_size_do_not_grow_with_the_frames(inspector):
    reply = inspector.inspect("regions", discs(CENTRES)).reply
    report, held = Report({}, RunOptions()), []
    tracemalloc.start()
    for frames in (500, 1000):
        for number in range(frames):
            report.add(copy.deepcopy(reply) if number % 2 else {"frame_id": str(number), "error": "Cut short."})
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.2 * held[0]
    assert len(page(report, "Many", [])) < 50_000


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 3)), min_size=1, max_size=40))
def test_a_distribution_loses_no_value(values):
    distribution = Distribution()
    distribution.add(values)
    figures = distribution.figures()
    assert (sum(figures["counts"]), figures["min"], figures["max"]) == (len(values), min(values), max(values))
    assert figures["median"] == pytest.approx(sorted(values)[(len(values) - 1) // 2], rel=1e-3, abs=1e-3)
    assert len(figures["counts"]) <= 32
