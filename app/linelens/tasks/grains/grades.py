"""Grade kernels by their length against a whole one's, in one frame or over a lot."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

import numpy as np
from typing_extensions import TypedDict

from linelens.arrays import Array
from linelens.results.components import rounded
from linelens.results.declared import SHARE, Called, Says
from linelens.results.distribution import Distribution

BrokenClass = Literal["head_rice", "large_broken", "medium_broken", "small_broken", "chip"]

WHOLE_GROUP = 0.78
"""Kernels this long, against the long ones of their sample, are taken for whole."""
_LONG_QUANTILE = 0.88
_CHIP_SIEVE_MM = 1.4


class Share(TypedDict):
    """Of the single kernels that are not truncated. Mass is estimated as area times width."""

    count: Annotated[int, Called("number of {of} {things}")]
    by_count: Annotated[float, SHARE, Says("{value} of the {things} are {of}")]
    by_mass: Annotated[float, SHARE, Says("{value} of the {things} are {of}, by mass")]


def whole_length(lengths: Array, counts: Array | None = None) -> float:
    """The median of the longest group, which holds even where most kernels are broken."""
    order = np.argsort(lengths)
    ranked, counts = lengths[order], np.ones(len(lengths)) if counts is None else counts[order]
    is_whole = ranked >= WHOLE_GROUP * _quantile(ranked, counts, _LONG_QUANTILE)
    return _quantile(ranked[is_whole], counts[is_whole], 0.5)


def _quantile(ranked: Array, counts: Array, share: float) -> float:
    """The least of the sorted values up to which that share of the counts lies."""
    below = np.cumsum(counts)
    return float(ranked[np.searchsorted(below / below[-1], share)])


def mass_of(sizes: Mapping[str, Any]) -> Any:
    """Up to a factor, of one kernel's measurements or of their columns."""
    unit = "mm" if "width_mm" in sizes else "px"
    return sizes[f"area_{unit}2"] * sizes[f"width_{unit}"]


def share(flags: Array, graded: Array, masses: Array) -> Share:
    count, by_mass = int((flags & graded).sum()), masses[flags & graded].sum() / max(masses[graded].sum(), 1e-30)
    return Share(count=count, by_count=rounded(count / graded.sum()), by_mass=rounded(by_mass))


def broken_classes(parts: Array, widths_mm: Array | None) -> Array:
    """Each kernel's class by ISO 7301, from its part of a whole one's length. Chips need millimetres."""
    is_chip = np.zeros(len(parts), bool) if widths_mm is None else widths_mm < _CHIP_SIEVE_MM
    rules = {
        "head_rice": parts >= 3 / 4,
        "chip": is_chip,
        "large_broken": parts > 1 / 2,
        "medium_broken": parts > 1 / 4,
    }
    return np.select(list(rules.values()), list(rules), "small_broken")


def class_shares(classes: Array, graded: Array, masses: Array) -> dict[str, Share]:
    return {name: share(classes == name, graded, masses) for name in get_args(BrokenClass)}


class GrainLot:
    """One whole length for all frames. Alone, a photo of mostly broken kernels would take them for whole."""

    def __init__(self) -> None:
        self._lengths = {"mm": Distribution(), "px": Distribution()}
        self._wholes: dict[str, float] = {}

    def add(self, reply: Mapping[str, Any]) -> None:
        if unit := _estimated_unit(reply):
            self._lengths[unit].add([each[f"length_{unit}"] for each in _graded(reply)])

    def revise(self, reply: dict[str, Any]) -> None:
        unit, kernels, summary = _estimated_unit(reply), _graded(reply), reply["summary"]
        if not (unit and kernels and self._lengths[unit].count):
            return
        if unit not in self._wholes:
            self._wholes[unit] = whole_length(*self._lengths[unit].table())
        whole, graded = self._wholes[unit], np.ones(len(kernels), bool)
        parts, masses = np.array([(each[f"length_{unit}"] / whole, mass_of(each)) for each in kernels]).T
        grades = {"broken": parts < summary["broken_below"]}
        summary |= {f"whole_length_{unit}": rounded(whole), "whole_length_source": "lot"}
        summary["broken"] = share(grades["broken"], graded, masses)
        if "broken_classes" in summary:
            widths_mm = np.array([each["width_mm"] for each in kernels]) if unit == "mm" else None
            grades["broken_class"] = broken_classes(parts, widths_mm)
            summary["broken_classes"] = class_shares(grades["broken_class"], graded, masses)
        for name, column in grades.items():
            for kernel, grade in zip(kernels, column.tolist(), strict=True):
                kernel[name] = grade


def _estimated_unit(reply: Mapping[str, Any]) -> str | None:
    """None where the whole length was given, or where an earlier version's reply lacks what revising needs."""
    summary = reply["summary"]
    if summary.get("whole_length_source") == "given" or "broken_below" not in summary:
        return None
    return "mm" if "whole_length_mm" in summary else "px"


def _graded(reply: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [each["measurements"] for each in reply["components"] if each["measurements"]["broken"] is not None]
