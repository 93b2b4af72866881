"""One check of a recipe: a call, the components that it judges, and their limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from linelens.arrays import Array
from linelens.errors import LineLensError, RecipeError, nearest
from linelens.frames.frame import Frame
from linelens.frames.usability.demands import BOUNDED_BELOW
from linelens.frames.usability.examples import Examples
from linelens.frames.usability.measure import Sight, measure_sight
from linelens.inference.registry import Models
from linelens.line.limits import ComponentLimit, FrameLimit, Selection, UsabilityLimit, quantity_for
from linelens.line.recipe_file import Bounds, CheckSpec
from linelens.results.reply import Reason
from linelens.tasks.analysis import Analysis, warnings_of
from linelens.tasks.calibrating import CalibrationOptions
from linelens.tasks.call import parse_call
from linelens.tasks.catalogue import TASKS


class Check:
    def __init__(self, spec: CheckSpec, models: Models, is_calibrated: bool) -> None:
        """Refuses all that can be known to be wrong before a frame comes."""
        self.name, self.spec = spec.name, spec
        if spec.task not in TASKS:
            raise RecipeError(f"task: there is no {spec.task!r}; the nearest is {nearest(spec.task, TASKS)!r}")
        for name in spec.options.keys() & CalibrationOptions.model_fields:
            raise RecipeError(f"options.{name}: put it under [calibration], which holds for all checks")
        self.call = call = parse_call(TASKS[spec.task], spec.options)
        if call.model(models) is None and call.task.recipes_need_model:
            raise RecipeError(
                f"options.model: a {call.noun} recipe needs a taught model, from `linelens train {call.task.name}`"
            )
        call.classifier(models)
        with under("select."):
            self._selection = Selection.of(spec.select, call, models, is_calibrated)
        self._limits: list[FrameLimit | UsabilityLimit | ComponentLimit] = []
        self._own_demands = {limit.field.removeprefix("usability.") for limit in spec.limits if _is_demand(limit)}
        self._examples: Examples | None = None
        for index, limit in enumerate(spec.limits):
            if limit.features:  # Those may belong to other checks, so the recipe's `Gauge` judges it.
                continue
            with under(f"limits.{index}."):
                quantity = quantity_for(limit, call, models, is_calibrated)
            kind = UsabilityLimit if _is_on_usability(limit) else FrameLimit if limit.is_on_frame else ComponentLimit
            self._limits.append(kind(limit, quantity))

    def example_sight(self, frame: Frame, placement: Array | None) -> Sight:
        """Of an example frame, in the check's region. Refuses one that could not be judged itself."""
        region = self.call.region(frame)
        searched = region.mirrored(frame.region(region.box, placement)) if region else frame
        sight = measure_sight(searched, self.call.demands.is_surface)
        if fault := self.call.demands.fault(sight, self._own_demands | {"blank"}):
            raise RecipeError(f"the frame is {fault}, so it cannot serve as an example")
        return sight

    def expect(self, examples: list[Sight]) -> None:
        """Where an example has neither edge nor texture, such a frame is normal."""
        self._examples = Examples(examples)
        if any(sight.blur_px is None for sight in examples):
            self._own_demands.add("blank")

    def judge(self, analysis: Analysis) -> tuple[Analysis, list[Reason]]:
        """The analysis of the selected components, and every reason for which the check does not pass."""
        if self._own_demands:
            # The recipe's own bound on a number replaces the task's.
            fault = self.call.demands.fault(analysis.sight, self._own_demands)
            analysis = replace(analysis, warnings=warnings_of(analysis.frame, analysis.measured.findings, fault))
        errors = ("unusable_frame",) if self.spec.allow_doubt else ("unusable_frame", "doubtful_result")
        reasons = [
            Reason(code=each["code"], message=each["message"]) for each in analysis.warnings if each["code"] in errors
        ]
        if self._examples and (difference := self._examples.difference(analysis.sight)):
            reasons.append(Reason(code="unlike_examples", message=f"The frame is {difference}."))
        if not (analysis.components or self.call.task.may_find_nothing or self.spec.allow_empty):
            message = f"No {self.call.noun} was found. Set allow_empty if that is normal."
            reasons.append(Reason(code="nothing_found", message=message))
        selected, undecided = self._selection.apply(analysis)
        return selected, [*reasons, *undecided, *(each for limit in self._limits for each in limit.reasons(selected))]


def _is_on_usability(bounds: Bounds) -> bool:
    return bounds.field.startswith("usability.")


def _is_demand(bounds: Bounds) -> bool:
    """Whether it bounds a number of `usability` on the side that tasks do. A cap on brightness allows no dark frame."""
    side = bounds.min if bounds.field.removeprefix("usability.") in BOUNDED_BELOW else bounds.max
    return _is_on_usability(bounds) and (side is not None or bounds.one_of is not None)


@contextmanager
def under(place: str) -> Iterator[None]:
    """Put the place in the recipe before the message of a refusal."""
    try:
        yield
    except LineLensError as error:
        raise RecipeError(f"{place}{error}") from error
