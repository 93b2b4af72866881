"""How soon after the journal's commit a PLC can read a verdict."""

import asyncio
import multiprocessing
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from harness import PORT, frame_of, row, served, table

MODBUS_PORT, OPCUA_PORT = PORT + 1, PORT + 2
PARTS = 230
POLL_S = 0.0005
_MOST_S = 120
"""For one row."""

# The way to the PLC does not depend on the method, and with a network these 920 parts would take minutes.
_RECIPE = """
task = "regions"
limits = [{ field = "count", min = 1 }]
plc = { stations = [{ number = 1 }], measurements = ["count"] }
"""

_TIMED_SERVICE = """
import sys, time
from linelens.cli.main import main
from linelens.line.journal import Journal
from linelens.plc.switchboard import Switchboard

record, released, times = Journal.record, Switchboard.released, open(sys.argv.pop(1), "w", buffering=1)

def timed(*arguments):
    marks = record(*arguments)
    times.write(f"commit-{marks['id']} {time.monotonic()}\\n")
    return marks

def shown(switchboard, station, result):
    times.write(f"shown-{result.journal_id} {time.monotonic()}\\n")
    released(switchboard, station, result)

Journal.record, Switchboard.released = timed, shown
main()
"""
"""The service as it is, but noting when each result is committed and shown. All processes share that clock."""


def _camera(path: str, pause_s: float) -> None:
    with httpx.Client(base_url=f"http://127.0.0.1:{PORT}", trust_env=False, timeout=60) as http:
        for _ in range(100 * PARTS):
            http.post(path, content=frame_of("grains"))
            time.sleep(pause_s)


def _is_wanted(seen: dict[int, float], began: float) -> bool:
    if time.monotonic() > began + _MOST_S:
        raise TimeoutError(f"The PLC saw only {len(seen)} of {PARTS} results in {_MOST_S} s.")
    return len(seen) < PARTS


def _by_modbus() -> dict[int, float]:
    """When each journal id was first read."""
    seen: dict[int, float] = {}
    with socket.create_connection(("127.0.0.1", MODBUS_PORT), _MOST_S) as plc:
        began = time.monotonic()

        def ask(function: int, register: int, value: int) -> bytes:
            plc.sendall(struct.pack(">3H2B2H", 1, 0, 6, 1, function, register, value))
            return plc.recv(300)[9:]

        while _is_wanted(seen, began):
            sequence, journal_id = struct.unpack_from(">14xH8xI", ask(3, 0, 78))
            if sequence:
                seen[journal_id] = time.monotonic()
                ask(6, 100, sequence)
            time.sleep(POLL_S)
    return seen


async def _by_opcua(data: Path) -> dict[int, float]:
    from asyncua import Client, ua

    from linelens.plc.opcua_access import stored_identity

    seen: dict[int, float] = {}
    client = Client(f"opc.tcp://127.0.0.1:{OPCUA_PORT}", timeout=30)
    client.application_uri = stored_identity(data, "127.0.0.1").application_uri
    client.set_user("linelens")
    client.set_password((data / "opcua-password").read_text().strip())
    await client.set_security_string(f"Basic256Sha256,SignAndEncrypt,{data}/opcua-certificate.der,{data}/opcua-key.pem")
    client.session_timeout = 1000 * _MOST_S
    async with client:
        began = time.monotonic()
        *read, acknowledge = (client.get_node(f"ns=2;s=Station1.{n}") for n in ("Sequence", "JournalId", "Acknowledge"))
        while _is_wanted(seen, began):
            sequence, journal_id = await client.read_values(read)
            if sequence:
                seen[journal_id] = time.monotonic()
                await acknowledge.write_value(ua.Variant(sequence, ua.VariantType.UInt16))
            time.sleep(POLL_S)
    return seen


def _figures(seen: dict[int, float], times: Path) -> list[object]:
    noted = {name: float(at) for name, at in map(str.split, times.read_text().split("\n")[:-1])}
    numbers = list(seen)[30:]  # The first few were queued while the PLC connected.
    readable, read = 1000 * np.array([(noted[f"shown-{n}"], seen[n]) for n in numbers]).T - 1000 * np.array(
        [noted[f"commit-{n}"] for n in numbers]
    )
    return [*(float(np.percentile(ms, q)) for ms in (readable, read) for q in (50, 99)), f"{np.mean(read <= 5):.1%}"]


def plc() -> None:
    """From the commit until the result is readable, and until a PLC that polls without rest has read it."""
    table("Protocol", "Other frames", "Readable: median, ms", "p99", "Read: median, ms", "p99", "Read within 5 ms")
    with tempfile.TemporaryDirectory() as folder:
        data, times = Path(folder), Path(folder, "commits")
        (data / "recipes").mkdir()
        (data / "recipes/parts.toml").write_text(_RECIPE)
        flags = ("--port", PORT, "--modbus-port", MODBUS_PORT, "--opcua-port", OPCUA_PORT, "--data", data)
        command = [sys.executable, "-c", _TIMED_SERVICE, times, "serve", "--recipes", data / "recipes", *flags]
        with served(command, "/readyz"):
            for name, poll in (("Modbus", _by_modbus), ("OPC UA, encrypted", lambda: asyncio.run(_by_opcua(data)))):
                for others in (False, True):
                    jobs = [("/inspect/parts", 0.005), *([("/segment/grains", 0)] * others)]
                    cameras = [multiprocessing.Process(target=_camera, args=job, daemon=True) for job in jobs]
                    for camera in cameras:
                        camera.start()
                    seen = poll()
                    for camera in cameras:
                        camera.kill()
                    row(name, "one camera, without rest" if others else "none", *_figures(seen, times))
