"""What the workers do for the service: all from the posted bytes to the encoded reply.

Each job calls `hold` with the frame's pixels before it decodes them, and waits there for its share of the budget.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from linelens import deadline
from linelens.deadline import Deadline
from linelens.errors import LineLensError
from linelens.frames.decode import declared_pixels, decode
from linelens.frames.encode import encode, jpeg
from linelens.frames.frame import Frame, as_rgb
from linelens.frames.resize import within
from linelens.inspector import Inspector
from linelens.line.frozen import Fingerprint, fingerprint
from linelens.line.journal import Sent
from linelens.line.recipe import Recipe
from linelens.line.result import RecipeResult
from linelens.plc.signals import PartResult
from linelens.plc.switchboard import as_part_result
from linelens.scenes.samples import SAMPLE_SHAPE, sample
from linelens.service.given import Envelope
from linelens.tasks.call import option_names, parse_call
from linelens.tasks.catalogue import TASKS
from linelens.tasks.result import MEDIA_TYPES
from linelens.workers.pickling import with_encoded_components

Hold = Callable[[int], None]

_NOTED = ("frame_id", "source", "part_id", "task", "method", "count", "warnings", "timings_ms")


@dataclass(frozen=True)
class Encoded:
    content: bytes
    media_type: str


@dataclass(frozen=True)
class JudgedFrame:
    """All that the journal, the PLC and the client need of a recipe's result."""

    reply: dict[str, Any]
    """Its components are JSON already."""
    shown: PartResult
    refusal: LineLensError | None
    encoded: Encoded | None
    """If another format than JSON was asked for."""

    @classmethod
    def of(cls, result: RecipeResult) -> Self:
        asked = result.asked.format
        encoded = Encoded(result.encoded(), MEDIA_TYPES[asked]) if result.checks and asked != "json" else None
        return cls(with_encoded_components(result.reply), as_part_result(result), result.judgement.refusal, encoded)

    @classmethod
    def of_failure(cls, recipe: Recipe, given: Mapping[str, Any], error: Exception) -> Self:
        return cls.of(RecipeResult.of_failure(recipe, given, error))


def answer(
    inspector: Inspector, task: str, envelope: Envelope, body: bytes, queue_s: float, hold: Hold
) -> tuple[Encoded, dict[str, Any]]:
    """A task's reply, and what the log, the metrics and the headers note of it."""
    upload, given = envelope.opened(body, _option_names(task))
    call = parse_call(TASKS[task], given)
    hold(declared_pixels(upload.image, call.common.raw))
    result = inspector.answer(call, upload.image, queue_s)
    noted = {name: value for name, value in result.reply.items() if name in _NOTED}
    return Encoded(result.encoded(), MEDIA_TYPES[result.asked.format]), noted


def judge(
    recipe: Recipe,
    inspector: Inspector,
    sent: Sent,
    given: dict[str, Any],
    queue_s: float,
    limit: Deadline | None,
    hold: Hold,
    refuse_if_frozen: Callable[[Fingerprint], None] | None = None,
) -> JudgedFrame:
    def vet(frame: Frame) -> None:
        if refuse_if_frozen:
            refuse_if_frozen(fingerprint(frame))

    with deadline.kept(limit):
        hold(declared_pixels(sent.data, sent.raw))
        deadline.stop_if_late()
        return JudgedFrame.of(inspector.judged(recipe, sent.data, given, queue_s, vet))


def preview(inspector: Inspector, sent: Sent, side: int, hold: Hold) -> tuple[bytes, int, int]:
    """A JPEG of at most that side, and the frame's own width and height."""
    hold(declared_pixels(sent.data, sent.raw))
    frame = decode(sent.data, inspector.max_megapixels, sent.raw)
    return jpeg(as_rgb(within(frame.picture, side)), 95), frame.width, frame.height


def sample_png(_: None, name: str, seed: int, hold: Hold) -> bytes:
    hold(math.prod(SAMPLE_SHAPE))
    return encode(sample(name, seed).picture)


@cache
def _option_names(task: str) -> list[str]:
    return option_names(TASKS[task])
