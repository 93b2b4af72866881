"""A floor under each shipped model's score on real frames that it never learned from."""

import pytest

from linelens.datasets.folder import load, read_dataset
from linelens.evaluation.metrics import compare, summarise
from linelens.tasks.catalogue import TASKS
from support import DATA, needs_data

pytestmark = needs_data


def scores(inspector, task, folder, frames, **options):
    examples = read_dataset(DATA / folder).examples
    pairs = map(load, examples[:: -(-len(examples) // frames)])
    answers = (
        (inspector.inspect(task, frame.picture, "rgb", masks="none", **options), truth) for frame, truth in pairs
    )
    return summarise([compare(TASKS[task], result.labels, truth) for result, truth in answers])


@pytest.mark.parametrize(
    ("task", "method", "folder", "frames", "metric", "floor"),
    [
        ("pv", "unet", "pv/india-thermal/test", 2, "f1_50", 0.97),
        ("pv", "unet", "pv/bommes-thermal/test", 5, "f1_50", 0.94),
        ("pv", "unet", "pv/rathausen/train", 20, "f1_50", 0.85),
        ("grains", "unet", "grains/backlit-seeds/test", 5, "f1_75", 0.96),
        ("grains", "unet", "grains/beans-coffee/test", 5, "f1_75", 0.96),
        ("cells", "unet", "cells/dsb2018/test", 10, "f1_50", 0.8),
        ("cracks", "unet", "cracks/cfd/train", 10, "f1_2px", 0.85),
        ("cracks", "unet", "cracks/masonry/train", 30, "f1_2px", 0.74),
        ("cracks", "unet", "cracks/ceramic/train", 70, "f1_2px", 0.6),
        ("cracks", "inception", "cracks/cfd/train", 5, "f1_2px", 0.78),
    ],
)
def test_what_is_there_is_found(inspector, task, method, folder, frames, metric, floor):
    assert scores(inspector, task, folder, frames, method=method)[metric] >= floor


@pytest.mark.parametrize(
    ("task", "folder", "frames", "metric", "ceiling"),
    [
        ("grains", "grains/rice-impurities/test", 4, "count_error", 0.15),
        ("cracks", "cracks/brickwork-clear/test", 30, "false_alarms", 0.2),
    ],
)
def test_little_is_invented(inspector, task, folder, frames, metric, ceiling):
    assert scores(inspector, task, folder, frames)[metric] <= ceiling


def test_rice_gets_its_variety(inspector):
    paths = sorted((DATA / "kernels/rice/test").glob("*/*"))[::15]
    replies = (inspector.inspect("grains", path, classifier="rice-variety").reply for path in paths)
    said = [max(reply["components"], key=lambda each: each["area"])["label"] for reply in replies]
    assert sum(label == path.parent.name for label, path in zip(said, paths, strict=True)) >= 0.95 * len(paths)
