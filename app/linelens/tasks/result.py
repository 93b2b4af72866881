"""One frame's result, in each of the formats."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_origin, get_type_hints

import numpy as np
import orjson

from linelens.arrays import Array, LabelMap, Mask, Rgb
from linelens.frames.encode import encode
from linelens.frames.frame import Frame
from linelens.results.labels import relabelled
from linelens.results.overlay import overlay
from linelens.results.reply import AnyReply
from linelens.results.tables import as_coco, csv_lines
from linelens.tasks.call import Call

MEDIA_TYPES = {
    "json": "application/json",
    "overlay": "image/png",
    "csv": "text/csv; charset=utf-8",
    "coco": "application/json",
}


@dataclass
class Result:
    reply: AnyReply
    frame: Frame
    call: Call
    _found: LabelMap
    _order: Array

    @cached_property
    def labels(self) -> LabelMap:
        """Each pixel's component id, or 0."""
        return relabelled(self._found, np.argsort(self._order) + 1)

    def mask(self, component_id: int) -> Mask:
        mask: Mask = self.labels == component_id
        return mask

    def overlay(self) -> Rgb:
        is_partition = self.call.task.judged_as == "partition"
        return overlay(self.frame.rgb, self.labels, self.reply["components"], is_partition)

    def encoded(self) -> bytes:
        """In the format that the call asked for."""
        match self.call.common.format:
            case "overlay":
                return encode(self.overlay())
            case "csv":
                return "".join(csv_lines([self.reply], scalar_measurements(self.call))).encode("utf-8-sig")
            case "coco":
                return orjson.dumps(as_coco([self.reply], self.call.task.label))
            case "json":
                return orjson.dumps(self.reply)


def scalar_measurements(call: Call) -> list[str]:
    """The columns depend on the call alone, so that the tables of many frames stack."""
    return [
        name
        for name, kind in get_type_hints(call.task.measurements).items()
        if get_origin(kind) is not list and name != "crop_png" and ("_mm" not in name or call.common.mm_per_px)
    ]
