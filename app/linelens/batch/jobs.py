"""What a batch does to each frame: a task, or a recipe. Nothing after this asks which it has."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from linelens.arrays import Rgb
from linelens.errors import LineLensError
from linelens.frames.decode import decode
from linelens.frames.frame import Frame
from linelens.inspector import Inspector
from linelens.line.recipe import Recipe
from linelens.line.result import RecipeResult, recipe_table
from linelens.tasks.call import parse_call
from linelens.tasks.result import table_for
from linelens.tasks.task import Task


@dataclass(frozen=True)
class Answer:
    reply: dict[str, Any]
    draw: Callable[[], Rgb] | None = None


class TaskJob:
    def __init__(self, inspector: Inspector, task: Task, options: dict[str, str]) -> None:
        self.inspector, self.options, self._task = inspector, options, task
        call = parse_call(task, options)
        self.identity, self.calls, self.asked = task.name, [call], call.common
        self.name, self.recipe_text = task.name, ""
        self.table = table_for(self.calls, call.common.calibrates, ("time_s", "verdict", "error"))

    def answer(self, image: bytes | Frame, frame_id: str) -> Answer:
        result = self.inspector.answer(parse_call(self._task, self.options | {"frame_id": frame_id}), image)
        return Answer({**result.reply}, result.overlay)

    def refused(self, error: Exception) -> Answer:
        return Answer({"error": str(error)})

    def tally(self, verdicts: Counter[str]) -> str:
        return f"{verdicts['pass']} done, {verdicts['error']} with errors."


class RecipeJob:
    def __init__(self, inspector: Inspector, recipe: Recipe, options: dict[str, str]) -> None:
        self.inspector, self.options, self.recipe = inspector, options, recipe
        self.identity, self.calls = recipe.hash, [check.call for check in recipe.checks]
        self.name, self.recipe_text = recipe.name, recipe.text
        self.asked, self.table = recipe.asked(options), recipe_table(recipe, ("time_s",))

    def answer(self, image: bytes | Frame, frame_id: str) -> Answer:
        result = self.inspector.judged(self.recipe, image, self.options | {"frame_id": frame_id})
        return Answer(result.reply, result.overlay if result.judgement.frame else None)

    def refused(self, error: Exception) -> Answer:
        known = error if isinstance(error, LineLensError) else LineLensError(str(error))
        return Answer(RecipeResult.of_failure(self.recipe, self.options, known).reply)

    def tally(self, verdicts: Counter[str]) -> str:
        return f"{verdicts['pass']} passed, {verdicts['fail']} failed, {verdicts['error']} with errors."


Job = TaskJob | RecipeJob


def decoded(image: bytes | Frame, job: Job) -> Frame:
    """As the job's own frames are. A video's frame is decoded already."""
    return image if isinstance(image, Frame) else decode(image, job.inspector.max_megapixels, job.asked.raw)
