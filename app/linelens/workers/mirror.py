"""A worker's models. The main process loads and checks each, so that all workers serve the same."""

from collections.abc import Callable
from functools import cache

from linelens.inference.model import Model
from linelens.inference.registry import Models, Stamp, stamp_of

Source = Callable[[str, Stamp | None], tuple[Model, Stamp | None] | None]
"""As `Models.if_changed`."""


class MirroredModels(Models):
    source: Source

    def __init__(self) -> None:
        self._loaded = {}

    def __getitem__(self, name: str) -> Model:
        model, stamp = self._loaded.get(name, (None, None))
        is_current = model and stamp and stamp_of(model.path) == stamp
        if not is_current and (changed := self.source(name, stamp)):
            self._loaded[name] = changed
        return self._loaded[name][0]


@cache
def mirrored_models() -> MirroredModels:
    return MirroredModels()
