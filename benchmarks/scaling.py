"""What a second core adds."""

import os
from contextlib import ExitStack

from harness import PORT, frame_of, row, service, table, under_load
from linelens.tasks.catalogue import TASKS


def cores() -> None:
    """With both cores in use the load generator takes a share of them, which is allowed for."""
    first, second, *spare = sorted(os.sched_getaffinity(0))
    calls = [("pv", "unet"), ("grains", "unet"), ("cracks", "unet"), ("grains", "watershed"), ("superpixels", "slic")]

    def rates(*cpu_lists: str) -> list[float]:
        """Of one service on each list of cores, together."""
        ports = range(PORT, PORT + len(cpu_lists))
        with ExitStack() as stack:
            for cpus, port in zip(cpu_lists, ports, strict=True):
                http = stack.enter_context(service("taskset", "--cpu-list", cpus, port=port)).http
            requests = (
                http.build_request("POST", f"{TASKS[task].path}?method={method}", content=frame_of(task))
                for task, method in calls
            )
            loads = [under_load(request, ports=ports) for request in requests]
        is_shared = not spare and cpu_lists != (f"{first}",)
        return [load.rate / (1 - is_shared * load.own_cores / 2) for load in loads]

    columns = rates(f"{first}"), rates(f"{first},{second}"), rates(f"{first}", f"{second}")
    table("Frames/s", "One core", "Two cores", "Ratio", "Two processes", "Ratio")
    for (task, method), one, two, processes in zip(calls, *columns, strict=True):
        row(f"{task} `{method}`", one, two, two / one, processes, processes / one)
