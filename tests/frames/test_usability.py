from functools import cache
from itertools import product

import cv2
import numpy as np
import pytest

from linelens.datasets.example import files_in
from linelens.frames.decode import read_frame
from linelens.frames.frame import Frame
from linelens.frames.usability.demands import FAINT_OBJECTS, OBJECTS, PART, SCENE, SURFACE
from linelens.frames.usability.measure import measure_sight
from linelens.scenes.samples import sample
from spoilt import SPOILT, as_sent, covered, smeared
from support import DATA, discs, needs_data, noisy

DEMANDS = {"cracks": SURFACE, "defects": PART, "pv": SCENE, "grains": OBJECTS, "cells": FAINT_OBJECTS}
GREY = np.full((300, 400), 128, np.uint8)
ROAD = sample("cracks").picture
CRACKED = ROAD[..., 1]


@cache
def sharp(task):
    return sample(task, seed=1).picture


def sight(pixels):
    return measure_sight(Frame(pixels))


def fault(pixels, demands):
    return demands.fault(measure_sight(Frame(pixels), demands.is_surface, 1 if demands.at_working_scale else None))


class TestEachNumber:
    @pytest.mark.parametrize("deviation", [1.5, 3, 8])
    def test_noise(self, deviation):
        assert sight(noisy(GREY, deviation)).noise == pytest.approx(deviation, rel=0.15)

    @pytest.mark.parametrize("deviation", [2, 3, 5])
    def test_blur_is_the_width_of_an_edge(self, deviation):
        blurred = sight(cv2.GaussianBlur(discs([(100, 80)], radius=50), (0, 0), deviation))
        assert blurred.blur_px == pytest.approx(2.5 * deviation, rel=0.2)

    @pytest.mark.parametrize("degrees", range(0, 180, 25))
    def test_motion_widens_edges_in_its_own_direction_only(self, degrees):
        moved = sight(noisy(smeared(discs([(100, 80)], radius=50), 15, degrees)))
        assert moved.smear_px > 10 > 5 > moved.blur_px

    def test_a_straight_edge_shows_no_smear(self):
        straight = sight(noisy(cv2.line(GREY.copy(), (0, 100), (400, 190), 30, 40, cv2.LINE_AA)))
        assert (straight.smear_px, straight.blur_px < 4, straight.one_way > 0.98) == (None, True, True)

    @pytest.mark.parametrize("share", [0.35, 0.6, 0.85])
    def test_a_cover(self, share):
        under = sight(noisy(covered(ROAD, share, (10, 10, 10))))
        assert [under.covered, under.bare_patch, under.blank] == pytest.approx([share] * 3, abs=0.1)

    def test_a_smooth_part_is_bare_but_no_cover(self):
        beside = sight(noisy(np.where(np.arange(640) < 320, 220, CRACKED)))
        assert (beside.bare_patch, beside.covered) == (pytest.approx(0.5, abs=0.03), 0)

    def test_a_white_ground_is_clipped_but_no_glare(self):
        backlit, washed = (
            sight(np.where(np.arange(640) < 320, 255, CRACKED)),
            sight(noisy(CRACKED * 255.0 / np.median(CRACKED))),
        )
        assert backlit.clipped == pytest.approx(0.5, abs=0.03)
        assert backlit.glare < 0.25 < 0.6 < washed.glare

    def test_hot_pixels_and_a_clock_change_no_number(self):
        blurred = cv2.GaussianBlur(ROAD, (0, 0), 5)
        bare, *others = (sight(each) for each in as_sent(blurred))
        for other in others:
            assert (other.brightness, other.contrast) == pytest.approx((bare.brightness, bare.contrast), abs=6)
            assert other.blur_px == pytest.approx(bare.blur_px, rel=0.2)


# Sound frames with a black or a white ground look like these. A recipe's examples tell them apart.
LIKE_SOUND = {("cells", "dim"), ("cells", "black cover"), ("grains", "black cover")}
LIKE_SOUND |= {(task, "overexposed") for task in ("cells", "grains", "defects")}


@pytest.mark.parametrize(("task", "kind"), sorted(set(product(DEMANDS, SPOILT)) - LIKE_SOUND))
def test_a_spoilt_frame_is_unusable(task, kind):
    spoilt = SPOILT[kind](sharp(task))
    assert all(fault(sent, DEMANDS[task]) for sent in as_sent(spoilt))


@pytest.mark.parametrize("task", DEMANDS)
@pytest.mark.parametrize("seed", range(2))
def test_a_sharp_frame_is_usable_with_hot_pixels_and_a_clock(task, seed):
    assert [fault(sent, DEMANDS[task]) for sent in as_sent(sample(task, seed).picture)] == [None] * 3


