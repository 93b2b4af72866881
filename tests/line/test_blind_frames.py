"""A bad part never passes because the camera cannot see it."""

from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from linelens.errors import RecipeError, UnavailableError
from linelens.frames.encode import encode
from linelens.line import recipe_book
from linelens.line.recipe import Recipe
from linelens.line.recipe_book import RecipeBook
from linelens.scenes.samples import sample
from linelens.tasks.task import Method
from spoilt import SPOILT, as_sent, covered
from support import ROOT, discs, noisy

ANY_GRAINS = 'task = "grains"\n{}\n[options]\nmethod = "watershed"\n[[limits]]\nfield = "count"\nmin = 0\n'
NO_CRACKS = 'task = "cracks"\n[[limits]]\nfield = "count"\nmax = 0\n'


@pytest.fixture
def judge(inspector, tmp_path):
    def judged(text, picture):
        (tmp_path / "own.toml").write_text(text)
        reply = inspector.judge(tmp_path / "own.toml", encode(picture)).reply
        return reply["verdict"], [reason["message"] for reason in reply["reasons"]], reply

    return judged


@pytest.fixture
def examples(tmp_path):
    (tmp_path / "normal").mkdir()
    for seed in range(3):
        (tmp_path / "normal" / f"{seed}.png").write_bytes(encode(sample("grains", seed, (256, 320)).picture))
    return ANY_GRAINS.format('examples = "normal"')


@pytest.mark.parametrize(("name", "task"), [("pavement", "cracks"), ("pv-survey", "pv")])
@pytest.mark.parametrize("kind", ["defocus", "motion", "overexposed", "hand", "static", "blue card"])
def test_the_shipped_recipes_refuse_a_spoilt_frame_whatever_is_found_in_it(inspector, name, task, kind):
    sent = as_sent(SPOILT[kind](sample(task, seed=3).picture))[2]
    result = inspector.judge(ROOT / "recipes" / f"{name}.toml", encode(sent))
    assert result.verdict == "error"
    assert "unusable_frame" in [reason["code"] for reason in result.reasons]


def test_a_frame_without_edge_or_texture_has_no_cracks_only_where_the_recipe_calls_it_normal(judge, tmp_path):
    grey_cover = noisy(np.full((256, 320), 120))
    verdict, (message,), _ = judge(NO_CRACKS, grey_cover)
    assert (verdict, "as if covered" in message) == ("error", True)
    assert judge(NO_CRACKS + '[[limits]]\nfield = "usability.blank"\nmax = 1', grey_cover)[0] == "pass"
    (tmp_path / "smooth.png").write_bytes(encode(noisy(np.full((256, 320), 125))))
    assert judge('examples = "smooth.png"\n' + NO_CRACKS, grey_cover)[0] == "pass"


def test_a_bound_on_one_side_leaves_the_tasks_demand_on_the_other(judge):
    dark, bound = discs([(100, 80)], level=25, ground=8), '[[limits]]\nfield = "usability.brightness"\n{}\n'
    verdicts = [judge(ANY_GRAINS.format("") + bound.format(side), dark)[0] for side in ("max = 200", "min = 5")]
    assert verdicts == ["error", "pass"]


def test_a_looser_bound_hides_no_doubt(judge, monkeypatch):
    run = Method.run
    monkeypatch.setattr(Method, "run", lambda *given: replace(run(*given), doubts=["Much is unexplained."]))
    text = ANY_GRAINS.format("") + '[[limits]]\nfield = "usability.brightness"\nmin = 5\n'
    assert judge(text, discs([(100, 80)], level=25, ground=8))[:2] == ("error", ["Much is unexplained."])


def test_a_recipe_tightens_or_loosens_a_demand(judge):
    soft, limit = (
        cv2.GaussianBlur(discs([(100, 80)], 40), (0, 0), 3.5),
        '[[limits]]\nfield = "usability.{}"\nmax = {}\n',
    )
    recipe = ANY_GRAINS.format("")
    assert judge(recipe, soft)[0] == "error"
    verdict, _, reply = judge(recipe + limit.format("blur_px", 12) + limit.format("smear_px", 12), soft)
    assert (verdict, reply["warnings"]) == ("pass", [])
    verdict, (message,), reply = judge(recipe + limit.format("noise", 0.5), discs([(100, 80)]))
    assert (verdict, message) == ("error", f"The frame's noise is {reply['usability']['noise']}; the limit is 0.5.")


