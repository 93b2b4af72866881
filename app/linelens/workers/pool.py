"""The workers, as the main process sees them: it gives them work, and replaces those that end or overrun."""

import atexit
import gc
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from linelens import cores
from linelens.errors import UnavailableError, WorkerError
from linelens.frames.decode import MAX_MEGAPIXELS
from linelens.inference.device import Device
from linelens.inference.registry import Models
from linelens.workers.calls import NotBegunError, OverrunError, Patience, converse, returned
from linelens.workers.channel import Channel, ChannelClosedError, Flag
from linelens.workers.gpu_process import GpuProcess
from linelens.workers.processes import end_process, start_process
from linelens.workers.worker import Setup, fork_workers, open_models

Answer = TypeVar("Answer")

log = logging.getLogger(__name__)

_MEND_S = 0.25
_RETRY_S = 2
_START_S = 600
_FORKER_S = 30
_BYTES_A_PIXEL = 45
"""The most that analysing a frame takes."""
_LEAST_KEPT_BYTES = 200e6


@dataclass(eq=False)
class _Worker:
    place: int
    pid: int
    channel: Channel
    forker: BaseProcess
    is_busy: bool = True


class Workers:
    """Make it, load the models on its `device`, `start` it, and only then start threads or open a journal.

    In that order the workers are forked, and share all that was loaded. Safe to call from several threads.
    """

    def __init__(self, device: Device) -> None:
        self._changed, self._forking = threading.Condition(), threading.RLock()
        self._workers: dict[int, _Worker] = {}
        self._forker: BaseProcess | None = None
        self._is_crowded, self._occupied = Flag(), 0
        self._has_started, self._is_closed, self._is_due = False, False, threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="keeping the workers", daemon=True)
        self._warming: str | None = "The service is warming up."
        self._failure: str | None = None
        self.count, self.replacements = 0, Counter[str]()
        self._is_forker_warm = False
        self.gpu: GpuProcess | None = GpuProcess(device) if device.kind != "cpu" else None
        self.device = self.gpu.device if self.gpu else device
        if self.gpu and self.device.kind == "cpu":
            self.gpu.close()
            self.gpu = None
        cores.keep_to_one_thread()
        atexit.register(self.close)

    @property
    def usual_count(self) -> int:
        """With a GPU, half of the workers wait for it while the others decode and measure."""
        return cores.available() * (2 if self.gpu else 1)

    def start(
        self, models: Models, count: int, warm_up: Callable[[], object] | None = None, megapixels: float | None = None
    ) -> None:
        """Returns at once; calls wait for the first worker. `megapixels` is the most that is analysed at once."""
        self._models, self.count = models, count
        self._services: dict[str, Any] = {"model": models.if_changed, "gpu": self.gpu and self.gpu.connect}
        # All the workers' freed memory stays under half of what the frames themselves may take.
        kept_bytes = (megapixels or MAX_MEGAPIXELS) * 1e6 * _BYTES_A_PIXEL / (2 * count)
        self._setup = Setup(warm_up, self._is_crowded, max(kept_bytes, _LEAST_KEPT_BYTES))
        gc.freeze()
        self._start_forker()
        cores.share_with_others(self._is_crowded.is_set)
        self._keeper.start()

    @property
    def running(self) -> int:
        return len(self._workers)

    @property
    def fault(self) -> str | None:
        """What only time or a restart mends."""
        return self._failure or self._warming or (self.gpu.fault if self.gpu else None)

    def wait_until_started(self) -> None:
        """Or until that has failed, as `fault` then says."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_started or self._is_closed)

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Count one more frame as waiting or being analysed. Only a lone frame spreads over all cores."""
        self._count_occupied(1)
        try:
            yield
        finally:
            self._count_occupied(-1)

    def call(
        self,
        function: Callable[..., Answer],
        subject: object,
        *arguments: Any,
        patience: Patience | None = None,
        **callbacks: Callable[..., Any],
    ) -> Answer:
        """`function(subject, *arguments, **callbacks)`, in a worker. It blocks until one is free and has answered.

        Each worker is sent a subject, such as a recipe, only once. The callbacks run in this thread.
        """
        worker, patience = self._take(), patience or Patience()
        try:
            outcome = converse(worker.channel, function, subject, arguments, patience, callbacks, self._services)
        except NotBegunError:
            self._dismiss(worker, "crash")
            return self.call(function, subject, *arguments, patience=patience, **callbacks)
        except OverrunError as error:
            self._dismiss(worker, "overrun")
            raise WorkerError(
                f"The analysis was stopped after {patience.spent:g} s (--analysis-timeout), and its worker replaced."
            ) from error
        except ChannelClosedError as error:
            ending = self._dismiss(worker, "crash")
            raise WorkerError(
                f"The worker ended on this frame ({ending}), and was replaced. If that recurs, check whether the "
                "machine runs out of memory."
            ) from error
        except BaseException:
            self._dismiss(worker, "crash")
            raise
        self._free(worker)
        answer: Answer = returned(outcome)
        return answer

    def close(self) -> None:
        """Frames that are still being analysed get an error."""
        with self._changed:
            if self._is_closed:
                return
            self._is_closed = True
            self._changed.notify_all()
        atexit.unregister(self.close)
        self._is_due.set()
        self._end_forker()
        if self.gpu:
            self.gpu.close()
        cores.share_with_others(None)

    def _count_occupied(self, change: int) -> None:
        with self._changed:
            self._occupied += change
            self._is_crowded.set(min(self._occupied, self.count) > 1)

    def _take(self) -> _Worker:
        """The first that is free, so that lone frames all go to the one whose threads and memory are ready."""
        with self._changed:
            while not (idle := [each for each in self._workers.values() if not each.is_busy]):
                if self._is_closed or (self._failure and not self._workers):
                    raise UnavailableError(self._failure or "The service is stopping.")
                self._changed.wait()
            worker = min(idle, key=lambda each: each.place)
            worker.is_busy = True
            return worker

    def _free(self, worker: _Worker) -> None:
        with self._changed:
            worker.is_busy = False
            self._changed.notify_all()

    def _dismiss(self, worker: _Worker, cause: str) -> str:
        """End the worker, and have another started. Says how it ended."""
        ending = "with its forker"
        with self._forking, suppress(ChannelClosedError, OverrunError):
            if worker.forker is self._forker:
                ending = self._ask_forker(worker.pid)
        worker.channel.close()
        with self._changed:
            self._workers.pop(worker.place, None)
            self.replacements[cause] += 1
            self._changed.notify_all()
        if not self._is_closed:
            log.error("Worker %d %s, and is being replaced.", worker.pid, _TOLD[cause].format(ending))
        self._is_due.set()
        return ending

    def _keep(self) -> None:
        """On a thread that lasts as long as the workers, since the processes that it starts end with it."""
        while not self._is_closed:
            failure = None
            try:
                self._mend()
            except Exception as error:
                if not (self._failure or self._is_closed):
                    log.exception("No worker can be started, which will be tried again.")
                failure = f"No worker can be started: {str(error) or type(error).__name__}."
            with self._changed:
                self._failure, self._has_started = failure, True
                self._changed.notify_all()
            self._is_due.wait(_RETRY_S if failure or (self.gpu and self.gpu.fault) else _MEND_S)
            self._is_due.clear()

    def _mend(self) -> None:
        if self.gpu:
            self.gpu.mend()
        with self._changed:
            ended = [each for each in self._workers.values() if not each.is_busy and _has_ended(each)]
            for worker in ended:
                worker.is_busy = True
        for worker in ended:
            self._dismiss(worker, "crash")
        self._have_forker()
        for place in range(self.count):
            if place not in self._workers:
                self._start_worker(place)
        if self._warming and self._setup.warm_up and not self._warm_up_fault:
            log.info("Ready.")
        self._warming = self._warm_up_fault

    def _have_forker(self) -> None:
        with self._forking:
            if self._is_closed:
                raise ChannelClosedError
            if not (self._forker and self._forker.is_alive()):
                self._end_forker()
                self._warming = "The workers are starting again."
                self._start_forker()
        if not self._is_forker_warm:
            self._warm_up_fault: str | None = self._to_forker.receive()
            self._is_forker_warm = True

    def _start_forker(self) -> None:
        self._to_forker, far = Channel.pair()
        self._is_forker_warm = False
        self._forker = start_process("linelens-forker", fork_workers, far, self._setup)
        far.close()

    def _end_forker(self) -> None:
        """Its workers end with it."""
        with self._forking:
            if self._forker:
                end_process(self._forker)
            self._forker = None

    def _ask_forker(self, message: Channel | int) -> Any:
        try:
            self._to_forker.send(message)
            Patience(_FORKER_S).wait_for(self._to_forker)
            return self._to_forker.receive()
        except (ChannelClosedError, OverrunError):
            self._end_forker()
            raise

    def _start_worker(self, place: int) -> None:
        near, far = Channel.pair()
        with self._forking:
            if not (forker := self._forker):
                raise ChannelClosedError
            worker = _Worker(place, self._ask_forker(far), near, forker)
        try:
            arguments = (self._models.loaded_names(), place == 0)
            returned(converse(near, open_models, None, arguments, Patience(_START_S), services=self._services))
        except Exception:
            self._dismiss(worker, "crash")
            raise
        with self._changed:
            self._workers[place] = worker
        self._free(worker)


_TOLD = {"crash": "has ended ({})", "overrun": "has overrun"}


def _has_ended(idle: _Worker) -> bool:
    """An idle worker says nothing, so what can be read is the end of its channel."""
    try:
        return idle.channel.poll()
    except ChannelClosedError:
        return True
