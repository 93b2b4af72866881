"""A time limit on the work of one thread. Long work asks between its steps whether to go on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from linelens.errors import UnseenPartError


class LateError(UnseenPartError):
    def __init__(self, milliseconds: float) -> None:
        super().__init__("deadline", f"There was no verdict within the recipe's {milliseconds:g} ms.")


@dataclass(frozen=True)
class Deadline:
    began: float
    """By `time.monotonic`."""
    milliseconds: float

    def seconds_left(self) -> float:
        """The same in every process, since they share that clock."""
        return self.began + self.milliseconds / 1000 - time.monotonic()


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def kept(deadline: Deadline | None) -> Iterator[None]:
    token = _current.set(deadline)
    try:
        yield
    finally:
        _current.reset(token)


def stop_if_late() -> None:
    """Nobody waits for a late result, and the next frame needs the core."""
    deadline = _current.get()
    if deadline and deadline.seconds_left() < 0:
        raise LateError(deadline.milliseconds)
