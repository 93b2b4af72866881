"""Objects at several scales in one frame, and the doubts about a count."""

import cv2
import numpy as np
import pytest

from linelens.results.findings import Findings
from linelens.tasks.objects.combine import Sighting, combined
from linelens.tasks.objects.doubts import doubts_of
from linelens.tasks.objects.fragments import rejoined
from linelens.tasks.objects.scale import Look
from support import noisy

SHAPE = (60, 120)


def sighting(boxes, sizes, window=(0, 0, 120, 60), score=0.99, support=1, overgrown=False, scale=1):
    labels = np.zeros((window[3] - window[1], window[2] - window[0]), np.int32)
    for label, (x0, y0, x1, y1) in enumerate(boxes, 1):
        labels[y0:y1, x0:x1] = label
    found = Findings(labels, np.full(len(boxes), score), working_scale=scale)
    return Sighting(found, window, np.array(sizes, float), np.full(len(boxes), support), np.full(len(boxes), overgrown))


def areas(findings):
    return sorted(np.bincount(findings.labels.ravel())[1:])


PAIR = [(10, 10, 30, 30), (30, 10, 50, 30)]


@pytest.mark.parametrize(
    ("main", "other", "expected"),
    [
        (sighting([(10, 10, 50, 30)], [0.3]), sighting(PAIR, [1, 1]), [400, 400]),
        (sighting([(10, 10, 50, 30)], [1.4]), sighting(PAIR, [1, 1]), [800]),
        (sighting([(10, 10, 50, 30)], [1], overgrown=True), sighting(PAIR, [1.5, 1.5]), [400, 400]),
        (sighting(PAIR, [4.2, 4.2]), sighting([(10, 10, 50, 30)], [3.9]), [800]),
        (sighting([(10, 10, 50, 30)], [0.3]), sighting(PAIR, [1, 1], score=0.6), [800]),
        (sighting([], []), sighting(PAIR, [1, 1], support=0.1), []),
        (sighting([], []), sighting(PAIR, [1, 1], window=(0, 0, 50, 60)), [400]),
    ],
    ids=["closer", "main suits", "run together", "wider", "unsure", "no hint", "cut by its window"],
)
def test_each_object_comes_from_the_look_that_suits_it(main, other, expected):
    assert areas(combined(main, [other])) == expected


@pytest.mark.parametrize(
    ("pieces", "have_cells", "scale", "count"),
    [(4, True, 0.3, 1), (2, True, 0.3, 2), (4, False, 0.3, 4), (4, True, 2, 4)],
)
def test_a_module_that_the_wider_look_sees_whole_is_not_counted_by_its_cells(pieces, have_cells, scale, count):
    main = sighting([(10 + 20 * step, 10, 30 + 20 * step, 30) for step in range(pieces)], [1] * pieces)
    whole = sighting([(10, 10, 10 + 20 * pieces, 30)], [1], scale=scale)
    assert len(areas(combined(main, [whole], have_cells))) == count


def test_a_windows_objects_keep_their_place():
    found = combined(sighting([], []), [sighting([(5, 5, 15, 15)], [1], window=(60, 20, 100, 50))])
    assert found.labels[25:35, 65:75].all()
    assert areas(found) == [100]


def seeds(found):
    """Twenty like discs, of which the first few are labelled."""
    picture, labels = np.full((160, 200), 60, np.uint8), np.zeros((160, 200), np.int32)
    for number, (row, column) in enumerate(np.ndindex(4, 5), 1):
        cv2.circle(picture, (20 + 40 * column, 20 + 40 * row), 9, 200, -1)
        cv2.circle(labels, (20 + 40 * column, 20 + 40 * row), 9, number * (number <= found), -1)
    return noisy(picture), Findings(labels, np.ones(found))


def doubt(inspector, found, half_seen=0, core=255, size=118):
    """About the seeds, where the network gave the found ones this core and size, and the others this confidence."""
    picture, findings = seeds(found)
    is_found = findings.labels > 0
    maps = np.stack([np.where(is_found, 255, half_seen * (picture > 128)), core * is_found, size * is_found])
    return "".join(doubts_of(findings, Look(1, maps.astype(np.uint8)), inspector.models["grains"], picture))


@pytest.mark.parametrize("found", [20, 19])
def test_a_clear_count_raises_no_doubt(inspector, found):
    assert doubt(inspector, found, half_seen=110) == ""


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        ({"found": 12}, "8 more spots"),
        ({"found": 6}, "14 more spots"),
        ({"found": 10, "half_seen": 110}, "was not made out"),
        ({"found": 20, "core": 130}, "unclear where one ends"),
        ({"found": 20, "size": 50}, "3.4 px wide"),
    ],
)
def test_a_doubt_names_its_reason(inspector, seen, reason):
    assert reason in doubt(inspector, **seen)


def test_a_mixed_lot_keeps_both_its_ends(inspector):
    picture = np.full((900, 1200), 35, np.uint8)
    for row, column in np.ndindex(8, 5):
        cv2.ellipse(
            picture, (40 + 50 * column, 60 + 100 * row), (13, 6), 37 * row + 50 * column, 0, 360, 215, -1, cv2.LINE_AA
        )
    for row, column in np.ndindex(3, 2):
        cv2.ellipse(picture, (520 + 400 * column, 150 + 300 * row), (150, 85), 25 * row, 0, 360, 190, -1, cv2.LINE_AA)
    found = np.array([each["area"] for each in inspector.inspect("grains", noisy(picture)).reply["components"]])
    assert ((found < 400).sum(), (found > 35_000).sum(), len(found)) == (40, 6, 46)


@pytest.mark.parametrize(
    ("second", "count"),
    [(None, 4), (((96, 30), (9, 9)), 5), (((70, 46), (20, 8)), 5)],
    ids=["split", "a chip at its tip", "side by side"],
)
def test_only_the_parts_of_one_seed_are_rejoined(second, count):
    labels = np.zeros((60, 260), np.int32)
    for label, x in enumerate((70, 130, 180, 230), 1):
        cv2.ellipse(labels, (x, 30), (20, 8), 0, 0, 360, label, -1)
    if second:
        cv2.ellipse(labels, *second, 0, 0, 360, 5, -1)
    else:
        labels[:, :63] *= 5
    assert rejoined(labels)[0].max() == count
