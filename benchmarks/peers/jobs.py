"""How a peer takes jobs from the benchmark: one JSON line in, one out. Peers cannot import LineLens."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

HOME = Path(sys.prefix)
"""The peer's environment, which also keeps what it has exported."""

# The libraries print what they do, some as they are imported, which must not get among the answers.
_answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def timed(call: Callable[[], object], seconds: float) -> dict[str, object]:
    """The milliseconds of one call after another, for that long or else once, and the last one's result."""
    times: list[float] = []
    while not times or sum(times) < 1000 * seconds:
        began = time.perf_counter()
        result = call()
        times.append(1000 * (time.perf_counter() - began))
    return {"times_ms": times, "result": result}


def serve(*jobs: Callable[..., object]) -> None:
    """Run the function that each line names, with its arguments."""
    by_name = {job.__name__: job for job in jobs}
    for line in sys.stdin:
        name, arguments = json.loads(line)
        print(json.dumps(by_name[name](**arguments)), file=_answers, flush=True)
