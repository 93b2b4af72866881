"""Call a function in another process, which may ask its caller things before it returns."""

import itertools
import math
import threading
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from linelens.errors import LineLensError
from linelens.workers.channel import Channel, ChannelClosedError

_SUBJECTS_KEPT = 32
_TICK_S = 0.5

_subject_keys: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
_new_keys = itertools.count(1)


class Job(NamedTuple):
    function: Callable[..., Any]
    subject_key: int
    arguments: tuple[Any, ...]
    callbacks: tuple[str, ...]


class _Question(NamedTuple):
    callback: str
    arguments: tuple[Any, ...]


class _Raised(NamedTuple):
    error: Exception


class NotBegunError(ChannelClosedError):
    """The other process ended before it had read the job, so the job is not to blame."""


class OverrunError(Exception):
    pass


@dataclass
class Patience:
    """How long to wait for the other process. It may be changed while a call runs.

    It counts waits and reads no clock, so a machine that was suspended wakes without having overrun.
    """

    seconds: float = math.inf
    spent: float = 0

    def wait_for(self, channel: Channel) -> None:
        while not channel.poll(_TICK_S):
            self.spent += _TICK_S
            if self.spent >= self.seconds:
                raise OverrunError


def converse(
    channel: Channel,
    function: Callable[..., Any],
    subject: object,
    arguments: tuple[Any, ...],
    patience: Patience,
    callbacks: Mapping[str, Callable[..., Any]] = {},
    services: Mapping[str, Callable[..., Any]] = {},
) -> Any:
    """Run `function(subject, *arguments, **callbacks)` over there. Pass the outcome to `returned`.

    The subject, such as a recipe, is sent once and kept there. Callbacks run here, as do the services, which the other
    process may ask for by name. If this raises, the channel is of no more use.
    """
    key = 0 if subject is None else _subject_keys.setdefault(subject, next(_new_keys))
    answerers = {**services, **callbacks, "subject": lambda: subject}

    def exchange(message: object) -> Any:
        channel.send(message)
        patience.wait_for(channel)
        return channel.receive()

    try:
        message = exchange(Job(function, key, arguments, tuple(callbacks)))
    except ChannelClosedError as error:
        # A socket that is closed with a message unread says so, where another just ends.
        if isinstance(error.__cause__, BrokenPipeError | ConnectionResetError):
            raise NotBegunError from error
        raise
    while isinstance(message, _Question):
        message = exchange(_outcome(partial(answerers[message.callback], *message.arguments)))
    return message


def returned(outcome: Any) -> Any:
    if isinstance(outcome, _Raised):
        raise outcome.error
    return outcome


def _outcome(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except LineLensError as error:
        return _Raised(error)
    except Exception as error:
        # Not every library's errors can be pickled, and none keeps its traceback.
        copy = RuntimeError(str(error) or type(error).__name__)
        copy.add_note(traceback.format_exc())
        return _Raised(copy)


class Callee:
    """The other side of `converse`."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._asking = channel, threading.Lock()
        self._subject = lru_cache(_SUBJECTS_KEPT)(lambda key: self.ask("subject") if key else None)

    def ask(self, callback: str, *arguments: Any) -> Any:
        """Only while a job runs."""
        with self._asking:
            self._channel.send(_Question(callback, arguments))
            return returned(self._channel.receive())

    def do(self, job: Job) -> None:
        callbacks = {name: partial(self.ask, name) for name in job.callbacks}
        self._channel.send(_outcome(lambda: job.function(self._subject(job.subject_key), *job.arguments, **callbacks)))
