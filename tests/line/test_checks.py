"""Recipes with several checks: their verdicts, words, tables and overlays, by every way in."""

import csv
import io
import json
import re
import time
import tomllib
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from linelens import deadline
from linelens import inspector as front_door
from linelens.deadline import Deadline
from linelens.errors import RecipeError
from linelens.frames.encode import encode
from linelens.inference.card import read_card
from linelens.inference.graph import Graph
from linelens.results.labels import borders
from linelens.scenes.samples import sample
from linelens.tasks.task import Method
from support import ROOT, cli, discs, noisy

BRACKET = """
description = "Bracket"
reference = "bracket.png"

[calibration]
mm_per_px = 0.1
frame_size = [640, 512]

[[checks]]
name = "holes"
task = "regions"
options = { roi = [150, 150, 490, 360], polarity = "dark" }
select = [{ field = "measurements.roundness", min = 0.9 }]
limits = [{ field = "count", min = 4, max = 4 }]

[[checks]]
name = "surface"
task = "cracks"
options = { method = "ridge", roi = [250, 160, 390, 350] }
limits = [{ field = "summary.total_length_mm", max = 5 }]
"""
HOLES = [(200, 200), (440, 200), (200, 310), (440, 310)]
THREE = np.maximum(discs([(50, 50), (120, 90)]), discs([(160, 130)], radius=19))
REGIONS = 'task = "regions"\ncalibration = { mm_per_px = 0.1, frame_size = [200, 160] }\n'


def bracket(holes=HOLES, is_cracked=False, turn=0, shift=(0, 0)):
    picture = np.full((512, 640), 40, np.uint8)
    cv2.fillPoly(picture, [np.array([(120, 120), (480, 120), (520, 145), (520, 390), (120, 390)])], 180, cv2.LINE_AA)
    for centre in holes:
        cv2.circle(picture, centre, 18, 40, cv2.FILLED, cv2.LINE_AA)
    if is_cracked:
        cv2.polylines(picture, [np.array([(290, 180), (310, 230), (305, 280), (340, 330)])], False, 70, 3, cv2.LINE_AA)
    pose = cv2.getRotationMatrix2D((320, 256), turn, 1) + np.c_[np.zeros((2, 2)), shift]
    return noisy(cv2.warpAffine(picture, pose, (640, 512), borderValue=40), 2.5)


def with_bracket(folder):
    (folder / "bracket.png").write_bytes(encode(bracket()))
    (folder / "bracket.toml").write_text(BRACKET)
    return folder / "bracket.toml"


@pytest.fixture
def judge(tmp_path, inspector):
    def judged(text, pixels=THREE, **options):
        (tmp_path / "r.toml").write_text(text)
        return inspector.judge(tmp_path / "r.toml", pixels, "rgb", **options)

    return judged


def verdicts(reply):
    return reply["verdict"], {check["name"]: check["verdict"] for check in reply["checks"]}


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_each_check_has_its_verdict_and_the_frame_is_decoded_once(tmp_path, inspector, monkeypatch):
    recipe, decoded, decode = inspector.recipe(with_bracket(tmp_path)), [], front_door.decode
    monkeypatch.setattr(front_door, "decode", lambda *given: decoded.append(1) or decode(*given))
    good = inspector.judge(recipe, encode(bracket(turn=8, shift=(12, -9)))).reply
    assert (verdicts(good), decoded) == (("pass", {"holes": "pass", "surface": "pass"}), [1])
    bad = inspector.judge(recipe, bracket(HOLES[:3], is_cracked=True, turn=-5)).reply
    assert verdicts(bad) == ("fail", {"holes": "fail", "surface": "fail"})
    assert [(each["check"], each["components"]) for each in bad["reasons"]] == [("holes", []), ("surface", [1])]
    assert bad["reasons"][0]["message"] == "The number of regions is 3; it must be 4."
    absent = inspector.judge(recipe, noisy(bracket() * 0 + 40)).reply
    assert verdicts(absent) == ("error", {"holes": "error", "surface": "error"})
    assert [(each["code"], each["check"]) for each in absent["reasons"]] == [("part_absent", None)]


def test_http_the_journal_and_the_csv_carry_every_check(server):
    with_bracket(server.folder / "recipes")
    frame, wanted = encode(bracket(HOLES[1:])), ("fail", {"holes": "fail", "surface": "pass"})
    reply = server.post("/inspect/bracket", content=frame).json()
    assert verdicts(reply) == verdicts(server.get(f"/results/{reply['id']}").json()) == wanted
    (entry,) = server.get("/results", params={"frame_id": reply["frame_id"]}).json()["results"]
    assert (verdicts(entry), entry["checks"][0]["count"]) == (wanted, 3)
    rows = rows_of(server.post("/inspect/bracket?format=csv", content=frame).content)
    assert [(row["check"], row["check_verdict"], row["id"]) for row in rows][2:] == [
        ("holes", "fail", "3"),
        ("surface", "pass", ""),
    ]
    assert len(server.post("/inspect/bracket?format=coco", content=frame).json()["annotations"]) == 3
    refused = server.post("/inspect/bracket", content=frame[:99])
    assert (refused.status_code, set(verdicts(refused.json())[1].values())) == (400, {"error"})


