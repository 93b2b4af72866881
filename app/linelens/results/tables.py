"""Replies as CSV and as COCO."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from linelens.results.reply import AnyReply

_GEOMETRY = ("x0", "y0", "x1", "y1", "center_x", "center_y", "area", "box_length", "box_width", "box_angle")
_ABOUT = ("frame_id", "source", "part_id", "captured_at", "latitude", "longitude", "altitude_m", "warnings")


def csv_lines(replies: Iterable[AnyReply], measurements: Sequence[str], more: Sequence[str] = ()) -> Iterator[str]:
    """One row a component. Write it with a byte order mark, or spreadsheets will not read it as UTF-8."""
    yield _lines([["id", "label", "score", *_GEOMETRY, "truncated", *measurements, *_ABOUT, *more]])
    for reply in replies:
        facts: dict[str, Any] = {**reply, **reply["image"], **reply["image"].get("gps", {})}
        facts["warnings"] = " ".join(warning["code"] for warning in reply["warnings"])
        about, rows = [facts.get(name) for name in (*_ABOUT, *more)], []
        for each in reply["components"]:
            box = each["rotated_box"]
            row = [each["id"], each["label"], each["score"], *each["box"], *each["center"], each["area"]]
            row += [box["length"], box["width"], box["angle"], each["truncated"]]
            rows.append([*row, *map(each["measurements"].get, measurements), *about])
        yield _lines(rows)


def _lines(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def as_coco(replies: Iterable[AnyReply], label: str) -> dict[str, Any]:
    """The components must carry RLE masks."""
    images = []
    categories: dict[str, int] = {}
    annotations: list[dict[str, Any]] = []
    for image_id, reply in enumerate(replies, 1):
        about = {name: reply.get(name) for name in ("method", "model", "summary", "warnings")}
        images.append({"id": image_id, "file_name": reply["frame_id"], **reply["image"], **about})
        for each in reply["components"]:
            x0, y0, x1, y1 = each["box"]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": categories.setdefault(each["label"], len(categories) + 1),
                    "segmentation": each["mask"],
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": each["area"],
                    "iscrowd": 0,
                    "score": 1.0 if each["score"] is None else each["score"],
                    "attributes": each["measurements"],
                }
            )
    return {
        "info": {"description": "LineLens results"},
        "licenses": [],
        "images": images,
        "categories": [{"id": number, "name": name} for name, number in (categories or {label: 1}).items()],
        "annotations": annotations,
    }
