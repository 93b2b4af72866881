"""A running service, as independent clients see it: mbpoll for Modbus, and node-opcua for OPC UA."""

import asyncio
import json
import os
import re
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from linelens.plc.opcua_access import stored_identity
from plc_support import NotAnswering, Plc, part_frame
from support import ROOT, cli, free_port, serving, wait_for

NODE = Path(os.environ.get("OPCUA_CLIENT", ROOT / ".opcua-client"))
"""`make test-slow` puts Node.js and node-opcua there."""

GATE = """
[[checks]]
name = "some"
task = "regions"
options = { polarity = "bright" }
limits = [{ field = "count", min = 1 }]

[[checks]]
name = "two"
task = "regions"
options = { polarity = "bright" }
limits = [{ field = "count", min = 2, max = 2 }]

[plc]
measurements = [{ check = "two", field = "count" }, { check = "two", field = "center.x", of = "min" }]
"""


def start(folder, *flags, **more):
    (folder / "recipes").mkdir(exist_ok=True)
    for name, table in {
        "gate": 'stations = [{ number = 1, source = "left" }, { number = 4, source = "right" }]',
        "announced": "stations = [{ number = 2 }]\nframe_within_ms = 1500",
        "simple": 'stations = [{ number = 3 }]\nmode = "latest"\nvalid_ms = 600_000',
    }.items():
        (folder / f"recipes/{name}.toml").write_text(GATE + table)
    return serving(folder, "--recipes", "recipes", *flags, **more)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    modbus, opcua = free_port(), free_port()
    flags = ("--modbus-port", modbus, "--opcua-port", opcua, "--modbus-allow", "127.0.0.1, 10.1.0.0/16")
    with start(tmp_path_factory.mktemp("plc"), *flags) as server:
        server.modbus, server.opcua = modbus, f"opc.tcp://127.0.0.1:{opcua}"
        server.password = (server.folder / "linelens-data/opcua-password").read_text().strip()
        yield server


def mbpoll(line, register, *values, count=1, kind="4"):
    """Reads, or with values writes. Returns the values read, or what went wrong."""
    options = ["-0", "-1", "-B", "-p", line.modbus, "-t", kind, "-r", register, *([] if values else ["-c", count])]
    done = subprocess.run(["mbpoll", *map(str, [*options, "127.0.0.1", *values])], capture_output=True, text=True)
    return done.stderr if done.returncode else [float(each) for each in re.findall(r"\]:\s+(\S+)", done.stdout)]


def post(line, recipe, is_good=True, **params):
    return line.post(f"/inspect/{recipe}", content=part_frame(is_good), params=params).json()


def test_mbpoll_reads_results_in_order_and_acknowledges_them(line):
    ready, busy, heartbeat, *rest = mbpoll(line, 0, count=78)
    assert (ready, busy, set(rest)) == (1, 0, {0})
    bad, _ = post(line, "gate", False, source="left", part_id="A-1"), post(line, "gate", source="left")
    post(line, "gate", source="elsewhere")
    words = mbpoll(line, 0, count=78, kind="3")
    assert (words[4], words[8:10], words[14:17], words[46:49]) == (2, [2, 1], [1, 2, 0], [0x412D, 0x3100, 0])
    assert mbpoll(line, 12, kind="4:int") == [bad["id"]]
    assert mbpoll(line, 30, count=2, kind="4:float") == pytest.approx(
        [1, bad["checks"][1]["components"][0]["center"][0]], 1e-4
    )
    assert mbpoll(line, 608) == mbpoll(line, 59_008) == [0]
    mbpoll(line, 100, int(words[7]))
    sequence, verdict = mbpoll(line, 7, count=2)
    assert (sequence, verdict) == (words[7] % 65535 + 1, 1)
    mbpoll(line, 100, int(sequence))
    assert mbpoll(line, 7, count=2) == [0, 0]
    wait_for(lambda: mbpoll(line, 2) != [heartbeat])


def test_mbpoll_can_write_only_commands(line):
    assert "Illegal data address" in mbpoll(line, 8, 1)
    assert "Illegal data address" in mbpoll(line, 1100, 1)
    assert "Illegal data value" in mbpoll(line, 133, 1)
    assert "Illegal function" in mbpoll(line, 0, kind="0")


def test_only_allowed_addresses_may_connect(line):
    with pytest.raises(NotAnswering):
        Plc(line.modbus, 1, own_address="127.0.0.2").read()
    assert Plc(line.modbus, 1).read().ready
    assert "127.0.0.2" in line.log("err")


@pytest.mark.parametrize("policy", ["Basic256Sha256", "Aes128_Sha256_RsaOaep", "Aes256_Sha256_RsaPss"])
def test_node_opcua_announces_gets_the_event_reads_and_acknowledges(line, policy):
    script = Path(__file__).with_name("opcua_client.js")
    command = [NODE / "bin/node", script, line.opcua, line.password, policy, line.folder / "pki"]
    environment = os.environ | {"NODE_PATH": str(NODE / "node_modules")}
    with subprocess.Popen(["timeout", "60", *command], stdout=subprocess.PIPE, text=True, env=environment) as client:
        assert "armed\n" in iter(client.stdout.readline, "")
        reply = post(line, "announced")
        seen = json.loads(client.stdout.read().splitlines()[-1])
    assert seen["event"] == seen["shown"]
    expected = {"Verdict": 1, "PartId": policy, "Ticket": 9, "ResultId": reply["uid"], "CheckVerdicts": [1, 1]}
    assert {name: seen["shown"][name] for name in expected} == expected
    assert (reply["part_id"], seen["shown"]["ResultContent"][0]) == (policy, 2)
    assert (seen["after"]["Verdict"], seen["writes"]) == (0, [*["Good"] * 4, "BadNotWritable"])
    assert {"Ready", "Heartbeat", "JobId", "InternalRecipeId", "CreationTime", "IsPartial"} < set(seen["browsed"])


