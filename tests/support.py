"""What several test files need: the real images, small pictures, small ONNX models and a running server."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import httpx
import numpy as np
import onnx
import psutil
import pytest
from onnx import TensorProto, helper, numpy_helper

from linelens.frames.encode import encode
from linelens.scenes.parts import part_scene
from linelens.scenes.samples import sample
from linelens.scenes.scene import Materials

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
LINELENS = str(Path(sys.executable).with_name("linelens"))

EDIT_KEY = "the-edit-key"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real images are not beside the checkout")


def sample_png(task, seed=0, shape=(256, 320)):
    return encode(sample(task, seed, shape).picture)


def part_picture(seed, defects=0):
    return part_scene(np.random.default_rng(seed), (128, 160), Materials(), defects).picture


def discs(centres, radius=14, shape=(160, 200), level=210, ground=30):
    picture = np.full(shape, ground, np.uint8)
    for centre in centres:
        cv2.circle(picture, centre, radius, level, cv2.FILLED, cv2.LINE_AA)
    return noisy(picture)


def noisy(picture, deviation=1.5):
    return np.clip(picture + np.random.default_rng(0).normal(0.5, deviation, picture.shape), 0, 255).astype(np.uint8)


def measurements(result, name):
    return [component["measurements"][name] for component in result.reply["components"]]


def darkness_model(folder, name="dark", shape=("n", 3, "h", "w"), channels=1, **card):
    """A real ONNX model, as from another toolkit, whose logit is high where the picture is dark."""
    weights = numpy_helper.from_array(np.full((channels, 3, 3, 3), -1, np.float32), "w")
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["y"], pads=[1] * 4)],
        name,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [weights],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
        folder / f"{name}.onnx",
    )
    usual = {"format": 1, "task": "cracks", "input": {"mean": 0.5, "std": 0.25}, "activation": "sigmoid"}
    (folder / f"{name}.json").write_text(json.dumps(usual | card))
    return folder


def cli(*arguments, **more):
    return subprocess.run([LINELENS, *map(str, arguments)], capture_output=True, text=True, timeout=600, **more)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return outcome


class Server(httpx.Client):
    """`linelens serve` in a process of its own, and a client of it."""

    def __init__(self, folder, *flags, port=None, program=LINELENS, environment=None, until="/readyz", **client):
        self.port, self.folder = port or free_port(), folder
        super().__init__(**{"base_url": f"http://127.0.0.1:{self.port}", "timeout": 120, "trust_env": False} | client)
        self.edit = {"X-Edit-Key": EDIT_KEY}
        environment = {"LINELENS_EDIT_KEY": EDIT_KEY} | (environment or {})
        with (folder / "out.log").open("a") as out, (folder / "err.log").open("a") as err:
            command = [program, "serve", "--port", str(self.port), *map(str, flags)]
            self.process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err, env=os.environ | environment)
        wait_for(lambda: self._answers(until), 300)

    def _answers(self, path):
        assert self.process.poll() is None and "Warming up failed" not in self.log("err"), self.log("err")  # noqa: PT018
        try:
            return self.get(path).status_code == 200
        except httpx.TransportError:
            return False

    def log(self, stream="out"):
        return (self.folder / f"{stream}.log").read_text()

    def raw(self, *pieces):
        """Bytes over a socket, and all that comes back until the server closes it."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            for piece in pieces:
                connection.sendall(piece)
            return connection.makefile("rb").read()

    def stop(self):
        self.close()
        self.process.kill()
        self.process.wait()


@contextmanager
def serving(folder, *flags, **more):
    server = Server(folder, *flags, **more)
    try:
        yield server
    finally:
        server.stop()


def family(server, name=""):
    """The server's running descendants whose names begin so."""
    found = []
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name().startswith(name) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return sorted(found, key=lambda process: process.pid)


def metric(server, name):
    return float(server.get("/metrics").text.partition(f"\n{name} ")[2].split()[0])
