"""How a task is declared. Routes, the schema, the command line and the library all come from this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from linelens.frames.frame import Frame
from linelens.inference.card import Kind
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.tasks.measuring import Measured, Subject


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


@dataclass(frozen=True)
class Method:
    find: Callable[..., Findings]
    """Takes the frame, its options and, if it has a `kind`, its model."""
    options: type[Options]
    kind: Kind | None = None
    model: str | None = None
    """The shipped model, if there is one."""
    needs_model: bool = True

    def run(self, frame: Frame, options: Options, model: Model | None) -> Findings:
        return self.find(frame, options, model) if self.kind else self.find(frame, options)


@dataclass(frozen=True)
class Task:
    name: str
    path: str
    description: str
    label: str
    """What a component is called where no class is known."""
    judged_as: Literal["objects", "pixels", "partition"]
    methods: dict[str, Method]
    """The default first."""
    measure: Callable[[Subject, Any], Measured]
    measurements: Any
    summary: Any
    """These two are TypedDicts, for the schema."""
