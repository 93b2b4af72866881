import cv2
import numpy as np
import pytest
from scipy import ndimage

from linelens.errors import OptionError
from linelens.frames.frame import Frame
from linelens.tasks.pv.options import ThermalOptions
from linelens.tasks.pv.palette import read_palette
from linelens.tasks.pv.thermal.assess import Modules, assess
from linelens.tasks.pv.thermal.iec import iec_class
from linelens.tasks.pv.thermal.patches import highest_near, lowest_near
from linelens.tasks.pv.thermal.reading import read_heat
from radiometric import dji_jpeg, flir_jpeg
from support import DATA, measurements, needs_data

PLACES = np.array(list(np.ndindex(3, 2, 16))) + 1
CORNERS = np.c_[40 + 35 * (PLACES[:, 2] - 1), 20 + 165 * (PLACES[:, 0] - 1) + 57 * (PLACES[:, 1] - 1)]
QUADS = (CORNERS[:, None] + [(0, 0), (33, 0), (33, 55), (0, 55)]).astype(float)
Y, X = np.indices((512, 640))
SPOT, SECOND_SPOT, STRIPE, WHOLE = np.s_[30:36, 20:26], np.s_[10:16, 4:10], np.s_[:, 11:22], np.s_[:, :]
FAULTS = [
    ((1, 1, 4), SPOT, 15),
    ((2, 2, 9), STRIPE, 4),
    ((3, 1, 16), WHOLE, 4),
    ((3, 2, 2), SPOT, 45),
    ((3, 2, 2), SECOND_SPOT, 30),
]
EXPECTED = {(1, 1, 4): "hot_spot", (2, 2, 9): "substring", (3, 1, 16): "module", (3, 2, 2): "multi_spot"}


def site(faults=(), field=0):
    """°C of three tables of two rows, head to head, with junction boxes, clamps, vignetting and a slope."""
    rng, celsius = np.random.default_rng(0), np.full((512, 640), 24, np.float32)
    for place, (x, y) in zip(map(tuple, PLACES.tolist()), CORNERS, strict=True):
        celsius[y - 1 : y + 56, x - 1 : x + 34] = 30
        module = celsius[y : y + 55, x : x + 33]
        module[:] = 40 + rng.normal(0, 0.12)
        module[slice(49, 53) if place[1] == 1 else slice(2, 6), 14:19] += rng.uniform(2.5, 3.5)
        module[[12, 13, 41, 42], :2] = 22
        for part, excess in (fault[1:] for fault in faults if fault[0] == place):
            module[part] += excess
    celsius += field + X / 300 - 3 * ((X - 320) ** 2 + (Y - 256) ** 2) / 400**2
    return cv2.GaussianBlur(celsius, (0, 0), 0.7) + rng.normal(0, 0.08, celsius.shape).astype(np.float32)


def as_picture(celsius):
    return ((celsius - 18) * 7).clip(0, 255).astype(np.uint8)


def judged(pixels, **options):
    """With the true corners, so that the rules are tested alone."""
    labels = np.zeros((512, 640), np.int32)
    for label, (x, y) in enumerate(CORNERS, 1):
        labels[y : y + 55, x : x + 33] = label
    options = ThermalOptions(**options)
    columns = assess(read_heat(Frame(pixels), options), Modules(labels, QUADS, PLACES, PLACES[:, 0] > 0), options, None)
    return {
        tuple(place): {name: each[index] for name, each in columns.items()}
        for index, place in enumerate(PLACES.tolist())
    }


def faulty(rows):
    return {place: row["fault"] for place, row in rows.items() if row["fault"] not in ("none", None)}


def test_boxes_clamps_vignetting_and_slopes_are_no_faults():
    assert {row["fault"] for row in judged(site()).values()} == {"none"}


def test_each_fault_has_its_kind_place_excess_and_class():
    rows = judged(site(FAULTS))
    assert faulty(rows) == EXPECTED
    spot, stripe, module, spots = (rows[place] for place in EXPECTED)
    assert [each["delta_k"] for each in (spot, stripe, module, spots)] == pytest.approx([15, 4, 4, 45], abs=0.7)
    assert [each["iec_class"] for each in (spot, stripe, module, spots, rows[1, 1, 1])] == [2, 2, 2, 3, 1]
    assert (spot["fault_x"], spot["fault_y"]) == pytest.approx((168, 53), abs=2.5)
    assert (spot["fault_across"], spot["fault_down"], stripe["fault_across"]) == pytest.approx(
        (0.7, 0.6, 0.5), abs=0.07
    )
    assert (spot["patch_stands_out"], spot["stands_out"], module["stands_out"]) == (True, False, True)


