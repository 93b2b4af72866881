"""Save, restore and delete recipes. Every text that has run is kept as a numbered version."""

import difflib
import logging
import os
import shutil
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from linelens.editing import drafts
from linelens.editing.store import Action, Author, Store, record
from linelens.errors import ConflictError, EditStoreError, UnknownRecipeError
from linelens.inference.registry import Models
from linelens.line.recipe import Recipe
from linelens.line.recipe_book import RecipeBook

log = logging.getLogger(__name__)


class Versions:
    def __init__(self, folder: Path, book: RecipeBook, models: Models, store: Store) -> None:
        self.folder, self._book, self._models, self._store = folder, book, models, store
        self._lock = threading.RLock()
        self._followed: dict[str, str] | None = None
        """The running hashes, when the record last agreed with them."""
        self._is_failing = False

    @property
    def cannot_save(self) -> str | None:
        if os.access(self.folder, os.W_OK):
            return None
        return f"The service may not write to {self.folder}. To save, make it writable or give it as --recipes-from."

    def running(self, name: str) -> Recipe | None:
        return self._book.loaded().get(name)

    def draft(self, name: str, text: str) -> Recipe:
        return drafts.loaded(self._path(name), text, self._models, self.running(name))

    def describe(self, name: str) -> dict[str, Any]:
        with self._lock:
            self._book.refresh()
            self.follow()
            recipe, latest = self._book[name], self._latest().get(name, {})
        return {
            "name": name,
            "hash": recipe.hash,
            "version": latest["version"] if latest.get("hash") == recipe.hash else None,
            "text": recipe.text,
            "recipe": tomllib.loads(recipe.text),
            "fault": self._book.faults.get(name),
        }

    def listing(self, name: str) -> list[dict[str, Any]]:
        with self._lock:
            self._book.refresh()
            self.follow()
            running = self.running(name)
            versions = self._store.read(
                "SELECT version, hash, time, editor, note, text FROM changes WHERE recipe = ? AND version "
                "ORDER BY version DESC",
                name,
            )
        return [
            each | {"running": running is not None and each is versions[0] and each["hash"] == running.hash}
            for each in versions
        ]

    def save(self, name: str, text: str, base: str | None, author: Author, note: str | None) -> dict[str, Any]:
        return self._install(self.draft(name, text), base, author, "save", "Saved.", note)

    def restore(self, name: str, number: int, base: str | None, author: Author, note: str | None) -> dict[str, Any]:
        found = self._store.read("SELECT text, hash FROM changes WHERE recipe = ? AND version = ?", name, number)
        if not found:
            raise UnknownRecipeError(f"The recipe has no version {number}. /recipes/{name}/versions lists them.")
        with drafts.explained():
            recipe = Recipe(self._path(name), self._models, found[0]["text"])
        if recipe.hash != found[0]["hash"]:
            raise ConflictError(
                f"A frame that version {number} names has changed on disk, so it would not judge as it did. "
                "Put that file back, or save the version's text as a new draft."
            )
        return self._install(recipe, base, author, "restore", f"Went back to version {number}.", note)

    def delete(self, name: str, base: str | None, author: Author) -> None:
        with self._lock:
            self._book.refresh()
            self._book[name]
            with self._changing(name, base), self._store.writing() as database:
                record(database, author, "delete", name, "Deleted.", diff=_diff(self._on_disk(name), ""))
                with self._folder_explained():
                    self._path(name).unlink()

    def write_frame(self, name: str, file_name: str, content: bytes, author: Author) -> None:
        """Beside the recipes. Its name must follow from its content, so that no version's frame is replaced."""
        if not (self.folder / file_name).exists():
            with self._store.writing() as database, self._folder_explained():
                record(database, author, "example", name, f"Wrote {file_name}, to be a reference.")
                replace_file(self.folder / file_name, content)

    def follow(self) -> None:
        """Record the edits that were made on disk. If that fails the line goes on, and it is tried again."""
        with self._lock:
            if self._followed == {name: recipe.hash for name, recipe in self._book.loaded().items()}:
                return
            try:
                self._record_files()
            except EditStoreError as error:
                if not self._is_failing:
                    log.error("An edit of the recipes is not recorded yet. %s", error)
                self._is_failing = True
            else:
                self._is_failing = False

    def _record_files(self) -> None:
        running, latest = self._book.loaded(), self._latest()
        for name in sorted(running.keys() | latest.keys()):
            recipe, known = running.get(name), latest.get(name, {})
            if (recipe and recipe.hash) == known.get("hash"):
                continue
            detail = (
                "Removed from disk." if not recipe else "Edited on disk." if known.get("hash") else "Found on disk."
            )
            more = self._next_version(recipe) if recipe else {}
            diff = _diff(known.get("text") or "", recipe.text if recipe else "")
            with self._store.writing() as database:
                record(database, Author(), "file", name, detail, diff=diff, **more)
        self._followed = {name: recipe.hash for name, recipe in running.items()}

    def _install(
        self, recipe: Recipe, base: str | None, author: Author, action: Action, detail: str, note: str | None
    ) -> dict[str, Any]:
        name = recipe.name
        with self._lock:
            with self._changing(name, base):
                if (earlier := self._on_disk(name)) != recipe.text:
                    more = self._next_version(recipe) | {"note": note, "diff": _diff(earlier, recipe.text)}
                    with self._store.writing() as database, self._folder_explained():
                        record(database, author, action, name, detail, **more)
                        replace_file(recipe.path.resolve(), recipe.text.encode())
            return self.describe(name)

    @contextmanager
    def _changing(self, name: str, base: str | None) -> Iterator[None]:
        """What ran until now is recorded first, and the line has the change before the caller hears of it."""
        self._book.refresh()
        self._record_files()
        running = self.running(name)
        if base is None and self._path(name).exists():
            raise ConflictError(f"There is a recipe {name!r} already. Open it to edit it, or choose another name.")
        if base != (running and running.hash):
            raise ConflictError(f"The recipe {name!r} was changed or deleted since this edit began. Open it again.")
        try:
            yield
        finally:
            self._book.refresh()

    @contextmanager
    def _folder_explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EditStoreError(self.cannot_save or f"{self.folder}: {error.strerror}.") from error

    def _latest(self) -> dict[str, dict[str, Any]]:
        """Each recipe's last change of its file. That of a deleted one has no hash."""
        rows = self._store.read(
            "SELECT recipe, max(id), version, hash, text FROM changes WHERE diff NOTNULL GROUP BY 1"
        )
        return {row["recipe"]: row for row in rows}

    def _next_version(self, recipe: Recipe) -> dict[str, Any]:
        rows = self._store.read("SELECT max(version) AS last FROM changes WHERE recipe = ?", recipe.name)
        return {"version": ((rows and rows[0]["last"]) or 0) + 1, "hash": recipe.hash, "text": recipe.text}

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.toml"

    def _on_disk(self, name: str) -> str:
        """This differs from what runs after an edit that was refused. The diff then keeps that edit."""
        return self._path(name).read_text("utf-8-sig", "replace") if self._path(name).exists() else ""


def _diff(old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), "before", "after", lineterm=""))


def replace_file(path: Path, content: bytes) -> None:
    """In one step, so that neither the line nor a power cut finds half a file."""
    draft = path.with_name(f".{path.name}.{threading.get_ident()}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
