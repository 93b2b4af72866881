"""All that editing holds."""

from pathlib import Path
from typing import Any, NamedTuple

from linelens.editing.examples import Examples
from linelens.editing.model_record import ModelRecord
from linelens.editing.store import Store
from linelens.editing.versions import Versions
from linelens.frames.decode import decode
from linelens.frames.frame import Frame
from linelens.inspector import Inspector
from linelens.line.journal import Journal, Sent
from linelens.line.recipe import Recipe
from linelens.line.recipe_book import RecipeBook

OWN_RECIPES = "recipes"
"""Within the data folder: the recipes of a service that was given no folder of them."""
TAUGHT_MODELS = "models"
"""Within the data folder: the models that the service has taught."""


class Kept(NamedTuple):
    """A frame to replay. In descending order, examples come before results, and the latest of each first."""

    is_example: bool
    id: int


class Workshop:
    def __init__(self, recipes: Path, data: Path, book: RecipeBook, journal: Journal, inspector: Inspector) -> None:
        self.store, self.journal, self.inspector = Store(data), journal, inspector
        self.versions = Versions(recipes, book, inspector.models, self.store)
        self.examples, self._model_record = Examples(self.store), ModelRecord(inspector.models, self.store)
        self.models_folder = data / TAUGHT_MODELS

    def follow(self) -> None:
        """Record what was changed on disk."""
        self.versions.follow()
        self._model_record.follow()

    def decoded(self, sent: Sent) -> Frame:
        return decode(sent.data, self.inspector.max_megapixels, sent.raw)

    def kept(self, name: str) -> list[Kept]:
        """The recipe's marked examples, and then its other results that still have their frames."""
        examples = [Kept(True, each["id"]) for each in self.examples.listing(name) if each["mark"]]
        marked = self.examples.marked_results(name)
        results = self.journal.database.read(
            "SELECT id, json_extract(CAST(brief AS TEXT), '$.uid') FROM results "
            "WHERE id IN (SELECT id FROM frames) AND recipe = ? ORDER BY id DESC",
            name,
        )
        return examples + [Kept(False, number) for number, uid in results if uid not in marked]

    def frame(self, name: str, kept: Kept) -> Sent:
        return self.examples.frame(name, kept.id) if kept.is_example else self.journal.frame(kept.id)

    def replayed(self, draft: Recipe, kept: Kept, reply: dict[str, Any]) -> dict[str, Any]:
        """What the line said of the frame, what a person said, and the draft's reply."""
        if kept.is_example:
            entry = self.examples.entry(draft.name, kept.id)
            row = {"example": kept.id, "result": entry["result"], "name": entry["name"]}
        else:
            (entry,) = self.examples.with_marks([self.journal.reply(kept.id)])
            row = {"example": None, "result": kept.id, "name": entry.get("frame_id")}
        was, mark = entry["verdict"], entry.get("mark")
        return row | {
            "part_id": entry.get("part_id"),
            "time": entry["time"],
            "mark": mark,
            "was": was,
            "now": reply["verdict"],
            "changed": was not in (None, reply["verdict"]),
            "wrong": mark is not None and (reply["verdict"] == "pass") != (mark == "good"),
            "reasons": reply["reasons"],
        }
