"""Typed clients of the service, for plain and for asyncio code."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeAlias, TypeVar, cast, overload
from urllib.parse import quote

import httpx

from linelens.arrays import Channels, Picture, red_first_pixels
from linelens.errors import LineLensError, NotAnImageError
from linelens.results.records import Entry, Period
from linelens.results.reply import Judged, Reply, Verdict

if TYPE_CHECKING:  # The tasks take seconds to import, and a client runs none of them.
    from linelens.tasks.cracks.measure import CrackMeasurements, CrackSummary
    from linelens.tasks.defects.measure import DefectSummary
    from linelens.tasks.grains.measure import GrainMeasurements, GrainSummary
    from linelens.tasks.objects.shapes import ShapeMeasurements, SizeSummary
    from linelens.tasks.pv.measure import PvMeasurements, PvSummary
    from linelens.tasks.regions.measure import RegionSummary
    from linelens.tasks.superpixels.measure import NoSummary, SuperpixelMeasurements

PvReply: TypeAlias = "Reply[PvMeasurements, PvSummary]"
GrainReply: TypeAlias = "Reply[GrainMeasurements, GrainSummary]"
CellReply: TypeAlias = "Reply[ShapeMeasurements, SizeSummary]"
CrackReply: TypeAlias = "Reply[CrackMeasurements, CrackSummary]"
DefectReply: TypeAlias = "Reply[ShapeMeasurements, DefectSummary]"
SuperpixelReply: TypeAlias = "Reply[SuperpixelMeasurements, NoSummary]"
RegionReply: TypeAlias = "Reply[ShapeMeasurements, RegionSummary]"

_Order: TypeAlias = Channels | None
_File: TypeAlias = Literal["overlay", "csv", "coco"]
Http = TypeVar("Http")

_PATHS = {"cracks": "/detect/cracks", "defects": "/detect/defects", "superpixels": "/superpixels"}
_PASSING = (502, 503, 504)


class ServiceError(LineLensError):
    """The service refused the call."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


@dataclass(frozen=True)
class File:
    content: bytes
    verdict: Verdict | None
    """Under a recipe."""
    warnings: list[str]
    """Their codes."""


class _Base(Generic[Http]):
    _opened: Callable[..., Http]

    def __init__(
        self, url: str = "http://127.0.0.1:8000", api_key: str | None = None, timeout: float = 60, patience: float = 30
    ) -> None:
        headers = {"X-API-Key": api_key} if api_key else {}
        self._http: Http = self._opened(base_url=url, headers=headers, timeout=timeout, trust_env=False)
        self._patience = patience

    def _pause(self, answer: httpx.Response | httpx.TransportError, began: float) -> float | None:
        """How long to wait before trying again, or None to stop."""
        if isinstance(answer, httpx.UnsupportedProtocol | httpx.LocalProtocolError):
            return None  # The address or a header is wrong, which no wait cures.
        pause = 0.5
        if isinstance(answer, httpx.Response):
            # A 500 without our JSON is a proxy's word that the replica behind it died.
            if answer.status_code not in _PASSING and (answer.status_code != 500 or _is_json(answer)):
                return None
            wanted = answer.headers.get("retry-after", "")
            pause = int(wanted) if wanted.isdecimal() else pause
        return pause if time.monotonic() + pause - began <= self._patience else None


