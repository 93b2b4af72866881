import cv2
import numpy as np
import pytest

from linelens.errors import RecipeError
from linelens.frames.encode import encode
from linelens.scenes.parts import part_scene
from linelens.scenes.scene import Materials
from support import discs, noisy

GRAINS = 'task = "grains"\n'
ANY_COUNT = '[[limits]]\nfield = "count"\nmax = 1000\n'
CALIBRATED = "[calibration]\nmm_per_px = 0.1\nframe_size = [200, 160]\n"
TWO = discs([(50, 50), (120, 90)])


@pytest.fixture
def judge(tmp_path, inspector):
    def judged(text, pixels=TWO):
        (tmp_path / "r.toml").write_text(text, "utf-8-sig", newline="\r\n")
        return inspector.judge(tmp_path / "r.toml", encode(pixels)).reply

    return judged


def codes(reply):
    return reply["verdict"], [reason["code"] for reason in reply["reasons"]]


def test_a_broken_limit_comes_with_its_value_and_components(judge):
    picture = np.maximum(TWO, discs([(160, 130)], radius=19))
    limit = '[[limits]]\nfield = "measurements.length_mm"\nmax = 3.3\n'
    (reason,) = judge(GRAINS + CALIBRATED + limit, picture)["reasons"]
    assert (reason["components"], reason["value"]) == ([3], pytest.approx(3.95, abs=0.1))
    assert judge(GRAINS + CALIBRATED + limit + "tolerate = 1", picture)["verdict"] == "pass"


@pytest.mark.parametrize("task", ["grains", "cracks", "pv", "superpixels"])
@pytest.mark.parametrize(
    "pixels",
    [TWO * 0, TWO * 0 + 255, TWO * 0 + 128, cv2.GaussianBlur(TWO, (0, 0), 12)],
    ids=["black", "white", "flat", "blurred"],
)
def test_nothing_unseen_passes(judge, task, pixels):
    assert codes(judge(f'task = "{task}"\nallow_empty = true\n{ANY_COUNT}', pixels)) == (
        "error",
        ["unusable_frame"],
    )


def test_a_sound_surface_passes_but_an_empty_tray_only_if_allowed(judge):
    surface = noisy(cv2.resize(noisy(np.full((40, 50), 128), 8), (200, 160), interpolation=cv2.INTER_NEAREST))
    assert judge(f'task = "cracks"\n{ANY_COUNT}', surface)["verdict"] == "pass"
    tray = noisy(np.tile(np.linspace(40, 60, 200), (160, 1)), 3)
    assert codes(judge(GRAINS + ANY_COUNT, tray)) == ("error", ["nothing_found"])
    assert judge(GRAINS + "allow_empty = true\n" + ANY_COUNT, tray)["verdict"] == "pass"


def test_a_missing_measurement_and_another_frame_size_are_errors(judge):
    assert codes(judge(GRAINS + '[[limits]]\nfield = "measurements.chalky_share"\nmax = 1')) == (
        "error",
        ["missing_measurement"],
    )
    assert codes(judge(GRAINS + CALIBRATED + ANY_COUNT, TWO[:150])) == ("error", ["wrong_frame_size"])


def test_an_internal_failure_is_an_error(judge, monkeypatch):
    monkeypatch.setattr("linelens.tasks.analysis.Regions", None)
    assert codes(judge(GRAINS + ANY_COUNT)) == ("error", ["internal_failure"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GRAINS, "limits"),
        ("task = grains", "line 1"),
        (GRAINS + "deadline = 3\n" + ANY_COUNT, "deadline"),
        (GRAINS + "[options]\nmetod = 'unet'\n" + ANY_COUNT, "'method'"),
        (GRAINS + "[options]\nmm_per_px = 1\n" + ANY_COUNT, "calibration"),
        (GRAINS + ANY_COUNT.replace("count", "measurements.lenght_px"), "'length_px'"),
        (GRAINS + ANY_COUNT.replace("count", "length_px"), "'measurements.length_px'"),
        (GRAINS + ANY_COUNT.replace("count", "summary.length_px"), "no number"),
        (GRAINS + ANY_COUNT.replace("count", "measurements.length_mm"), "calibration"),
        (GRAINS + ANY_COUNT.replace("count", "summary.broken.by_count"), "whole_length"),
        ('task = "defects"\n' + ANY_COUNT, "taught model"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_file_and_field(judge, text, words):
    with pytest.raises(RecipeError, match=rf"r\.toml: .*{words}"):
        judge(text)


@pytest.mark.parametrize("pose", [(0, 0, 0), (30, -12, 0.3), (-20, 10, 1.9), (5, 5, 3.14)])
def test_the_region_follows_the_part_and_an_absent_part_is_an_error(judge, tmp_path, pose):
    def part(defects, pose):
        return part_scene(np.random.default_rng(3), (400, 480), Materials(), defects, pose)

    (tmp_path / "part.png").write_bytes(encode(part(0, (0, 0, 0)).picture))
    text = (
        'task = "regions"\nreference = "part.png"\nallow_empty = true\n[options]\nroi = [125, 120, 340, '
        '280]\nrule = "fixed"\nlevel = 100\npolarity = "dark"\n' + ANY_COUNT
    )
    scene = part(1, pose)
    (found,) = judge(text, scene.picture)["components"]
    assert found["center"] == pytest.approx(np.argwhere(scene.labels).mean(0)[::-1] + 0.5, abs=1.5)
    assert codes(judge(text, part(0, (2000, 0, 0)).picture)) == ("error", ["part_absent"])
    whole_frame = text.replace("roi = [125, 120, 340, 280]\n", "")
    assert codes(judge(whole_frame, scene.picture))[0] != "error"
    assert codes(judge(whole_frame, part(0, (135, 0, 0)).picture)) == ("error", ["part_out_of_view"])
