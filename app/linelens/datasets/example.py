"""A labelled frame, whichever tool labelled it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from linelens.arrays import LabelMap
from linelens.frames.decode import SUFFIXES

UNJUDGED = -1
"""The label of pixels that count neither way."""

Shape = tuple[int, int]


@dataclass
class Truth:
    labels: LabelMap | None = None
    """Objects from 1, background 0, and UNJUDGED."""
    classes: list[str] = field(default_factory=list)
    """The class of each object, where the labels give one."""
    segmentations: list[LabelMap] = field(default_factory=list)
    """Several people's partitions of the frame, which judge superpixels."""
    count: int | None = None

    @classmethod
    def empty(cls, shape: Shape) -> "Truth":
        return cls(np.zeros(shape, np.int32))


@dataclass(frozen=True)
class Example:
    image: Path
    read_truth: Callable[[Shape], Truth]
    """Takes the upright frame's height and width. Raises DatasetError, naming the file."""


def files_in(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """The files below a folder, in order, without hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )
