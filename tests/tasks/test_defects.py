import json
import shutil

import cv2
import numpy as np
import pytest

from linelens import Inspector
from linelens.errors import DatasetError, ModelError, OptionError, UnknownModelError
from linelens.frames.resize import scaled
from linelens.inference.taught import FEATURE_NETWORK, Memory
from linelens.tasks.defects.ers import _departing
from linelens.tasks.defects.teaching import Part, teach
from linelens.tasks.defects.threshold import choose_threshold
from support import DATA, darkness_model, needs_data, noisy, part_picture


def parts(pictures):
    return [Part(str(number), picture.copy) for number, picture in enumerate(pictures)]


@pytest.fixture(scope="module")
def taught(inspector, tmp_path_factory):
    lesson = teach(parts(part_picture(seed) for seed in range(12)), [], inspector.models[FEATURE_NETWORK], "")
    return lesson.write(tmp_path_factory.mktemp("taught"), "plate", []).parent


def test_a_taught_model_passes_good_parts_and_marks_defects_where_they_are(taught):
    inspector = Inspector([taught], "cpu")
    counts = [
        inspector.inspect("defects", part_picture(seed), "rgb", model="plate").reply["count"] for seed in range(20, 30)
    ]
    assert np.count_nonzero(counts) <= 1
    for x, y in ((60, 55), (100, 75)):
        picture = cv2.circle(part_picture(31), (x, y), 3, (70, 70, 70), cv2.FILLED)
        result = inspector.inspect("defects", picture, "rgb", model="plate")
        assert (result.reply["summary"]["anomaly_score"] > 1, result.labels[y, x] > 0) == (True, True)
        assert np.count_nonzero(result.labels) < 200


def test_a_model_that_is_added_or_replaced_is_served_and_a_half_copied_one_harms_no_other(taught, tmp_path):
    inspector = Inspector([tmp_path], "cpu")

    def score():
        return inspector.inspect("defects", part_picture(20), "rgb", model="plate").reply["summary"]["anomaly_score"]

    with pytest.raises(UnknownModelError):
        score()
    shutil.copy(taught / "plate.json", tmp_path)
    (tmp_path / "plate.npz").write_bytes((taught / "plate.npz").read_bytes()[:1000])
    with pytest.raises(ModelError, match="sha256"):
        score()
    shutil.copy(taught / "plate.npz", tmp_path)
    first, card = score(), json.loads((taught / "plate.json").read_text())
    (tmp_path / "plate.json").write_text(json.dumps(card | {"threshold": 0.25}))
    assert score() == pytest.approx(3 * first, abs=0.001)
    (tmp_path / "plate.json").write_text(json.dumps(card | {"features_sha256": "00"}))
    faults = {each["name"]: each["fault"] for each in inspector.models.listing() if "fault" in each}
    assert (list(faults), "teach it again" in faults["plate"]) == (["plate"], True)


def test_a_file_of_banks_alone_is_scored_by_its_highest_scale_at_steps_of_four_tenths(inspector, taught, tmp_path):
    with np.load(taught / "plate.npz") as arrays:
        np.savez(tmp_path / "old.npz", **{name: arrays[name] for name in arrays if name.endswith(("_0", "_1"))})
    memory, network = Memory.unpacked((tmp_path / "old.npz").read_bytes()), inspector.models[FEATURE_NETWORK]
    pictures = part_picture(20), scaled(part_picture(20), 0.4)
    peaks = [bank.scores(network.features(each)).max() for bank, each in zip(memory.banks, pictures, strict=True)]
    assert memory.maps(pictures[0], network).max() == pytest.approx(max(peaks))


@pytest.mark.parametrize(
    ("scratch", "bad", "passed"), [(9, [], 0.97), (1.9, [], 0.84), (1.2, [], 0.77), (9, [1.88], 0.82), (9, [1.1], 0.97)]
)
def test_the_threshold_comes_down_to_catch_faint_and_known_defects_within_bounds(scratch, bad, passed):
    good = np.linspace(1, 2, 100)
    assert np.mean(good <= choose_threshold(good, np.full(5, scratch), bad)) == pytest.approx(passed, abs=0.011)


def test_a_graph_of_the_kind_memory_as_the_release_taught_it_is_served(tmp_path):
    training = {"architecture": "memory", "steps": 0, "minutes": 1.2, "device": "cpu", "command": "linelens train"}
    darkness_model(tmp_path, task="defects", kind="memory", scale=0.9, threshold=0.4, training=training)
    inspector, sound = Inspector([tmp_path], "cpu"), noisy(np.full((120, 160), 200, np.uint8))
    assert inspector.inspect("defects", sound, model="dark").reply["count"] == 0
    result = inspector.inspect("defects", cv2.circle(sound, (90, 50), 9, 20, cv2.FILLED), model="dark")
    assert (result.reply["count"], result.reply["summary"]["anomaly_score"], result.labels[50, 90]) == (1, 2.5, 1)
    with pytest.raises(OptionError, match=r"no score exceeds 2\.50"):
        inspector.inspect("defects", sound, model="dark", threshold=3)


def test_a_small_pit_in_a_wide_suspect_gets_its_own_outline():
    levels, suspect = noisy(np.full((200, 200), 150, np.uint8)), np.zeros((200, 200), bool)
    suspect[40:160, 40:160], levels[97:103, 97:103] = True, 90
    assert np.array_equal(_departing(suspect, levels, 6), levels == 90)


def test_tiles_give_nearly_the_features_of_the_whole_picture(inspector):
    network, picture = inspector.models[FEATURE_NETWORK], np.tile(part_picture(0), (1, 6, 1))
    whole = network.runner.run(picture[None])[0][0].transpose(1, 2, 0)
    errors = np.linalg.norm(network.features(picture) - whole, axis=2) / np.linalg.norm(whole, axis=2)
    assert (errors.max() < 0.3, np.median(errors) < 0.01) == (True, True)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [([(64, 64)] * 9, "there are 9"), ([(64, 64)] * 10 + [(900, 900)], "far larger"), ([(6, 200)] * 10, "too narrow")],
)
def test_parts_that_cannot_teach_are_refused(inspector, shapes, cause):
    with pytest.raises(DatasetError, match=cause):
        teach(parts(np.zeros(shape, np.uint8) for shape in shapes), [], inspector.models[FEATURE_NETWORK], "")


@pytest.mark.parametrize(("level", "degrees", "width"), [(200, 0, 3), (60, 35, 2), (190, 100, 8)])
def test_a_long_scratch_is_found_untaught_and_machining_marks_are_not(inspector, level, degrees, width):
    marks = np.tile(120 + np.random.default_rng(0).normal(0, 6, (1, 320)), (320, 1))
    reach = 130 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    ends = [(160 + sign * reach).astype(int).tolist() for sign in (1, -1)]
    scratch = cv2.line(np.zeros((320, 320), np.uint8), *ends, 1, width) > 0
    assert inspector.inspect("defects", noisy(marks)).reply["count"] == 0
    result = inspector.inspect("defects", noisy(np.where(scratch, level, marks)))
    found = result.labels > 0
    assert (result.reply["count"], (found & scratch).sum() / (found | scratch).sum() > 0.5) == (1, True)


@needs_data
def test_real_long_scratches_are_found_untaught(inspector):
    reply = inspector.inspect("defects", DATA / "cases/defect-long-scratches.png").reply
    assert 400 < max(each["measurements"]["length_px"] for each in reply["components"]) < 700
