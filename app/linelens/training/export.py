"""PyTorch to ONNX, checked against PyTorch's own answer."""

import base64
import copy
import hashlib
import warnings
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx
import torch
from torch import nn

from linelens.arrays import Array
from linelens.errors import ModelError
from linelens.inference.card import Card, Kind, write_card
from linelens.inference.device import Device, open_session
from linelens.inference.model import Model
from linelens.inference.twin import TWIN_KEY

_OPSET = 17
_TOLERANCE = 2e-3
_CPU = Device("cpu")


class Exportable(Protocol):
    output_names: tuple[str, ...]

    def served(self, network: nn.Module) -> nn.Module: ...

    def probes(self) -> list[Array]: ...


def traced(served: nn.Module, probe: Array, outputs: tuple[str, ...], kind: Kind, path: Path) -> None:
    free = {"classifier": {0: "crops"}, "maskrcnn": {}}
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it takes a second where its successor takes a minute.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            served,
            (torch.from_numpy(probe),),
            path,
            dynamo=False,
            opset_version=_OPSET,
            input_names=["pictures"],
            output_names=list(outputs),
            dynamic_axes={"pictures": free.get(kind, {0: "tiles", 1: "height", 2: "width"})},
        )


def export(course: Exportable, network: nn.Module, card: Card, path: Path, twin: bytes | None = None) -> Model:
    """Write the graph and its card, and open them as the service would. `twin` is the graph in 8-bit integers."""
    served = course.served(copy.deepcopy(network).cpu()).eval()
    probes = course.probes()
    traced(served, probes[0], course.output_names, card.kind, path)
    if twin:
        carrier = onnx.load(path)
        onnx.helper.set_model_props(carrier, {TWIN_KEY: base64.b64encode(twin).decode()})
        onnx.save(carrier, path)
    graph = path.read_bytes()
    session = open_session(graph, _CPU, threads=1)
    for probe in probes:
        with torch.no_grad():
            answer = served(torch.from_numpy(probe))
        expected = [part.numpy() for part in (answer if isinstance(answer, tuple) else (answer,))]
        if not (_same_detections if card.kind == "maskrcnn" else _same)(
            session.run(None, {"pictures": probe}), expected
        ):
            raise ModelError(f"{path}: the exported graph does not answer as PyTorch does. Nothing was installed.")
    write_card(card.model_copy(update={"sha256": hashlib.sha256(graph).hexdigest()}), path.with_suffix(".json"))
    model = Model(path, _CPU)
    model.warm_up()
    return model


def _same(ours: list[Array], theirs: list[Array]) -> bool:
    return all(
        a.shape == b.shape and np.allclose(a, b, _TOLERANCE, _TOLERANCE) for a, b in zip(ours, theirs, strict=True)
    )


def _same_detections(ours: list[Array], theirs: list[Array]) -> bool:
    """Rounding reorders detections of nearly equal scores, and changes which few survive suppression."""
    if not (len(ours[0]) and len(theirs[0])):
        return len(ours[0]) + len(theirs[0]) <= 1
    twins = np.abs(theirs[0][:, None] - ours[0]).sum(2).argmin(1)
    matches = [
        _same([part[twin] for part in ours], [part[index] for part in theirs]) for index, twin in enumerate(twins)
    ]
    return bool(np.mean(matches) >= 0.8)
