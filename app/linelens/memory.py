"""Keep freed memory for the next frame. Fetching it from the kernel again takes a third of a large frame's time."""

import ctypes
import gc
import mmap
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

KEPT_S = 30
"""What one huge frame took is not held for ever. The next frames fetch again what they need."""

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8
_is_keeping = False


def keep_freed() -> None:
    """For a process that is ours, before it starts threads: only the main heap takes arrays of any size."""
    global _is_keeping
    if _LIBC:
        _is_keeping = True
        for parameter, value in ((_ARENA_MAX, 1), (_MMAP_MAX, 0), (_TRIM_THRESHOLD, 1 << 30)):
            _LIBC.mallopt(parameter, value)


@contextmanager
def lasting() -> Iterator[None]:
    """For loading what stays until the process ends. Searching that for garbage takes a quarter of a short command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def is_keeping_freed() -> bool:
    return _is_keeping


def give_back() -> None:
    if _LIBC:
        _LIBC.malloc_trim(0)


class FreedMemory:
    """Bounds what a worker keeps. Otherwise each of many would keep what its largest frame took."""

    def __init__(self, most_bytes: float) -> None:
        self._most_bytes = most_bytes
        self._since, self._base = time.monotonic(), _resident_bytes()

    def give_back_if_due(self) -> None:
        if time.monotonic() > self._since + KEPT_S or _resident_bytes() > self._base + self._most_bytes:
            give_back()
            self._since, self._base = time.monotonic(), _resident_bytes()


def _resident_bytes() -> int:
    """Without the pages of files, which the kernel can take back."""
    if not _LIBC:
        return 0
    _, resident, of_files, *_ = map(int, Path("/proc/self/statm").read_bytes().split())
    return (resident - of_files) * mmap.PAGESIZE
