"""The endpoints that analyse or show a posted frame."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Any

from fastapi import Request, Response

from linelens.frames.decode import declared_pixels
from linelens.frames.raw import Raw
from linelens.line.journal import Sent
from linelens.service import jobs
from linelens.service.given import Envelope, from_headers
from linelens.service.keys import QUERY_NAME
from linelens.service.runtime import Runtime
from linelens.tasks.task import Task


@dataclass
class Posted:
    """What is known of a request so far, which is what gets recorded if it fails there."""

    request: Request
    given: dict[str, Any] = field(default_factory=dict)
    sent: Sent | None = None
    file_name: str | None = None

    def __post_init__(self) -> None:
        self._envelope = envelope_of(self.request)
        self.given = self._envelope.echoed | dict(self._envelope.query)

    def unpack(self, body: bytes, valid: Collection[str]) -> bytes:
        upload, self.given = self._envelope.opened(body, valid)
        self.file_name = upload.file_name
        return upload.image

    @property
    def request_id(self) -> str | None:
        """What stays the same when a client sends this request again. A camera gives all its files one name."""
        if key := self.request.headers.get("idempotency-key"):
            return key
        frame_id = self.given.get("frame_id")
        return repr((frame_id, self.given.get("part_id"))) if frame_id and frame_id != self.file_name else None

    @property
    def is_retry(self) -> bool:
        return self.request.headers.get("x-attempt", "1") != "1"


def envelope_of(request: Request) -> Envelope:
    headers, query = request.headers, [pair for pair in request.query_params.multi_items() if pair[0] != QUERY_NAME]
    return Envelope(
        query, from_headers(headers), headers.get("content-type", ""), headers.get("content-disposition", "")
    )


def pixels_held(runtime: Runtime, image: bytes, raw: Raw | None) -> AbstractContextManager[None]:
    """For a frame that this process decodes itself."""
    return runtime.admission.pixels.held(declared_pixels(image, raw))


def warning_headers(reply: Mapping[str, Any]) -> dict[str, str]:
    """Pictures and tables have no other place to say that a frame was unusable."""
    codes = ", ".join(warning["code"] for warning in reply.get("warnings", ()))
    return {"X-Warnings": codes} if codes else {}


def task_endpoint(runtime: Runtime, task: Task) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        def work(queue_s: float) -> tuple[jobs.Encoded, dict[str, Any]]:
            return runtime.admission.in_worker(jobs.answer, runtime.inspector, task.name, envelope, body, queue_s)

        with ExitStack() as holding:
            envelope, body = envelope_of(request), await runtime.admission.read_body(request, holding)
            encoded, noted = await runtime.admission.run(work, request)
        request.state.reply = noted
        return Response(encoded.content, headers=warning_headers(noted), media_type=encoded.media_type)

    return endpoint


async def preview(runtime: Runtime, data: bytes, raw: Raw | None, side: int, request: Request) -> Response:
    """The frame as methods see it, upright and in 8 bits. Browsers show no TIFF, and 12 bits as black."""

    def work(_: float) -> tuple[bytes, int, int]:
        return runtime.admission.in_worker(jobs.preview, runtime.inspector, Sent(data, raw), side)

    picture, width, height = await runtime.admission.run(work, request)
    return Response(picture, headers={"X-Frame-Size": f"{width},{height}"}, media_type="image/jpeg")