class Client(_Base[httpx.Client]):
    """Sends a frame again, for up to `patience` seconds, while the service is full or out of reach."""

    _opened = httpx.Client

    @overload
    def find(self, task: Literal["pv"], image: Picture, channels: _Order = None, **options: Any) -> PvReply: ...
    @overload
    def find(self, task: Literal["grains"], image: Picture, channels: _Order = None, **options: Any) -> GrainReply: ...
    @overload
    def find(self, task: Literal["cells"], image: Picture, channels: _Order = None, **options: Any) -> CellReply: ...
    @overload
    def find(self, task: Literal["cracks"], image: Picture, channels: _Order = None, **options: Any) -> CrackReply: ...
    @overload
    def find(
        self, task: Literal["defects"], image: Picture, channels: _Order = None, **options: Any
    ) -> DefectReply: ...
    @overload
    def find(
        self, task: Literal["superpixels"], image: Picture, channels: _Order = None, **options: Any
    ) -> SuperpixelReply: ...
    @overload
    def find(
        self, task: Literal["regions"], image: Picture, channels: _Order = None, **options: Any
    ) -> RegionReply: ...
    @overload
    def find(self, task: str, image: Picture, channels: _Order = None, **options: Any) -> Any: ...
    def find(self, task: str, image: Picture, channels: _Order = None, **options: Any) -> Any:
        """An array or a Pillow image goes as raw pixels. A colour array needs `channels`."""
        return _json(self._send(_posting(_task_path(task), image, channels, options)))

    def inspect(self, recipe: str, image: Picture, channels: _Order = None, **options: Any) -> Judged:
        """A frame that was refused comes back with the verdict `error`."""
        return cast(Judged, _json(self._send(_posting(_recipe_path(recipe), image, channels, options))))

    def find_as(self, format: _File, task: str, image: Picture, channels: _Order = None, **options: Any) -> File:
        """As `find`, for an overlay (PNG), a CSV table or a COCO file."""
        return _file(self._send(_posting(_task_path(task), image, channels, options, format)))

    def inspect_as(self, format: _File, recipe: str, image: Picture, channels: _Order = None, **options: Any) -> File:
        """As `inspect`, for such a file. A frame that could not be analysed has none, and raises `ServiceError`."""
        return _file(self._send(_posting(_recipe_path(recipe), image, channels, options, format)))

    def results(self, **filters: Any) -> list[Entry]:
        """A page of the journal, the latest first, with the filters of `/results`."""
        return cast(list[Entry], _json(self._send(_getting("/results", filters)))["results"])

    def result(self, number: int) -> Judged:
        return cast(Judged, _json(self._send(_getting(f"/results/{number:d}", {}))))

    def frame(self, number: int) -> bytes:
        """A result's frame, as it was sent."""
        return _file(self._send(_getting(f"/results/{number:d}/frame", {}))).content

    def yields(self, **filters: Any) -> list[Period]:
        return cast(list[Period], _json(self._send(_getting("/results/yield", filters)))["periods"])

    def _send(self, request: dict[str, Any]) -> httpx.Response:
        began, attempts = time.monotonic(), count(1)
        while True:
            request["headers"]["X-Attempt"] = str(next(attempts))
            answer: httpx.Response | httpx.TransportError
            try:
                answer = self._http.request(**request)
            except httpx.TransportError as error:
                answer = error
            if (pause := self._pause(answer, began)) is None:
                return _arrived(answer)
            time.sleep(pause)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base[httpx.AsyncClient]):
    """As `Client`."""

    _opened = httpx.AsyncClient

    @overload
    async def find(self, task: Literal["pv"], image: Picture, channels: _Order = None, **options: Any) -> PvReply: ...
    @overload
    async def find(
        self, task: Literal["grains"], image: Picture, channels: _Order = None, **options: Any
    ) -> GrainReply: ...
    @overload
    async def find(
        self, task: Literal["cells"], image: Picture, channels: _Order = None, **options: Any
    ) -> CellReply: ...
    @overload
    async def find(
        self, task: Literal["cracks"], image: Picture, channels: _Order = None, **options: Any
    ) -> CrackReply: ...
    @overload
    async def find(
        self, task: Literal["defects"], image: Picture, channels: _Order = None, **options: Any
    ) -> DefectReply: ...
    @overload
    async def find(
        self, task: Literal["superpixels"], image: Picture, channels: _Order = None, **options: Any
    ) -> SuperpixelReply: ...
    @overload
    async def find(
        self, task: Literal["regions"], image: Picture, channels: _Order = None, **options: Any
    ) -> RegionReply: ...
    @overload
    async def find(self, task: str, image: Picture, channels: _Order = None, **options: Any) -> Any: ...
    async def find(self, task: str, image: Picture, channels: _Order = None, **options: Any) -> Any:
        return _json(await self._send(_posting(_task_path(task), image, channels, options)))

    async def inspect(self, recipe: str, image: Picture, channels: _Order = None, **options: Any) -> Judged:
        return cast(Judged, _json(await self._send(_posting(_recipe_path(recipe), image, channels, options))))

    async def find_as(self, format: _File, task: str, image: Picture, channels: _Order = None, **options: Any) -> File:
        return _file(await self._send(_posting(_task_path(task), image, channels, options, format)))

    async def inspect_as(
        self, format: _File, recipe: str, image: Picture, channels: _Order = None, **options: Any
    ) -> File:
        return _file(await self._send(_posting(_recipe_path(recipe), image, channels, options, format)))

    async def results(self, **filters: Any) -> list[Entry]:
        return cast(list[Entry], _json(await self._send(_getting("/results", filters)))["results"])

    async def result(self, number: int) -> Judged:
        return cast(Judged, _json(await self._send(_getting(f"/results/{number:d}", {}))))

    async def frame(self, number: int) -> bytes:
        return _file(await self._send(_getting(f"/results/{number:d}/frame", {}))).content

    async def yields(self, **filters: Any) -> list[Period]:
        return cast(list[Period], _json(await self._send(_getting("/results/yield", filters)))["periods"])

    async def _send(self, request: dict[str, Any]) -> httpx.Response:
        began, attempts = time.monotonic(), count(1)
        while True:
            request["headers"]["X-Attempt"] = str(next(attempts))
            answer: httpx.Response | httpx.TransportError
            try:
                answer = await self._http.request(**request)
            except httpx.TransportError as error:
                answer = error
            if (pause := self._pause(answer, began)) is None:
                return _arrived(answer)
            await asyncio.sleep(pause)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _task_path(task: str) -> str:
    return _PATHS.get(task, f"/segment/{quote(task, safe='')}")


