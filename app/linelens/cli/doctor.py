"""linelens doctor"""

from importlib import metadata
from pathlib import Path
from typing import Annotated

from typer import Exit, echo

from linelens.cli.flags import setting

_INSTALL = "Install the extra `gpu`: in a checkout, `make install-gpu` or pip install '.[gpu]'."
_DRIVER = (
    "Install NVIDIA's driver, release 580 or later, and check it with nvidia-smi. A container also needs --gpus all."
)


def doctor(
    device_index: Annotated[int, setting("device-index", "Which GPU.", min=0)] = 0,
    tensorrt_cache: Annotated[Path | None, setting("tensorrt-cache", "Check TensorRT too.")] = None,
) -> None:
    """Check the GPU set-up, and say how to mend it. Exits with 1 if models would run on the CPU."""
    import onnxruntime

    from linelens import __version__, cores
    from linelens.inference import cuda
    from linelens.inference.device import CUDA, Device, gpu_fault

    echo(f"LineLens {__version__}, ONNX Runtime {onnxruntime.__version__}, {cores.available()} CPU cores")
    builds = {each.name for each in metadata.distributions()} & {"onnxruntime", "onnxruntime-gpu"}
    cuda.preload_libraries()
    missing = cuda.missing_libraries(cuda.LIBRARIES)
    checks = [
        (
            "One ONNX Runtime build",
            "both are installed, and overwrite each other" if len(builds) > 1 else None,
            "Uninstall both, then install onnxruntime-gpu.",
        ),
        (
            "CUDA provider",
            None if CUDA in onnxruntime.get_available_providers() else "this build has none",
            "Use onnxruntime-gpu, on x86-64 Linux or Windows.",
        ),
        ("NVIDIA driver and GPU", cuda.driver_fault(device_index), _DRIVER),
        ("CUDA and cuDNN libraries", f"missing {', '.join(missing)}" if missing else None, _INSTALL),
    ]
    if tensorrt_cache:
        missing = cuda.missing_libraries(cuda.TENSORRT_LIBRARIES)
        checks.append(
            (
                "TensorRT libraries",
                f"missing {', '.join(missing)}" if missing else None,
                "Install TensorRT 10, and put its lib folder on LD_LIBRARY_PATH.",
            )
        )
    gpu = gpu_fault(Device("cuda", device_index, tensorrt_cache=tensorrt_cache))
    if not any(fault for _, fault, _ in checks):
        checks.append(("A convolution on the GPU", gpu, "Check with nvidia-smi that the GPU has free memory."))
    for name, fault, cure in checks:
        echo(f"FAIL  {name}: {fault}.\n      {cure}" if fault else f"ok    {name}")
    echo("Models will run on the CPU." if gpu else "Models will run on the GPU.")
    raise Exit(1 if gpu else 0)
