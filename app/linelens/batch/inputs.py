"""The frames in files, folders and videos, each under a name that no other has."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from linelens.datasets.example import files_in
from linelens.errors import DamagedFrameError, OptionError
from linelens.frames.decode import SUFFIXES
from linelens.frames.frame import Frame

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm")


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
    files = (
        file for path in paths for file in (files_in(path, (*SUFFIXES, *VIDEO_SUFFIXES)) if path.is_dir() else [path])
    )
    named = {
        os.fsencode(file.relative_to(root).as_posix()).decode(errors="backslashreplace"): file
        for file in files
        if not (out and file.resolve().is_relative_to(out.resolve()))
    }
    if not named:
        raise OptionError("Those folders hold no image or video files.")
    return named


def count_frames(files: dict[str, Path]) -> int:
    videos = (cv2.VideoCapture(str(path)) for path in files.values() if _is_video(path))
    return len(files) + sum(max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)) - 1, 0) for video in videos)


def items(files: dict[str, Path]) -> Iterator[Item]:
    for name, path in files.items():
        yield from _video_frames(name, path) if _is_video(path) else [Item(name, path)]


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _video_frames(name: str, path: Path) -> Iterator[Item]:
    video, number = cv2.VideoCapture(str(path)), 0
    declared = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    while (picture := video.read()[1]) is not None:
        time_s = round(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)
        yield Item(f"{name}/{number:06d}", Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)), time_s)
        number += 1
    # Some containers only estimate their count.
    if not number or number < 0.98 * declared - 1:
        yield Item(name, DamagedFrameError(f"The video is damaged or cut short: {number} frames could be read."))
