import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linelens import Inspector
from linelens.errors import ModelError, OptionError
from linelens.inference.device import Device, open_session
from linelens.inference.registry import SHIPPED, Models
from linelens.inference.tiling import SIDES, run_tiled
from linelens.scenes.samples import sample
from support import ROOT, darkness_model, noisy

LINE = noisy(cv2.line(np.full((200, 300), 200, np.uint8), (20, 100), (280, 120), 20, 5))


@settings(max_examples=20)
@given(st.integers(1, 2300), st.integers(1, 2300), st.sampled_from([1, 4]))
def test_tiles_of_few_shapes_leave_no_seams(height, width, batch):
    picture, shapes = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8), set()

    def network(tiles):
        shapes.add(tiles.shape[1:])
        return np.stack([cv2.blur(tile, (9, 9), borderType=cv2.BORDER_REFLECT) for tile in tiles])[:, None]

    expected = cv2.blur(picture, (9, 9), borderType=cv2.BORDER_REFLECT)
    assert np.abs(run_tiled(picture, network, batch=batch)[0].astype(int) - expected)[:-4, :-4].max(initial=0) <= 1
    assert len(shapes) == 1
    assert set(*shapes) <= set(SIDES)


@pytest.mark.parametrize("name", ["pv", "grains", "cells", "cracks"])
def test_tiles_in_a_batch_get_the_answers_that_they_get_alone(name):
    """A GPU is fed batches, and the CPU never is."""
    session = open_session((SHIPPED / f"{name}.onnx").read_bytes(), Device("cpu"), 1)
    tiles = np.stack([sample(name, seed, (128, 192)).picture for seed in range(3)])
    alone = [session.run(None, {"pictures": tile[None]})[0][0] for tile in tiles]
    assert np.allclose(session.run(None, {"pictures": tiles})[0], alone, atol=1e-4)


def test_the_crack_model_answers_alike_in_one_tile_and_in_many(inspector):
    picture, model = sample("cracks", 1, (640, 1024)).picture, inspector.models["cracks"]
    whole, tiled = (
        model.maps(picture)[0] > 127,
        model.maps(np.tile(picture, (1, 3, 1)))[0, :, 1024:2048] > 127,
    )
    assert (whole ^ tiled)[:, 100:-100].sum() < 0.05 * whole.sum()


@pytest.mark.parametrize("shape", [("n", 3, "h", "w"), (1, 3, 96, 128)])
def test_a_model_from_elsewhere_works_with_the_card_in_the_docs(tmp_path, shape):
    darkness_model(tmp_path, shape=shape)
    (tmp_path / "dark.json").write_text(
        re.search(r"```json\n(\{\s*\"format.*?)```", (ROOT / "docs/models.md").read_text(), re.S)[1]
    )
    reply = Inspector([tmp_path], "cpu").inspect("cracks", LINE, model="dark").reply
    assert (reply["count"], reply["model"]["name"], reply["model"]["device"]) == (1, "dark", "cpu")
    assert reply["summary"]["total_length_px"] == pytest.approx(265, rel=0.04)


@pytest.mark.parametrize(
    ("card", "field"),
    [
        ({"task": "crack"}, "task"),
        ({"format": 2}, "format"),
        ({"treshold": 0.5}, "treshold"),
        ({"sha256": "00"}, "sha256"),
        ({"activation": "none"}, "activation"),
        ({"outputs": ["mask", "core"]}, "outputs"),
        ({"input": {"layout": "NHWC", "channels": "grey"}}, "input"),
    ],
)
def test_a_wrong_card_is_named_with_its_field(tmp_path, card, field):
    with pytest.raises(ModelError, match=rf"dark\.json: {field}"):
        Models([darkness_model(tmp_path, **card)], tasks=["cracks", "grains"])["dark"]


@pytest.mark.parametrize("suffix", [".onnx", ".json"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"\xff junk")])
def test_a_missing_or_damaged_file_is_named(tmp_path, suffix, damage):
    damage(darkness_model(tmp_path) / f"dark{suffix}")
    with pytest.raises(ModelError, match=rf"dark\{suffix}"):
        Models([tmp_path])["dark"]


def test_a_model_of_another_task_is_refused(inspector):
    with pytest.raises(OptionError, match="for cracks"):
        inspector.inspect("grains", LINE, model="cracks")


def test_shipped_models_are_small_and_learn_from_no_restricted_set():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 50e6
    for path in SHIPPED.glob("*.json"):
        card = json.loads(path.read_text())
        assert card["data"]
        assert not re.search(
            "cfd|deepcrack|bsds|india|rentadrone|rathausen|/test|GPL|NC",
            json.dumps([card["data"], card["training"]]),
        )
