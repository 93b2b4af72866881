"""A recipe's `[plc]` table."""

import math

import pytest

from linelens.errors import RecipeError
from linelens.plc.signals import REASON_CODES, Verdict
from linelens.plc.switchboard import as_part_result, as_recorded, sound_places
from plc_support import part_frame
from support import ROOT

CHECK = 'task = "regions"\noptions = { polarity = "bright" }\nlimits = [{ field = "count", min = 2 }]\n'
STATION = "[plc]\nstations = [{ number = 1 }]\n"


@pytest.fixture
def load(tmp_path, inspector):
    def loaded(text, name="gate"):
        (tmp_path / f"{name}.toml").write_text(text)
        return inspector.recipe(tmp_path / f"{name}.toml")

    return loaded


def test_measurements_and_a_pass_that_was_not_recorded(load, inspector):
    each = ", ".join(f'{{ field = "center.x", of = "{of}" }}' for of in ("min", "mean", "max", "only"))
    recipe = load(f'{CHECK}{STATION}measurements = ["count", {each}]')
    good, marks = inspector.judge(recipe, part_frame(True)), {"id": 1, "uid": "u"}
    assert as_part_result(good).measurements == pytest.approx((2, 25.5, 48, 70.5, math.nan), abs=1, nan_ok=True)
    assert [as_recorded(as_part_result(good), each).verdict for each in (marks, None)] == [Verdict.PASS, Verdict.ERROR]
    assert all(map(math.isnan, as_part_result(inspector.judge(recipe, b"junk")).measurements))


def test_a_plc_may_watch_the_focus(load, inspector):
    recipe = load(f'{CHECK}{STATION}measurements = ["usability.blur_px"]')
    result = inspector.judge(recipe, part_frame(True))
    assert recipe.readings[0].value(result.checks["regions"].analysis) == result.reply["usability"]["blur_px"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CHECK + STATION + 'measurements = ["cuont"]', "plc.measurements.0.field.*'count'"),
        (CHECK + STATION + 'measurements = ["label"]', "no number"),
        (CHECK + STATION + 'measurements = [{ field = "count", of = "max" }]', "each component"),
        (f'[[checks]]\nname = "a"\n{CHECK}[[checks]]\nname = "b"\n{CHECK}{STATION}measurements = ["count"]', "a, b"),
        (CHECK + "[plc]\nstations = [{ number = 1 }, { number = 2 }]", "two stations have the source"),
        (CHECK + "[plc]\nstations = [{ number = 0 }]", "plc.stations.0.number"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(load, text, words):
    with pytest.raises(RecipeError, match=words):
        load(text)


def test_two_recipes_cannot_share_a_number(load):
    with pytest.raises(RecipeError, match="a and b claim station 1"):
        sound_places([load(CHECK + STATION, name) for name in "ab"])


def test_the_docs_list_every_reason_code():
    page = (ROOT / "docs/plc.md").read_text().partition("## Reasons")[2]
    assert [name for name in REASON_CODES if f"`{name}`" not in page] == []
