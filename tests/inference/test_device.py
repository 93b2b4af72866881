import numpy as np
import pytest

from linelens import Inspector
from linelens.errors import DeviceError
from linelens.inference.cuda import half_precision, try_convolution
from linelens.inference.device import CUDA, TENSORRT, Device, choose, gpu_fault, open_session
from linelens.inference.model import Model
from linelens.inference.registry import SHIPPED
from linelens.scenes.samples import sample
from support import cli

HAS_GPU = gpu_fault(Device("cuda")) is None
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="CUDA does not work here")
needs_no_gpu = pytest.mark.skipif(HAS_GPU, reason="CUDA works here")


@needs_no_gpu
def test_auto_takes_the_cpu_and_cuda_refuses():
    assert choose(Device("auto")).name == "cpu"
    with pytest.raises(DeviceError, match="linelens doctor"):
        choose(Device("cuda"))


@needs_no_gpu
def test_the_service_does_not_start_on_a_missing_gpu_and_the_doctor_says_why():
    served, doctor = cli("serve", "--device", "cuda"), cli("doctor")
    assert (served.returncode, doctor.returncode) == (2, 1)
    assert "CUDA was asked for" in served.stderr
    assert "FAIL" in doctor.stdout


def test_settings_reach_the_providers(tmp_path):
    (first, tensorrt), (second, cuda) = Device("cuda", 1, 512, True, tmp_path).providers()
    assert (first, second, cuda["device_id"], cuda["gpu_mem_limit"]) == (TENSORRT, CUDA, 1, 512 << 20)
    assert tensorrt["trt_fp16_enable"]


def test_the_probe_accepts_a_right_convolution_and_no_other():
    try_convolution(lambda graph: open_session(graph, Device("cpu"), 1))
    with pytest.raises(DeviceError):
        try_convolution(lambda graph: open_session(graph.replace(b"\0\0\x80?", b"\0\0\0@"), Device("cpu"), 1))


def test_the_half_precision_graph_answers_as_the_full_one(inspector):
    graph, tile = (
        inspector.models["cracks"].path.read_bytes(),
        {"pictures": sample("cracks", 0, (128, 128)).picture[None]},
    )
    full, half = (open_session(each, Device("cpu"), 1).run(None, tile)[0] for each in (graph, half_precision(graph)))
    assert np.abs(full - half).max() < 0.03


@needs_gpu
@pytest.mark.parametrize("fp16", [False, True])
@pytest.mark.parametrize("task", ["pv", "grains", "cells", "cracks"])
def test_the_gpu_agrees_with_the_cpu(inspector, task, fp16):
    picture = sample(task, 0, (1500, 2100)).picture
    model = Inspector(device=Device("cuda", fp16=fp16)).models[task]
    assert model.used["device"] == "cuda"
    assert np.abs(model.maps(picture).astype(int) - inspector.models[task].maps(picture)).mean() < 0.5


def test_each_model_gets_its_own_tensorrt_engines_and_a_range_of_shapes(tmp_path, monkeypatch):
    """TensorRT itself cannot run without a GPU, so its options are recorded and the graph runs on the CPU."""
    asked = []

    def on_the_cpu(graph, device, threads, profile=None):
        asked.append(device.providers(graph, profile)[0][1])
        return open_session(graph, Device("cpu"), 1)

    monkeypatch.setattr("linelens.inference.graph.open_session", on_the_cpu)
    for name in ("cracks", "grains"):
        Model(SHIPPED / f"{name}.onnx", Device("cuda", tensorrt_cache=tmp_path)).runner.graph.session(1)
    cracks, grains = filter(None, asked)
    assert cracks["trt_engine_cache_path"] != grains["trt_engine_cache_path"]
    assert (cracks["trt_profile_min_shapes"], cracks["trt_profile_max_shapes"]) == (
        "pictures:1x128x128x3",
        "pictures:4x1024x1024x3",
    )
