import cv2
import numpy as np
import pytest

from linelens import Inspector
from linelens.datasets.example import Truth
from linelens.evaluation.metrics import compare, summarise
from linelens.frames.frame import Frame
from linelens.results.labels import pieces_of
from linelens.scenes.samples import sample
from linelens.scenes.textures import cover_of
from linelens.tasks.catalogue import TASKS
from linelens.tasks.objects.foreground import ForegroundOptions, find_foreground
from support import darkness_model, discs, measurements, noisy

CALLS = [{"method": name} for name in ("unet", "watershed", "hybrid")] + [
    {"method": "concave", "detector": name} for name in ("angle", "chain", "tangent")
]
RING = [(int(100 + 38 * np.cos(turn)), int(80 + 38 * np.sin(turn))) for turn in np.arange(9) * 2 * np.pi / 9]
CHAIN = [(25 + 26 * step, 60 + 6 * (step % 2)) for step in range(6)]
CLUMP = [
    (100, 80),
    *((round(100 + 29 * np.cos(turn)), round(80 + 29 * np.sin(turn))) for turn in np.arange(6) * np.pi / 3),
]


def kernels(sizes, level=200):
    """Exact ellipses of these lengths and widths, in a row, each at another angle."""
    turn, pitch = np.linspace(0, 2 * np.pi, 200), int(1.5 * np.max(sizes))
    y, x = (np.indices((4 * pitch, 4 * pitch * len(sizes))) + 0.5) / 4
    inside = np.zeros(x.shape, bool)
    for index, (length, width) in enumerate(sizes):
        offset = (x - pitch * (index + 0.5) + 1j * (y - pitch / 2)) * np.exp(-1j * turn[13 * index])
        inside |= np.hypot(offset.real / length, offset.imag / width) < 0.5
    cover = cv2.resize(inside.astype(np.float32), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return noisy(30 + (level - 30) * cv2.GaussianBlur(cover, (0, 0), 0.7))


@pytest.mark.parametrize("call", CALLS, ids=str)
@pytest.mark.parametrize("centres", [CHAIN, RING, CLUMP], ids=["chain", "ring", "clump"])
@pytest.mark.parametrize("levels", [(210, 30), (40, 230)], ids=["bright", "dark"])
def test_chains_rings_and_clumps_are_split(inspector, call, centres, levels):
    result = inspector.inspect("grains", discs(centres, level=levels[0], ground=levels[1]), **call)
    assert result.reply["count"] == len({result.labels[y, x] for x, y in centres} - {0}) == len(centres)
    assert all(measurements(result, "touching"))


@pytest.mark.parametrize("call", CALLS[:4], ids=str)
def test_uneven_light_a_tray_edge_and_dust(inspector, call):
    scene = sample("grains", 1, (384, 480))
    picture = np.pad(scene.picture, ((60, 0), (0, 0), (0, 0)), constant_values=36)
    picture[:25] = 190
    picture[35:52:9, ::40] = 220
    result = inspector.inspect("grains", (picture * np.linspace(0.5, 1, 480)[:, None]).astype(np.uint8), "rgb", **call)
    assert not result.labels[:55].any()
    assert summarise([compare(TASKS["grains"], result.labels[60:], Truth(scene.labels))])["f1_50"] > 0.93


@pytest.mark.parametrize("call", CALLS[:4], ids=str)
@pytest.mark.parametrize("ground", [25, 130, 245])
def test_an_empty_tray_counts_nothing(inspector, call, ground):
    tray = noisy(np.outer(np.ones(400), np.linspace(0.75, 1, 500)) * ground, 3)
    assert inspector.inspect("grains", tray, **call).reply["count"] == 0


@pytest.mark.parametrize("zoom", [0.4, 1, 4, 10])
def test_the_network_finds_its_own_scale(inspector, zoom):
    scene = sample("grains", 2, (256, 320))
    result = inspector.inspect(
        "grains",
        cv2.resize(
            scene.picture,
            None,
            fx=zoom,
            fy=zoom,
            interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC,
        ),
        "rgb",
    )
    labels = cv2.resize(result.labels, (320, 256), interpolation=cv2.INTER_NEAREST_EXACT)
    assert summarise([compare(TASKS["grains"], labels, Truth(scene.labels))])["f1_50"] > 0.95


@pytest.mark.parametrize("method", ["unet", "hybrid"])
@pytest.mark.parametrize("size", [(40, 18), (64, 40), (150, 50)])
def test_length_and_width_are_within_one_per_cent(inspector, method, size):
    result = inspector.inspect("grains", kernels([size] * 8), method=method)
    errors = np.c_[measurements(result, "length_px"), measurements(result, "width_px")] / size - 1
    assert len(errors) == 8
    assert np.abs(errors).mean(0).max() <= 0.01
    assert measurements(result, "area_px2") == pytest.approx([np.pi / 4 * size[0] * size[1]] * 8, rel=0.02)


def test_shape_and_colour(inspector):
    cover = cover_of((160, 200), [np.array([(60, 40), (140, 40), (140, 120), (60, 120.0)])])
    (square,) = inspector.inspect(
        "regions", np.dstack([255 * cover, 0 * cover, 0 * cover]).astype(np.uint8), "rgb"
    ).reply["components"]
    found = [square["measurements"][name] for name in ("aspect", "roundness", "solidity", "lab_l", "lab_a", "lab_b")]
    assert found == pytest.approx([1, np.pi / 4, 1, 53.2, 80.1, 67.2], rel=0.08)


def test_broken_kernels_by_an_estimated_and_by_a_given_length(inspector):
    picture = kernels([(60, 20)] * 3 + [(36, 20)] * 5)
    summary = inspector.inspect("grains", picture, sample_mass_g=0.2).reply["summary"]
    assert (
        summary["whole_length_source"],
        summary["broken"]["count"],
        summary["thousand_kernel_weight_g"],
    ) == ("estimated", 5, 25)
    assert summary["broken"]["by_mass"] == pytest.approx(0.5, abs=0.02)
    given = inspector.inspect("grains", picture, whole_length_mm=9, mm_per_px=0.1).reply["summary"]
    assert (given["whole_length_source"], given["broken"]["by_count"]) == ("given", 1)


def test_a_truncated_kernel_is_not_graded(inspector):
    result = inspector.inspect("grains", kernels([(60, 20)] * 4)[:, 45:])
    assert measurements(result, "broken") == [None, False, False, False]


def test_chalkiness(inspector):
    picture = kernels([(60, 24)] * 4, level=150)
    picture[:, 45:180] = np.where(picture[:, 45:180] > 135, 205, picture[:, 45:180])
    result = inspector.inspect("grains", picture, chalk="reflected", method="watershed")
    assert measurements(result, "chalky_share") == pytest.approx([0.5, 1, 0, 0], abs=0.06)


@pytest.mark.parametrize("method", ["unet", "watershed"])
def test_cells(inspector, method):
    assert (
        inspector.inspect(
            "cells", cv2.GaussianBlur(discs([(50, 50), (76, 54), (140, 110)]), (0, 0), 1), method=method
        ).reply["count"]
        == 3
    )


def test_a_class_that_the_frame_lacks_has_a_share_of_nothing(tmp_path):
    card = {"task": "grains", "outputs": ["mask", "class", "class"], "classes": ["sound", "mouldy"]}
    picture = discs([(50, 50), (120, 90)], level=20, ground=220)
    summary = (
        Inspector([darkness_model(tmp_path, channels=3, **card)], "cpu")
        .inspect("grains", picture, model="dark")
        .reply["summary"]
    )
    assert {name: share["count"] for name, share in summary["classes"].items()} == {"sound": 2, "mouldy": 0}


@pytest.mark.parametrize(("radius", "pitch", "levels"), [(8, 24, (200, 30)), (14, 30, (200, 30)), (5, 14, (40, 220))])
def test_objects_too_small_or_close_for_the_thumbnail_are_found(radius, pitch, levels):
    tile = cv2.circle(np.full((pitch, pitch), levels[1], np.uint8), (pitch // 2,) * 2, radius, levels[0], -1)
    mask = find_foreground(Frame(np.tile(tile, (20, 2000 // pitch))), ForegroundOptions()).mask
    assert pieces_of(mask, 4)[1] == 20 * (2000 // pitch)


def test_a_closer_look_counts_no_dust_on_an_empty_tray():
    tray = noisy(np.full((1200, 2400), 60.0))
    for x in (300, 1100, 1200, 2000):
        cv2.circle(tray, (x, 500), 4, 200, -1)
    assert not find_foreground(Frame(tray), ForegroundOptions()).mask.any()
