"""The GPU's queue. Pictures of one shape for one graph run as one batch, whichever requests they come from.

One thread makes all runs, so the GPU holds one batch at a time. It always takes the request that is due first, with
all that fit beside it. A request is due after its delay, or once it has a full batch; batches also fill by themselves
while the GPU is busy.
"""

import re
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from linelens.arrays import Array
from linelens.errors import DeviceError, GpuMemoryError
from linelens.inference.cuda import try_convolution
from linelens.inference.device import open_session
from linelens.inference.graph import Graph, free_gpu_memory

_OUT_OF_MEMORY = re.compile(
    r"failed to allocate memory|available memory of|out ?of ?memory|alloc(ation)?_failed|bad_alloc", re.IGNORECASE
)
"""As ONNX Runtime's arena, its cap, CUDA, TensorRT, cuDNN and cuBLAS say it. No type of error tells."""
_SMALLER_BATCHES_S = 300
"""Another program may have held the memory, so a batch that did not fit is tried again after this long."""

_Kind = tuple[Graph, tuple[int, ...]]


@dataclass
class Activity:
    runs: int = 0
    pictures: int = 0
    running_s: float = 0
    """How long the current run has taken."""
    lost: str | None = None
    """Set once the GPU fails even a test convolution."""


@dataclass(eq=False)
class _Request:
    graph: Graph
    tensor: Array
    most_pictures: int
    due: float
    answer: Future[list[Array]] = field(default_factory=Future)

    @property
    def kind(self) -> _Kind:
        return self.graph, self.tensor.shape[1:]


class _RunError(Exception):
    """Holds only the text, since the first error's traceback would keep the session and its memory."""

    @property
    def is_out_of_memory(self) -> bool:
        return bool(_OUT_OF_MEMORY.search(str(self)))


class GpuQueue:
    def __init__(self) -> None:
        self._waiting: list[_Request] = []
        self._changed = threading.Condition()
        self._fitting: dict[_Kind, tuple[int, float]] = {}
        """After running out of memory: the most pictures a run, and until when."""
        self._activity, self._run_began = Activity(), 0.0
        threading.Thread(target=self._dispatch, name="linelens-gpu", daemon=True).start()

    def submit(self, graph: Graph, tensor: Array, most_pictures: int, delay_s: float) -> Future[list[Array]]:
        """The graph's outputs for the tensor, whose first axis counts pictures.

        With `most_pictures` over 1, that axis must count pictures in every output too.
        """
        request = _Request(graph, tensor, most_pictures, time.monotonic() + delay_s)
        with self._changed:
            self._waiting.append(request)
            self._changed.notify()
        return request.answer

    def activity(self) -> Activity:
        began = self._run_began
        return replace(self._activity, running_s=began and time.monotonic() - began)

    def _dispatch(self) -> None:
        while True:
            self._answer(self._next_batch())

    def _next_batch(self) -> list[_Request]:
        with self._changed:
            while True:
                now, batches = time.monotonic(), self._batches()
                for batch, is_full in batches:
                    if is_full or min(each.due for each in batch) <= now:
                        self._waiting = [each for each in self._waiting if each not in batch]
                        return batch
                self._changed.wait(min(each.due for each in self._waiting) - now if batches else None)

    def _batches(self) -> list[tuple[list[_Request], bool]]:
        """The next batch of each kind, and whether it is full. The kind that has waited longest comes first."""
        kinds: dict[_Kind, list[_Request]] = {}
        for request in self._waiting:
            kinds.setdefault(request.kind, []).append(request)
        batches = []
        for requests in kinds.values():
            totals, most = np.cumsum([len(each.tensor) for each in requests]), requests[0].most_pictures
            batches.append((requests[: max(1, int(np.sum(totals <= most)))], bool(totals[-1] >= most)))
        return batches

    def _answer(self, batch: list[_Request]) -> None:
        first = batch[0]
        try:
            if len(batch) == 1:
                first.answer.set_result(self._within_memory(first.graph, first.tensor))
                return
            outputs = self._within_memory(first.graph, np.concatenate([each.tensor for each in batch]))
            cuts = np.cumsum([len(each.tensor) for each in batch])[:-1]
            shares = list(zip(*(np.split(output, cuts) for output in outputs), strict=True))
        except Exception as error:
            if len(batch) == 1:
                first.answer.set_exception(self._explained(first, error))
            else:  # One frame's fault must not fail the others.
                for request in batch:
                    self._answer([request])
        else:
            for request, share in zip(batch, shares, strict=True):
                request.answer.set_result(list(share))

    def _within_memory(self, graph: Graph, tensor: Array) -> list[Array]:
        """Out of memory, it frees what all sessions hold and tries again, and then halves the batch."""
        kind = graph, tensor.shape[1:]
        most, until = self._fitting.get(kind, (0, 0))
        if len(tensor) <= most or time.monotonic() > until:
            for is_last_try in (False, True):
                try:
                    return self._run(graph, tensor)
                except _RunError as error:
                    if not error.is_out_of_memory:
                        raise
                    free_gpu_memory()
                    if is_last_try and len(tensor) == 1:
                        raise
            most = len(tensor) // 2
            self._fitting[kind] = most, time.monotonic() + _SMALLER_BATCHES_S
        parts = [self._within_memory(graph, tensor[first : first + most]) for first in range(0, len(tensor), most)]
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    def _run(self, graph: Graph, tensor: Array) -> list[Array]:
        self._run_began = time.monotonic()
        try:
            outputs = graph.run(tensor)
        except DeviceError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class.
            text = str(error).strip()
        else:
            self._activity.runs += 1
            self._activity.pictures += len(tensor)
            return outputs
        finally:
            self._run_began = 0
        raise _RunError(text)

    def _explained(self, request: _Request, error: Exception) -> Exception:
        """A test convolution tells a fault of this frame or model from a GPU that is lost."""
        if isinstance(error, _RunError) and error.is_out_of_memory:
            return GpuMemoryError(
                f"The GPU has too little memory for an input of shape {request.tensor.shape[1:]}. Send a smaller frame "
                "or an roi, raise --gpu-memory-mb, or stop other programs on the GPU."
            )
        try:
            try_convolution(lambda probe: open_session(probe, request.graph.device, 1))
        except Exception:
            self._activity.lost = f"The GPU has failed: {error}"
            return DeviceError(self._activity.lost)
        return error


_starting = threading.Lock()
_only_queue = cache(GpuQueue)


def gpu_queue() -> GpuQueue:
    with _starting:
        return _only_queue()


def run_queued(graph: Graph, tensor: Array, most_pictures: int, delay_s: float) -> list[Array]:
    return gpu_queue().submit(graph, tensor, most_pictures, delay_s).result()
