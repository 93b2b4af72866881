"""Messages between two processes that take turns. A message lies in shared memory, and a pipe says that it is there.

The memory is an anonymous file (memfd). It has no name that could be left behind, it is freed with the last process
that holds it, and it does not count against /dev/shm, which has 64 MB in a container.
"""

import io
import os
import select
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any, Self

from linelens.workers.pickling import dump, load

_IN_MEMORY, _A_CHANNEL = b"m", b"c"
_KEPT_BYTES = 32 << 20
"""A larger message's pages are freed once it is read."""


class ChannelClosedError(Exception):
    """The other process has ended."""


class Channel:
    def __init__(self, pipe: Connection, memory: Connection | None) -> None:
        """`memory` is wrapped as a connection only so that `multiprocessing` can hand it to a new process."""
        self._pipe, self._memory = pipe, memory

    @classmethod
    def pair(cls) -> tuple[Self, Self]:
        near, far = Pipe()
        if not hasattr(os, "memfd_create"):
            return cls(near, None), cls(far, None)
        memory = Connection(os.memfd_create("linelens"))
        return cls(near, memory), cls(far, Connection(os.dup(memory.fileno())))

    def send(self, message: object) -> None:
        """Only after the other side's answer to the last. A channel can be sent too, and is then closed here."""
        notice = _A_CHANNEL if isinstance(message, Channel) else self._packed(message)
        with _closing_told():
            self._pipe.send_bytes(notice)
            if isinstance(message, Channel):
                for end in message._ends():
                    send_handle(self._pipe, end.fileno(), None)
                message.close()

    def receive(self) -> Any:
        with _closing_told():
            notice = self._pipe.recv_bytes()
            if notice == _A_CHANNEL:
                pipe = type(self._pipe)(recv_handle(self._pipe))
                return Channel(pipe, Connection(recv_handle(self._pipe)) if self._memory else None)
        if not (self._memory and notice == _IN_MEMORY):
            return load(io.BytesIO(notice))
        with _from_its_start(self._memory, "rb") as file:
            message = load(file)
            if file.tell() > _KEPT_BYTES:
                os.ftruncate(file.fileno(), 0)
        return message

    def poll(self, seconds: float = 0) -> bool:
        """Whether `receive` would return or raise at once."""
        with _closing_told():
            return _is_readable(self._pipe, seconds)

    def close(self) -> None:
        for end in self._ends():
            end.close()

    def _ends(self) -> list[Connection]:
        return [self._pipe, self._memory] if self._memory else [self._pipe]

    def _packed(self, message: object) -> bytes:
        """The message itself goes through the pipe where there is no such memory, or `ulimit -f` refuses it."""
        if self._memory:
            try:
                with _from_its_start(self._memory, "wb") as file:
                    dump(message, file)
            except OSError:
                pass
            else:
                return _IN_MEMORY
        dump(message, whole := io.BytesIO())
        return whole.getvalue()


def _is_readable(pipe: Connection, seconds: float) -> bool:
    if not hasattr(select, "poll"):
        return pipe.poll(seconds)
    # `Connection.poll` builds a selector each time, which shows in the main process's share of a request.
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    return bool(poller.poll(1000 * seconds))


def _from_its_start(memory: Connection, mode: str) -> Any:
    os.lseek(memory.fileno(), 0, os.SEEK_SET)
    return open(memory.fileno(), mode, io.DEFAULT_BUFFER_SIZE, closefd=False)


@contextmanager
def _closing_told() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise ChannelClosedError from error


class Flag:
    """A truth that one process sets and its children read: a pipe that holds one byte, or none."""

    def __init__(self) -> None:
        self._reader, self._writer = Pipe(duplex=False)
        self._value = False

    def set(self, value: bool) -> None:
        if value and not self._value:
            self._writer.send_bytes(b"!")
        elif self._value and not value:
            self._reader.recv_bytes()
        self._value = value

    def is_set(self) -> bool:
        return _is_readable(self._reader, 0)
