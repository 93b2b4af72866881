"""Checks of the CUDA driver and libraries, and conversion to half precision."""

import contextlib
import ctypes
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from linelens.errors import DeviceError

CUDA_MAJOR = 13
LIBRARIES = ("libcudart.so.13", "libcublas.so.13", "libcublasLt.so.13", "libcurand.so.10", "libcudnn.so.9")
TENSORRT_LIBRARIES = ("libnvinfer.so.10", "libnvonnxparser.so.10")

PROBE = Path(__file__).with_name("probe.onnx")
"""One 3×3 convolution with weights of 1, over a 1×1×8×8 input called x."""


def driver_fault(index: int) -> str | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    count, version = ctypes.c_int(), ctypes.c_int()
    if code := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return f"the NVIDIA driver finds no GPU (CUDA error {code})"
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value < 1000 * CUDA_MAJOR:
        return f"the NVIDIA driver supports CUDA {version.value // 1000}, and CUDA {CUDA_MAJOR} is needed"
    return f"there is no GPU {index}; the driver finds {count.value}" if index >= count.value else None


def preload_libraries() -> None:
    """Load the libraries that pip installed. Its complaints go to stdout, where replies are printed."""
    with contextlib.redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()


def missing_libraries(names: tuple[str, ...]) -> list[str]:
    def is_missing(name: str) -> bool:
        try:
            ctypes.CDLL(name)
        except OSError:
            return True
        return False

    return list(filter(is_missing, names))


def try_convolution(open_session: Callable[[bytes], Any]) -> None:
    """cuDNN loads only when a convolution runs, so a session that opens proves little."""
    (sums,) = open_session(PROBE.read_bytes()).run(None, {"x": np.ones((1, 1, 8, 8), np.float32)})
    if not np.allclose(sums, 9):
        raise DeviceError("a test convolution gave a wrong answer")


def half_precision(graph: bytes) -> bytes:
    """The graph in float16, with its inputs and outputs as they were."""
    try:
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16
    except ImportError as error:
        raise DeviceError("--fp16 needs the extra `gpu`: pip install '.[gpu]'") from error
    return bytes(convert_float_to_float16(onnx.load_from_string(graph), keep_io_types=True).SerializeToString())
