"""LineLens beside its peers, in one run."""

import importlib.util
import io
import warnings
from functools import partial
from unittest.mock import patch

import cv2
from skimage.data import astronaut
from skimage.segmentation import slic as skimage_slic

from harness import PORT, ROOT, SEED, frame_of, median_ms, row, served, service, table, under_load
from linelens import cores
from linelens.scenes.samples import sample
from linelens.tasks.catalogue import TASKS
from linelens.tasks.superpixels.ers import ErsOptions, ers
from linelens.tasks.superpixels.slic import slic

BIN = ROOT / ".venv-peers/bin"
QUIET = {"BENTOML_DO_NOT_TRACK": "True", "ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
LEARNED = [("pv", "unet"), ("grains", "unet"), ("cracks", "unet")]
CLASSICAL = [("grains", "watershed"), ("cracks", "ridge"), ("superpixels", "slic")]
SERVERS = {
    "LitServe": ([BIN / "python", "with_litserve.py", PORT], "/health", LEARNED),
    "BentoML": (
        [BIN / "bentoml", "serve", "with_bentoml:Service", "--host=127.0.0.1", "--port", PORT],
        "/readyz",
        LEARNED,
    ),
    "FastAPI": ([BIN / "python", "with_fastapi.py", PORT], "/openapi.json", CLASSICAL),
}


def servers() -> None:
    ours = {}
    with service() as running:
        for task, method in LEARNED + CLASSICAL:
            request = running.http.build_request("POST", f"{TASKS[task].path}?method={method}", content=frame_of(task))
            reply = running.http.send(request).json()
            ours[task, method] = reply, median_ms(partial(running.http.send, request)), under_load(request, 8)
    table("Ours / theirs", "Peer", "Found", "One request, ms", "p99, ms", "Frames/s", "Times as many")
    for name, (command, probe, calls) in SERVERS.items():
        with served(command, probe, ROOT / "benchmarks/peers", **QUIET) as running:
            for task, method in calls:
                reply, own_ms, own = ours[task, method]
                form = {"task": task, "scale": reply.get("working_scale", 1)}
                request = running.http.build_request("POST", "/predict", data=form, files={"frame": frame_of(task)})
                count, load = running.http.send(request).raise_for_status().json()["count"], under_load(request, 8)
                alone_ms = median_ms(partial(running.http.send, request))
                pairs = ((reply["count"], count), (own_ms, alone_ms), (own.p99_ms, load.p99_ms), (own.rate, load.rate))
                row(f"{task} `{method}`", name, *(f"{a:.0f} / {b:.0f}" for a, b in pairs), own.rate / load.rate)


def superpixels() -> None:
    """The call alone, for 400 segments, on one thread each."""
    from fast_slic.avx2 import SlicAvx2

    def opencv(picture: object) -> None:
        lab = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)
        cv2.ximgproc.createScanSegment(*lab.shape[1::-1], 400, 1).iterate(lab)

    calls = {
        "`slic`": partial(slic, segments=400),
        "`ers`": partial(ers, options=ErsOptions()),
        "fast-slic": lambda picture: SlicAvx2(400, compactness=10, num_threads=1).iterate(picture),
        "OpenCV ScanSegment": opencv,
        "scikit-image SLIC": partial(skimage_slic, n_segments=400),
    }
    table("ms", *calls)
    cv2.setNumThreads(1)
    with patch.object(cores, "alone", lambda: False):
        for name, picture in {
            "a photograph, 481×321": astronaut()[:321, :481].copy(),
            "generated, 481×321": sample("grains", SEED, (321, 481)).picture,
            "generated, 1080p": sample("grains", SEED, (1080, 1920)).picture,
        }.items():
            row(name, *(median_ms(partial(call, picture)) for call in calls.values()))
    cv2.setNumThreads(-1)


def published() -> None:
    """Beside the published networks, with random weights, on all cores. Needs the extra `train`."""
    if not importlib.util.find_spec("torch"):
        return print("\nThe published networks are left out: PyTorch is not installed.")
    import timm
    import torch

    from linelens.inference.device import Device, open_session
    from linelens.training.networks import UNet

    def network_ms(network: torch.nn.Module, shape: tuple[int, ...]) -> float:
        graph, pictures = io.BytesIO(), torch.zeros(shape)
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            torch.onnx.export(network.eval(), (pictures,), graph, dynamo=False, opset_version=17, input_names=["x"])
        session = open_session(graph.getvalue(), Device("cpu"), cores.available())
        return median_ms(partial(session.run, None, {"x": pictures.numpy()}), 0, 2)

    unet, patches = (
        network_ms(UNet(1), (1, 3, 512, 640)),
        10 * network_ms(timm.create_model("inception_v3"), (200, 3, 75, 75)),
    )
    with service() as running:
        http = running.http
        table("Ours through HTTP", "ms", "Against", "ms", "Times as fast")
        ours = median_ms(partial(http.post, "/segment/pv", content=frame_of("pv")))
        row("pv `unet`", ours, "the published U-Net's inference alone", unet, unet / ours)
        ours = median_ms(partial(http.post, "/detect/cracks?method=inception", content=frame_of("cracks", (500, 500))))
        row("cracks `inception`", ours, "InceptionV3 on 2,000 patches of 75 px", patches, patches / ours)
