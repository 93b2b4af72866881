"""Workers that crash, hang or are killed under a running service, and the state that they must share."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from linelens.frames.encode import encode
from linelens.plc.signals import REASON_CODES, Verdict
from support import cli, darkness_model, discs, family, free_port, metric, serving, wait_for

MODULE = """
import ctypes, os, resource, time
from pathlib import Path

from typing_extensions import TypedDict

from linelens import cores
from linelens.results.findings import Findings
from linelens.results.labels import pieces_of
from linelens.tasks.measuring import Measured
from linelens.tasks.task import Method, Options, Task


class Nothing(TypedDict):
    pass


def find(frame, options):
    if frame.width == 201:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)
    if frame.width == 202:
        Path(f"held-{os.getpid()}").touch()
        while not Path("go").exists():
            time.sleep(0.01)
    return Findings(pieces_of(frame.grey > 128)[0], summary={"pid": os.getpid(), "alone": cores.alone()})


SPOTS = Task(
    name="spots", path="/segment/spots", description="Find spots.", label="spot", noun="spot", summary=Nothing,
    methods={"level": Method(find, Options)}, measure=lambda subject, _: Measured(subject.findings, {}),
    measurements=Nothing,
)
"""
RECIPE = 'task = "spots"\nlimits = [{ field = "count", min = 2 }]\n'
SOUND, CRASHING, HELD = (encode(discs([(50, 50), (120, 90)], shape=(160, width))) for width in (200, 201, 202))


@pytest.fixture(scope="module")
def spots(tmp_path_factory):
    """The environment of a task from outside, which crashes on frames of one width and waits on those of another."""
    folder = tmp_path_factory.mktemp("spots")
    (folder / "spots.py").write_text(MODULE)
    (folder / "spots-1.dist-info").mkdir()
    (folder / "spots-1.dist-info/METADATA").write_text("Name: spots\nVersion: 1\n")
    (folder / "spots-1.dist-info/entry_points.txt").write_text("[linelens.tasks]\nspots = spots:SPOTS\n")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


@pytest.fixture(scope="module")
def running(tmp_path_factory, spots):
    folder = tmp_path_factory.mktemp("workers")
    for name in ("recipes", "models"):
        (folder / name).mkdir()
    (folder / "recipes/spots.toml").write_text(RECIPE + '[plc]\nmode = "latest"\nstations = [{ number = 1 }]')
    flags = ("--recipes-from", "recipes", "--models", "models", "--modbus-port", free_port(), "--analysis-timeout", 4)
    with serving(folder, *flags, "--workers", 2, environment=spots) as server:
        yield server


@pytest.fixture
def line(running):
    wait_for(lambda: metric(running, "linelens_workers") == 2 and running.get("/readyz").is_success, 120)
    for path in (*running.folder.glob("held-*"), running.folder / "go"):
        path.unlink(missing_ok=True)
    return running


def hold_a_worker(line, pool, count=1):
    held = pool.submit(line.post, "/segment/spots", content=HELD)
    wait_for(lambda: len(list(line.folder.glob("held-*"))) == count)
    return held


def replace_the_workers(line):
    before = family(line, "linelens-worker")
    for worker in before:
        worker.kill()
    wait_for(lambda: len(set(family(line, "linelens-worker")) - set(before)) == 2)


def test_frames_are_analysed_side_by_side_and_only_a_lone_one_takes_all_cores(line):
    with ThreadPoolExecutor(2) as pool:
        held = hold_a_worker(line, pool)
        beside = line.post("/segment/spots", content=SOUND).json()["summary"]
        (line.folder / "go").touch()
        first = held.result().json()["summary"]
    assert {first["pid"], beside["pid"]} == {each.pid for each in family(line, "linelens-worker")}
    assert (beside["alone"], first["alone"]) == (False, True)


def test_workers_are_forked_from_a_process_without_threads_or_the_journal(line):
    (forker,) = family(line, "linelens-forker")
    assert (forker.num_threads(), forker.cmdline()) == (1, psutil.Process(line.process.pid).cmdline())
    assert not [each.path for each in forker.open_files() if "journal" in each.path]
    for worker in family(line, "linelens-worker"):
        memory = worker.memory_full_info()
        assert (worker.ppid(), memory.uss < memory.rss / 2) == (forker.pid, True)


def test_a_crash_costs_its_own_frame_only(line):
    crashes = metric(line, 'linelens_workers_replaced_total{cause="crash"}')
    with ThreadPoolExecutor(2) as pool:
        held = hold_a_worker(line, pool)
        crashed = line.post("/segment/spots", content=CRASHING)
        (line.folder / "go").touch()
        assert held.result().json()["count"] == 2
    assert (crashed.status_code, "segmentation fault" in crashed.json()["detail"]) == (500, True)
    assert metric(line, 'linelens_workers_replaced_total{cause="crash"}') == crashes + 1


@pytest.mark.parametrize(("frame", "words"), [(CRASHING, "ended"), (HELD, "--analysis-timeout")], ids=["crash", "hang"])
def test_a_recipes_frame_gets_an_error_in_the_journal_and_at_the_plc(line, frame, words):
    def shown():
        result = line.get("/stations").json()["stations"][0]["result"]
        return result["verdict"], result["reason"], result["journal_id"]

    reply = line.post("/inspect/spots", content=frame).json()
    assert (reply["verdict"], words in reply["reasons"][0]["message"]) == ("error", True)
    assert shown() == (Verdict.ERROR, REASON_CODES["internal_failure"], reply["id"])
    assert line.get(f"/results/{reply['id']}").json()["verdict"] == "error"
    assert line.get(f"/results/{reply['id']}/frame").content == frame
    assert not list(filter(psutil.pid_exists, (int(path.name[5:]) for path in line.folder.glob("held-*"))))
    reply = line.post("/inspect/spots", content=SOUND).json()
    assert shown() == (Verdict.PASS, 0, reply["id"])


def test_a_worker_that_ends_while_idle_costs_no_frame(line):
    """Even one that has been sent its frame, and has not read it yet."""
    workers = family(line, "linelens-worker")
    for worker in workers:
        worker.suspend()
    with ThreadPoolExecutor(1) as pool:
        posted = pool.submit(line.post, "/inspect/spots", content=SOUND)
        wait_for(lambda: metric(line, "linelens_queue_frames") == 1)
        for worker in workers:
            worker.kill()
        assert posted.result().json()["verdict"] == "pass"


def test_a_frozen_camera_is_noticed_across_workers(line):
    codes = []
    for _ in range(3):
        codes += [each["code"] for each in line.post("/inspect/spots?source=a", content=SOUND).json()["reasons"]]
        replace_the_workers(line)
    assert codes == ["frozen_camera"]


def test_new_workers_serve_what_is_no_longer_on_disk(line):
    """A model whose files are deleted, and the last good version of a recipe whose reference is gone."""
    recipes, picture = line.folder / "recipes", encode(discs([(50, 50), (120, 90)], level=20, ground=200))

    def cracks():
        return line.post("/detect/cracks?model=dark", content=picture).json()

    darkness_model(line.folder / "models")
    first = cracks()
    darkness_model(line.folder / "models", input={"mean": 0, "std": 1})
    second = cracks()
    assert (first["count"], second["count"]) == (2, 0)
    (recipes / "part.png").write_bytes(SOUND)
    (recipes / "placed.toml").write_text(f'reference = "part.png"\n{RECIPE}')
    wait_for(lambda: line.get("/inspect/placed").is_success)
    (recipes / "part.png").unlink()
    wait_for(lambda: "part.png" in line.get("/recipes/placed").text.partition('"fault"')[2])
    shutil.rmtree(line.folder / "models")
    replace_the_workers(line)
    assert (cracks()["model"], cracks()["count"]) == (second["model"], 0)
    assert line.post("/inspect/placed", content=SOUND).json()["verdict"] == "pass"


def test_a_recipe_is_saved_beside_a_source_that_stays_as_it_was(line):
    running, mounted = line.get("/recipes/spots").json(), (line.folder / "recipes/spots.toml").read_text()
    edit = {"text": mounted.replace("min = 2", "min = 3"), "base": running["hash"]}
    assert line.put("/recipes/spots", json=edit, headers=line.edit).status_code == 200
    assert line.post("/inspect/spots", content=SOUND).json()["verdict"] == "fail"
    assert (line.folder / "recipes/spots.toml").read_text() == mounted
    (line.folder / "recipes/spots.toml").write_text(f"# Changed in the source.\n{mounted}")
    wait_for(lambda: line.post("/inspect/spots", content=SOUND).json()["verdict"] == "pass")


def test_the_forker_is_replaced_too_and_nothing_outlives_a_killed_service(line):
    """The last on this server."""
    (forker,) = family(line, "linelens-forker")
    forker.kill()
    wait_for(lambda: not line.get("/readyz").is_success)
    assert line.post("/inspect/spots", content=SOUND).json()["verdict"] == "pass"
    with ThreadPoolExecutor(1) as pool:
        hold_a_worker(line, pool)
        assert family(line, "linelens-worker")
        children = family(line)
        line.process.send_signal(signal.SIGKILL)
        wait_for(lambda: not any(map(is_running, children)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_batch_uses_every_core_and_goes_on_after_a_crash(tmp_path, spots):
    (tmp_path / "lot").mkdir()
    large = encode(np.tile(discs([(50, 50)]), (3, 3)))
    for number in range(40):
        (tmp_path / f"lot/{number:02d}.png").write_bytes(CRASHING if number == 30 else large)
    finished = cli("run", "spots", tmp_path / "lot", env=os.environ | spots)
    replies = list(map(json.loads, finished.stdout.splitlines()))
    assert (finished.returncode, [each.get("count") for each in replies]) == (3, [9] * 30 + [None] + [9] * 9)
    assert "segmentation fault" in replies[30]["error"]
    assert len({each["summary"]["pid"] for each in replies[:30]}) >= min(2, len(os.sched_getaffinity(0)))
