"""The endpoints that try, replay and teach a draft."""

import asyncio
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from typing import Any, Self

from fastapi import APIRouter, Request, Response
from orjson import dumps
from pydantic import Field, model_validator

from linelens.editing.drafts import Draft
from linelens.editing.lessons import teach_check
from linelens.editing.workshop import Kept, Workshop
from linelens.errors import LineLensError, UnknownExampleError, UnknownResultError
from linelens.line.journal import Sent
from linelens.line.recipe import Recipe
from linelens.service import jobs
from linelens.service.editing.common import TAGS, Asker, RecipeName, read_json, takes
from linelens.service.records import LARGEST_ID
from linelens.service.runtime import Runtime
from linelens.service.upload import from_base64


class Trial(Draft):
    """With no frame, the draft is only checked."""

    example: int | None = Field(None, ge=0, le=LARGEST_ID)
    result: int | None = Field(None, ge=0, le=LARGEST_ID)
    image: str | None = None
    """A file as base64."""

    @model_validator(mode="after")
    def _names_one_frame(self) -> Self:
        if sum(each is not None for each in (self.example, self.result, self.image)) > 1:
            raise ValueError("give only one of example, result and image")
        return self


class Replay(Draft):
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = Field(None, pattern=r"^[01]:[0-9]{1,19}$")
    """The `next` of the page before."""


class Teaching(Draft):
    check: str | None = None
    """Needed where the draft has several that can be taught."""


def drafts_router(runtime: Runtime) -> APIRouter:
    router = APIRouter(prefix="/recipes/{name}", tags=TAGS)

    def opened(name: str, draft: Draft) -> tuple[Workshop, Recipe]:
        workshop = runtime.open_workshop()
        return workshop, workshop.versions.draft(name, draft.as_text(workshop.versions.running(name)))

    def judged(draft: Recipe, sent: Sent, **given: str) -> dict[str, Any]:
        """What is no picture gets the verdict `error`, as on the line. Nothing is journalled or delivered."""
        layout = {name: value for name, value in asdict(sent.raw).items() if value} if sent.raw else {}
        arguments = (runtime.inspector, sent, layout | given, 0, None)
        try:
            return runtime.admission.in_worker(jobs.judge, draft, *arguments).reply
        except LineLensError as error:
            return jobs.JudgedFrame.of_failure(draft, given, error).reply

    @router.post("/try", summary="Judge one frame by a draft, and record nothing.", openapi_extra=takes(Trial))
    async def trial(request: Request, name: RecipeName) -> Response:
        def work(_: float) -> dict[str, Any]:
            if body.image is not None:
                sent = Sent(from_base64(body.image))
            else:
                sent = workshop.frame(name, Kept(body.example is not None, body.example or body.result or 0))
            return judged(draft, sent)

        with ExitStack() as holding:
            body = await read_json(runtime, request, Trial, holding)
            workshop, draft = await asyncio.to_thread(opened, name, body)
            has_frame = (body.example, body.result, body.image) != (None, None, None)
            reply = await runtime.admission.run(work, request) if has_frame else {}
        return Response(dumps(reply | {"text": draft.text}), media_type="application/json")

    @router.post("/replay", summary="Judge the recipe's kept frames by a draft.", openapi_extra=takes(Replay))
    async def replay(request: Request, name: RecipeName) -> dict[str, Any]:
        def work(kept: Kept, _: float) -> dict[str, Any]:
            return workshop.replayed(draft, kept, judged(draft, workshop.frame(name, kept), masks="none"))

        body = await read_json(runtime, request, Replay)
        workshop, draft = await asyncio.to_thread(opened, name, body)
        kept = await asyncio.to_thread(workshop.kept, name)
        left = [each for each in kept if not body.cursor or each < tuple(map(int, body.cursor.split(":")))]
        page, frames = left[: body.limit], []
        # Each frame queues on its own, so that those of the line get in between.
        for each in page:
            with suppress(UnknownResultError, UnknownExampleError):  # It was trimmed or deleted meanwhile.
                frames.append(await runtime.admission.run(partial(work, each), request))
        cursor = f"{page[-1].is_example:d}:{page[-1].id}" if len(left) > len(page) else None
        return {"frames": frames, "total": len(kept), "next": cursor}

    @router.post("/teach", summary="Teach a draft's check from the recipe's examples.", openapi_extra=takes(Teaching))
    async def teach(request: Request, name: RecipeName, author: Asker) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            workshop = runtime.open_workshop()
            return teach_check(workshop, name, body.as_text(workshop.versions.running(name)), body.check, author)

        body = await read_json(runtime, request, Teaching)
        # On a thread of its own, since it would hold a worker of the line for seconds.
        with runtime.workers.occupied():
            return await asyncio.to_thread(work)

    return router
