"""A recipe's limits: which fields they may name, and whether a reply keeps them."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from pydantic import Field, StrictBool, model_validator
from typing_extensions import is_typeddict

from linelens.errors import RecipeError, nearest
from linelens.results.reply import AnyReply, Component, Reason
from linelens.tasks.task import Options, Task


class Limit(Options):
    field: str
    min: float | None = None
    max: float | None = None
    one_of: list[StrictBool | str] | None = None
    tolerate: int = Field(0, ge=0)
    include_truncated: bool | None = None

    @model_validator(mode="after")
    def _bounds(self) -> Self:
        if (self.one_of is None) == (self.min is None and self.max is None):
            raise ValueError("give min, max or both, or else one_of")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min exceeds max")
        if not self.is_on_components and (self.tolerate or self.include_truncated is not None):
            raise ValueError("tolerate and include_truncated go with limits on components")
        return self

    @property
    def is_on_components(self) -> bool:
        return self.field.split(".")[0] not in ("count", "summary")

    def check_against(self, task: Task) -> None:
        """Refuse a field that the task does not give, or bounds of another type than the field's."""
        kind: Any = get_type_hints(Component) | {
            "count": int,
            "summary": task.summary,
            "measurements": task.measurements,
        }
        for part in self.field.split("."):
            fields = kind if isinstance(kind, dict) else get_type_hints(kind) if is_typeddict(kind) else {}
            if get_origin(kind) is dict:
                fields = {part: get_args(kind)[1]}
            if part not in fields:
                known = [
                    *fields,
                    *(f"measurements.{name}" for name in get_type_hints(task.measurements) if "score" in fields),
                ]
                hint = f"; the nearest is {nearest(part, known)!r}" if known else ""
                raise RecipeError(f"field: {task.name} has no {part!r} in {self.field!r}{hint}")
            kind = fields[part]
            if get_origin(kind) in (Union, UnionType):
                kind = next(each for each in get_args(kind) if each is not NoneType)
        if self.one_of is None and kind not in (int, float) and get_origin(kind) is not list:
            raise RecipeError(f"field: {self.field} is no number; name a part of it, or use one_of")
        for value in self.one_of or ():
            if not (value in get_args(kind) if get_origin(kind) is Literal else type(value) is kind):
                raise RecipeError(f"one_of: {self.field} is never {value!r}")

    def reasons(self, reply: AnyReply, task: Task) -> Iterator[Reason]:
        # A cut grain has no true size, but a cut crack is at least as bad as it looks.
        with_cut = task.judged_as != "objects" if self.include_truncated is None else self.include_truncated
        judged = [each for each in reply["components"] if with_cut or not each["truncated"]]
        ids = [each["id"] for each in judged] if self.is_on_components else []
        values = [self._value(each) for each in (judged if self.is_on_components else [reply])]
        about = self.model_dump(exclude_defaults=True)
        if None in values or (not values and reply["count"]):
            blind = [number for number, value in zip(ids, values, strict=False) if value is None]
            message = f"{self.field} could not be measured" + ("." if values else ": every component is truncated.")
            yield Reason(code="missing_measurement", message=message, limit=about, components=blind)
        broken = [index for index, value in enumerate(values) if value is not None and self._excess(value) > 0]
        if len(broken) > self.tolerate:
            worst = max((values[index] for index in broken), key=self._excess)
            reason = Reason(
                code="limit",
                message=f"{self.field} is {worst}, {self._expectation(worst)}",
                limit=about,
                value=worst,
            )
            if self.is_on_components:
                reason["components"], reason["values"] = (
                    [ids[index] for index in broken],
                    [values[index] for index in broken],
                )
                reason["message"] += f", at worst, in {len(broken)} of {len(values)} components"
            reason["message"] += "."
            yield reason

    def _value(self, holder: Any) -> Any:
        for part in self.field.split("."):
            holder = None if holder is None else holder.get(part)
        return len(holder) if isinstance(holder, list) else None if holder != holder else holder

    def _excess(self, value: Any) -> float:
        if self.one_of is not None:
            return float(value not in self.one_of)
        return float(max(0 if self.min is None else self.min - value, 0 if self.max is None else value - self.max))

    def _expectation(self, value: Any) -> str:
        if self.one_of is not None:
            return f"not {' or '.join(map(str, self.one_of))}"
        return f"under {self.min:g}" if self.min is not None and value < self.min else f"over {self.max:g}"
