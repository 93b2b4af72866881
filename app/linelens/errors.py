"""Every error that LineLens raises on purpose. A message names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError


class LineLensError(Exception):
    status = 500
    title = "Internal error"

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can come from another process, whatever its `__init__` takes."""
        return _rebuilt, (type(self), *self.args), vars(self)


def _rebuilt(kind: type[LineLensError], *arguments: object) -> LineLensError:
    return kind.__new__(kind, *arguments)


class WorkerError(LineLensError):
    title = "The analysis crashed or overran"


class BadRequestError(LineLensError):
    status = 400
    title = "Malformed request"


class DamagedFrameError(BadRequestError):
    title = "Empty or damaged frame"


class UnknownModelError(LineLensError):
    status = 404
    title = "Unknown model"


class UnknownRecipeError(LineLensError):
    status = 404
    title = "Unknown recipe"


class UnknownResultError(LineLensError):
    status = 404
    title = "Unknown result"


class UnknownTargetError(LineLensError):
    status = 404
    title = "Unknown delivery target"


class UnknownExampleError(LineLensError):
    status = 404
    title = "Unknown example"


class ConflictError(LineLensError):
    status = 409
    title = "Conflict"


class SlowUploadError(LineLensError):
    status = 408
    title = "The upload stalled"


class TooLargeError(LineLensError):
    status = 413
    title = "Over a size limit"


class NotAnImageError(LineLensError):
    status = 415
    title = "Not an image"


class OptionError(LineLensError):
    status = 422
    title = "Bad option"


class CalibrationError(OptionError):
    title = "The frame cannot be calibrated"


class DraftError(OptionError):
    title = "Bad draft"


class UnavailableError(LineLensError):
    status = 503
    title = "Not available"


class DeviceError(UnavailableError):
    title = "The GPU does not work"


class GpuMemoryError(UnavailableError):
    title = "The GPU is out of memory"


class JournalError(LineLensError):
    status = 507
    title = "The journal cannot be written"


class FolderInUseError(JournalError):
    title = "The data folder is in use"


class EditStoreError(LineLensError):
    status = 507
    title = "The change cannot be stored"


class UnseenPartError(LineLensError):
    """A recipe cannot judge this frame. It is answered with the verdict `error`, not with a refusal."""

    status = 200

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RecipeError(LineLensError):
    title = "Bad recipe"


class ModelError(LineLensError):
    title = "Bad model"


class DatasetError(LineLensError):
    title = "Bad labelled folder"


def field_faults(error: "ValidationError") -> str:
    """Each of pydantic's complaints, after the field that it is about."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()
    )


def nearest(name: str, valid: Iterable[str]) -> str:
    """The valid name that a mistyped one most resembles."""
    return get_close_matches(name[:100], list(valid), n=1, cutoff=0)[0]
