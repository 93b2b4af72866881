import numpy as np
import pytest

from linelens.errors import UnseenPartError
from linelens.frames.frame import Frame
from linelens.line import frozen
from linelens.line.frozen import FreezeWatch, fingerprint

STILL, OTHER = (Frame(np.full((8, 8), level, np.uint8)) for level in (1, 2))


def refused(watch, frame=STILL, source="camera", recipe="a", request_id=None):
    try:
        watch.check(source, recipe, request_id, fingerprint(frame))
    except UnseenPartError as error:
        return error.code == "frozen_camera"
    return False


def test_the_third_in_a_row_and_all_after_it_are_refused():
    watch = FreezeWatch()
    frames = (STILL, STILL, OTHER, STILL, STILL, STILL, STILL, OTHER)
    assert [refused(watch, frame) for frame in frames] == [False] * 5 + [True, True, False]


def test_sources_and_recipes_count_apart():
    watch = FreezeWatch()
    rounds = [{refused(watch, source=source, recipe=recipe) for source in "xyz" for recipe in "abc"} for _ in range(3)]
    assert rounds == [{False}, {False}, {True}]


@pytest.mark.parametrize(("ids", "count"), [("111122223", 1), ("12333", 3), ("1" * 20, 8)])
def test_retries_do_not_count_but_one_id_for_all_frames_is_no_excuse(ids, count):
    watch = FreezeWatch()
    assert [refused(watch, request_id=each) for each in ids] == [False] * (len(ids) - count) + [True] * count


def test_sources_that_keep_changing_push_out_only_the_idle(monkeypatch):
    monkeypatch.setattr(frozen, "_MOST_CAMERAS", 3)
    watch, outcomes = FreezeWatch(), []
    for number in range(4):
        outcomes.append(refused(watch))
        refused(watch, source=str(number))
    assert (outcomes, len(watch._runs)) == ([False, False, True, True], 3)
