"""Record the user's models that are replaced on disk: that changes verdicts as an edit of a recipe does."""

import hashlib
import logging
import threading
from contextlib import suppress
from pathlib import Path

from linelens.editing.store import Author, Store, record
from linelens.errors import EditStoreError
from linelens.inference.registry import SHIPPED, Models, Stamp, stamp_of

log = logging.getLogger(__name__)


class ModelRecord:
    def __init__(self, models: Models, store: Store) -> None:
        self._models, self._store, self._lock = models, store, threading.Lock()
        self._recorded: dict[str, Stamp] = {}
        self._is_failing = False

    def follow(self) -> None:
        """If the record cannot be written the line goes on, and it is tried again."""
        with self._lock:
            try:
                for name, path in self._models.paths.items():
                    stamp = path.parent != SHIPPED.resolve() and stamp_of(path)
                    if stamp and stamp != self._recorded.get(name):
                        with suppress(OSError):  # It is being replaced, and is read the next time.
                            self._record(name, path)
                            self._recorded[name] = stamp
            except EditStoreError as error:
                if not self._is_failing:
                    log.error("A change of the models is not recorded yet. %s", error)
                self._is_failing = True
            else:
                self._is_failing = False

    def _record(self, name: str, path: Path) -> None:
        """The card counts too, since it holds the threshold. A model's first hash is kept, and is no change."""
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        both = sha256 + hashlib.sha256(path.with_suffix(".json").read_bytes()).hexdigest()
        with self._store.writing() as database:
            database.execute("CREATE TABLE IF NOT EXISTS models (name TEXT PRIMARY KEY, hashes TEXT NOT NULL)")
            known = database.execute("SELECT hashes FROM models WHERE name = ?", (name,)).fetchone()
            if known and known["hashes"] != both:
                what = "The card of the model" if known["hashes"].startswith(sha256) else "The model"
                record(database, Author(), "file", None, f"{what} {name} was replaced on disk; sha256 {sha256}.")
            database.execute("INSERT OR REPLACE INTO models VALUES (?, ?)", (name, both))
