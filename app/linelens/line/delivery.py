"""Deliver the journal's results to a broker or a webhook: at least once, and in order."""

import logging
import threading
import time
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import httpx
import orjson
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from linelens.errors import OptionError
from linelens.line.journal import Journal

log = logging.getLogger(__name__)

_TIMEOUT_S = 5
_LONGEST_PAUSE_S = 5
_REMIND_S = 60
_BATCH = 100


class Target(Protocol):
    name: str

    def send(self, result: dict[str, Any]) -> None:
        """Returns once the other side has acknowledged the result."""

    def close(self) -> None: ...


class Webhook:
    name = "webhook"

    def __init__(self, url: str) -> None:
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise OptionError("--webhook needs an address such as https://HOST/PATH.")
        self._url = url
        self._client = httpx.Client(timeout=_TIMEOUT_S, trust_env=False)

    def send(self, result: dict[str, Any]) -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": result["uid"]}
        response = self._client.post(self._url, content=orjson.dumps(result), headers=headers)
        # httpx's own message would put the address, and any token in it, into the log.
        if not response.is_success:
            raise ConnectionError(f"it answered {response.status_code} to result {result['id']}")

    def close(self) -> None:
        """Its connections reopen by themselves."""


class Broker:
    name = "mqtt"

    def __init__(self, url: str) -> None:
        try:
            self._address = address = urlsplit(url)
            is_whole = address.port != 0 and "@" not in address.path + address.query + address.fragment
        except ValueError:
            is_whole = False
        # The parser's own message would quote the password.
        if not is_whole:
            raise OptionError("--mqtt: the address is malformed. Percent-encode any # / ? or @ in the password.")
        self._topic = unquote(address.path).strip("/") or "linelens/results"
        if address.scheme not in ("mqtt", "mqtts") or not address.hostname or set("+#") & set(self._topic):
            raise OptionError(
                "--mqtt needs an address such as mqtt://USER:PASSWORD@HOST:1883/TOPIC, without wildcards."
            )
        self._client: Client | None = None

    def _connect(self) -> Client:
        address, client = self._address, Client(CallbackAPIVersion.VERSION2)
        if address.username:
            client.username_pw_set(unquote(address.username), unquote(address.password or ""))
        if address.scheme == "mqtts":
            client.tls_set()
        client.connect(
            str(address.hostname), address.port or (8883 if address.scheme == "mqtts" else 1883), keepalive=0
        )
        return client

    def send(self, result: dict[str, Any]) -> None:
        self._client = client = self._client or self._connect()
        message = client.publish(f"{self._topic}/{result['recipe']['name']}", orjson.dumps(result), qos=1)
        deadline = time.monotonic() + _TIMEOUT_S
        while not message.is_published():
            if (code := client.loop(0.2)) or time.monotonic() > deadline:
                raise ConnectionError(f"the broker did not acknowledge ({code.name})")

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
        self._client = None


class Courier(threading.Thread):
    def __init__(self, journal: Journal, target: Target) -> None:
        super().__init__(name=f"linelens-{target.name}", daemon=True)
        self._journal, self._target, self._stopping = journal, target, threading.Event()

    def run(self) -> None:
        pause, warned = 0.0, 0.0
        while True:
            is_last_round = self._stopping.is_set()
            try:
                is_idle = not self._deliver()
                pause = 0
            except Exception as error:  # Whatever failed, the results stay in the journal for the next try.
                if not pause or time.monotonic() > warned + _REMIND_S:
                    warned = time.monotonic()
                    log.warning("Delivery by %s failed and will be retried: %s", self._target.name, error)
                self._target.close()
                is_idle, pause = False, min(2 * pause + 0.1, _LONGEST_PAUSE_S)
                self._stopping.wait(pause)
            if is_last_round:
                return self._target.close()
            with self._journal.grew:
                if is_idle and not self._stopping.is_set() and not self._journal.backlog()[self._target.name]:
                    self._journal.grew.wait(5)

    def _deliver(self) -> int:
        results, last = self._journal.undelivered(self._target.name, _BATCH), None
        try:
            for result in results:
                self._target.send(result)
                last = result["id"]
        finally:
            if last:
                self._journal.mark_delivered(self._target.name, last)
        return len(results)

    def stop(self) -> None:
        self._stopping.set()
        with self._journal.grew:
            self._journal.grew.notify_all()
        self.join(_TIMEOUT_S)