def test_the_command_line_takes_a_recipe_before_a_task_and_keeps_every_frame_in_the_csv(tmp_path):
    with_bracket(tmp_path).rename(tmp_path / "grains.toml")
    (tmp_path / "in").mkdir()
    for name, content in (("a", encode(bracket())), ("b", encode(bracket(HOLES[:1]))), ("c", b"\x89PNG")):
        (tmp_path / "in" / f"{name}.png").write_bytes(content)
    finished = cli("run", "grains", tmp_path / "in", "--recipes", tmp_path, "--out", tmp_path / "out", "--csv")
    assert finished.returncode == 3, finished.stderr
    rows = rows_of((tmp_path / "out/results.csv").read_bytes())
    assert {(row["frame_id"], row["verdict"]) for row in rows} == {
        ("a.png", "pass"),
        ("b.png", "fail"),
        ("c.png", "error"),
    }
    first = json.loads((tmp_path / "out/results.jsonl").read_text().splitlines()[0])
    assert verdicts(first) == ("pass", {"holes": "pass", "surface": "pass"})


def test_one_check_that_cannot_run_leaves_the_others_their_verdicts(judge):
    check = '[[checks]]\nname = "{}"\ntask = "regions"\noptions = {}\nlimits = [{{ field = "count", max = 5 }}]\n'
    result = judge(check.format("near", "{}") + check.format("far", "{ roi = [0, 0, 900, 900] }"))
    assert verdicts(result.reply) == ("error", {"near": "pass", "far": "error"})


@pytest.mark.parametrize(
    ("limit", "message", "behind"),
    [
        ('field = "count", max = 2', "The number of regions is 3; the limit is 2.", [1, 2, 3]),
        ('field = "count", min = 5', "The number of regions is 3; the minimum is 5.", []),
        ('field = "summary.covered_share", max = 0.05', r"The covered share is \d\.\d+%; the limit is 5%.", [1, 2, 3]),
        ('field = "measurements.width_mm", max = 3.3', r"The width of region 3 is 3.\d+ mm; the limit is 3.3 mm.", [3]),
        ('field = "center.x", min = 100, max = 200', "The x position of region 1 is 50.5 px; it must be from", [1]),
        ('field = "box.y1", max = 70', r"The y1 box edge of 2 of 3 regions is out of bounds, 15\d px at worst", [2, 3]),
        ('field = "measurements.touching", one_of = [true]', "3 of 3 regions are not touching.", [1, 2, 3]),
    ],
)
def test_a_reason_is_in_plain_words_and_names_its_components(judge, limit, message, behind):
    (reason,) = judge(f"{REGIONS}limits = [{{ {limit} }}]").reasons
    assert re.match(message, reason["message"]), reason["message"]
    assert (reason["components"], reason["check"]) == (behind, "regions")


def test_a_limit_on_a_summary_names_the_components_behind_it(judge):
    grains = 'task = "grains"\noptions = { method = "watershed", whole_length_px = 44 }\nlimits = [{ %s }]'
    (broken,) = judge(grains % 'field = "summary.broken.by_count", max = 0.03').reasons
    assert (broken["message"], broken["components"]) == ("66.7% of the kernels are broken; the limit is 3%.", [1, 2])
    (long,) = judge(grains % 'field = "summary.length_px.mean", max = 31').reasons
    assert (long["message"][:22], long["components"]) == ("The mean length is 32.", [3])


