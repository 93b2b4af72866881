import json
import os

import numpy as np
import pytest

from linelens.editing import examples
from linelens.editing.model_record import ModelRecord
from linelens.editing.store import Author, Store
from linelens.errors import EditStoreError
from linelens.frames.decode import decode
from linelens.frames.encode import encode
from linelens.inference.device import Device
from linelens.inference.registry import Models
from linelens.line.journal import Sent
from support import darkness_model


def test_a_model_or_card_that_is_replaced_is_recorded_once_even_across_a_restart(tmp_path):
    darkness_model(tmp_path)
    models, store = Models([tmp_path], Device("cpu")), Store(tmp_path / "data")
    running, graph, card = ModelRecord(models, store), tmp_path / "dark.onnx", tmp_path / "dark.json"

    def recorded(by):
        by.follow()
        return [each["detail"].split(" was")[0] for each in store.changes(None, 100, 100)]

    assert recorded(running) == []
    os.utime(graph, (0, 0))
    assert recorded(running) == []
    card.write_text(json.dumps(json.loads(card.read_text()) | {"threshold": 0.9}))
    assert recorded(running) == recorded(running) == ["The card of the model dark"]
    graph.write_bytes(b"another graph")
    assert recorded(ModelRecord(models, store)) == ["The model dark", "The card of the model dark"]


def test_examples_past_the_cap_are_refused_until_some_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MOST_STORED_BYTES", 650_000)
    kept = examples.Examples(Store(tmp_path))

    def add(seed):
        data = encode(np.random.default_rng(seed).integers(0, 256, (500, 500), np.uint8))
        return kept.add("tray", Sent(data, None), decode(data, 1), None, "good", Author())["id"]

    first, second = add(0), add(1)
    with pytest.raises(EditStoreError, match="Delete some"):
        add(2)
    assert add(1) == second
    kept.delete("tray", first, Author())
    assert [add(2), second] == [each["id"] for each in kept.listing("tray")]