def test_a_region_on_a_smooth_part_takes_its_focus_from_the_outline(judge):
    part = cv2.rectangle(np.full((300, 400), 40, np.uint8), (50, 40), (350, 260), 170, cv2.FILLED)
    recipe = 'task = "cracks"\n[options]\nroi = [120, 100, 280, 200]\n[[limits]]\nfield = "count"\nmax = 0'
    assert [judge(recipe, noisy(cv2.GaussianBlur(part, (0, 0), blur)))[0] for blur in (0.7, 6)] == ["pass", "error"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda picture: picture, None),
        (lambda picture: picture * 0.85, None),
        (lambda picture: picture * 2.5, "the examples"),
        (lambda picture: cv2.GaussianBlur(picture, (0, 0), 2), "softer"),
        (lambda picture: covered(picture, 0.7, (0, 0, 0)), "the examples"),
        (lambda _: sample("pv", 0, (256, 320)).picture, "unlike"),
    ],
    ids=["another lot", "a little darker", "light", "focus", "cover", "wrong scene"],
)
def test_a_frame_far_outside_the_examples_is_an_error(judge, examples, change, words):
    verdict, messages, _ = judge(examples, noisy(change(sample("grains", 9, (256, 320)).picture), 0.5))
    assert verdict == ("error" if words else "pass")
    assert not words or words in messages[-1]


def test_a_new_example_makes_another_recipe(inspector, tmp_path, examples):
    (tmp_path / "own.toml").write_text(examples)
    book = RecipeBook(tmp_path, inspector.models)
    before = book["own"].hash
    (tmp_path / "normal" / "new.png").write_bytes(encode(sample("grains", 5, (256, 320)).picture))
    book.refresh()
    assert book["own"].hash != before


def test_a_recipe_of_several_files_counts_as_edited_only_once_it_is(inspector, tmp_path, examples, monkeypatch):
    (tmp_path / "own.toml").write_text(examples)
    book = RecipeBook(tmp_path, inspector.models)
    monkeypatch.setattr(recipe_book, "_TRUSTED_S", 0)
    book.vouch_for(book["own"])
    next((tmp_path / "normal").iterdir()).unlink()
    with pytest.raises(UnavailableError, match="was edited"):
        book.vouch_for(book["own"])


def test_a_broken_recipe_that_is_slow_to_read_is_not_read_over_and_over(inspector, tmp_path, examples, monkeypatch):
    (tmp_path / "own.toml").write_text(examples)
    book, reads, cpu_clock = RecipeBook(tmp_path, inspector.models), [], count(step=100)
    monkeypatch.setattr(recipe_book, "Recipe", lambda *given: reads.append(1) or Recipe(*given))
    monkeypatch.setattr(recipe_book, "time", SimpleNamespace(monotonic=lambda: 0, thread_time=lambda: next(cpu_clock)))
    (tmp_path / "normal" / "dark.png").write_bytes(encode(noisy(np.full((256, 320), 9))))
    for _ in range(3):
        book.refresh()
    assert (len(reads), "too dark" in book.faults["own"]) == (1, True)
    (tmp_path / "normal" / "dark.png").unlink()
    book.refresh()
    assert book.faults == {}


@pytest.mark.parametrize(
    ("named", "words"),
    [('"absent"', "there is no"), ("[]", "0 frames"), ('["normal", "dark.png"]', "dark.png: the frame is too dark")],
)
def test_examples_that_are_none_are_refused(inspector, tmp_path, examples, named, words):
    (tmp_path / "dark.png").write_bytes(encode(noisy(np.full((256, 320), 9))))
    (tmp_path / "own.toml").write_text(examples.replace('"normal"', named))
    with pytest.raises(RecipeError, match=words):
        Recipe(tmp_path / "own.toml", inspector.models)
