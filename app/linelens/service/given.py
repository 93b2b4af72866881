"""Gather a call's options from the query, the body and the headers."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from linelens.errors import OptionError
from linelens.service.upload import Upload, read_upload

_HEADERS = {"frame_id": "x-frame-id", "source": "x-source", "part_id": "x-part-id"}


@dataclass(frozen=True)
class Envelope:
    """What a request says outside its body."""

    query: list[tuple[str, str]]
    echoed: dict[str, str]
    content_type: str
    disposition: str

    def opened(self, body: bytes, valid: Collection[str]) -> tuple[Upload, dict[str, Any]]:
        """The frame, and the options from all three places."""
        query = merged(self.query)
        upload = read_upload(
            body, self.content_type, self.disposition, query.pop("part", None), "pixel_format" in query
        )
        return upload, with_upload(query, self.echoed, upload, valid)


def merged(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in pairs:
        if str(given.setdefault(name, value)) != str(value):
            raise OptionError(f"Option {name[:60]!r} is given twice, with different values. Give it once.")
    return given


def from_headers(headers: Mapping[str, str]) -> dict[str, str]:
    # Starlette reads headers as Latin-1, but clients write UTF-8.
    values = {name: headers.get(header, "").encode("latin-1") for name, header in _HEADERS.items()}
    return {name: value.decode(errors="replace") for name, value in values.items() if value}


def with_upload(
    query: dict[str, Any], echoed: dict[str, str], upload: Upload, valid: Collection[str]
) -> dict[str, Any]:
    """A form field that is no option is a camera's own and is ignored, unless it is nearly one."""
    for name, _ in upload.fields:
        if name not in valid and (close := get_close_matches(name[:100], valid, 1, 0.86)):
            raise OptionError(f"Form field {name[:60]!r} is no option. The nearest valid one is {close[0]!r}.")
    fields = [(name, value) for name, value in upload.fields if name in valid and value]
    named = {"frame_id": upload.file_name} if upload.file_name else {}
    return named | echoed | merged([*query.items(), *upload.options, *fields])
