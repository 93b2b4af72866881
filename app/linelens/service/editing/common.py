"""What the editing endpoints share: who asks, and how a body is read."""

from contextlib import ExitStack
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Path, Request
from pydantic import ValidationError

from linelens.editing.store import Author
from linelens.errors import OptionError, field_faults
from linelens.line.recipe_file import NAME_PATTERN
from linelens.service.records import LARGEST_ID
from linelens.service.runtime import Runtime
from linelens.tasks.task import Options

Body = TypeVar("Body", bound=Options)

TAGS: list[Any] = ["Editing"]


def _author(request: Request) -> Author:
    # Starlette reads headers as Latin-1, but clients write UTF-8.
    given = unquote(request.headers.get("x-editor", "").encode("latin-1").decode(errors="replace"))
    editor = "".join(filter(str.isprintable, given)).strip()[:100]
    return Author(editor or None, request.client.host if request.client else None)


Asker = Annotated[Author, Depends(_author)]
RecipeName = Annotated[str, Path(pattern=NAME_PATTERN)]
Id = Annotated[int, Path(ge=0, le=LARGEST_ID)]


def takes(body: type[Options]) -> dict[str, Any]:
    """Describes the body, which FastAPI does not read, since it would do so without the service's bounds."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": body.model_json_schema()}}}}


async def read_json(runtime: Runtime, request: Request, body: type[Body], holding: ExitStack | None = None) -> Body:
    with ExitStack() as own:
        content = await runtime.admission.read_body(request, holding or own)
    try:
        return body.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise OptionError(f"{field_faults(error)[:1000]}.") from error
