"""The rules by which the lattice believes a candidate."""

import numpy as np
import pytest

from linelens.results.findings import Findings
from linelens.tasks.pv.evidence import Group, believed
from linelens.tasks.pv.lattice import fit_lattice

TABLE = Group(0.95, 12)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([], []),
        ([TABLE, Group(0.82, 4), Group(0.7, 4)], [True, True, False]),
        ([Group(0.85, 12)], [False]),
        ([Group(0.85, 24)], [True]),
        ([Group(0.85, 12)] * 4, [True] * 4),
        ([TABLE, Group(0.99, 1)], [True, False]),
        ([TABLE, Group(0.9, 1, matches_a_table=True), Group(0.9, 1, has_neighbour=True)], [True, True, True]),
        ([Group(0.99, 1), Group(0.94, 1), Group(0.99, 0)], [True, False, False]),
        ([Group(0.94, 0, is_close_up=True)], [True]),
        ([TABLE, Group(0.94, 0, is_close_up=True)], [True, False]),
    ],
    ids=[
        "none",
        "tables",
        "no plain one",
        "a large one",
        "a plant",
        "a shed",
        "company",
        "alone",
        "close-up",
        "a roof beside a table",
    ],
)
def test_the_less_like_a_table_the_surer_the_network_must_be(groups, expected):
    assert believed(groups) == expected


@pytest.mark.parametrize(("score", "count"), [(0.97, 6), (0.85, 0)])
def test_sure_modules_are_kept_though_none_is_a_quadrilateral(score, count):
    y, x = np.indices((120, 300))
    bent = x + 9 * np.sin(y / 5)
    labels = (((bent - 30) // 40 + 1) * ((bent >= 30) & (bent < 270) & (y >= 20) & (y < 100))).astype(np.int32)
    found = fit_lattice(Findings(labels, np.full(6, score)), np.zeros(labels.shape, np.uint8))
    assert found.labels.max() == count
    assert np.count_nonzero(found.labels) == np.count_nonzero(labels) * bool(count)
