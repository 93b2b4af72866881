"""Fit the lattice: from rough candidates to numbered modules with four corners, without strays."""

from dataclasses import replace

import cv2
import numpy as np

from linelens.arrays import Array
from linelens.results.findings import Findings
from linelens.results.labels import relabelled
from linelens.results.regions import Regions
from linelens.tasks.pv.halves import halves
from linelens.tasks.pv.quads import areas_of, axes_of, paint
from linelens.tasks.pv.recovery import Module, Modules, recover
from linelens.tasks.pv.tables import Candidates, Cell, Table, group, place_facts

_RECOVERED_SCORE = 0.5
_LEAST_SCORE = 0.8
_LIKELY_SCORE = 0.88
_PLAIN_SCORE = 0.92
_SURE_SCORE = 0.965
_CLOSE_UP = 0.04


def fit_lattice(found: Findings, picture: Array) -> Findings:
    """Candidates without scores come from a threshold."""
    regions = Regions.of(found.labels)
    found = found.only(regions.areas > 0)
    if not regions.areas.any():
        return Findings(found.labels, found.scores, summary={"gaps": []}, working_scale=found.working_scale)
    candidates = Candidates.of(found.labels, regions.only(regions.areas > 0))
    if len(pairs := halves(candidates)):
        found = _rejoined(found, candidates, pairs)
        candidates = Candidates.of(found.labels, Regions.of(found.labels))
    kept = _without_strays(group(candidates), candidates, found.scores)
    tables = [
        {cell: Module(candidates.quads[index], index + 1, candidates.is_whole[index]) for cell, index in table.items()}
        for table in kept
    ]
    modules = [module for table in tables for module in table.values()]
    own = np.zeros(len(candidates.quads), np.int32)
    cut = np.array([module.label for module in modules if not module.is_whole], int)
    own[cut - 1] = cut
    labels = relabelled(found.labels, own)
    whole = [module for module in modules if module.is_whole]
    paint(
        labels,
        np.reshape([module.quad for module in whole], (-1, 4, 2)),
        np.array([module.label for module in whole], int),
    )
    is_dropped = ~np.isin(np.arange(1, len(own) + 1), [module.label for module in modules])
    vouched = None if found.scores is None else relabelled(found.labels, is_dropped) > 0
    completed = recover(tables, picture, labels, vouched)
    return _numbered(found, labels, completed, candidates.row_direction())


def _rejoined(found: Findings, candidates: Candidates, pairs: Array) -> Findings:
    labels, keep = found.labels.copy(), np.ones(len(candidates.quads), bool)
    for first, second in pairs:
        hull = cv2.convexHull(np.round(candidates.quads[[first, second]].reshape(-1, 2) * 16 - 8).astype(np.int32))
        cv2.fillConvexPoly(labels, hull, int(first) + 1, shift=4)
    keep[pairs[:, 1]] = False
    return replace(found, labels=labels).only(keep & (np.bincount(labels.ravel(), minlength=len(keep) + 1)[1:] > 0))


def _without_strays(tables: list[Table], candidates: Candidates, scores: Array | None) -> list[Table]:
    """The less a group looks like a table, the surer the network must be of it."""
    areas, members = areas_of(candidates.quads), [np.array(list(table.values())) for table in tables]
    wholes = [indices[candidates.is_whole[indices]] for indices in members]
    if scores is None:
        return [table for table, whole in zip(tables, wholes, strict=True) if len(whole) >= 3]
    sides = np.log(np.sort(np.linalg.norm(axes_of(candidates.quads), axis=2), 1) + 1e-6)
    trusted = np.concatenate([np.empty(0, int), *(whole for whole in wholes if len(whole) >= 4)])
    has_neighbour = np.isin(np.arange(len(areas)), candidates.adjacent[candidates.is_quad[candidates.adjacent].all(1)])

    def needed(indices: Array, whole: Array) -> float:
        if len(whole) >= 4:
            return _LEAST_SCORE
        # Under steep perspective, neighbours differ too much in size to make one table.
        if has_neighbour[whole].any():
            return _LIKELY_SCORE
        if len(trusted):
            is_alike = len(whole) and np.abs(sides[trusted] - np.median(sides[whole], 0)).max(1).min() < 0.15
            is_table_end = len(indices) >= 2 + len(whole) and np.median(areas[indices]) < 3 * areas[trusted].max()
            return _LIKELY_SCORE if is_alike or is_table_end else np.inf
        if areas[indices].max() > _CLOSE_UP * candidates.labels.size and candidates.is_quad[indices].any():
            return _LIKELY_SCORE
        return _SURE_SCORE if len(whole) else np.inf

    kept = [
        (table, score)
        for table, indices, whole in zip(tables, members, wholes, strict=True)
        if (score := np.average(scores[indices], weights=np.maximum(areas[indices], 1))) > needed(indices, whole)
    ]
    # Windows and rulers look like arrays too, but never plainly.
    is_array = any(score > _PLAIN_SCORE for _, score in kept)
    return [table for table, _ in kept if is_array]


def _reading_order(tables: list[Modules], direction: Array) -> list[int]:
    """Tables side by side go from left to right, and such bands from top to bottom, along the array's own axes."""
    turn = np.array([direction, direction[::-1] * (-1, 1)]).T
    points = [np.concatenate([module.quad for module in table.values()]) @ turn for table in tables]
    keys, band_end, band = {}, -np.inf, 0
    for index in sorted(range(len(tables)), key=lambda index: points[index][:, 1].mean()):
        across, down = points[index].mean(0)
        if down > band_end:
            band, band_end = band + 1, points[index][:, 1].max()
        keys[index] = (band, across)
    return sorted(keys, key=keys.__getitem__)


def _numbered(found: Findings, labels: Array, tables: list[tuple[Modules, list[Cell]]], direction: Array) -> Findings:
    modules, places, missing = [], [], []
    for number, index in enumerate(_reading_order([table for table, _ in tables], direction), 1):
        table, gaps = tables[index]
        top, left = (min(part) - 1 for part in zip(*table, strict=True))
        for (row, column), module in sorted(table.items()):
            modules.append(module)
            places.append((number, row - top, column - left))
        missing += [{"table": number, "row": row - top, "column": column - left} for row, column in gaps]
    new_labels = np.zeros(max([0, *(module.label for module in modules)]), int)
    new_labels[[module.label - 1 for module in modules]] = np.arange(1, len(modules) + 1)
    scores = found.scores
    if scores is not None:
        scores = np.array([_RECOVERED_SCORE if module.is_recovered else scores[module.label - 1] for module in modules])
    classes = found.classes and ["module" if each.is_recovered else found.classes[each.label - 1] for each in modules]
    return Findings(
        relabelled(labels, new_labels),
        scores,
        classes,
        outlines=[module.quad for module in modules],
        facts=place_facts(places, [module.is_recovered for module in modules]),
        summary={"gaps": missing},
        working_scale=found.working_scale,
    )
