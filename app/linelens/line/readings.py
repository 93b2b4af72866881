"""The measurements that a recipe shows to a PLC: one number each, from one check's analysis."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from linelens.errors import RecipeError
from linelens.inference.registry import Models
from linelens.line.check import Check, under
from linelens.line.limits import frame_fields, judged, quantity_for
from linelens.line.recipe_file import Bounds
from linelens.line.station_spec import MOST_CHECKS, PlcSpec, ReadingSpec
from linelens.results.quantities import Quantity
from linelens.tasks.analysis import Analysis


@dataclass(frozen=True)
class Reading:
    spec: ReadingSpec
    check: int
    """Its index among the recipe's checks."""
    quantity: Quantity
    is_on_frame: bool

    @classmethod
    def of(cls, spec: ReadingSpec, checks: list[Check], models: Models, is_calibrated: bool) -> Self:
        names = [check.name for check in checks]
        if spec.check not in names and (spec.check or len(names) > 1):
            raise RecipeError(
                f'check: name one of {", ".join(names)}, as in {{ check = "{names[0]}", field = "count" }}'
            )
        index, as_limit = names.index(spec.check or names[0]), Bounds(field=spec.field, min=0)
        if as_limit.is_on_frame and spec.of != "only":
            raise RecipeError("of: it goes with a field of each component")
        return cls(spec, index, quantity_for(as_limit, checks[index].call, models, is_calibrated), as_limit.is_on_frame)

    def value(self, analysis: Analysis | None) -> float:
        """NaN where there is no such number."""
        if analysis is None:
            return math.nan
        holders = [frame_fields(analysis)] if self.is_on_frame else judged(analysis, None)
        values = [self.quantity.read(each) for each in holders]
        if not values or None in values or (self.spec.of == "only" and len(values) > 1):
            return math.nan
        return float(fmean(values) if self.spec.of == "mean" else min(values) if self.spec.of == "min" else max(values))


def readings(spec: PlcSpec | None, checks: list[Check], models: Models, is_calibrated: bool) -> list[Reading]:
    if spec and len(checks) > MOST_CHECKS:
        raise RecipeError(f"stations: a station shows at most {MOST_CHECKS} checks")
    chosen = []
    for index, each in enumerate(spec.measurements if spec else ()):
        with under(f"measurements.{index}."):
            chosen.append(Reading.of(each, checks, models, is_calibrated))
    return chosen
