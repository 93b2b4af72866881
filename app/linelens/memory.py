"""Keep freed memory for the next frame. Fetching it from the kernel again takes a third of a large frame's time."""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8


def keep_freed() -> None:
    """For a process that is ours, before it starts threads: only the main heap takes arrays of any size."""
    if _LIBC:
        for parameter, value in ((_ARENA_MAX, 1), (_MMAP_MAX, 0), (_TRIM_THRESHOLD, 1 << 30)):
            _LIBC.mallopt(parameter, value)


def give_back() -> None:
    if _LIBC:
        _LIBC.malloc_trim(0)
