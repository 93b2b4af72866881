import cv2
import numpy as np
import pytest

from linelens.datasets.example import files_in
from linelens.frames.decode import read_frame
from linelens.frames.frame import Frame
from linelens.frames.usability import usability_warnings
from linelens.scenes.samples import sample
from support import DATA, discs, needs_data, noisy

GREY = np.full((300, 400), 128, np.uint8)
DARK_12_BIT = np.random.default_rng(0).normal(64, 6, GREY.shape).astype(np.uint16)


@pytest.mark.parametrize("is_surface", [False, True])
@pytest.mark.parametrize(
    ("pixels", "fault"),
    [
        (noisy(GREY * 0 + 3), "too dark"),
        (GREY * 0 + 255, "saturated"),
        (GREY, "flat"),
        (GREY[:4, :4], "too small"),
        (DARK_12_BIT, "only noise"),
        (cv2.GaussianBlur(sample("grains").picture, (0, 0), 10), "too blurred"),
        (noisy(cv2.GaussianBlur(sample("defects").picture, (0, 0), 12), 1), "too blurred"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_frames_that_show_nothing(pixels, fault, is_surface):
    (warning,) = usability_warnings(Frame(pixels), is_surface)
    assert fault in warning["message"]


CRACKED = sample("cracks").picture[..., 1]


@pytest.mark.parametrize(
    "pixels",
    [
        CRACKED * (np.arange(512) < 400)[:, None].astype(np.uint8),
        np.maximum(CRACKED, (np.arange(640) > 50) * np.uint8(255)),
        noisy(cv2.GaussianBlur(CRACKED, (0, 0), 15), 2),
        noisy(GREY * 0 + 16, 2),
        GREY * (np.arange(300) < 150)[:, None].astype(np.uint8),
        (noisy(GREY * 0 + 64, 2) + np.linspace(0, 8, 400)).astype(np.uint16),
    ],
    ids=["lost rows", "mostly white", "defocused with noise", "video black", "every row lost", "deep dark ramp"],
)
def test_surfaces_that_cannot_be_seen(pixels):
    assert usability_warnings(Frame(pixels), is_surface=True)


@pytest.mark.parametrize("tiles", [1, 3])
@pytest.mark.parametrize(("blur", "is_usable"), [(0.8, True), (4.5, False), (9, False)])
def test_a_blur_that_hides_cracks_is_seen_at_any_size(inspector, tiles, blur, is_usable):
    picture = noisy(cv2.GaussianBlur(np.tile(CRACKED, (tiles, tiles)), (0, 0), blur))
    assert (not inspector.inspect("cracks", picture).reply["warnings"]) == is_usable


def test_an_even_surface_and_a_back_lit_tray_are_usable():
    assert not usability_warnings(Frame(noisy(GREY)), is_surface=True)
    assert not usability_warnings(Frame(discs([(50, 50)], level=20, ground=255)), is_surface=False)


@needs_data
@pytest.mark.parametrize(
    ("kind", "is_surface"), [("pv", False), ("grains", False), ("cracks", True), ("defects", True)]
)
def test_no_real_frame_is_unusable(kind, is_surface):
    paths = [
        path for folder in (DATA / kind).glob("*/*/images") if "crops" not in str(folder) for path in files_in(folder)
    ]
    flaw_scale = 1 if is_surface else None
    assert [path.name for path in paths if usability_warnings(read_frame(path), is_surface, flaw_scale)] == []


@pytest.mark.parametrize(("task", "is_surface"), [("pv", False), ("grains", False), ("cracks", True)])
@pytest.mark.parametrize("zoom", [1, 6])
@pytest.mark.parametrize(("rows", "step"), [(60, 1), (512, 7)], ids=["a band", "scattered"])
def test_lost_rows_are_seen_at_any_size(task, is_surface, zoom, rows, step):
    picture = np.tile(sample(task, seed=1).picture[..., 1], (1, zoom)).repeat(zoom, 0)
    picture[: rows * zoom : step] = 0
    assert "rows" in usability_warnings(Frame(picture), is_surface)[0]["message"]


def test_a_clipped_ground_is_no_loss():
    picture = discs([(50, 50), (120, 50)])
    assert not usability_warnings(Frame(picture * (picture > 60)), is_surface=False)
