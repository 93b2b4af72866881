"""The frames in files, folders and videos, each under a name that no other has."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from linelens.batch.video import declared_frames, video_frames
from linelens.datasets.example import all_files
from linelens.errors import DamagedFrameError, OptionError
from linelens.frames.decode import SUFFIXES, is_image
from linelens.frames.frame import Frame

VIDEO_SUFFIXES = (".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv")
_UNREAD_SUFFIXES = (".arw", ".avif", ".cr2", ".cr3", ".dng", ".gif", ".heic", ".heif", ".jp2", ".jxl", ".nef")
"""Pictures that LineLens cannot decode."""


@dataclass(frozen=True)
class Item:
    name: str
    content: Path | Frame | Exception
    time_s: float | None = None

    def image(self) -> bytes | Frame:
        if isinstance(self.content, Exception):
            raise self.content
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content


def named_files(paths: list[Path], out: Path | None) -> dict[str, Path]:
    """Names are relative to the folder that holds all the paths. Earlier output is not input."""
    for path in paths:
        if not path.exists():
            raise OptionError(f"{path}: no such file or folder.")
    # Not `resolve`: a link keeps the name under which it was given.
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    folders = [path if path.is_dir() else path.parent for path in paths]
    if out and any(folder.resolve().is_relative_to(out.resolve()) for folder in folders):
        raise OptionError(f"--out {out} holds input, which could be overwritten. Choose another folder.")
    root = os.path.commonpath(folders)
    files = (file for path in paths for file in (_frame_files(path) if path.is_dir() else [path]))
    named = {
        os.fsencode(file.relative_to(root).as_posix()).decode(errors="backslashreplace"): file
        for file in files
        if not (out and Path(os.path.realpath(file)).is_relative_to(out.resolve()))
    }
    if not named:
        raise OptionError("Those folders hold no image or video files.")
    return named


def _frame_files(folder: Path) -> Iterator[Path]:
    """Whatever may be or hide a frame is taken, so that it gets an error and is not left out in silence."""
    files = all_files(folder)
    readable = {path.with_suffix("") for path in files if path.suffix.lower() in SUFFIXES}
    for path in files:
        suffix = path.suffix.lower()
        if suffix in _UNREAD_SUFFIXES:
            is_taken = path.with_suffix("") not in readable  # Cameras save raw files beside their JPEGs.
        else:
            is_taken = suffix in (*SUFFIXES, *VIDEO_SUFFIXES) or (not suffix[1:].isalpha() and _may_be_image(path))
        if is_taken:
            yield path


def _may_be_image(path: Path) -> bool:
    """For a name without a suffix, such as `frame-17` or `12.30.05`."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        return False  # Opening a pipe would wait for ever.
    try:
        with path.open("rb") as file:
            return is_image(file.read(32))
    except OSError:
        return True


def stamp(path: Path) -> str:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return "unreadable"  # Reading it will report the cause.
    return f"{status.st_size}:{status.st_mtime_ns}"


def as_numbered(name: str) -> list[str | int]:
    """So that `frame9` comes before `frame10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def count_frames(files: dict[str, Path]) -> int:
    """An estimate, for the progress bar."""
    videos = (path for path in files.values() if _is_video(path) and os.access(path, os.R_OK))
    return len(files) + sum(max(declared_frames(path) - 1, 0) for path in videos)


def items(files: dict[str, Path]) -> Iterator[Item]:
    for name, path in files.items():
        yield from _video_frames(name, path) if _is_video(path) else [Item(name, path)]


def is_picture(path: Path) -> bool:
    """As far as its name tells: it holds one frame, where a folder or a video holds many."""
    return not (path.is_dir() or _is_video(path))


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _video_frames(name: str, path: Path) -> Iterator[Item]:
    try:
        for number, frame in enumerate(video_frames(path)):
            fault = frame.damage and DamagedFrameError(
                f"The video is damaged at or before this frame ({frame.damage})."
            )
            yield Item(f"{name}/{number:06d}", fault or Frame(frame.picture), frame.time_s)
    except (DamagedFrameError, OSError) as error:
        yield Item(name, error)