@pytest.mark.parametrize("demands", [OBJECTS, SURFACE])
@pytest.mark.parametrize(
    ("pixels", "words"),
    [
        (noisy(GREY * 0 + 3), "too dark"),
        (GREY * 0 + 255, "saturated"),
        (GREY, "flat"),
        (GREY[:4, :4], "too small"),
        (np.random.default_rng(0).normal(64, 6, GREY.shape).astype(np.uint16), "only noise"),
        ((noisy(GREY * 0 + 64, 2) + np.linspace(0, 8, 400)).astype(np.uint16), "only noise"),
        (cv2.GaussianBlur(sample("grains").picture, (0, 0), 10), "too blurred"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_fault_is_named(pixels, words, demands):
    assert words in fault(pixels, demands)


@pytest.mark.parametrize("tiles", [1, 3])
@pytest.mark.parametrize(("blur", "is_usable"), [(0.8, True), (4.5, False), (9, False)])
def test_a_blur_that_hides_cracks_is_seen_at_any_size(tiles, blur, is_usable):
    picture = noisy(cv2.GaussianBlur(np.tile(CRACKED, (tiles, tiles)), (0, 0), blur))
    assert (fault(picture, SURFACE) is None) == is_usable


@pytest.mark.parametrize("place", [(20, 20), (320, 256), (64, 448), (625, 300)])
@pytest.mark.parametrize("zoom", [1, 5])
def test_one_seed_on_a_back_lit_tray_is_usable_until_it_blurs(place, zoom):
    tray = cv2.ellipse(np.full((512, 640), 255, np.uint8), place, (14, 6), 30, 0, 360, 30, cv2.FILLED, cv2.LINE_AA)
    assert fault(cv2.resize(tray, None, fx=zoom, fy=zoom), OBJECTS) is None
    assert "blurred" in fault(cv2.resize(cv2.GaussianBlur(tray, (0, 0), 6), None, fx=zoom, fy=zoom), OBJECTS)


def test_a_smooth_part_is_usable_and_for_cracks_must_show_an_edge():
    shaded = GREY + np.linspace(-25, 25, 400)
    assert (fault(noisy(shaded), PART), "as if covered" in fault(noisy(shaded), SURFACE)) == (None, True)
    outlined = noisy(cv2.circle(shaded, (200, 150), 100, 200, cv2.FILLED))
    assert [fault(outlined, PART), fault(outlined, SURFACE)] == [None, None]


def test_a_thermal_frame_of_low_contrast_is_usable():
    assert fault(noisy(sample("pv").picture[..., 1] * 0.15 + 110, 1), SCENE) is None


@pytest.mark.parametrize("thickness", [cv2.FILLED, 4])
def test_a_row_of_seeds_or_washers_is_no_text(thickness):
    row = np.full((512, 640), 20, np.uint8)
    for x in range(150, 500, 30):
        cv2.ellipse(row, (x, 256), (11, 7 if thickness < 0 else 11), x, 0, 360, 240, thickness, cv2.LINE_AA)
    assert fault(noisy(row), OBJECTS) is None


@pytest.mark.parametrize("task", ["pv", "grains", "cracks"])
@pytest.mark.parametrize("zoom", [1, 6])
@pytest.mark.parametrize(("rows", "step"), [(60, 1), (512, 7)], ids=["a band", "scattered"])
def test_lost_rows_are_seen_at_any_size(task, zoom, rows, step):
    picture = np.tile(sharp(task)[..., 1], (1, zoom)).repeat(zoom, 0)
    picture[: rows * zoom : step] = 0
    assert "rows" in fault(picture, DEMANDS[task])


def test_a_clipped_ground_is_no_loss():
    picture = discs([(50, 50), (120, 50)])
    assert fault(picture * (picture > 60), OBJECTS) is None


@pytest.mark.parametrize("shape", [(8, 8), (9, 3000), (3000, 11), (79, 81), (17, 100_000)])
@pytest.mark.parametrize("scale", [None, 0.3, 2.5])
def test_any_shape_is_measured(shape, scale):
    pixels = np.random.default_rng(0).integers(100, 140, (*shape, 3), np.uint8)
    assert 100 < measure_sight(Frame(pixels), True, scale).brightness < 140


@needs_data
@pytest.mark.parametrize("task", DEMANDS)
def test_real_frames_are_usable(task):
    """Of the `train` folders only, since thresholds are chosen by this."""
    folders = [
        folder
        for folder in (DATA / task).glob("*/train/images")
        if not {"module-crops", "el-pvinspect"} & set(folder.parts)
    ]
    faults = [fault(read_frame(path).pixels, DEMANDS[task]) for folder in folders for path in files_in(folder)[::8]]
    assert sum(map(bool, faults)) <= max(0.02 * len(faults), 1)
