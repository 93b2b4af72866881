import numpy as np
import pytest

from linelens.errors import OptionError
from linelens.scenes.parts import part_scene
from linelens.scenes.scene import Materials
from support import discs

CENTRES = [(50, 50), (140, 100)]
PICTURE, TRUTH = discs(CENTRES, 25), discs(CENTRES, 25) > 120
RULES = [{"rule": name} for name in ("otsu", "valley", "iterative")]
RULES += [
    {"rule": "fixed", "level": 120},
    {"rule": "band", "low": 120, "high": 255},
    {"rule": "local", "window": 151, "offset": 60},
]
OBJECTS = [
    *RULES,
    *({"method": "edges", "operator": name} for name in ("canny", "sobel", "prewitt", "roberts", "log")),
]
OBJECTS += [{"method": name} for name in ("graphcut", "grabcut", "contour")]
PARTITIONS = [{"method": name} for name in ("grow", "splitmerge", "watershed", "meanshift")]
PARTITIONS += [{"method": "kmeans", "clusters": 2}, {"rule": "multilevel", "classes": 2}]


def overlap(mask):
    return (mask & TRUTH).sum() / (mask | TRUTH).sum()


@pytest.mark.parametrize("call", OBJECTS, ids=str)
def test_two_discs_are_found(inspector, call):
    result = inspector.inspect("regions", PICTURE, **call)
    assert result.reply["count"] == 2
    assert overlap(result.labels > 0) > 0.85


@pytest.mark.parametrize("call", PARTITIONS, ids=str)
def test_the_frame_is_divided_into_two_discs_and_their_ground(inspector, call):
    result = inspector.inspect("regions", PICTURE, **call)
    assert (result.reply["count"], result.labels.min()) == (3, 1)
    assert overlap(result.labels != result.labels[0, 0]) > 0.85


def test_maximum_entropy_on_a_known_histogram(inspector):
    """Equal counts of 0 to 199 have the most entropy when they are cut in half."""
    ramp = np.tile(np.arange(200, dtype=np.uint8), (20, 1))
    assert inspector.inspect("regions", ramp, rule="entropy", blur=0).reply["summary"]["level"] == 99


def test_dark_objects_are_found_without_being_told(inspector):
    assert overlap(inspector.inspect("regions", 255 - PICTURE).labels > 0) > 0.95


def test_one_region_grows_from_a_seed(inspector):
    (disc,) = inspector.inspect("regions", PICTURE, method="grow", seed_x=140, seed_y=100, blur=0).reply["components"]
    assert disc["center"] == pytest.approx([140.5, 100.5], abs=0.3)


@pytest.mark.parametrize(
    ("morphology", "count", "side"), [("erode", 2, 16), ("dilate", 1, 24), ("open", 2, 20), ("close", 1, 20)]
)
def test_morphology(inspector, morphology, count, side):
    picture = np.zeros((60, 80), np.uint8)
    picture[20:40, 10:30] = picture[20:40, 32:52] = 200
    components = inspector.inspect("regions", picture, blur=0, morphology=morphology, radius=2).reply["components"]
    assert (len(components), components[0]["box"][3] - components[0]["box"][1]) == (count, side)


def test_a_rule_refuses_another_rules_option(inspector):
    with pytest.raises(OptionError, match="level goes with rule=fixed"):
        inspector.inspect("regions", PICTURE, level=100)


@pytest.mark.parametrize("turn", [0, 0.4, 1.2])
def test_untaught_defects_are_found_and_a_turned_parts_edges_are_none(inspector, turn):
    def inspected(defects):
        scene = part_scene(np.random.default_rng(3), (384, 480), Materials(), defects, (15, -10, turn))
        return inspector.inspect("defects", scene.picture, "rgb"), scene.labels > 0

    (sound, _), (faulty, truth) = inspected(0), inspected(2)
    assert sound.reply["count"] == 0
    assert faulty.reply["summary"]["anomaly_score"] > 1 > sound.reply["summary"]["anomaly_score"]
    assert ((faulty.labels > 0) & truth).sum() / ((faulty.labels > 0) | truth).sum() > 0.6
