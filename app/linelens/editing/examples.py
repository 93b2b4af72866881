"""A recipe's examples: posted frames and those of marked results, kept beyond the journal's caps."""

import hashlib
import sqlite3
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Literal

import orjson

from linelens.editing.store import Author, Store, insert, record
from linelens.errors import EditStoreError, UnknownExampleError
from linelens.frames.frame import Frame
from linelens.frames.raw import Raw
from linelens.line.journal import Sent, timestamp

Mark = Literal["good", "bad"]
Entry = dict[str, Any]

MOST_STORED_BYTES = 8 * 10**9
"""Further frames are refused, so that examples never fill the disk that the journal needs. None is dropped."""

_ENTRIES = (
    "SELECT id, mark, name, time, result, verdict, part_id, width, height, "
    "recipe || '-' || substr(sha256, 1, 12) || '.png' AS reference FROM examples WHERE recipe = ?"
)


class Examples:
    def __init__(self, store: Store) -> None:
        self._store = store

    def listing(self, recipe: str) -> list[Entry]:
        """The latest first."""
        return self._store.read(f"{_ENTRIES} ORDER BY id DESC", recipe)

    def entry(self, recipe: str, number: int) -> Entry:
        for entry in self._store.read(f"{_ENTRIES} AND id = ?", recipe, number):
            return entry
        raise _unknown(recipe, number)

    def frame(self, recipe: str, number: int) -> Sent:
        query = "SELECT data, raw FROM frames JOIN examples USING (id) WHERE recipe = ? AND id = ?"
        for row in self._store.read(query, recipe, number):
            return Sent(row["data"], Raw(**orjson.loads(row["raw"])) if row["raw"] else None)
        raise _unknown(recipe, number)

    def add(self, recipe: str, sent: Sent, frame: Frame, name: str | None, mark: Mark | None, author: Author) -> Entry:
        with self._store.writing() as database:
            number = _kept(database, recipe, sent, frame, name)
            database.execute("UPDATE examples SET is_posted = 1, mark = coalesce(?, mark) WHERE id = ?", (mark, number))
            record(database, author, "example", recipe, f"Added example {number} as {mark or 'a sample'}.")
        return self.entry(recipe, number)

    def mark(self, recipe: str, number: int, mark: Mark | None, author: Author) -> Entry:
        self.entry(recipe, number)
        with self._store.writing() as database:
            database.execute("UPDATE examples SET mark = ? WHERE id = ?", (mark, number))
            record(database, author, "mark", recipe, _marked(f"example {number}", mark))
        return self.entry(recipe, number)

    def delete(self, recipe: str, number: int, author: Author) -> None:
        self.entry(recipe, number)
        with self._store.writing() as database:
            database.execute("DELETE FROM examples WHERE id = ?", (number,))
            record(database, author, "example", recipe, f"Deleted example {number}.")

    def mark_result(
        self, result: Entry, kept: tuple[Sent, Frame] | None, mark: Mark | None, author: Author
    ) -> Entry | None:
        """`result` is the journal's entry, and `kept` its frame, if it still has one. Returns its example."""
        recipe, uid = result["recipe"]["name"], result["uid"]
        with self._store.writing() as database:
            earlier = database.execute("DELETE FROM marks WHERE uid = ? RETURNING example", (uid,)).fetchall()
            number = earlier[0]["example"] if earlier else None
            if mark:
                number = number or (kept and _kept(database, recipe, *kept, result.get("frame_id")))
                insert(database, "marks", {"uid": uid, "mark": mark, "example": number})
                database.execute(
                    "UPDATE examples SET mark = ?, result = ?, verdict = ?, part_id = ?, time = ? WHERE id = ?",
                    (mark, result["id"], result["verdict"], result.get("part_id"), result["time"], number),
                )
            elif not database.execute("SELECT 1 FROM marks WHERE example = ?", (number,)).fetchall():
                database.execute("DELETE FROM examples WHERE id = ? AND NOT is_posted", (number,))
                database.execute(
                    "UPDATE examples SET mark = NULL, result = NULL, verdict = NULL WHERE id = ?", (number,)
                )
            record(database, author, "mark", recipe, _marked(f"result {result['id']} ({result['verdict']})", mark))
        return self.entry(recipe, number) if mark and number else None

    def with_marks(self, results: list[Entry]) -> list[Entry]:
        """Marks go by uid, since ids repeat between journals. A result with an example has that example's mark."""
        rows = self._store.read(
            "SELECT uid, iif(example, examples.mark, marks.mark) AS mark FROM marks "
            "LEFT JOIN examples ON example = examples.id WHERE uid IN (SELECT value FROM json_each(?))",
            orjson.dumps([each["uid"] for each in results]).decode(),
        )
        marks = {row["uid"]: {"mark": row["mark"]} for row in rows if row["mark"]}
        return [each | marks.get(each["uid"], {}) for each in results]

    def marked_results(self, recipe: str) -> set[str]:
        """The uids of the results that marked examples stand for."""
        query = "SELECT uid FROM marks JOIN examples ON example = id WHERE recipe = ? AND examples.mark NOTNULL"
        return {row["uid"] for row in self._store.read(query, recipe)}


def _kept(database: sqlite3.Connection, recipe: str, sent: Sent, frame: Frame, name: str | None) -> int:
    """The id of the recipe's example with this frame, which is added if there is none."""
    raw, digest = orjson.dumps(asdict(sent.raw)) if sent.raw else None, hashlib.sha256(sent.data)
    digest.update(raw or b"")
    row: dict[str, Any] = {"recipe": recipe, "sha256": digest.hexdigest()}
    if known := database.execute("SELECT id FROM examples WHERE recipe = :recipe AND sha256 = :sha256", row).fetchall():
        return int(known[0]["id"])
    (stored,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    if stored + len(sent.data) > MOST_STORED_BYTES:
        raise EditStoreError(f"Examples are capped at {MOST_STORED_BYTES / 1e9:g} GB. Delete some to add another.")
    row |= {"name": name, "time": timestamp(datetime.now(UTC)), "width": frame.width, "height": frame.height}
    number = insert(database, "examples", row | {"is_posted": False})
    return insert(database, "frames", {"id": number, "raw": raw, "data": sent.data})


def _marked(what: str, mark: Mark | None) -> str:
    return f"Marked {what} as {mark}." if mark else f"Took the mark off {what}."


def _unknown(recipe: str, number: int) -> UnknownExampleError:
    return UnknownExampleError(f"The recipe has no example {number}. /recipes/{recipe}/examples lists them.")
