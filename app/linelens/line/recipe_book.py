"""A folder of recipes that follows edits, and keeps the last good version of a broken one."""

import errno
import logging
import threading
import time
from pathlib import Path
from typing import Any

from linelens.errors import RecipeError, UnavailableError, UnknownRecipeError
from linelens.inference.registry import Models
from linelens.line.recipe import Recipe

log = logging.getLogger(__name__)

_TRUSTED_S = 0.5
_SLOW_READ_S, _PAUSE_FACTOR = 0.05, 20
"""A broken recipe that takes this much CPU to read, as with many examples, waits so many times as long for a retry."""
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)


class RecipeBook:
    def __init__(self, folder: Path | None, models: Models) -> None:
        """A recipe that is broken now has no good version, so it stops the start."""
        if folder and not folder.is_dir():
            raise RecipeError(f"{folder}: no such folder of recipes.")
        self._folder, self._models, self._lock = folder, models, threading.Lock()
        self._recipes: dict[str, Recipe] = {}
        self._stamps: dict[str, list[tuple[int, int] | None]] = {}
        self.faults: dict[str, str] = {}
        self._retry_at: dict[str, float] = {}
        self._refreshed = 0.0
        self.refresh()
        if self.faults:
            raise RecipeError("\n".join(self.faults.values()))

    def refresh(self) -> None:
        """Raises where the machine is at fault, as when it is out of file descriptors, and not a recipe."""
        with self._lock:
            try:
                self._follow_edits()
            except OSError as error:
                raise UnavailableError(f"The recipes in {self._folder} cannot be read: {error}.") from error
            self._refreshed = time.monotonic()

    def _follow_edits(self) -> None:
        paths = {path.stem: path for path in sorted(self._folder.glob("[!.]*.toml"))} if self._folder else {}
        for gone in self._stamps.keys() - paths.keys():
            for table in (self._recipes, self._stamps, self.faults, self._retry_at):
                table.pop(gone, None)
        for name, path in paths.items():
            # A reading may name further files. Until they are stamped and read again, they would count as edited.
            if self._read_if_due(name, path) and name not in self.faults:
                self._read_if_due(name, path)

    def _read_if_due(self, name: str, path: Path) -> bool:
        stamps = _stamps(self._recipes[name].files if name in self._recipes else [path])
        # A broken recipe is tried again without an edit, since its cure may be a file that was missing.
        is_due = stamps != self._stamps.get(name) or (name in self.faults and time.monotonic() >= self._retry_at[name])
        if is_due:
            began = time.thread_time()
            self._read(name, path)
            self._stamps[name], spent = stamps, time.thread_time() - began
            self._retry_at[name] = time.monotonic() + (_PAUSE_FACTOR * spent if spent > _SLOW_READ_S else 0)
        return is_due

    def _read(self, name: str, path: Path) -> None:
        try:
            self._recipes[name] = Recipe(path, self._models)
            self.faults.pop(name, None)
        except Exception as error:
            if shortage := _shortage(error):
                raise shortage from None
            fault = str(error) if isinstance(error, RecipeError) else f"{path}: {error!r}"
            if self.faults.get(name) != fault:
                log.error("%s", fault)
            self.faults[name] = fault

    def vouch_for(self, recipe: Recipe) -> None:
        """While the folder is not being followed, refuse a recipe that has been edited. This opens no file."""
        if time.monotonic() > self._refreshed + _TRUSTED_S and _stamps(recipe.files) != self._stamps.get(recipe.name):
            raise UnavailableError(f"{recipe.files[0]} was edited, and the edit has not been read yet.")

    def __getitem__(self, name: str) -> Recipe:
        if recipe := self._recipes.get(name):
            return recipe
        if fault := self.faults.get(name):
            raise UnknownRecipeError(f"The recipe has never loaded: {fault}")
        known = f"The recipes are: {', '.join(self._recipes)}" if self._recipes else "Serve with --recipes DIR"
        raise UnknownRecipeError(f"There is no recipe {name[:70]!r}. {known}.")

    def loaded(self) -> dict[str, Recipe]:
        return dict(self._recipes)

    def listing(self) -> list[dict[str, Any]]:
        recipes, faults = dict(self._recipes), dict(self.faults)
        entries: dict[str, dict[str, Any]] = {
            name: {"name": name, "fault": faults.get(name)} for name in sorted(recipes | faults)
        }
        for name, recipe in recipes.items():
            entries[name] |= {"hash": recipe.hash, **recipe.spec.model_dump(exclude_none=True)}
        return list(entries.values())


def _shortage(error: BaseException | None) -> OSError | None:
    """The error's cause, if that says nothing about the file."""
    while error and not (isinstance(error, OSError) and error.errno in _SHORTAGES):
        error = error.__cause__
    return error if isinstance(error, OSError) else None


def _stamps(paths: list[Path]) -> list[tuple[int, int] | None]:
    return list(map(_stamp, paths))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
