"""Keep the folder of recipes supplied from one that cannot be written to, such as a container's mount.

A file is copied when it changes in the source, and only then, so the latest change runs, wherever it was made.
"""

import hashlib
from pathlib import Path

import orjson

from linelens.datasets.example import all_files
from linelens.editing.versions import replace_file
from linelens.errors import EditStoreError, OptionError


class RecipeSource:
    def __init__(self, source: Path, folder: Path) -> None:
        if folder.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(folder.resolve()):
            raise OptionError(f"--recipes-from {source} and the folder of recipes, {folder}, must lie apart.")
        self._source, self._folder, self._record = source, folder, folder / ".copied.json"
        self._copied: dict[str, str] = orjson.loads(self._record.read_bytes()) if self._record.exists() else {}
        """The hash that each file had when it was last copied."""
        self._recorded = dict(self._copied)
        self._stamps: dict[str, tuple[int, int, int]] = {}
        self.follow()

    def follow(self) -> None:
        """A file that leaves the source is deleted too, unless it was changed here."""
        if not self._source.is_dir():
            raise OptionError(f"--recipes-from {self._source}: no such folder.")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            paths = {path.relative_to(self._source).as_posix(): path for path in all_files(self._source)}
            # Frames first, so that no recipe comes before those that it names.
            for name in sorted(paths, key=lambda name: name.endswith(".toml")):
                if paths[name].is_file():
                    self._copy_if_changed(name, paths[name])
            unread = [name for name, path in paths.items() if path.is_dir()]
            for name in self._copied.keys() - paths.keys():
                if any(map(Path(name).is_relative_to, unread)):
                    continue
                copy = self._folder / name
                if copy.is_file() and _hash(copy.read_bytes()) == self._copied[name]:
                    copy.unlink()
                del self._copied[name]
                self._stamps.pop(name, None)
            if self._copied != self._recorded:
                replace_file(self._record, orjson.dumps(self._copied))
                self._recorded = dict(self._copied)
        except OSError as error:
            raise EditStoreError(f"{self._source} cannot be copied to {self._folder}: {error}.") from error

    def _copy_if_changed(self, name: str, path: Path) -> None:
        status = path.stat()
        if (stamp := (status.st_ino, status.st_ctime_ns, status.st_size)) == self._stamps.get(name):
            return
        if (digest := _hash(content := path.read_bytes())) != self._copied.get(name):
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._folder / name, content)
            self._copied[name] = digest
        self._stamps[name] = stamp


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