@pytest.mark.parametrize("part", [np.s_[:, :11], np.s_[:, 11:], np.s_[:27, 22:]], ids=["outer", "two", "half-cut"])
@pytest.mark.parametrize("column", [1, 7])
def test_substrings(part, column):
    assert faulty(judged(site([((2, 1, column), part, 4)]))) == {(2, 1, column): "substring"}


@pytest.mark.parametrize("string", [np.s_[32:41], np.s_[32:48], np.s_[40:43]], ids=["a run", "a row", "three"])
def test_an_open_string_is_found_whole(string):
    places = [*map(tuple, PLACES[string].tolist())]
    assert faulty(judged(site([(place, WHOLE, 3.5) for place in places]))) == dict.fromkeys(places, "module")


def test_a_warm_table():
    rows = judged(site([(tuple(place), WHOLE, 5) for place in PLACES[32:64].tolist()]))
    assert [row["table_stands_out"] for row in rows.values()] == [False] * 32 + [True] * 32 + [False] * 32


@pytest.mark.parametrize(("width", "height"), [(16, 40), (25, 8), (25, 30), (45, 8), (90, 8)])
@pytest.mark.parametrize("centre", [(300, 240), (215, 50)])
def test_the_suns_reflection_is_no_fault(width, height, centre):
    sun = height * np.exp(-((X - centre[0]) ** 2 + (Y - centre[1]) ** 2) / (2 * width**2))
    assert faulty(judged(site(FAULTS[3:], sun))) == {(3, 2, 2): "multi_spot"}


def test_black_hot_never_passes():
    picture = ~as_picture(site(FAULTS))
    assert faulty(judged(picture, hot="low")) == EXPECTED
    assert faulty(judged(picture)).keys() >= {(1, 1, 4), (3, 1, 16), (3, 2, 2)}


@pytest.mark.parametrize(
    ("fault", "delta_k", "options", "expected"),
    [
        ("hot_spot", 9, {}, 1),
        ("hot_spot", 9, {"irradiance": 800}, 2),
        ("hot_spot", 25, {"irradiance": 700}, 3),
        ("multi_spot", 25, {"spot_bands_k": "10,20"}, 3),
        ("substring", 1.7, {}, 1),
        ("substring", 1.7, {"irradiance": 800}, 2),
        ("none", 2.5, {}, 1),
    ],
)
def test_classes(fault, delta_k, options, expected):
    assert iec_class(fault, delta_k, ThermalOptions(**options)) == expected


def stops(*colours):
    return cv2.resize(np.array([colours], np.uint8), (256, 1))[0]


@pytest.mark.parametrize(
    ("colours", "name"),
    [
        (cv2.COLORMAP_JET, "jet"),
        (cv2.COLORMAP_HOT, "brightness-ordered"),
        (cv2.COLORMAP_INFERNO, "brightness-ordered"),
        (stops((0, 0, 140), (0, 60, 255), (60, 230, 255), (100, 100, 100), (255, 110, 0), (255, 240, 60)), "recovered"),
        (stops((0, 0, 0), (20, 70, 170), (0, 140, 140), (130, 30, 120), (240, 40, 30), (255, 200, 0)), "recovered"),
    ],
    ids=["jet", "hot", "inferno", "arctic", "lava"],
)
def test_the_order_of_any_palette_is_read_from_a_jpeg(colours, name):
    grey = as_picture(site(FAULTS, np.where(Y % 165 > 140, X / 50, 0)))
    table = (
        cv2.applyColorMap(np.arange(256, dtype=np.uint8), colours).reshape(256, 3)[:, ::-1]
        if np.isscalar(colours)
        else colours
    )
    picture = cv2.imdecode(cv2.imencode(".jpg", table[grey][..., ::-1])[1], cv2.IMREAD_COLOR_RGB)
    palette, levels = read_palette(Frame(picture))
    assert (palette, np.corrcoef(levels.ravel(), grey.ravel())[0, 1] > 0.95) == (name, True)
    assert faulty(judged(picture)).keys() >= EXPECTED.keys()


