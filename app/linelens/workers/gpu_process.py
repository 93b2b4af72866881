"""The one process that uses the GPU, so that there is one CUDA context and one queue for all workers.

After some faults, such as an illegal memory access, a context stays broken. Only a new process mends that.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from linelens import cores
from linelens.errors import DeviceError
from linelens.inference import gpu_host
from linelens.inference.batching import Activity, gpu_queue
from linelens.inference.device import Device, choose
from linelens.workers.calls import Callee, OverrunError, Patience, converse, returned
from linelens.workers.channel import Channel, ChannelClosedError
from linelens.workers.processes import end_process, start_process

log = logging.getLogger(__name__)

_HUNG_S = 60
_TENSORRT_HUNG_S = 1800
"""A run may first have to build its engine."""
_ENDED = "The process that uses the GPU has ended, and is being replaced. Send the frame again."


class GpuLink:
    """A process's way to the GPU process, and to its successors."""

    def __init__(self, connect: Callable[[], Channel]) -> None:
        self._connect, self._lock = connect, threading.Lock()
        self._channel: Channel | None = None

    def call(self, function: Callable[..., Any], subject: object, *arguments: Any) -> Any:
        with self._lock:
            channel, self._channel = self._channel, None
            try:
                if channel is None or channel.poll():
                    channel = self._connect()
                outcome = converse(channel, function, subject, arguments, Patience())
            except ChannelClosedError as error:
                raise DeviceError(_ENDED) from error
            self._channel = channel
        return returned(outcome)


class GpuProcess:
    def __init__(self, wanted: Device) -> None:
        """Settles `auto`, or raises where the GPU does not work. From now on this process's models use it."""
        self._lock = threading.RLock()
        self._process: BaseProcess | None = None
        self._hung_s, self._is_closed = _TENSORRT_HUNG_S if wanted.tensorrt_cache else _HUNG_S, False
        self.activity, self.replacements = Activity(), 0
        self.fault: str | None = None
        """Why no GPU process works now."""
        self._start()
        gpu_host.use(GpuLink(self.connect).call)
        try:
            self.device = choose(wanted)
        except BaseException:
            self.close()
            raise

    def connect(self) -> Channel:
        with self._lock:
            if not self._process:
                raise DeviceError(self.fault or _ENDED)
            near, far = Channel.pair()
            try:
                self._ask(far)
            except (ChannelClosedError, OverrunError) as error:
                self._end()
                raise DeviceError(_ENDED) from error
            return near

    def mend(self) -> None:
        """Replace the process if it has ended, hangs or has lost the GPU. Call it from a thread that lives on."""
        with self._lock:
            if self._is_closed or not (fault := self._diagnosis()):
                return
            if not self.fault:
                log.error("%s It is being replaced.", fault)
            self.fault = self.fault or fault
            self._end()
            self._start()
            self.replacements += 1
            try:
                GpuLink(self.connect).call(choose, self.device)
            except DeviceError as error:
                self._end()
                self.fault = str(error)
            else:
                self.fault = None

    def close(self) -> None:
        self._is_closed = True
        gpu_host.use(None)
        if process := self._process:
            with suppress(ValueError):  # It was ended just now.
                process.kill()  # Before the lock, which `mend` holds while it waits for a hung process.
        with self._lock:
            self._end()

    def _diagnosis(self) -> str | None:
        try:
            activity: Activity = self._ask(None)
        except ChannelClosedError:
            return "The process that uses the GPU has ended."
        except OverrunError:
            return "The process that uses the GPU does not answer."
        self.activity = activity
        if activity.running_s > self._hung_s:
            return f"A run on the GPU has taken over {self._hung_s} s."
        return activity.lost

    def _ask(self, message: Channel | None) -> Any:
        self._channel.send(message)
        # Opening a session holds that process's interpreter.
        Patience(self._hung_s).wait_for(self._channel)
        return self._channel.receive()

    def _start(self) -> None:
        self._channel, far = Channel.pair()
        self._process = start_process("linelens-gpu", _serve, far)
        far.close()

    def _end(self) -> None:
        if self._process:
            end_process(self._process)
            self._channel.close()
        self._process = None


def _serve(control: Channel) -> None:
    """Each channel that it gets is one more process to serve. It answers every message with the queue's activity."""
    gpu_host.use(None)
    cores.share_with_others(None)
    while True:
        if client := control.receive():
            threading.Thread(target=_serve_client, args=(client,), daemon=True).start()
        control.send(gpu_queue().activity())


def _serve_client(channel: Channel) -> None:
    callee = Callee(channel)
    with suppress(ChannelClosedError):
        while True:
            callee.do(channel.receive())
    channel.close()
