"""Which process uses the GPU: this one, as in the library, or one that does so for all workers."""

from collections.abc import Callable
from typing import Any, TypeVar

Answer = TypeVar("Answer")

_call_elsewhere: Callable[..., Any] | None = None


def use(call_elsewhere: Callable[..., Any] | None) -> None:
    """It takes what `on_gpu` takes. None means this process."""
    global _call_elsewhere
    _call_elsewhere = call_elsewhere


def on_gpu(function: Callable[..., Answer], subject: object, *arguments: Any) -> Answer:
    """`function(subject, *arguments)`, in the process that uses the GPU."""
    return _call_elsewhere(function, subject, *arguments) if _call_elsewhere else function(subject, *arguments)
