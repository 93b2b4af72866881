"""The CPU: how many cores there are, who may use them, and compiled loops."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import cv2
import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_busy_threads: set[int] = set()


def kernel(function: Function) -> Function:
    """Compile a loop with Numba, cached on disk, to run without the interpreter lock."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@cache
def available() -> int:
    """The cores that this process may use. Unlike `os.cpu_count`, OpenCV honours a container's quota."""
    return int(cv2.getNumberOfCPUs())


@contextmanager
def occupied() -> Iterator[None]:
    """Mark this thread as analysing a frame, so that others stop spreading over all cores."""
    _busy_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _busy_threads.discard(threading.get_ident())


def alone() -> bool:
    return len(_busy_threads) <= 1


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(available(), thread_name_prefix="linelens-helper")


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over all cores when no other frame needs them. Calls must not nest."""
    mapper = _helpers().map if alone() and available() > 1 else map
    return list(mapper(function, items))


def ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map in order on all cores, drawing only a few items ahead, so that an endless or huge source is fine."""
    with ThreadPoolExecutor(available()) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > available():
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
