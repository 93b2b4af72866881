"""The shipped models and the user's, by name. One that is added or replaced is served without a restart."""

import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from linelens.errors import ModelError, OptionError, UnknownModelError
from linelens.inference import taught
from linelens.inference.card import Kind
from linelens.inference.device import Device, choose
from linelens.inference.model import Model

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the models inside the package; a checkout, at its root.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"

_SUFFIXES = (".onnx", taught.SUFFIX)

Stamp = list[tuple[int, int]]


def model_files(folder: Path) -> list[Path]:
    """An .npz file is a model only with a card, and where no graph has that card."""
    # macOS leaves ._NAME.onnx beside each file on foreign drives.
    banks = [path for path in folder.glob(f"[!.]*{taught.SUFFIX}") if path.with_suffix(".json").exists()]
    return sorted({path.stem: path for path in (*banks, *folder.glob("[!.]*.onnx"))}.values())


class Models:
    def __init__(self, folders: Iterable[Path] = (), device: Device | None = None, tasks: Collection[str] = ()) -> None:
        """`tasks` are those that a card may name; none allows any."""
        self._tasks = tasks
        self.device = choose(device or Device())
        self._folders = list(dict.fromkeys(path.resolve() for path in (SHIPPED, *folders)))
        self.paths: dict[str, Path] = {}
        self._loaded: dict[str, tuple[Model, Stamp | None]] = {}
        self._loading = threading.RLock()
        for folder in self._folders:
            self._add(folder)

    def _add(self, folder: Path) -> None:
        if not folder.is_dir():
            raise ModelError(f"{folder}: no such folder of models.")
        for path in model_files(folder):
            if path.stem in self.paths:
                raise ModelError(f"{path}: the name {path.stem!r} is taken by {self.paths[path.stem]}. Rename it.")
            self.paths[path.stem] = path
        for card in folder.glob("[!.]*.json"):
            if not any(card.with_suffix(suffix).exists() for suffix in _SUFFIXES):
                raise ModelError(f"{card}: this card has no {card.stem}.onnx or {card.stem}.npz beside it.")

    def watch(self, folder: Path) -> None:
        """Also serve the models of a folder that may not exist yet."""
        if (folder := folder.resolve()) not in self._folders:
            self._folders.append(folder)
            if folder.is_dir():
                self._add(folder)

    def rescan(self) -> None:
        """A name stays with its file. A loaded model whose file is gone is kept, since a recipe may run on it."""
        with self._loading:
            found = {path.stem: path for folder in self._folders for path in model_files(folder)}
            loaded = {name: path for name, path in self.paths.items() if name in self._loaded}
            self.paths = loaded | found | {name: path for name, path in self.paths.items() if path.exists()}

    def __getitem__(self, name: str) -> Model:
        if name not in self.paths or not self.paths[name].exists():
            self.rescan()
        if (path := self.paths.get(name)) is None:
            raise UnknownModelError(f"There is no model {name[:70]!r}. The models are: {', '.join(self.paths)}.")
        if not self._is_current(path):
            with self._loading:
                if not self._is_current(path):
                    self._load(path)
        return self._loaded[name][0]

    def _is_current(self, path: Path) -> bool:
        return path.stem in self._loaded and stamp_of(path) in (None, self._loaded[path.stem][1])

    def _load(self, path: Path) -> None:
        stamp = stamp_of(path)
        model = taught.TaughtModel(path, self.__getitem__) if path.suffix == taught.SUFFIX else Model(path, self.device)
        if self._tasks and model.card.task not in self._tasks:
            raise ModelError(f"{model.card_path}: task: give one of {', '.join(self._tasks)}.")
        model.warm_up()
        self._loaded[path.stem] = model, stamp

    def if_changed(self, name: str, known: Stamp | None) -> tuple[Model, Stamp | None] | None:
        """The model and its files' stamp, unless that is the known one."""
        self[name]
        return None if known and known == self._loaded[name][1] else self._loaded[name]

    def loaded_names(self) -> list[str]:
        return list(self._loaded)

    def load_all(self) -> list[Model]:
        return [self[name] for name in self.paths]

    def listing(self) -> list[dict[str, Any]]:
        """Each model's card or, for one that was added and does not load, its `fault`."""
        self.rescan()
        entries: list[dict[str, Any]] = []
        for name in self.paths:
            try:
                model = self[name]
                entries.append({**model.card.model_dump(exclude_none=True), **model.used})
            except ModelError as error:
                entries.append({"name": name, "fault": str(error)})
        return entries

    def get(self, name: str, task: str, kind: Kind) -> Model:
        model = self[name]
        if (model.card.task, model.card.kind) != (task, kind):
            raise OptionError(
                f"Model {name!r} is a {model.card.kind} for {model.card.task}, but this call needs a {kind} "
                f"for {task}. /models lists each model's task and kind."
            )
        return model


def stamp_of(path: Path) -> Stamp | None:
    """Of the model's file and its card; None if one is gone."""
    with suppress(OSError):
        return [(status.st_mtime_ns, status.st_size) for status in (path.stat(), path.with_suffix(".json").stat())]
    return None
