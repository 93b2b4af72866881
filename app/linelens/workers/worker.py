"""What runs in the forker and in each worker."""

import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2

from linelens import cores, memory
from linelens.errors import LineLensError
from linelens.inference import gpu_host
from linelens.workers.calls import Callee
from linelens.workers.channel import Channel, Flag
from linelens.workers.gpu_process import GpuLink
from linelens.workers.mirror import mirrored_models
from linelens.workers.processes import end_process, start_process

log = logging.getLogger(__name__)

_kept_warm: list[object] = []


@dataclass(frozen=True)
class Setup:
    warm_up: Callable[[], object] | None
    """Run before any worker starts. What it returns is kept, so that workers share it."""
    is_crowded: Flag
    """Whether several frames are being analysed."""
    kept_bytes: float
    """The freed memory that a worker may keep for its next frame."""


def fork_workers(channel: Channel, setup: Setup) -> None:
    """Tells how warming up went. Then it starts a worker on each channel that it gets, and ends one for each pid."""
    channel.send(_warm_up(setup.warm_up))
    workers = {}
    while True:
        if isinstance(message := channel.receive(), Channel):
            worker = start_process("linelens-worker", _work, message, setup)
            message.close()
            workers[worker.pid] = worker
            channel.send(worker.pid)
        else:
            channel.send(end_process(workers.pop(message)))


@cache
def _warm_up(warm_up: Callable[[], object] | None) -> str | None:
    """The fault, if there is one. A forked worker inherits the answer."""
    cores.keep_to_one_thread()
    try:
        if warm_up:
            _kept_warm.append(warm_up())
            gc.collect()
            memory.give_back()
    except Exception as error:
        log.exception("Warming up failed.")
        return f"Warming up failed: {error}"
    finally:
        # Otherwise the collector walks all that the libraries have loaded, which stalls a frame and copies the pages.
        gc.freeze()
    return None


def _work(channel: Channel, setup: Setup) -> None:
    # When memory runs out, Linux should end a worker, which costs one frame, and not the main process.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    _warm_up(setup.warm_up)
    callee, freed = Callee(channel), memory.FreedMemory(setup.kept_bytes)
    cores.share_with_others(setup.is_crowded.is_set)
    mirrored_models().source = partial(callee.ask, "model")
    gpu_host.use(GpuLink(partial(callee.ask, "gpu")).call)
    while True:
        if channel.poll(memory.KEPT_S):
            job = channel.receive()
            cv2.setNumThreads(cores.available() if cores.alone() else 1)
            callee.do(job)
            del job
        freed.give_back_if_due()


def open_models(_: None, names: list[str], takes_lone_frames: bool) -> None:
    """So that no frame waits for a session to open."""
    for name in names:
        with suppress(LineLensError):  # The calls that need it will tell.
            mirrored_models()[name].runner.open(takes_lone_frames)
