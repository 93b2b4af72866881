"""Start a child process that ends with its parent, however that ends, and not before."""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from linelens import memory
from linelens.workers.channel import ChannelClosedError

_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15


def start_process(name: str, target: Callable[..., None], *arguments: Any) -> BaseProcess:
    """Forks where that is safe, and otherwise starts a new interpreter. Call it from a thread that lives on.

    Linux ends the child when the thread that started it ends.
    """
    # Libraries start threads that Python does not know of, and a fork copies their locks but not them.
    can_fork = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    process: BaseProcess = context.Process(target=_live, args=(name, os.getpid(), target, arguments), name=name)
    process.start()
    return process


def end_process(process: BaseProcess) -> str:
    """Kills it if it still runs. Says how it ended."""
    process.kill()
    process.join()
    code = process.exitcode or 0
    process.close()
    return f"exit code {code}" if code >= 0 else str(signal.strsignal(-code)).lower()


def _live(name: str, parent: int, target: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    # Ctrl-C and systemd signal the whole family, and the main process needs its children to finish its requests.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        prctl(_PR_SET_NAME, name.encode())
        if os.getppid() != parent:
            return
    memory.keep_freed()
    with suppress(ChannelClosedError):
        target(*arguments)
