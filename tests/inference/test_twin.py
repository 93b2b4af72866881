"""The 8-bit twins that the shipped U-Nets carry."""

import numpy as np
import pytest

from linelens.datasets.example import files_in
from linelens.frames.decode import read_frame
from linelens.frames.frame import as_rgb
from linelens.frames.levels import stretched
from linelens.inference.device import Device, open_session
from linelens.inference.registry import SHIPPED
from linelens.inference.twin import twin_of
from linelens.scenes.samples import sample
from support import DATA, needs_data


@pytest.mark.parametrize("task", ["pv", "grains", "cells", "cracks"])
def test_a_cpu_runs_the_twin_which_answers_as_the_float_graph(inspector, task):
    graph, picture = (SHIPPED / f"{task}.onnx").read_bytes(), sample(task, shape=(256, 320)).picture
    feed = {"pictures": stretched(as_rgb(picture))[None]}
    exact, quick = (open_session(each, Device("cpu"), 1).run(None, feed)[0] for each in (graph, twin_of(graph)))
    is_exact, is_quick = exact[0, 0] > 0.5, quick[0, 0] > 0.5
    assert (is_exact & is_quick).sum() > 0.85 * (is_exact | is_quick).sum()
    assert np.array_equal(inspector.models[task].runner.run(feed["pictures"])[0], quick)


@needs_data
def test_the_twin_keeps_faint_cracks():
    graph, paths = (SHIPPED / "cracks.onnx").read_bytes(), files_in(DATA / "cracks/volker/train/images")[::4]
    feed = {"pictures": np.stack([read_frame(path).rgb[:224, :224] for path in paths])}
    exact, quick = (open_session(each, Device("cpu"), 1).run(None, feed)[0] > 0.3 for each in (graph, twin_of(graph)))
    assert quick.sum() == pytest.approx(exact.sum(), rel=0.06)


def test_other_graphs_have_none():
    assert twin_of((SHIPPED / "rice-variety.onnx").read_bytes()) is None
