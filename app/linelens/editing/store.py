"""`edits.sqlite`: the record of changes, with each recipe's versions, and the examples."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from linelens.errors import EditStoreError
from linelens.line.journal import timestamp

Action = Literal["save", "restore", "delete", "file", "teach", "mark", "example", "delivery"]

FORMAT = 1
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, action TEXT NOT NULL, recipe TEXT, editor TEXT,
        client TEXT, detail TEXT NOT NULL, version INTEGER, hash TEXT, note TEXT, diff TEXT, text TEXT
    );
    CREATE INDEX IF NOT EXISTS by_recipe ON changes (recipe, version);
    CREATE TABLE IF NOT EXISTS examples (
        id INTEGER PRIMARY KEY AUTOINCREMENT, recipe TEXT NOT NULL, sha256 TEXT NOT NULL, mark TEXT, name TEXT,
        time TEXT NOT NULL, result INTEGER, verdict TEXT, part_id TEXT, width INTEGER NOT NULL,
        height INTEGER NOT NULL, is_posted INTEGER NOT NULL, UNIQUE (recipe, sha256)
    );
    CREATE TABLE IF NOT EXISTS frames (
        id INTEGER PRIMARY KEY REFERENCES examples ON DELETE CASCADE, raw BLOB, data BLOB NOT NULL
    );
    CREATE TABLE IF NOT EXISTS marks (
        uid TEXT PRIMARY KEY, mark TEXT, example INTEGER REFERENCES examples ON DELETE CASCADE
    );
    CREATE INDEX IF NOT EXISTS by_example ON marks (example);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_PATIENCE_S = 30


@dataclass(frozen=True)
class Author:
    editor: str | None = None
    """As the person gave it. Only the edit key is checked."""
    client: str | None = None


class Store:
    """Each use has a connection of its own, so it is safe from several threads. The first write makes the file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.absolute() / "edits.sqlite"

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_PATIENCE_S)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise EditStoreError(f"{self.path} has format {version}, from a later LineLens than this one.")
                if not version:
                    database.executescript(_SCHEMA)
                database.execute("PRAGMA foreign_keys = ON")
                database.row_factory = sqlite3.Row
                yield database
        except (sqlite3.Error, OSError) as error:
            raise EditStoreError(f"{self.path}: {error}.") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def read(self, query: str, *values: object) -> list[dict[str, Any]]:
        if not (self.path.exists() and self.path.stat().st_size):
            return []
        with self._opened() as database:
            return [dict(row) for row in database.execute(query, values)]

    def changes(self, recipe: str | None, before: int, limit: int) -> list[dict[str, Any]]:
        return self.read(
            "SELECT id, time, action, recipe, editor, client, detail, version, note, diff FROM changes "
            "WHERE id < ? AND (? IS NULL OR recipe = ?) ORDER BY id DESC LIMIT ?",
            *(before, recipe, recipe, limit),
        )


def record(
    database: sqlite3.Connection, author: Author, action: Action, recipe: str | None, detail: str, **more: object
) -> None:
    """Call it in the transaction that makes the change, so that neither happens without the other."""
    row = {"time": timestamp(datetime.now(UTC)), "action": action, "recipe": recipe, "detail": detail}
    insert(database, "changes", row | vars(author) | more)


def insert(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> int:
    places = ", ".join("?" * len(row))
    return database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({places})", [*row.values()]).lastrowid or 0