def tiff(values):
    return cv2.imencode(".tif", values)[1].tobytes()


@pytest.mark.parametrize(
    "write",
    [
        flir_jpeg,
        tiff,
        lambda celsius: tiff(celsius + 273.15),
        lambda celsius: tiff(np.where(X < 9, -273.15, celsius).astype("f")),
    ],
    ids=["FLIR", "°C", "kelvin", "rim"],
)
def test_files_with_temperatures(inspector, write):
    celsius = site(FAULTS)
    result = inspector.inspect("pv", write(celsius))
    expected = {"min": celsius.min(), "mean": celsius.mean(), "max": celsius.max()}
    assert result.reply["image"]["temperature_c"] == pytest.approx(expected, abs=0.3)
    assert result.reply["summary"]["flagged"] == 4
    assert max(measurements(result, "delta_k")) == pytest.approx(45, abs=1)
    assert [each is not None for each in measurements(result, "anomaly")].count(True) == 4


@pytest.mark.parametrize("write", [dji_jpeg, as_picture, lambda celsius: celsius / 100, lambda celsius: celsius * 6])
def test_other_frames_have_faults_but_no_degrees(inspector, write):
    result = inspector.inspect("pv", write(site(FAULTS)))
    assert (result.reply["summary"]["flagged"], "temperature_c" in result.reply["image"]) == (4, False)
    assert {each for name in ("mean_c", "max_c", "delta_k", "iec_class") for each in measurements(result, name)} == {
        None
    }


def test_emissivity_and_the_sky_are_options():
    frame = Frame(site())
    means = [
        read_heat(frame, ThermalOptions(emissivity=0.85, reflected_c=sky)).temperature_c["mean"] for sky in (-20, 20)
    ]
    assert means[0] > means[1] > frame.pixels.mean() + 1
    with pytest.raises(OptionError, match="reflects more"):
        read_heat(frame, ThermalOptions(emissivity=0.1, reflected_c=200))


def test_weak_sun_is_a_doubt(inspector):
    assert [each["code"] for each in inspector.inspect("pv", site(), irradiance=400).reply["warnings"]] == [
        "doubtful_result"
    ]


@pytest.mark.parametrize(("faults", "is_faulty"), [([], False), ([((1, 1, 1), SPOT, 12)], True)])
def test_a_single_module(inspector, faults, is_faulty):
    result = inspector.inspect("pv", as_picture(site(faults))[19:76, 39:74], method="single")
    assert result.reply["summary"]["flagged"] == is_faulty


@needs_data
def test_the_rim_of_a_tight_crop_is_no_substring(inspector):
    sound = sorted((DATA / "pv/module-anomalies/train/no-anomaly").iterdir())[:180:3]
    assert sum(inspector.inspect("pv", each, method="single").reply["summary"]["flagged"] or 0 for each in sound) <= 2


@needs_data
def test_the_faults_of_a_real_frame(inspector):
    result = inspector.inspect("pv", next((DATA / "pv/dji-thermal/train/images").iterdir()))
    known = {result.labels[y, x] for x, y in ((381, 49), (230, 206), (137, 86), (305, 84), (400, 372))}
    flagged = {each["id"] for each in result.reply["components"] if each["measurements"]["fault"] not in (None, "none")}
    assert known <= flagged
    assert len(flagged) <= 8
    assert measurements(result, "anomaly")[result.labels[206, 230] - 1] in ("diode", "diode-multi")


@needs_data
@pytest.mark.parametrize(("name", "palette"), [("india-thermal", "brightness-ordered"), ("fusion-rgb", "unknown")])
def test_real_palettes(name, palette):
    pictures = (cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in (DATA / "pv" / name / "train/images").iterdir())
    assert {read_palette(Frame(picture))[0] for picture in pictures} == {palette}


@pytest.mark.parametrize(("down", "across"), [(1, 1), (0, 4), (2, 0)])
def test_each_patch_is_filtered_by_itself(down, across):
    maps, box = np.random.default_rng(0).normal(size=(3, 7, 10)).astype(np.float32), (1, 2 * down + 1, 2 * across + 1)
    assert np.array_equal(highest_near(maps, down, across), ndimage.maximum_filter(maps, box))
    assert np.array_equal(lowest_near(maps, down, across), ndimage.minimum_filter(maps, box))
