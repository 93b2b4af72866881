"""A check's limits: which fields they may name, and whether an analysis keeps them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from linelens.errors import RecipeError
from linelens.inference.registry import Models
from linelens.line import wording
from linelens.line.recipe_file import Bounds, LimitSpec
from linelens.results.declared import ALL, Called, Counts, Needs, Parts, Spans
from linelens.results.quantities import Quantity, fields_of
from linelens.results.reply import AnyComponent, Component, Reason
from linelens.results.usability import Usability, usability
from linelens.tasks.analysis import Analysis
from linelens.tasks.call import Call
from linelens.tasks.task import Task

_NO_MEASURES = ("mask", "polygons")


def limited_fields(task: Task) -> dict[str, Any]:
    """The types of all that a limit's field may begin with."""
    return {name: kind for name, kind in fields_of(Component).items() if name not in _NO_MEASURES} | {
        "measurements": Annotated[task.measurements, Called("")],
        "count": Annotated[int, Called("number of {things}"), ALL],
        "summary": Annotated[task.summary, Called("")],
        "usability": Annotated[Usability, Called("")],
    }


def quantity_for(bounds: Bounds, call: Call, models: Models, is_calibrated: bool) -> Quantity:
    """The field that the bounds name. Refuses one that the call does not give, or bounds of another type."""
    quantity = vetted(bounds, Quantity.at(bounds.field, limited_fields(call.task)), is_calibrated)
    if (needs := quantity.declared(Needs)) and not needs.holds(call):
        raise RecipeError(f"field: {needs.otherwise}")
    classes = call.known_classes(models)
    for name in [quantity.entry] if quantity.entry else (bounds.one_of or []) if bounds.field == "label" else []:
        if classes and name not in classes:
            raise RecipeError(f"field: the model has no class {name!r}; it has {', '.join(classes)}")
    return quantity


def vetted(bounds: Bounds, quantity: Quantity, is_calibrated: bool) -> Quantity:
    field, kind = bounds.field, quantity.kind
    if bounds.one_of is None and not quantity.is_number:
        parts = " or ".join(f"{field}.{name}" for name in list(quantity.fields())[:4])
        cure = f"name a part of it, such as {parts}" if parts else "use one_of"
        raise RecipeError(f"field: {field} is no number" + ("" if quantity.declared(Parts) == Parts() else f"; {cure}"))
    for value in bounds.one_of or ():
        if not (value in get_args(kind) if get_origin(kind) is Literal else type(value) is kind):
            raise RecipeError(f"one_of: {field} is never {value!r}")
    if quantity.unit.needs_calibration and not is_calibrated:
        raise RecipeError(f"field: {field} needs a [calibration]")
    return quantity


@dataclass(frozen=True)
class Rule:
    """Bounds on a field that is known to exist."""

    bounds: Bounds
    quantity: Quantity

    def value(self, holder: Mapping[str, Any]) -> Any:
        """An angle is given in the turn that is nearest to its bounds, so that -1 to 1 holds 179.5."""
        value, period = self.quantity.read(holder), self.quantity.unit.period
        if value is None or period is None or self.bounds.min is None or self.bounds.max is None:
            return value
        return round(value - period * round((value - (self.bounds.min + self.bounds.max) / 2) / period), 6)

    def excess(self, value: Any) -> float:
        """How far the value is beyond the bounds; 0 or less within them."""
        least, most = self.bounds.min, self.bounds.max
        if self.bounds.one_of is not None:
            return float(value not in self.bounds.one_of)
        return float(max(0 if least is None else least - value, 0 if most is None else value - most))

    def reason(self, code: str, message: str, ids: list[int]) -> Reason:
        return Reason(code=code, message=message, limit=self.bounds.model_dump(exclude_defaults=True), components=ids)

    def unmeasured(self, noun: str, ids: list[int]) -> Reason:
        return self.reason("missing_measurement", wording.unmeasured(self.bounds.field, noun, ids), ids)


