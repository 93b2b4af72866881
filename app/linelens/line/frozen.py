"""Notice a camera that sends one picture again and again. A live sensor's noise never repeats."""

import threading
import time
import zlib
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from linelens.errors import UnseenPartError
from linelens.frames.frame import Frame

_FROZEN_AT = 3
_MOST_RETRIES, _RETRY_S = 10, 60
"""Past these, requests under one id are no retries: some cameras give every frame the same id."""
_MOST_CAMERAS = 10_000

Fingerprint = tuple[tuple[int, ...], int]


def fingerprint(frame: Frame) -> Fingerprint:
    """Of the pixels and not the file, since a frozen camera may still write the time into each file."""
    return frame.pixels.shape, zlib.crc32(np.ascontiguousarray(frame.pixels).data)


@dataclass
class _Run:
    """Identical frames in a row."""

    fingerprint: Fingerprint
    length: int = 0
    retries: int = 0
    first_seen: dict[int, float] = field(default_factory=dict)
    """By the hash of each counted request's id."""


class FreezeWatch:
    """Counts for each source and recipe apart, so that one frame may be judged by several recipes."""

    def __init__(self) -> None:
        self._runs: OrderedDict[tuple[str, str], _Run] = OrderedDict()
        self._lock = threading.Lock()

    def check(self, source: str, recipe: str, request_id: str | None, fingerprint: Fingerprint) -> None:
        """Raises for the third identical frame in a row. A repeated `request_id` is a retry, which does not count."""
        now = time.monotonic()
        with self._lock:
            run = self._runs.pop((source, recipe), None)
            self._runs[source, recipe] = run = run if run and run.fingerprint == fingerprint else _Run(fingerprint)
            if len(self._runs) > _MOST_CAMERAS:
                self._runs.popitem(last=False)
            first_seen = run.first_seen.get(hash(request_id))
            if first_seen is not None and now < first_seen + _RETRY_S and run.retries < _MOST_RETRIES:
                run.retries += 1
                return
            run.length += 1
            if run.length < _FROZEN_AT:
                if request_id:
                    run.first_seen.setdefault(hash(request_id), now)
                return
            length = run.length
        raise UnseenPartError(
            "frozen_camera",
            f"Source {source!r} has sent the same picture {length} times in a row, so its camera is frozen. "
            "A frame that is sent again on purpose needs the same frame_id or Idempotency-Key.",
        )
