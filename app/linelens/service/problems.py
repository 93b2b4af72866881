"""Errors as RFC 9457 problem details."""

from http import HTTPStatus

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from linelens.errors import LineLensError, OptionError, nearest

MEDIA_TYPE = "application/problem+json"

_HEADERS = {503: {"Retry-After": "1"}}


class Problem(TypedDict):
    """`detail` names the cause and the cure."""

    type: str
    title: str
    status: int
    detail: str


def problem(status: int, title: str, detail: str, headers: dict[str, str] | None = None, **more: object) -> Response:
    detail = detail.encode(errors="replace").decode()
    body = {**Problem(type="about:blank", title=title, status=status, detail=detail), **more}
    return Response(orjson.dumps(body), status, _HEADERS.get(status, {}) | (headers or {}), MEDIA_TYPE)


async def as_problem(request: Request, error: Exception) -> Response:
    if isinstance(error, LineLensError):
        return problem(error.status, error.title, str(error))
    if isinstance(error, RequestValidationError):
        faults = (f"{str(fault['loc'][-1])[:60]}: {fault['msg']}" for fault in error.errors()[:5])
        return problem(OptionError.status, OptionError.title, f"{'; '.join(faults)}. /docs lists the options.")
    if not isinstance(error, HTTPException):
        return problem(500, "Internal error", "LineLens failed on this request. The service's log has the cause.")
    detail = str(error.detail)
    if error.status_code == 404:
        paths = request.app.openapi()["paths"]
        detail = f"There is no such path. The nearest is {nearest(request.scope['path'], paths)}; /docs lists all."
    elif error.status_code == 405:
        detail = f"This path does not take {request.method}. The Allow header says what it takes."
    return problem(error.status_code, HTTPStatus(error.status_code).phrase, detail, dict(error.headers or {}))
