"""The endpoint that judges a frame by a recipe, and records it."""

import asyncio
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from typing import Any

import orjson
from fastapi import Request, Response

from linelens import deadline
from linelens.deadline import Deadline, LateError
from linelens.errors import JournalError, UnknownRecipeError
from linelens.line.journal import Sent
from linelens.line.recipe import Recipe
from linelens.service import jobs
from linelens.service.inspection import Posted, warning_headers
from linelens.service.jobs import JudgedFrame
from linelens.service.problems import problem
from linelens.service.runtime import Runtime
from linelens.service.station_visit import StationVisit
from linelens.tasks.call import PER_FRAME

_QUICK_BYTES = 1 << 20


class RecipeEndpoint:
    """A camera may ignore the reply, so every frame is judged and recorded, even once its client has left."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._overdue: set[asyncio.Task[Any]] = set()

    async def inspect(self, request: Request, recipe: str) -> Response:
        received, runtime = datetime.now(UTC), self._runtime
        chosen, posted = await self.named(recipe), Posted(request)
        limit = Deadline(time.monotonic(), chosen.spec.deadline_ms) if chosen.spec.deadline_ms else None
        # A late job stops only after its current tile or stage, and keeps its place in the budgets until then.
        holding, visit = ExitStack(), StationVisit(runtime.plc.switchboard if runtime.plc else None, chosen, posted)
        job = asyncio.create_task(self._judge(chosen, posted, visit, holding, limit))
        await asyncio.wait([job], timeout=limit.milliseconds / 1000 if limit else None)
        if limit and not job.done():
            self._overdue.add(job)
            job.add_done_callback(self._overdue.discard)
            visit.arrive_unread()
            result = JudgedFrame.of_failure(chosen, posted.given, LateError(limit.milliseconds))
        else:
            result = job.result()
        reply = result.reply
        if fault := runtime.recipes.faults.get(recipe):
            notice = {"code": "recipe_edit_refused", "message": f"The last good version was used. {fault}"}
            reply = reply | {"warnings": [*reply.get("warnings", []), notice]}
        try:
            marks = await runtime.record(chosen, reply, received, posted.sent)
            visit.finish(result, marks)
            reply = reply | marks
        except JournalError as error:
            visit.finish(result, None)
            result = JudgedFrame.of_failure(chosen, posted.given, error)
            reply = result.reply
        finally:
            # The frame's bytes count until it is both judged and written.
            job.add_done_callback(lambda _: holding.close())
        request.state.reply = reply
        if refusal := result.refusal:
            response = problem(refusal.status, refusal.title, str(refusal), None, **reply)
        elif result.encoded:
            response = Response(result.encoded.content, media_type=result.encoded.media_type)
        else:
            response = Response(orjson.dumps(reply), media_type="application/json")
        response.headers.update(warning_headers(reply))
        response.headers["X-Verdict"] = reply["verdict"]
        return response

    async def named(self, name: str) -> Recipe:
        try:
            return self._runtime.recipes[name]
        except UnknownRecipeError:
            await asyncio.to_thread(self._runtime.recipes.refresh)
            return self._runtime.recipes[name]

    async def _judge(
        self, recipe: Recipe, posted: Posted, visit: StationVisit, holding: ExitStack, limit: Deadline | None
    ) -> JudgedFrame:
        runtime = self._runtime

        def work(queue_s: float) -> JudgedFrame:
            with deadline.kept(limit):
                deadline.stop_if_late()
            runtime.recipes.vouch_for(recipe)
            watching = {}
            if asked.source:
                check = partial(runtime.freeze_watch.check, asked.source, recipe.name, posted.request_id)
                watching["refuse_if_frozen"] = check
            arguments = (runtime.inspector, posted.sent, posted.given, queue_s, limit)
            return runtime.admission.in_worker(jobs.judge, recipe, *arguments, limit=limit, **watching)

        try:
            body = await runtime.admission.read_body(posted.request, holding)
            # Before the queue, so that a frame that is late or refused is recorded with its own ids and layout.
            unpack = partial(posted.unpack, body, PER_FRAME)
            image = unpack() if len(body) < _QUICK_BYTES else await asyncio.to_thread(unpack)
            posted.sent = Sent(image)
            asked = recipe.asked(posted.given)
            posted.sent = Sent(image, asked.raw)
            visit.arrive()
            return await runtime.admission.run(work)
        except Exception as error:
            visit.arrive_unread()
            return JudgedFrame.of_failure(recipe, posted.given, error)
