"""Which groups of candidates are believed to be modules: the less like a table, the surer the network must be."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from linelens.arrays import Array
from linelens.tasks.pv.quads import axes_of
from linelens.tasks.pv.tables import Candidates, Table

_TABLE_MODULES = 4
_UNSCORED_TABLE_MODULES = 3
_PLANT_MODULES = 16
_NEAR = 1.25
"""Centres within this many module lengths are neighbours, across bold gaps too."""
_CLOSE_UP_SHARE = 0.04
_SAME_SIZE = 0.15
"""Sides that differ by less, as a logarithm, are those of one type of module."""
_NEIGHBOUR_AREAS = 3
"""Under steep perspective, a module may be this many times as large as the next."""

# The network's mean confidence that each kind of evidence needs.
_IN_A_TABLE = 0.8
_IN_COMPANY = 0.86
_ALONE = 0.965
_IN_AN_ARRAY = 0.89
_LOOSE = 0.8


@dataclass(frozen=True)
class Group:
    """What is known of candidates that lie in one lattice."""

    score: float
    whole: int
    """How many are quadrilaterals that the frame does not cut."""
    has_neighbour: bool = False
    """Whether a whole one lies beside another quadrilateral. Steep perspective breaks tables up so."""
    matches_a_table: bool = False
    """Whether they have the size of a table's modules, or are the cut end of one."""
    is_close_up: bool = False
    """Whether a quadrilateral fills much of the frame."""


def needed_score(group: Group, frame_has_table: bool) -> float:
    """Beside a plain table, a loose shape of another size is a shed or a car, however sure the network is."""
    if group.whole >= _TABLE_MODULES:
        return _IN_A_TABLE
    if group.has_neighbour or group.matches_a_table or (group.is_close_up and not frame_has_table):
        return _IN_COMPANY
    return _ALONE if group.whole and not frame_has_table else np.inf


def believed(groups: list[Group]) -> list[bool]:
    """Windows and rulers look like arrays too, but never plainly, so one group must be plain, or the modules many."""
    has_table = any(group.whole >= _TABLE_MODULES and group.score > _IN_A_TABLE for group in groups)
    passed = [group.score > needed_score(group, has_table) for group in groups]
    kept = [group for group, has_passed in zip(groups, passed, strict=True) if has_passed]
    # Tiny modules are mostly rim, where the network is less sure, but then they are many.
    is_array = any(group.score > _IN_AN_ARRAY for group in kept) or sum(group.whole for group in kept) >= _PLANT_MODULES
    return [has_passed and is_array for has_passed in passed]


def believed_tables(tables: list[Table], candidates: Candidates, scores: Array | None) -> list[Table]:
    """Candidates without scores come from a threshold, and only their tables speak for them."""
    if scores is not None:
        is_ground = _is_ground(candidates, scores)
        tables = [
            own for table in tables if (own := {cell: each for cell, each in table.items() if not is_ground[each]})
        ]
    members = [np.array(list(table.values())) for table in tables]
    if scores is None:
        verdicts = [candidates.is_whole[each].sum() >= _UNSCORED_TABLE_MODULES for each in members]
    else:
        verdicts = believed(_described(members, candidates, scores))
    return [table for table, is_believed in zip(tables, verdicts, strict=True) if is_believed]


def loose_modules(candidates: Candidates, scores: Array, is_kept: Array) -> Array:
    """Which other candidates are modules though they fit no table, as in a steep or bent view.

    They are sure ones that join a kept module through neighbours of a like size, or, where nothing was kept,
    a plain block of several such.
    """
    areas, is_likely = (
        candidates.areas,
        is_kept | ((scores > _LOOSE) & candidates.is_solid & ~_is_ground(candidates, scores)),
    )
    first, second = _near_pairs(candidates, is_likely).T
    is_alike = np.abs(np.log(areas[first] / areas[second])) < np.log(_NEIGHBOUR_AREAS)
    links = coo_array((np.ones(is_alike.sum()), (first[is_alike], second[is_alike])), (len(areas),) * 2)
    blocks = connected_components(links, directed=False)[1]
    is_anchored = np.bincount(blocks, is_kept) > 0
    is_plain = np.bincount(blocks, scores * areas) > _IN_AN_ARRAY * np.bincount(blocks, areas)
    is_anchored |= is_plain & (np.bincount(blocks) >= _TABLE_MODULES)
    is_loose: Array = is_anchored[blocks] & ~is_kept
    return is_loose


def _is_ground(candidates: Candidates, scores: Array) -> Array:
    """Shapeless, unsure and larger than the usual candidate: the ground between a table and the frame's edge."""
    is_ground: Array = (
        ~candidates.is_quad
        & (scores < _IN_AN_ARRAY)
        & (candidates.areas > _NEIGHBOUR_AREAS * np.median(candidates.areas))
    )
    return is_ground


def _near_pairs(candidates: Candidates, is_chosen: Array) -> Array:
    """Pairs within a module's length of each other. That length is each one's own, as perspective changes it."""
    chosen = np.flatnonzero(is_chosen)
    if len(chosen) < 2:
        return np.empty((0, 2), int)
    distances, nearest = KDTree(candidates.centres[chosen]).query(candidates.centres[chosen], min(len(chosen), 7))
    lengths = np.linalg.norm(axes_of(candidates.quads[chosen]), axis=2).max(1)
    own, rank = np.nonzero(distances < _NEAR * (lengths[:, None] + lengths[nearest]) / 2)
    pairs: Array = chosen[np.c_[own, nearest[own, rank]]]
    return pairs


def _described(members: list[Array], candidates: Candidates, scores: Array) -> list[Group]:
    areas, wholes = candidates.areas, [each[candidates.is_whole[each]] for each in members]
    log_sides = np.log(np.sort(np.linalg.norm(axes_of(candidates.quads), axis=2), 1) + 1e-6)
    in_tables = np.concatenate([np.empty(0, int), *(whole for whole in wholes if len(whole) >= _TABLE_MODULES)])
    has_neighbour = np.isin(np.arange(len(areas)), candidates.adjacent[candidates.is_quad[candidates.adjacent].all(1)])

    def matches_a_table(indices: Array, whole: Array) -> bool:
        if not len(in_tables) or len(whole) >= _TABLE_MODULES:
            return False
        if len(whole) and np.abs(log_sides[in_tables] - np.median(log_sides[whole], 0)).max(1).min() < _SAME_SIZE:
            return True
        is_mostly_cut = len(indices) >= len(whole) + 2
        return is_mostly_cut and bool(np.median(areas[indices]) < _NEIGHBOUR_AREAS * areas[in_tables].max())

    return [
        Group(
            score=float(np.average(scores[indices], weights=areas[indices])),
            whole=len(whole),
            has_neighbour=bool(has_neighbour[whole].any()),
            matches_a_table=matches_a_table(indices, whole),
            is_close_up=float(areas[indices].max()) > _CLOSE_UP_SHARE * candidates.labels.size
            and bool(candidates.is_quad[indices].any()),
        )
        for indices, whole in zip(members, wholes, strict=True)
    ]