def _recipe_path(recipe: str) -> str:
    return f"/inspect/{quote(recipe, safe='')}"


def _getting(path: str, filters: Mapping[str, Any]) -> dict[str, Any]:
    return {"method": "GET", "url": path, "params": _query(filters), "headers": {}}


def _query(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _as_text(value) for name, value in options.items() if value is not None}


def _as_text(value: Any) -> Any:
    """Numbers are parted by a comma and a space, which no decimal comma has; points by `;` and shapes by `|`."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, tuple | list):
        return value.isoformat() if isinstance(value, datetime) else value
    texts = [str(_as_text(part)) for part in value]
    commas = max((text.count(",") for text in texts), default=0)
    return (", " if commas == 0 else ";" if commas == 1 else "|").join(texts)


def _posting(
    path: str, image: Picture, channels: _Order, options: Mapping[str, Any], format: str = "json"
) -> dict[str, Any]:
    query = _query(options)
    if query.setdefault("format", format) != format:
        raise ServiceError(422, "Leave out `format`: `find_as` and `inspect_as` fetch the formats other than JSON.")
    if isinstance(image, Path | str):
        query, image = {"frame_id": Path(image).name} | query, Path(image).read_bytes()
    elif isinstance(image, bytes | bytearray | memoryview):
        image = bytes(image)
    else:
        pixels = red_first_pixels(image, channels)
        name = {(2, "uint8"): "Mono8", (2, "uint16"): "Mono16", (3, "uint8"): "RGB8"}.get(
            (pixels.ndim, pixels.dtype.name)
        )
        if name is None:
            raise NotAnImageError(
                "Arrays go as raw frames: grey uint8 or uint16, or colour uint8. Send others as TIFF bytes."
            )
        query = {"pixel_format": name, "width": pixels.shape[1], "height": pixels.shape[0]} | query
        image = pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes()
    headers = {"Content-Digest": f"sha-256=:{base64.b64encode(hashlib.sha256(image).digest()).decode()}:"}
    if not options.get("frame_id"):
        # Tells this call's retries from a frozen camera's frames. A caller's own frame_id does that too.
        headers["Idempotency-Key"] = uuid.uuid4().hex
    return {"method": "POST", "url": path, "params": query, "content": image, "headers": headers}


def _is_json(answer: httpx.Response) -> bool:
    return "json" in answer.headers.get("content-type", "")


def _arrived(answer: httpx.Response | httpx.TransportError) -> httpx.Response:
    if isinstance(answer, httpx.TransportError):
        raise answer
    return answer


def _json(answer: httpx.Response) -> Any:
    content = answer.json() if _is_json(answer) else {}
    if answer.is_success or "verdict" in content:
        return content
    raise ServiceError(answer.status_code, content.get("detail", answer.reason_phrase))


def _file(answer: httpx.Response) -> File:
    if _is_json(answer) or not answer.is_success:
        reasons = _json(answer).get("reasons")
        if reasons:
            raise ServiceError(answer.status_code, " ".join(reason["message"] for reason in reasons))
    return File(
        answer.content, answer.headers.get("x-verdict"), answer.headers.get("x-warnings", "").replace(",", "").split()
    )