@dataclass(frozen=True)
class FrameLimit(Rule):
    """On the count or on a field of the summary."""

    def reasons(self, analysis: Analysis) -> Iterator[Reason]:
        value, noun = self.value(frame_fields(analysis)), analysis.call.noun
        if value is None:
            # An empty frame has no sizes, so limits on them are skipped. Whether it may be empty is asked elsewhere.
            yield from [self.unmeasured(noun, [])] if analysis.components else []
        elif self.excess(value) > 0:
            reason = self.reason(
                "limit", wording.of_frame(self.quantity, self.bounds, value, noun), self._behind(value, analysis)
            )
            reason["value"] = value
            yield reason

    def _behind(self, value: Any, analysis: Analysis) -> list[int]:
        """The components that took the value beyond its bound."""
        is_high = self.bounds.max is not None and value > self.bounds.max
        if counts := self.quantity.declared(Counts):
            # Too few of a kind is the fault of the components of other kinds.
            return [each["id"] for each in analysis.components if counts.picks(each, self.quantity.entry) is is_high]
        if not (spans := self.quantity.declared(Spans)):
            return []
        own = {each["id"]: each["measurements"][spans.measurement] for each in judged(analysis, None)}
        own = {number: each for number, each in own.items() if each is not None}
        if self.quantity.keys[-1] == "std":
            mean = sum(own.values()) / max(len(own), 1)
            return [number for number, each in own.items() if is_high and abs(each - mean) > value]
        return [
            number
            for number, each in own.items()
            if self.excess(each) > 0 and (each > (self.bounds.min or 0)) == is_high
        ]


@dataclass(frozen=True)
class UsabilityLimit(Rule):
    """On a number of `usability`. A frame beyond it was not seen well, which says nothing of the part."""

    def reasons(self, analysis: Analysis) -> Iterator[Reason]:
        value = self.value(frame_fields(analysis))
        if value is None:
            message = f"The frame shows no edge by which to measure {self.bounds.field}."
            yield self.reason("unusable_frame", message, [])
        elif self.excess(value) > 0:
            message = wording.of_frame(self.quantity, self.bounds, value, analysis.call.noun)
            yield self.reason("unusable_frame", message, []) | {"value": value}


@dataclass(frozen=True)
class ComponentLimit(Rule):
    """On a field of each component."""

    bounds: LimitSpec

    def reasons(self, analysis: Analysis) -> Iterator[Reason]:
        components, noun = judged(analysis, self.bounds.include_truncated), analysis.call.noun
        if analysis.components and not components:
            yield self.reason("missing_measurement", wording.all_truncated(self.bounds.field, noun), [])
        values = {each["id"]: self.value(each) for each in components}
        if unmeasured := [number for number, value in values.items() if value is None]:
            yield self.unmeasured(noun, unmeasured)
        beyond = {number: value for number, value in values.items() if value is not None and self.excess(value) > 0}
        if len(beyond) > self.bounds.tolerate:
            worst = max(beyond, key=lambda number: self.excess(beyond[number]))
            message = wording.of_components(self.quantity, self.bounds, beyond, worst, len(values), noun)
            reason = self.reason("limit", message, list(beyond))
            reason["value"], reason["values"] = beyond[worst], list(beyond.values())
            yield reason


@dataclass(frozen=True)
class Selection:
    """Chooses the components that a check judges: those within all of its bounds."""

    rules: list[Rule]

    @classmethod
    def of(cls, specs: list[Bounds], call: Call, models: Models, is_calibrated: bool) -> Self:
        return cls([Rule(spec, quantity_for(spec, call, models, is_calibrated)) for spec in specs])

    def apply(self, analysis: Analysis) -> tuple[Analysis, list[Reason]]:
        """A component that lacks a field could belong to either side, which is a reason not to judge."""
        keep, reasons = [True] * len(analysis.components), []
        can_be_judged = {each["id"] for each in judged(analysis, None)}
        for rule in self.rules:
            values = [
                rule.value(each) if is_kept else None for each, is_kept in zip(analysis.components, keep, strict=True)
            ]
            unmeasured = [
                each["id"]
                for each, is_kept, value in zip(analysis.components, keep, values, strict=True)
                if is_kept and value is None and each["id"] in can_be_judged
            ]
            reasons += [rule.unmeasured(analysis.call.noun, unmeasured)] if unmeasured else []
            keep = [value is not None and rule.excess(value) <= 0 for value in values]
        return analysis if all(keep) else analysis.only(keep), reasons


def frame_fields(analysis: Analysis) -> dict[str, Any]:
    """The fields of the whole frame that a limit or a PLC's measurement may name."""
    return {"count": len(analysis.components), "summary": analysis.summary, "usability": usability(analysis.sight)}


def judged(analysis: Analysis, include_truncated: bool | None) -> list[AnyComponent]:
    with_cut = analysis.call.task.judges_truncated if include_truncated is None else include_truncated
    return [each for each in analysis.components if with_cut or not each["truncated"]]
