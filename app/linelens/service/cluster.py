"""The same application as replicas on Ray Serve: `serve run linelens.service.cluster:build`."""

import asyncio
import os
from dataclasses import replace
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from ray import serve

from linelens import memory
from linelens.errors import FolderInUseError, OptionError, UnavailableError
from linelens.service.app import create_app
from linelens.service.logs import log_to_streams
from linelens.service.runtime import Runtime
from linelens.service.settings import Settings

_SECRETS = ("api_key", "edit_key", "mqtt", "webhook")


class Cluster(BaseModel):
    model_config = ConfigDict(extra="forbid")

    replicas: PositiveInt = 2
    cpus: PositiveInt = 1
    """For each replica, which analyses as many frames at once."""
    gpus: float = Field(0, ge=0, le=1)
    """Each replica's share of a GPU."""
    settings: Settings = Settings()


def build(cluster: Cluster) -> Any:
    settings = cluster.settings
    for name in _SECRETS:
        if getattr(settings, name):
            raise OptionError(f"Ray shows and stores its arguments. Set LINELENS_{name.upper()} on each node instead.")
    if settings.device.kind == "auto":
        settings = replace(settings, device=replace(settings.device, kind="cuda" if cluster.gpus else "cpu"))
    settings = replace(settings, workers=settings.workers or cluster.cpus)
    deployment = serve.deployment(
        serve.ingress()(Replica),
        name="linelens",
        num_replicas=cluster.replicas,
        ray_actor_options={"num_cpus": cluster.cpus, "num_gpus": cluster.gpus},
        # Ray lets through more than a replica takes, because a replica's refusal is recorded and Ray's is not.
        max_ongoing_requests=4 * (cluster.cpus + settings.queue),
        max_queued_requests=settings.queue + 1,
        backpressure_config={"retry_after_s": 1},
        # Ray's default fills the replicas beside the proxy first, and those would refuse frames while others idle.
        request_router_config={"request_router_class": "ray.serve.experimental.round_robin_router:RoundRobinRouter"},
        health_check_period_s=2,
        graceful_shutdown_timeout_s=60,
        logging_config={"enable_access_log": False},
    )
    return deployment.bind(settings)


class Replica:
    async def __init__(self, settings: Settings) -> None:  # type: ignore[misc]
        log_to_streams()
        memory.keep_freed()
        secrets: dict[str, Any] = {name: os.environ.get(f"LINELENS_{name.upper()}", "").strip() for name in _SECRETS}
        if bool(secrets["api_key"]) == settings.no_auth:
            raise OptionError("Set either LINELENS_API_KEY, the same on each node, or no_auth in the settings.")
        self._runtime = _on_a_free_journal(replace(settings, **secrets))
        self._runtime.cannot_edit = "Each replica on Ray has a journal of its own. Edit on `linelens serve`."
        # Ray sends frames as soon as this returns.
        await asyncio.to_thread(self._runtime.workers.wait_until_started)
        self.check_health()

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self._runtime)

    def check_health(self) -> None:
        """Ray replaces a replica that raises here."""
        if fault := self._runtime.not_alive:
            raise UnavailableError(fault)


def _on_a_free_journal(settings: Settings) -> Runtime:
    """The first of the node's journals that no replica holds, so that a successor delivers what was left in it."""
    number = 1
    while True:
        try:
            return Runtime(replace(settings, data=settings.data / f"replica-{number}"))
        except FolderInUseError:
            number += 1
