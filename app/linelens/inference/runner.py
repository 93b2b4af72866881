"""Run one ONNX graph on its device: its input's shape and type, and how many pictures make a batch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linelens import cores
from linelens.arrays import Array
from linelens.deadline import stop_if_late
from linelens.errors import ModelError
from linelens.inference.batching import run_queued
from linelens.inference.card import Input
from linelens.inference.device import Device, Profile
from linelens.inference.gpu_host import on_gpu
from linelens.inference.graph import graph_of

_MOST_BATCH_PIXELS = 4 * 1024 * 1024
"""Those of four of the largest tiles, so that a batch across requests needs no more memory than one large frame."""
_MOST_BATCH = 128
_DTYPES = {"tensor(uint8)": np.uint8, "tensor(float)": np.float32, "tensor(float16)": np.float16}


@dataclass(frozen=True)
class Shapes:
    """The range of the inputs that a graph will be fed."""

    most_batch: int
    least_side: int
    most_side: int


class Runner:
    """Safe to call from several threads."""

    def __init__(
        self, path: Path, content: bytes, spec: Input, device: Device, shapes: Shapes | None, joins_batches: bool
    ) -> None:
        """`joins_batches` says that the graph answers for each picture of a batch apart."""
        self.device, self._spec, self._joins_batches = device, spec, joins_batches
        # Also for a GPU, since TensorRT must be told the input's name and shapes before its session opens.
        self.graph = graph_of(content, Device("cpu"))
        try:
            (graph_input,) = self.graph.session(self.graph.threads()).get_inputs()
            self._dtype = _DTYPES[graph_input.type]
        except Exception as error:
            raise ModelError(f"{path}: not an ONNX model with one uint8 or float input ({error}).") from error
        self._input_name, self.input_shape = graph_input.name, graph_input.shape
        self._fixed = {
            axis: size for axis, size in zip(spec.layout, self.input_shape, strict=False) if isinstance(size, int)
        }
        self._channels = 1 if spec.channels == "grey" else 3
        if self.is_on_gpu:
            profile = self._profile_of(shapes) if shapes and device.name == "tensorrt" else None
            self.graph = graph_of(content, device, profile)

    @property
    def is_on_gpu(self) -> bool:
        return self.device.kind != "cpu"

    @property
    def fits_card(self) -> bool:
        """Whether the graph's input has the layout and the channels that its card states."""
        return len(self.input_shape) == 4 and self._fixed.get("C", self._channels) == self._channels

    @property
    def fixed_shape(self) -> tuple[int, int] | None:
        """The only height and width that the graph takes, if it has such."""
        return (self._fixed["H"], self._fixed["W"]) if self._fixed.get("H") and self._fixed.get("W") else None

    def batch(self, wanted: int) -> int:
        return 1 if "N" in self._fixed else wanted

    def run(self, pictures: Array) -> list[Array]:
        """The graph's outputs for N×H×W[×3] uint8 pictures, whose channels are in the card's order."""
        stop_if_late()
        tensor = self._tensor(pictures)
        if not self.is_on_gpu:
            return self.graph.run(tensor)
        # A lone frame has no others to wait for.
        delay_s = 0 if cores.alone() else self.device.batch_delay_ms / 1000
        return on_gpu(run_queued, self.graph, tensor, self._most_in_a_batch(pictures), delay_s)

    def open(self, for_lone_frames: bool) -> None:
        """Open the CPU's sessions now, and not for the first frame."""
        if not self.is_on_gpu:
            self.graph.session(1)
            self.graph.session(cores.available() if for_lone_frames else 1)

    def _most_in_a_batch(self, pictures: Array) -> int:
        if not self._joins_batches:
            return 1
        most = min(_MOST_BATCH, _MOST_BATCH_PIXELS // (pictures.shape[1] * pictures.shape[2]))
        if profile := self.graph.profile:
            most = min(most, profile.most[self._spec.layout.index("N")])
        return self.batch(max(most, 1))

    def _tensor(self, pictures: Array) -> Array:
        spec = self._spec
        tensor = pictures if pictures.ndim == 4 else pictures[..., None]
        if self._dtype != np.uint8:
            tensor = (tensor * np.float32(1 / 255) - np.array(spec.mean, np.float32)) / np.array(spec.std, np.float32)
        return np.ascontiguousarray(tensor.transpose(0, 3, 1, 2) if spec.layout == "NCHW" else tensor, self._dtype)

    def _profile_of(self, shapes: Shapes) -> Profile:
        def shape(batch: int, side: int) -> tuple[int, ...]:
            sizes = {"N": batch, "C": self._channels, "H": side, "W": side} | self._fixed
            return tuple(sizes[axis] for axis in self._spec.layout)

        return Profile(self._input_name, shape(1, shapes.least_side), shape(shapes.most_batch, shapes.most_side))
