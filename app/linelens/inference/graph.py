"""An ONNX graph on one device, with its sessions. A process holds each once, whichever models use it."""

import hashlib
import threading
from typing import Any
from weakref import WeakValueDictionary

from linelens import cores
from linelens.arrays import Array
from linelens.inference.device import Device, Profile, open_session

_Key = tuple[bytes, Device, Profile | None]

_graphs: "WeakValueDictionary[_Key, Graph]" = WeakValueDictionary()
_lock = threading.Lock()


class Graph:
    """Safe to call from several threads. Make one with `graph_of`."""

    def __init__(self, key: _Key, content: bytes) -> None:
        self._key, self._content = key, content
        _, self.device, self.profile = key
        self._sessions: dict[int, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A forked worker finds the graph that it inherited, and so shares that one's sessions."""
        return _kept, (self._key, self._content)

    def threads(self) -> int:
        """A lone frame gets the session that uses every core; under load, each frame gets one core."""
        return cores.available() if self.device.is_cpu and cores.alone() else 1

    def run(self, tensor: Array) -> list[Array]:
        session = self.session(self.threads())
        return list(session.run(None, {session.get_inputs()[0].name: tensor}))

    def session(self, threads: int) -> Any:
        with self._lock:
            if threads not in self._sessions:
                content = self._content
                if self.device.name == "cuda" and self.device.fp16:
                    from linelens.inference.cuda import half_precision

                    content = half_precision(content)
                self._sessions[threads] = open_session(content, self.device, threads, self.profile)
            return self._sessions[threads]

    def close(self) -> None:
        """Free the sessions' memory. The next run opens what it needs."""
        with self._lock:
            self._sessions.clear()


def graph_of(content: bytes, device: Device, profile: Profile | None = None) -> Graph:
    return _kept((hashlib.sha256(content).digest(), device, profile), content)


def free_gpu_memory() -> None:
    """Each session keeps all the memory that its largest run took, until it is closed."""
    with _lock:
        graphs = [graph for graph in _graphs.values() if graph.device.kind != "cpu"]
    for graph in graphs:
        graph.close()


def _kept(key: _Key, content: bytes) -> Graph:
    with _lock:
        return _graphs.setdefault(key, Graph(key, content))
