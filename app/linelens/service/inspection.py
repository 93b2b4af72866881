"""The endpoints that take a frame."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

import orjson
from fastapi import Request, Response

from linelens.errors import JournalError, UnknownRecipeError, UnseenPartError
from linelens.frames.decode import declared_pixels, decode
from linelens.frames.encode import jpeg
from linelens.frames.frame import as_rgb
from linelens.frames.raw import Raw
from linelens.frames.resize import within
from linelens.line.journal import Sent
from linelens.line.outcome import Outcome, inspect, unjudged
from linelens.line.recipe import PER_FRAME, Recipe
from linelens.service.given import from_headers, merged, with_upload
from linelens.service.keys import QUERY_NAME
from linelens.service.problems import problem
from linelens.service.runtime import Runtime
from linelens.service.upload import read_upload
from linelens.tasks.call import option_names, parse_call
from linelens.tasks.result import MEDIA_TYPES, Result
from linelens.tasks.task import Task

_QUICK_BYTES = 1 << 20


@dataclass
class _Posted:
    """What is known of a request so far, which is what gets recorded if it fails there."""

    request: Request
    given: dict[str, Any] = field(default_factory=dict)
    sent: Sent | None = None

    def __post_init__(self) -> None:
        self._echoed = from_headers(self.request.headers)
        self._query = [pair for pair in self.request.query_params.multi_items() if pair[0] != QUERY_NAME]
        self.given = self._echoed | dict(self._query)

    def unpack(self, body: bytes, valid: Collection[str]) -> bytes:
        query, headers = merged(self._query), self.request.headers
        upload = read_upload(
            body,
            headers.get("content-type", ""),
            headers.get("content-disposition", ""),
            query.pop("part", None),
            "pixel_format" in query,
        )
        self.given = with_upload(query, self._echoed, upload, valid)
        return upload.image


def _pixels_held(runtime: Runtime, image: bytes, raw: Raw | None) -> AbstractContextManager[None]:
    """A frame over the limit holds nothing, since the decoder refuses it at once."""
    budget, pixels = runtime.admission.pixels, declared_pixels(image, raw)
    return budget.held(pixels if pixels <= budget.limit else 0)


def _response(result: Result) -> Response:
    # Pictures and tables have no other place to say that a frame was unusable.
    codes = ", ".join(warning["code"] for warning in result.reply["warnings"])
    return Response(
        result.encoded(),
        headers={"X-Warnings": codes} if codes else None,
        media_type=MEDIA_TYPES[result.call.common.format],
    )


def task_endpoint(runtime: Runtime, task: Task) -> Callable[[Request], Awaitable[Response]]:
    valid = option_names(task)

    async def endpoint(request: Request) -> Response:
        posted = _Posted(request)

        def work(queue_s: float) -> Response:
            image = posted.unpack(body, valid)
            call = parse_call(task, posted.given)
            with _pixels_held(runtime, image, call.common.raw):
                result = runtime.inspector.answer(call, image, queue_s)
                request.state.reply = result.reply
                return _response(result)

        with ExitStack() as holding:
            body = await runtime.admission.read_body(request, holding)
            return await runtime.admission.run(work, request)

    return endpoint


async def preview(runtime: Runtime, data: bytes, raw: Raw | None, side: int, request: Request) -> Response:
    """The frame as methods see it, upright and in 8 bits. Browsers show no TIFF, and 12 bits as black."""

    def work(_: float) -> Response:
        with _pixels_held(runtime, data, raw):
            frame = decode(data, runtime.settings.max_megapixels, raw)
            size = {"X-Frame-Size": f"{frame.width},{frame.height}"}
            return Response(jpeg(as_rgb(within(frame.picture, side)), 95), headers=size, media_type="image/jpeg")

    return await runtime.admission.run(work, request)


class RecipeEndpoint:
    """A camera may ignore the reply, so every frame is judged and recorded, even once its client has left."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._overdue: set[asyncio.Task[Any]] = set()

    async def inspect(self, request: Request, recipe: str) -> Response:
        received, runtime = datetime.now(UTC), self._runtime
        chosen, posted = await self.named(recipe), _Posted(request)
        deadline_s = chosen.spec.deadline_ms and chosen.spec.deadline_ms / 1000
        # Work cannot be stopped midway, so a late job keeps its place in the budgets until it ends.
        job = asyncio.create_task(self._judge(chosen, posted, time.monotonic() + (deadline_s or 1e9)))
        await asyncio.wait([job], timeout=deadline_s)
        if job.done():
            outcome, response = job.result()
        else:
            self._overdue.add(job)
            job.add_done_callback(self._overdue.discard)
            outcome, response = unjudged(chosen, posted.given, _late(chosen)), None
        if fault := runtime.recipes.faults.get(recipe):
            notice = {"code": "recipe_edit_refused", "message": f"The last good version was used. {fault}"}
            outcome.reply["warnings"] = [*outcome.reply.get("warnings", []), notice]
        assert runtime.journal
        try:
            entry = (chosen, outcome.reply, received, posted.sent)
            outcome.reply |= await asyncio.get_running_loop().run_in_executor(
                runtime.scribe, runtime.journal.record, *entry
            )
        except JournalError as error:
            outcome, response = unjudged(chosen, posted.given, error), None
        request.state.reply = outcome.reply
        if refusal := outcome.refusal:
            response = problem(refusal.status, refusal.title, str(refusal), None, **outcome.reply)
        response = response or Response(orjson.dumps(outcome.reply), media_type="application/json")
        response.headers["X-Verdict"] = outcome.reply["verdict"]
        return response

    async def named(self, name: str) -> Recipe:
        try:
            return self._runtime.recipes[name]
        except UnknownRecipeError:
            await asyncio.to_thread(self._runtime.recipes.refresh)
            return self._runtime.recipes[name]

    async def _judge(self, recipe: Recipe, posted: _Posted, deadline: float) -> tuple[Outcome, Response | None]:
        runtime = self._runtime

        def work(queue_s: float) -> tuple[Outcome, Response | None]:
            if time.monotonic() > deadline:
                raise _late(recipe)
            common = recipe.call(posted.given).common
            posted.sent = Sent(image, common.raw)
            with _pixels_held(runtime, image, common.raw):
                outcome = inspect(recipe, runtime.inspector, image, posted.given, queue_s)
                return outcome, _response(outcome.result) if outcome.result and common.format != "json" else None

        try:
            with ExitStack() as holding:
                body = await runtime.admission.read_body(posted.request, holding)
                # Before the queue, so that a frame that is late or refused is recorded under its own ids.
                unpack = partial(posted.unpack, body, PER_FRAME)
                image = unpack() if len(body) < _QUICK_BYTES else await asyncio.to_thread(unpack)
                posted.sent = Sent(image)
                return await runtime.admission.run(work)
        except Exception as error:
            return unjudged(recipe, posted.given, error), None


def _late(recipe: Recipe) -> UnseenPartError:
    return UnseenPartError("deadline", f"There was no verdict within the recipe's {recipe.spec.deadline_ms:g} ms.")
