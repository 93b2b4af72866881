"""Where models run. ONNX Runtime falls back to the CPU silently; nothing here does."""

import hashlib
import logging
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import onnxruntime

from linelens import memory
from linelens.errors import DeviceError
from linelens.inference.gpu_host import on_gpu

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"

_FATAL_ONLY = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Profile:
    """The range of an input's shapes. With it TensorRT builds one engine, and not another for each new shape."""

    input_name: str
    least: tuple[int, ...]
    most: tuple[int, ...]

    def options(self) -> dict[str, str]:
        shapes = {"min": self.least, "opt": self.most, "max": self.most}
        return {
            f"trt_profile_{bound}_shapes": f"{self.input_name}:{'x'.join(map(str, shape))}"
            for bound, shape in shapes.items()
        }


@dataclass(frozen=True)
class Device:
    kind: Literal["auto", "cuda", "cpu", "cpu-queue"] = "auto"
    """`cpu-queue` takes the GPU's way, with its process, queue and tile shapes, but computes on the CPU."""
    index: int = 0
    memory_mb: int | None = None
    fp16: bool = False
    tensorrt_cache: Path | None = None
    """Turns TensorRT on, and keeps its engines here."""
    batch_delay_ms: float = 2
    """The longest that a run on an idle GPU waits for other requests' pictures."""

    @property
    def is_cpu(self) -> bool:
        return self.kind in ("cpu", "cpu-queue")

    @property
    def name(self) -> str:
        return self.kind if self.is_cpu else "tensorrt" if self.tensorrt_cache else "cuda"

    def engine_folder(self, graph: bytes) -> Path | None:
        """ONNX Runtime names an engine after the graph's nodes and not its weights, so each model needs a folder."""
        return self.tensorrt_cache / hashlib.sha256(graph).hexdigest() if self.tensorrt_cache else None

    def providers(self, graph: bytes = b"", profile: Profile | None = None) -> list[tuple[str, dict[str, Any]]]:
        if self.is_cpu:
            return [(CPU, {})]
        # An exhaustive search costs most of a second for each new tile shape.
        cuda: dict[str, Any] = {"device_id": self.index, "cudnn_conv_algo_search": "HEURISTIC"}
        if self.memory_mb:
            cuda |= {"gpu_mem_limit": self.memory_mb << 20, "arena_extend_strategy": "kSameAsRequested"}
        if self.tensorrt_cache is None:
            return [(CUDA, cuda)]
        tensorrt = {
            "device_id": self.index,
            "trt_fp16_enable": self.fp16,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(self.engine_folder(graph)),
            "trt_timing_cache_enable": True,
            **(profile.options() if profile else {}),
        }
        if self.memory_mb:
            tensorrt["trt_max_workspace_size"] = self.memory_mb << 20
        return [(TENSORRT, tensorrt), (CUDA, cuda)]


def open_session(
    graph: bytes, device: Device, threads: int, profile: Profile | None = None
) -> onnxruntime.InferenceSession:
    """A session that runs on the device and will never leave it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    # Idle threads would otherwise spin on cores that the next stage needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Each session's arena would keep what its largest run took. Our own heap keeps that once, for all of them.
    options.enable_cpu_mem_arena = not (memory.is_keeping_freed() and device.kind == "cpu")
    providers = device.providers(graph, profile)
    if device.name == "tensorrt" and (folder := device.engine_folder(graph)):
        folder.mkdir(parents=True, exist_ok=True)
    session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    if session.get_providers()[0] != providers[0][0]:
        raise DeviceError(f"ONNX Runtime could not start {providers[0][0]}")
    return session


def choose(wanted: Device) -> Device:
    """Settle `auto`, and refuse a GPU that was asked for but does not work."""
    if wanted.is_cpu:
        return wanted
    gpu = replace(wanted, kind="cuda")
    fault = on_gpu(gpu_fault, gpu)
    if fault is None:
        return gpu
    if wanted.kind == "cuda":
        raise DeviceError(f"CUDA was asked for but does not work: {fault}. Run `linelens doctor` for the cure.")
    log.info("CUDA is not usable (%s); `linelens doctor` says more.", fault)
    return replace(wanted, kind="cpu")


@cache
def gpu_fault(gpu: Device) -> str | None:
    """Why the GPU cannot be used, or None once a convolution has run on it."""
    from linelens.inference.cuda import driver_fault, preload_libraries, try_convolution

    provider = gpu.providers()[0][0]
    if provider not in onnxruntime.get_available_providers():
        return f"this build of ONNX Runtime has no {provider}"
    if fault := driver_fault(gpu.index):
        return fault
    preload_libraries()
    try:
        try_convolution(lambda graph: open_session(graph, gpu, threads=1))
    except Exception as error:  # ONNX Runtime's errors share no base class.
        return str(error).strip().splitlines()[-1]
    return None
