"""Bounds on what the service holds at once: uploaded bytes, waiting frames, and decoded pixels."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

from linelens.deadline import Deadline
from linelens.errors import BadRequestError, SlowUploadError, TooLargeError, UnavailableError
from linelens.service.digest import check_digests, stated_digests
from linelens.service.jobs import Hold
from linelens.service.settings import Settings
from linelens.workers.calls import Patience
from linelens.workers.pool import Workers

Answer = TypeVar("Answer")

_SLOWEST_BYTES_PER_S = 50_000
_LEAST_WAIT_CHECKED_S = 0.1
"""Asking whether the client has left costs a tenth of this process's work on a frame, and few leave sooner."""
_PAST_DEADLINE_S = 10
"""A late analysis stops by itself after its current stage. That stage may be compiling a kernel, which must end."""


class Budget:
    def __init__(self, limit: float, what: str) -> None:
        self.limit, self.used, self._what, self._lock = limit, 0.0, what, threading.Lock()

    def check(self, amount: float) -> None:
        if self.used + amount > self.limit:
            raise UnavailableError(
                f"The service is full of {self._what}. Send the frame again after Retry-After seconds."
            )

    @contextmanager
    def held(self, amount: float) -> Iterator[None]:
        with self._lock:
            self.check(amount)
            self.used += amount
        try:
            yield
        finally:
            with self._lock:
                self.used -= amount


class PixelBudget:
    """Frames wait for their share in order of arrival, so that small ones cannot starve a large one."""

    def __init__(self, settings: Settings, workers: int = 1) -> None:
        self.limit = settings.max_megapixels * 1e6
        """Of one frame."""
        self._shared = (settings.shared_megapixels or settings.max_megapixels) * 1e6
        self.advance = int(min(1e6, self._shared / (4 * workers)))
        """What each frame is given before its size is known. Most need no more, and so need not ask."""
        self._used, self._changed = 0, threading.Condition()
        self._queue: list[object] = []

    @contextmanager
    def held(self, pixels: int) -> Iterator[None]:
        """Blocks, so it is not for the event loop. A frame larger than the shared budget runs alone.

        One over the limit holds nothing, since the decoder refuses it at once.
        """
        turn, pixels = object(), pixels if pixels <= self.limit else 0

        def may_go() -> bool:
            return self._queue[0] is turn and (not self._used or self._used + pixels <= self._shared)

        with self._changed:
            self._queue.append(turn)
            try:
                self._changed.wait_for(may_go)
                self._used += pixels
            finally:
                self._queue.remove(turn)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._used -= pixels
                self._changed.notify_all()


class Admission:
    def __init__(self, settings: Settings, workers: Workers) -> None:
        self._settings, self._workers = settings, workers
        self.frames = Budget(workers.count + settings.queue, "waiting frames")
        self.pixels = PixelBudget(settings, workers.count)
        self._bytes = Budget(2 * settings.max_body_mb * 1e6, "uploads")
        self._free_workers = asyncio.Semaphore(workers.count)
        self.pool = ThreadPoolExecutor(workers.count, thread_name_prefix="linelens-frame")

    async def read_body(self, request: Request, holding: ExitStack) -> bytes:
        """The body's bytes count against the budget until `holding` closes."""
        self._refuse_over_limit(int(request.headers.get("content-length", 0)))
        self.frames.check(1)
        chunks, size, patience = [], 0, self._settings.upload_timeout
        loop = asyncio.get_running_loop()
        began = loop.time()
        try:
            async with asyncio.timeout(patience) as timer:
                async for chunk in request.stream():
                    size += len(chunk)
                    self._refuse_over_limit(size)
                    holding.enter_context(self._bytes.held(len(chunk) + 500))
                    chunks.append(chunk)
                    timer.reschedule(patience + min(loop.time(), began + size / _SLOWEST_BYTES_PER_S))
        except TimeoutError as error:
            raise SlowUploadError(
                f"The upload stalled after {size:,} bytes (--upload-timeout). Send the frame again."
            ) from error
        except ClientDisconnect as error:
            raise BadRequestError(f"The client left after {size:,} bytes, before its frame was whole.") from error

        def whole() -> bytes:
            body = b"".join(chunks)
            check_digests(body, digests)
            return body

        digests = stated_digests(request.headers.items())
        return whole() if size < (1 << 19 if digests else 1 << 22) else await asyncio.to_thread(whole)

    def _refuse_over_limit(self, size: int) -> None:
        if size > self._settings.max_body_mb * 1e6:
            raise TooLargeError(
                f"The body is over {self._settings.max_body_mb:g} MB (--max-body-mb). Send a smaller frame."
            )

    async def run(self, work: Callable[[float], Answer], request: Request | None = None) -> Answer:
        """Run the work on a thread once a worker is free, and give it its time in the queue.

        With a request, drop it if the client has left by then.
        """
        with self.frames.held(1), self._workers.occupied():
            began = time.perf_counter()
            async with self._free_workers:
                waited = time.perf_counter() - began
                if request and waited > _LEAST_WAIT_CHECKED_S and await request.is_disconnected():
                    raise BadRequestError("The client left before its frame's turn.")
                return await asyncio.get_running_loop().run_in_executor(self.pool, work, waited)

    def in_worker(
        self,
        job: Callable[..., Answer],
        subject: object,
        *arguments: Any,
        limit: Deadline | None = None,
        **callbacks: Any,
    ) -> Answer:
        """For the work of `run`: do one of `service.jobs` within the budget of pixels and the time allowed."""
        timeout, patience = self._settings.analysis_timeout, Patience()

        def hold(pixels: int) -> None:
            holding.close()
            holding.enter_context(self.pixels.held(pixels))
            left = limit.seconds_left() + _PAST_DEADLINE_S if limit else math.inf
            patience.seconds = patience.spent + min(timeout * max(pixels / 1e6, 1), max(left, _PAST_DEADLINE_S))

        with ExitStack() as holding:
            hold(advance := self.pixels.advance)
            answer: Answer = self._workers.call(
                _with_advance, subject, job, advance, *arguments, patience=patience, hold=hold, **callbacks
            )
            return answer


def _with_advance(
    subject: object, job: Callable[..., Answer], advance: int, *arguments: Any, hold: Hold, **callbacks: Any
) -> Answer:
    """In the worker."""
    return job(subject, *arguments, hold=lambda pixels: hold(pixels) if pixels > advance else None, **callbacks)
