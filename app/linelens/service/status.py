"""The endpoints that describe the service."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from linelens import __version__
from linelens.errors import JournalError, OptionError, UnavailableError
from linelens.scenes.samples import SAMPLES
from linelens.service import jobs
from linelens.service.forms import forms
from linelens.service.runtime import Runtime
from linelens.service.schema import Recipes, answers


def status_router(runtime: Runtime) -> APIRouter:
    router, models, metrics = APIRouter(tags=["Service"]), runtime.inspector.models, runtime.metrics

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz", summary="Whether the process answers.")
    async def healthz() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @router.head("/livez", include_in_schema=False)
    @router.get("/livez", summary="Whether it is warm, and has no fault that a restart would mend.")
    async def livez() -> dict[str, str]:
        if fault := runtime.not_alive:
            raise UnavailableError(fault)
        return {"status": "alive"}

    @router.head("/readyz", include_in_schema=False)
    @router.get("/readyz", summary="Whether it can judge and record frames now.")
    async def readyz() -> dict[str, str]:
        if fault := runtime.not_ready:
            raise UnavailableError(fault)
        return {"status": "ready", "device": models.device.name}

    @router.get("/models", summary="The models, with their cards.")
    def list_models() -> dict[str, list[dict[str, Any]]]:
        return {"models": models.listing()}

    @router.get(
        "/recipes",
        summary="The recipes; `fault` tells of an edit that was refused.",
        tags=["Line"],
        responses=answers(Recipes),
    )
    def list_recipes() -> dict[str, list[dict[str, Any]]]:
        runtime.recipes.refresh()
        return {"recipes": runtime.recipes.listing()}

    @router.get("/stations", summary="What a PLC would read now.", tags=["Line"])
    async def list_stations() -> Response:
        board = runtime.plc.switchboard if runtime.plc else None
        stations = [
            {"number": number, "recipe": each.place.recipe, "source": each.place.source, **asdict(each.signals())}
            for number, each in (board.stations.items() if board else ())
        ]
        content = orjson.dumps({"stations": stations, "faults": board.faults if board else []})
        return Response(content, media_type="application/json")

    @router.get("/forms", include_in_schema=False)
    def console_forms() -> dict[str, Any]:
        return forms()

    @router.get("/metrics", summary="Prometheus metrics.")
    def scrape() -> Response:
        metrics.queue.set(runtime.admission.frames.used)
        metrics.broken_recipes.set(len(runtime.recipes.faults))
        metrics.ready.set(runtime.not_ready is None)
        with suppress(JournalError):
            counts = {target: outbox.counts() for target, outbox in runtime.outboxes().items()}
            for gauge, name in ((metrics.undelivered, "undelivered"), (metrics.set_aside, "set_aside")):
                gauge.clear()
                for target, count in counts.items():
                    gauge.labels(target).set(count[name])
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @router.get("/samples/{name}", summary="A generated frame to try, as a PNG.")
    async def generated(request: Request, name: str, seed: Annotated[int, Query(ge=0, lt=1 << 32)] = 0) -> Response:
        if name not in SAMPLES:
            raise OptionError(f"There is no such sample. The samples are {', '.join(SAMPLES)}.")
        picture = await runtime.admission.run(
            lambda _: runtime.admission.in_worker(jobs.sample_png, None, name, seed), request
        )
        return Response(picture, media_type="image/png")

    return router
