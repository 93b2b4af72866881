import base64

import cv2
import numpy as np
import pytest

from linelens.frames.decode import decode
from linelens.results.findings import Findings
from linelens.scenes.samples import array_of_108, sample
from linelens.tasks.pv.lattice import fit_lattice
from support import ROOT, measurements, noisy

METHODS = ["unet", "threshold"]


def array(levels=(), frames=70):
    """Three tables of three rows of ten modules of 50×30 px; `levels` changes some, by (table, row, column)."""
    picture = np.full((460, 640), 45, np.uint8)
    for table, row, column in np.ndindex(3, 3, 10):
        x, y, level = (
            50 + 52 * column,
            30 + 145 * table + 32 * row,
            dict(levels).get((table + 1, row + 1, column + 1), 170),
        )
        if level:
            picture[y - 1 : y + 31, x - 1 : x + 51] = frames
            picture[y : y + 30, x : x + 50] = level
    return noisy(cv2.GaussianBlur(picture, (0, 0), 0.6))


def places(result, flag=None):
    found = zip(*(measurements(result, name) for name in ("table", "row", "column")), strict=True)
    return [
        place
        for place, each in zip(found, result.reply["components"], strict=True)
        if not flag or each["measurements"][flag]
    ]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_an_array_of_108_among_clutter(inspector, method, seed):
    scene = array_of_108(seed)
    result = inspector.inspect("pv", scene.picture, "rgb", method=method)
    assert places(result) == [(table + 1, row + 1, column + 1) for table, row, column in np.ndindex(3, 2, 18)]
    assert [scene.labels[int(y), int(x)] for x, y in (each["center"] for each in result.reply["components"])] == list(
        range(1, 109)
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("angle", [-30, 20])
def test_a_turned_array_is_numbered_along_its_own_rows(inspector, method, angle):
    turn = cv2.getRotationMatrix2D((320, 230), angle, 1) + [[0, 0, 60], [0, 0, 150]]  # noqa: RUF005
    result = inspector.inspect("pv", cv2.warpAffine(array(), turn, (760, 760), borderValue=45), method=method)
    expected = [
        turn @ (75 + 52 * column, 45 + 145 * table + 32 * row, 1) for table, row, column in np.ndindex(3, 3, 10)
    ]
    assert np.abs(np.mean(measurements(result, "corners"), 1) - expected).max() < 2


def test_the_published_numbers_find_equal_modules_between_bright_frames(inspector):
    published = {
        "low": 140,
        "high": 255,
        "min_area": 1200,
        "max_area": 2500,
        "angle_tolerance": 13,
        "orientation": "majority",
    }
    picture = array(dict.fromkeys(np.ndindex(4, 4, 11), 90), frames=230)
    result = inspector.inspect("pv", picture, method="threshold", **published)
    assert result.reply["count"] == 90
    assert np.array(measurements(result, "corners")[0]) == pytest.approx(
        np.array([[50, 30], [100, 30], [100, 60], [50, 60]]), abs=0.5
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_gap_stays_a_gap(inspector, method):
    reply = inspector.inspect("pv", array({(2, 3, 4): 0}), method=method).reply
    assert (reply["count"], reply["summary"]["gaps"]) == (89, [{"table": 2, "row": 3, "column": 4}])


@pytest.mark.parametrize(
    ("region", "tables"),
    [
        ({"exclude": [200, 235, 262, 275]}, [1]),
        ({"exclude": [0, 160, 640, 300]}, [1]),
        ({"roi": [(0, 0), (280, 0), (280, 130), (640, 130), (640, 460), (0, 460)]}, [2]),
        ({"exclude": [0, 300, 640, 460]}, [1, 2]),
    ],
    ids=["the gap", "its table", "outside a polygon", "another table"],
)
def test_a_gap_that_is_not_searched_is_not_listed(inspector, region, tables):
    reply = inspector.inspect("pv", array({(1, 2, 8): 0, (2, 3, 4): 0}), method="threshold", **region).reply
    assert [gap["table"] for gap in reply["summary"]["gaps"]] == tables


def test_a_run_of_missing_modules_is_listed_whole(inspector):
    reply = inspector.inspect("pv", array({(1, 1, column): 0 for column in range(3, 7)})).reply
    assert reply["summary"]["gaps"] == [{"table": 1, "row": 1, "column": column} for column in range(3, 7)]


def test_a_models_classes_survive_the_lattice(inspector):
    labels = inspector.inspect("pv", array()).labels
    classes = ["sound"] * 89 + ["cracked"]
    assert fit_lattice(Findings(labels, np.ones(90), classes), array()).classes == classes


def test_modules_without_a_visible_seam_are_recovered(inspector):
    picture = array()
    picture[62:92, 250:266] = picture[62:92, 220:236]
    result = inspector.inspect("pv", picture, method="threshold")
    assert (result.reply["count"], places(result, "recovered")) == (90, [(1, 2, 4), (1, 2, 5)])


@pytest.mark.parametrize(
    ("palette", "name"),
    [(None, "grey"), (cv2.COLORMAP_INFERNO, "brightness-ordered"), (cv2.COLORMAP_JET, "jet")],
)
def test_a_module_a_patch_and_a_table_stand_out(inspector, palette, name):
    picture = array({(1, 2, 5): 215} | {(3, row, column): 205 for row, column in np.ndindex(4, 11)})
    picture[218:226, 170:178] += 60
    result = inspector.inspect("pv", picture if palette is None else cv2.applyColorMap(picture, palette), "bgr")
    assert result.reply["summary"]["palette"] == name
    assert (places(result, "stands_out"), places(result, "patch_stands_out")) == ([(1, 2, 5)], [(2, 2, 3)])
    assert measurements(result, "table_stands_out") == [False] * 60 + [True] * 30


@pytest.mark.parametrize("angle", [0, 20, 90])
def test_a_whole_missing_column_is_a_gap(inspector, angle):
    turn = cv2.getRotationMatrix2D((320, 230), angle, 1) + [[0, 0, 60], [0, 0, 150]]  # noqa: RUF005
    picture = cv2.warpAffine(array({(2, row, 5): 0 for row in (1, 2, 3)}), turn, (760, 760), borderValue=45)
    assert len(inspector.inspect("pv", picture).reply["summary"]["gaps"]) == 3
    assert inspector.inspect("pv", picture, aisles=True).reply["summary"]["gaps"] == []


@pytest.mark.parametrize(("aisle_px", "verdict"), [(24, "pass"), (52, "fail"), (80, "pass")])
def test_only_an_aisle_of_one_modules_width_fails_a_survey(inspector, aisle_px, verdict):
    whole = array()
    picture = noisy(np.hstack([whole[:, :257], np.full((460, aisle_px), 45), whole[:, 257:]]))
    assert inspector.judge(ROOT / "recipes/pv-survey.toml", picture).verdict == verdict


def test_under_an_unknown_palette_nothing_is_assessed(inspector):
    picture = np.dstack([array(), array(), array()])
    picture[:, :320, 0] //= 2
    result = inspector.inspect("pv", picture, "rgb")
    assert set(measurements(result, "stands_out")) == {None}
    assert result.reply["summary"]["flagged"] is None


def test_deep_frames_keep_raw_levels_in_measurements_and_crops(inspector):
    result = inspector.inspect("pv", array().astype(np.uint16) * 4 + 7000, crops=True)
    assert measurements(result, "peak_level")[0] == pytest.approx(7700, abs=15)
    crop = decode(base64.b64decode(measurements(result, "crop_png")[0])).pixels
    assert crop.shape == pytest.approx((32, 52), abs=2)  # With its frame.
    assert np.median(crop) == pytest.approx(7680, abs=8)


@pytest.mark.parametrize("task", ["grains", "cracks", "defects", "cells"])
def test_other_frames_have_no_module(inspector, task):
    assert inspector.inspect("pv", sample(task, seed=2).picture, "rgb").reply["count"] == 0


@pytest.mark.parametrize("seed", range(2))
def test_brick_paving_has_no_module(inspector, seed):
    assert inspector.inspect("pv", sample("cracks", seed).picture, "rgb").reply["count"] == 0


def test_selected_modules_that_cannot_be_judged_do_not_pass(inspector, tmp_path):
    (tmp_path / "cut.toml").write_text(
        'task = "pv"\nselect = [{ field = "truncated", one_of = [true] }]\n'
        'limits = [{ field = "summary.flagged", max = 0 }]'
    )
    result = inspector.judge(tmp_path / "cut.toml", array()[:, :540])
    assert [reason["code"] for reason in result.reasons] == ["missing_measurement"]