def test_a_missed_trigger_is_a_recorded_reject(line):
    assert post(line, "announced")["reasons"][0]["code"] == "unannounced_frame"
    mbpoll(line, 301, 0x4D37, *[0] * 31, 77)
    wait_for(lambda: mbpoll(line, 208, count=3) == [3, 30, 77])
    (recorded,) = line.get("/results?part_id=M7").json()["results"]
    assert (recorded["reasons"][0]["code"], [recorded["id"]]) == ("missed_frame", mbpoll(line, 212, kind="4:int"))
    mbpoll(line, 300, int(*mbpoll(line, 207)))


async def opcua_ready(line, is_encrypted=True, user="linelens", password=None):
    client = Client(line.opcua, timeout=20)
    if user:
        client.set_user(user)
        client.set_password(password or line.password)
    if is_encrypted:
        client.application_uri = stored_identity(line.folder, "127.0.0.1").application_uri
        files = (str(line.folder / name) for name in ("opcua-certificate.der", "opcua-key.pem"))
        await client.set_security(SecurityPolicyBasic256Sha256, *files)
    else:
        client._encrypt_password = lambda password, _: (password.encode(), None)
    async with client:
        return await client.get_node(
            "ns=2;s=Station1.Ready"
        ).read_value(), client.uaclient.protocol.authentication_token


def test_opcua_needs_encryption_and_the_login(line, monkeypatch):
    # A careless client, which takes no notice of the endpoints on offer.
    monkeypatch.setattr(Client, "find_endpoint", lambda endpoints, *_: endpoints[0])
    ready, token = asyncio.run(opcua_ready(line))
    assert (ready, len(token.Identifier)) == (True, 32)
    for way in ({"password": "wrong"}, {"user": "admin"}, {"user": None}, {"is_encrypted": False}):
        with pytest.raises((ua.uaerrors.BadUserAccessDenied, ua.uaerrors.BadIdentityTokenRejected)):
            asyncio.run(opcua_ready(line, **way))
    assert line.password not in line.log("err")
    assert (line.folder / "linelens-data/opcua-key.pem").stat().st_mode & 0o077 == 0


def test_stations_follow_edits_and_a_number_claimed_twice_is_nobodys(line):
    path, plc = line.folder / "recipes/rival.toml", Plc(line.modbus, 3)
    post(line, "simple")
    assert plc.read().verdict == 1
    path.write_text(GATE + "stations = [{ number = 3 }, { number = 7, source = 'new' }]")
    wait_for(lambda: Plc(line.modbus, 7).read().ready)
    assert (plc.read().ready, plc.read().verdict) == (0, 0)
    assert "rival and simple" in line.get("/stations").json()["faults"][0].replace(
        "simple and rival", "rival and simple"
    )
    path.unlink()
    wait_for(lambda: plc.read().ready and not Plc(line.modbus, 7).read().ready)


def test_a_journal_that_cannot_be_written_leaves_no_pass(line):
    earlier, own = Plc(line.modbus, 4), Plc(line.modbus, 3)
    post(line, "gate", source="right")
    assert earlier.read().verdict == 1
    with closing(sqlite3.connect(line.folder / "linelens-data/journal.sqlite")) as journal:
        journal.execute("BEGIN IMMEDIATE")
        assert post(line, "simple")["status"] == 507
        assert [(each.ready, each.verdict, each.reason) for each in (earlier.read(), own.read())] == [
            (0, 3, 44),
            (0, 3, 43),
        ]
    wait_for(lambda: earlier.read().ready)
    assert earlier.read().verdict == 3


def test_a_stop_shows_no_pass_and_security_can_be_turned_off(tmp_path):
    modbus, opcua = free_port(), free_port()
    with start(tmp_path, "--modbus-port", modbus, "--opcua-port", opcua, "--opcua-insecure") as server:
        server.opcua, plc = f"opc.tcp://127.0.0.1:{opcua}", Plc(modbus, 3)
        assert asyncio.run(opcua_ready(server, is_encrypted=False, user=None))[0]
        post(server, "simple")
        assert (last := plc.read()).verdict == 1
        server.process.send_signal(signal.SIGTERM)
        with suppress(NotAnswering):
            while True:
                last = plc.read()
        assert (last.ready, last.verdict) == (0, 3)
        server.process.wait(60)
        assert "Traceback" not in server.log("err")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--modbus-port 5020 --plc-host 0.0.0.0", "--modbus-allow"),
        ("--modbus-port 5020 --modbus-allow 10.0.0.5/24", "host bits"),
        ("--opcua-port 4840 --opcua-insecure --opcua-password x", "--opcua-insecure"),
        ("--modbus-port 5020", "--recipes"),
    ],
)
def test_unsafe_or_unclear_settings_stop_the_start(tmp_path, flags, words):
    refused = cli("serve", *flags.split(), cwd=tmp_path)
    assert (refused.returncode, words in refused.stderr) == (2, True)


def test_the_printed_map_is_the_one_in_the_docs():
    printed = cli("stations", "--recipes", ROOT / "recipes").stdout
    in_print = re.findall(r"^(\d+)\S* .*ns=2;s=Station1\.(\w+)(?:\[0]|$)", printed, re.M)
    in_docs = re.findall(r"^\| (\d+)\S* \| `(\w+)`", (ROOT / "docs/plc.md").read_text(), re.M)
    assert ("8", "Verdict") in in_print
    assert set(in_print) <= set(in_docs)
