"""How our objects travel between processes. Only LineLens's own processes ever read these pickles."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import IO, Any

import cloudpickle
import orjson

from linelens.inference.registry import Models
from linelens.tasks.call import Call
from linelens.tasks.catalogue import TASKS
from linelens.tasks.task import Task
from linelens.workers.mirror import mirrored_models

load = pickle.load


def dump(message: object, file: IO[bytes]) -> None:
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(message)


def with_encoded_components(reply: Mapping[str, Any]) -> dict[str, Any]:
    """For a worker to return: the components arrive as JSON, which `orjson.dumps` then only copies."""
    brief = dict(reply)
    if "components" in reply:
        brief["components"] = _Json(orjson.dumps(reply["components"]))
    if "checks" in reply:
        brief["checks"] = list(map(with_encoded_components, reply["checks"]))
    return brief


@dataclass(frozen=True)
class _Json:
    text: bytes


def _task(name: str) -> Task:
    return TASKS[name]


_REDUCERS: dict[type, Any] = {
    # Each process has its own of these two.
    Task: lambda task: (_task, (task.name,)),
    Models: lambda _: (mirrored_models, ()),
    # Without what it has cached.
    Call: lambda call: (Call, tuple(getattr(call, field.name) for field in fields(call))),
    _Json: lambda json: (orjson.Fragment, (json.text,)),
}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Unlike pickle's own, it takes lambdas, which the declarations of a task's measurements may hold."""

    dispatch_table = cloudpickle.Pickler.dispatch_table.new_child(_REDUCERS)
