"""Results reach a real broker and a webhook across outages and kills."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from linelens.frames.encode import encode
from support import Server, discs, free_port, serving, wait_for

FRAME = encode(discs([(50, 50), (120, 90)]))
ROUNDS = int(os.environ.get("KILL_ROUNDS", 4))


class Mosquitto:
    """The broker with one subscriber, whose session outlasts an outage."""

    def __init__(self, folder):
        self.port, self.received, self._settings = free_port(), [], folder / "mosquitto.conf"
        self._settings.write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\nuser root\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {folder}/\n"
        )
        self.start()
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, "subscriber", clean_session=False)
        self.client.on_connect = lambda client, *_: client.subscribe("line/#", 1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _, __, message: self.received.append(json.loads(message.payload))
        self.client.reconnect_delay_set(1, 1)
        self.client.connect_async("127.0.0.1", self.port)
        self.client.loop_start()
        assert subscribed.wait(20)

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self.process = subprocess.Popen([program, "-c", self._settings], stderr=subprocess.DEVNULL)

    def stop(self):
        self.process.terminate()
        self.process.wait()


def send_until_killed(url, answered):
    with httpx.Client(trust_env=False, timeout=60) as camera:
        for _ in range(2000):
            try:
                answered.append(camera.post(url, content=FRAME).json()["uid"])
            except httpx.TransportError:
                return


def test_every_answered_result_survives_kills_and_an_outage(tmp_path, recipes):
    broker, answered = Mosquitto(tmp_path), []
    flags = ("--recipes", recipes, "--mqtt", f"mqtt://127.0.0.1:{broker.port}/line")
    try:
        for turn in range(ROUNDS):
            if turn in (1, ROUNDS - 1):
                broker.stop() if turn == 1 else broker.start()
            server, enough = Server(tmp_path, *flags, until="/healthz"), len(answered) + 15 + turn
            cameras = [
                threading.Thread(target=send_until_killed, args=(server.base_url.join("/inspect/discs"), answered))
                for _ in range(3)
            ]
            for camera in cameras:
                camera.start()
            wait_for(lambda enough=enough: len(answered) >= enough, 60)
            server.stop()
            for camera in cameras:
                camera.join()
        with serving(tmp_path, *flags, until="/healthz") as server:
            recorded = [each["uid"] for each in reversed(server.get("/results?limit=1000").json()["results"])]
            assert set(answered) <= set(recorded)
            wait_for(lambda: list(dict.fromkeys(each["uid"] for each in broker.received)) == recorded, 60)
            wait_for(lambda: 'linelens_undelivered_results{target="mqtt"} 0.0' in server.get("/metrics").text)
    finally:
        broker.client.loop_stop()
        broker.stop()


def test_a_webhook_is_retried_in_order_and_its_token_stays_out_of_the_log(tmp_path, recipes):
    calls = []

    class Flaky(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"])
            self.send_response(500 if len(calls) in (1, 3) else 204)
            self.end_headers()

    hook = HTTPServer(("127.0.0.1", 0), Flaky)
    threading.Thread(target=hook.serve_forever, daemon=True).start()
    with serving(
        tmp_path,
        "--recipes",
        recipes,
        "--webhook",
        f"http://127.0.0.1:{hook.server_port}/hush",
        until="/healthz",
    ) as server:
        for _ in range(3):
            server.post("/inspect/discs", content=FRAME)
        wait_for(lambda: calls == [1, 1, 2, 2, 3])
        assert "answered 500" in server.log("err")
        assert "hush" not in server.log("err")
    hook.shutdown()
