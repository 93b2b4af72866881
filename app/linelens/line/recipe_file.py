"""A recipe as it is written in its TOML file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, StrictBool, model_validator

from linelens.line.station_spec import PlcSpec
from linelens.tasks.calibrating import WAYS, CalibrationOptions
from linelens.tasks.task import Options

NAME_PATTERN = r"^\w[\w. -]{0,63}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class Bounds(Options):
    field: str
    min: float | None = None
    max: float | None = None
    one_of: list[StrictBool | str] | None = None

    @model_validator(mode="after")
    def _bounds(self) -> Self:
        if (self.one_of is None) == (self.min is None and self.max is None):
            raise ValueError("give min, max or both, or else one_of")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min exceeds max")
        return self

    @property
    def is_on_frame(self) -> bool:
        """Rather than on each component."""
        return self.field.split(".")[0] in ("count", "summary", "usability")


class LimitSpec(Bounds):
    tolerate: int = Field(0, ge=0)
    """So many components may break the limit."""
    include_truncated: bool | None = None
    of: Name | None = None
    """Bounds only this feature."""
    between: tuple[Name, Name] | None = None
    """Bounds how these two features lie to each other."""

    @property
    def features(self) -> tuple[str, ...]:
        return self.between or ((self.of,) if self.of else ())

    @model_validator(mode="after")
    def _fits_its_field(self) -> Self:
        if self.is_on_frame and (self.tolerate or self.include_truncated is not None):
            raise ValueError("tolerate and include_truncated go with limits on components")
        if self.features and (self.is_on_frame or self.tolerate or (self.of and self.between)):
            raise ValueError("`of` takes a field of one component and `between` one of two; neither takes tolerate")
        if len(set(self.features)) < len(self.features):
            raise ValueError("between: name two different features")
        return self


class FeatureSpec(Options):
    near: tuple[float, float]
    """Where its centre is expected, in pixels of the reference frame or else of the frame."""
    within: PositiveFloat | None = None
    """How many pixels from there it may be; by default half its own length."""


class CalibrationSpec(CalibrationOptions):
    frame_size: tuple[PositiveInt, PositiveInt] | None = None

    @model_validator(mode="after")
    def _calibrates(self) -> Self:
        if not self.calibrates:
            raise ValueError(f"give one of {', '.join(WAYS)}")
        if not (self.frame_size or self.coin_mm or self.marker_mm):
            raise ValueError("give the frame_size that it holds for")
        return self


class _CheckKeys(Options):
    """The keys of one check, other than its name."""

    task: str
    options: dict[str, Any] = Field(default_factory=dict)
    select: list[Bounds] = Field(default_factory=list)
    """Only components within all of these bounds are judged."""
    features: dict[Name, FeatureSpec] = Field(default_factory=dict)
    limits: list[LimitSpec] = Field(min_length=1)
    allow_empty: bool = False
    allow_doubt: bool = False

    @model_validator(mode="after")
    def _selects_components(self) -> Self:
        if any(bounds.is_on_frame for bounds in self.select):
            raise ValueError("select: name a field of a component, such as label or measurements.length_px")
        return self


class CheckSpec(_CheckKeys):
    name: Name


class _RecipeKeys(Options):
    """The keys that hold for all checks."""

    format: Literal[1] = 1
    description: str = ""
    calibration: CalibrationSpec | None = None
    reference: str | None = None
    examples: str | list[str] | None = None
    """Frames of normal production: files or folders."""
    deadline_ms: float | None = Field(None, gt=0, le=1e7)
    plc: PlcSpec | None = None


class LongForm(_RecipeKeys):
    checks: list[CheckSpec] = Field(min_length=1)
    options: dict[str, Any] = Field(default_factory=dict)
    """Defaults for the options that a request may give."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [check.name for check in self.checks]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"checks: two are named {repeated[0]!r}")
        return self


class ShortForm(_RecipeKeys, _CheckKeys):
    """One check, whose keys stand at the top and which is named after its task."""

    @property
    def checks(self) -> list[CheckSpec]:
        keys = {key: getattr(self, key) for key in _CheckKeys.model_fields}
        return [CheckSpec.model_construct(name=self.task, **keys)]


RecipeFile = LongForm | ShortForm


def parse_recipe(table: dict[str, Any]) -> RecipeFile:
    return (LongForm if "checks" in table else ShortForm).model_validate(table)