def test_a_check_judges_and_sums_only_what_it_selects(judge):
    text = REGIONS + 'select = [{ field = "measurements.width_mm", min = %s }]\n'
    text += 'limits = [{ field = "count", max = 0 }]'
    result = judge(text % 3.3)
    (large,) = result.reply["components"]
    assert (large["id"], result.reasons[0]["components"], set(result.checks["regions"].labels.flat)) == (3, [3], {0, 3})
    assert result.reply["summary"]["covered_share"] == pytest.approx(large["area"] / THREE.size, rel=1e-3)
    assert judge(text % 9).verdict == "pass"
    unmeasured = judge((text % 0).replace("regions", "grains").replace("width_mm", "chalky_share"))
    assert [each["code"] for each in unmeasured.reasons] == ["missing_measurement"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (REGIONS + 'limits = [{ field = "center", max = 5 }]', "center.x or center.y"),
        (REGIONS + 'limits = [{ field = "box", max = 5 }]', "box.x0"),
        (REGIONS + 'limits = [{ field = "rotated_box.corners", max = 5 }]', "no number"),
        (REGIONS + 'limits = [{ field = "count", max = true }]', "not true or false"),
        (REGIONS + 'options = { min_area = true }\nlimits = [{ field = "count", max = 1 }]', "not true or false"),
        (REGIONS.replace("0.1", '"1,5"') + 'limits = [{ field = "count", max = 1 }]', "ambiguous"),
        (REGIONS + 'select = [{ field = "count", max = 1 }]\nlimits = [{ field = "count", max = 1 }]', "select"),
        (BRACKET.replace('"surface"', '"holes"'), "two are named 'holes'"),
        (BRACKET.replace("total_length", "lenght"), "check 'surface': limits.0.field"),
        (BRACKET.replace('polarity = "dark"', 'masks = "none"'), r"under \[options\]"),
    ],
)
def test_a_recipe_that_would_mislead_is_refused(judge, text, words):
    with pytest.raises(RecipeError, match=words):
        judge(text)


def test_a_doubt_is_an_error_unless_the_check_allows_it(judge, monkeypatch):
    run = Method.run
    monkeypatch.setattr(Method, "run", lambda *given: replace(run(*given), doubts=["Much is unexplained."]))
    text = REGIONS + 'limits = [{ field = "count", max = 5 }]\n'
    assert [(each["code"], each["message"]) for each in judge(text).reasons] == [
        ("doubtful_result", "Much is unexplained.")
    ]
    allowed = judge(text + "allow_doubt = true").reply
    assert (allowed["verdict"], allowed["warnings"][0]["code"]) == ("pass", "doubtful_result")


def test_an_analysis_past_its_deadline_stops_at_the_next_tile(judge, inspector, monkeypatch):
    inspector.models["cracks"]
    clock, run = [time.monotonic()], Graph.run

    def slow_run(graph, tensor):
        clock.append(clock[-1] + 1)
        return run(graph, tensor)

    monkeypatch.setattr(Graph, "run", slow_run)
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: clock[-1]))
    with deadline.kept(Deadline(clock[0], 500)):
        result = judge('task = "cracks"\nlimits = [{ field = "count", max = 0 }]', np.zeros((3000, 3000), np.uint8))
    assert ([each["code"] for each in result.reasons], len(clock) - 1) == (["deadline"], 1)


def is_red(pixels):
    return (pixels[..., 0] > 200) & (pixels[..., 1] < 80)


def test_the_overlay_marks_offenders_only_and_writes_the_verdict_below(judge):
    failed, passed = (
        judge(
            f'task = "regions"\nlimits = [{{ field = "measurements.width_px", max = {most} }}]',
            np.pad(THREE, (0, 100), "edge"),
        ).overlay()
        for most in (33, 99)
    )
    rows, columns = np.nonzero(is_red(failed[:260]))
    assert np.hypot(columns - 160, rows - 130).max() < 50
    assert (failed[120:140, 150:170, 0] == THREE[120:140, 150:170]).all()
    assert not is_red(passed).any()
    assert failed.shape[0] > passed.shape[0] > 260
    assert (failed[262, -1].argmax(), passed[262, -1].argmax()) == (0, 1)


@pytest.mark.parametrize("task", ["pv", "superpixels", "cracks"])
def test_an_overlay_leaves_what_it_reports_in_sight(inspector, task):
    result = inspector.inspect(task, sample(task).picture, "rgb")
    is_kept, flagged = (result.overlay() == result.frame.rgb).all(2), result.call.task.drawing.flagged
    ids = [each["id"] for each in result.reply["components"] if not flagged or flagged.picks(each, "")]
    assert ids
    assert is_kept[np.isin(result.labels, ids) & ~(cv2.dilate(borders(result.labels).view(np.uint8), None) > 0)].all()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/line/data/recipes-1").glob("*.toml")), ids=lambda path: path.stem
)
def test_recipes_of_the_first_release_open_whole(inspector, path):
    written, loaded = tomllib.loads(path.read_text()), inspector.recipe(path).spec.model_dump(mode="json")
    assert [
        {key: limit[key] for key in own} for limit, own in zip(loaded["limits"], written["limits"], strict=True)
    ] == written["limits"]
    assert loaded["options"] == written.get("options", {})


def test_a_model_card_of_the_first_release_opens_whole():
    path = ROOT / "tests/line/data/card-1.json"
    written, loaded = json.loads(path.read_text()), read_card(path).model_dump(mode="json", exclude_unset=True)
    assert loaded == written
