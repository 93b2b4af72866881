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
_are_others_busy: Callable[[], bool] | None = None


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
    return len(_busy_threads) <= 1 and not (_are_others_busy and _are_others_busy())


def share_with_others(are_others_busy: Callable[[], bool] | None) -> None:
    """Say how to tell whether other processes need the cores. With None, they are this process's own."""
    global _are_others_busy
    _are_others_busy = are_others_busy
    cv2.setNumThreads(available())


def keep_to_one_thread() -> None:
    """Until `share_with_others`, nothing starts a thread, so that this process can be forked."""
    share_with_others(lambda: True)
    cv2.setNumThreads(1)


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(available(), thread_name_prefix="linelens-helper")


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over all cores when no other frame needs them. Calls must not nest."""
    mapper = _helpers().map if alone() and available() > 1 else map
    return list(mapper(function, items))


def ahead(function: Callable[[Item], Result], items: Iterable[Item], threads: int = 0) -> Iterator[Result]:
    """Map in order on a thread for each core, drawing only a few items ahead, so that a huge source is fine."""
    threads = threads or available()
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            # Twice the threads, so that they go on behind one slow item.
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
