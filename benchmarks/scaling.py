"""What a second core adds, and how much of a request is left in the one main process."""

import os
import time
from contextlib import ExitStack

import httpx
import numpy as np
import psutil

from harness import PORT, Served, frame_of, row, service, table, under_load
from linelens.tasks.catalogue import TASKS

CALLS = [
    (task, name)
    for task in ("pv", "grains", "cracks", "superpixels")
    for name, method in TASKS[task].methods.items()
    if method.model or not (method.kind and method.needs_model)
]
_ROUNDS, _SECONDS, _CLIENTS = 2, 1.5, 4
"""The two services take turns, so that a machine whose speed drifts favours neither."""


def cores() -> None:
    """Without a third core, the load generator runs on the service's own, in both columns. Nothing is corrected."""
    allowed = first, second, *spare = sorted(os.sched_getaffinity(0))
    table("Frames/s", "One core", "Two cores", "Ratio", "Cores busy", "Main process's share")
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, allowed)
        one, two = (
            stack.enter_context(service("taskset", "--cpu-list", cpus, port=port))
            for cpus, port in ((f"{first}", PORT), (f"{first},{second}", PORT + 1))
        )
        for task, method in CALLS:
            frame = frame_of("el" if method == "grid" else task)
            request = one.http.build_request("POST", TASKS[task].path, params={"method": method}, content=frame)
            rounds = [_round(request, two, [first, second], spare) for _ in range(_ROUNDS)]
            alone, both, busy, share = np.mean(rounds, axis=0).tolist()
            row(f"{task} `{method}`", alone, both, both / alone, busy, f"{share:.1%}")
        main, workers = _memory_mb(two)
        print(f"\nReady after {two.ready_s:.1f} s. The service holds {main:.0f} MB, and {workers:.0f} more a worker.")


def _round(request: httpx.Request, two: Served, pair: list[int], spare: list[int]) -> list[float]:
    """Frames a second on one core and on two; and on two, how many were busy, and the main process's share."""
    os.sched_setaffinity(0, spare or pair[:1])
    alone = under_load(request, _SECONDS, _CLIENTS, [PORT])
    os.sched_setaffinity(0, spare or pair)
    began, before = time.perf_counter(), _cpu_seconds(two)
    both = under_load(request, _SECONDS, _CLIENTS, [PORT + 1])
    main, others = (now - then for now, then in zip(_cpu_seconds(two), before, strict=True))
    return [alone.rate, both.rate, (main + others) / (time.perf_counter() - began), main / (main + others)]


def _cpu_seconds(running: Served) -> tuple[float, float]:
    """Of the main process, and of all others."""
    main, *others = (sum(each.cpu_times()[:2]) for each in _family(running))
    return main, sum(others)


def _memory_mb(running: Served) -> tuple[float, float]:
    """All but what the workers alone hold, and the mean of that."""
    memory = [(each.name(), each.memory_full_info()) for each in _family(running)]
    own = [info.uss for name, info in memory if name == "linelens-worker"]
    return (sum(info.pss for _, info in memory) - sum(own)) / 1e6, sum(own) / len(own) / 1e6


def _family(running: Served) -> list[psutil.Process]:
    return [running.process, *running.process.children(recursive=True)]
