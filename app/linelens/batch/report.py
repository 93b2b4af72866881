"""A batch's report, made from its results.jsonl, so that it also covers the frames of an interrupted run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from linelens.batch.inputs import as_numbered, items, stamp
from linelens.batch.jobs import Job, decoded
from linelens.batch.outputs import OutputFolder
from linelens.errors import LineLensError
from linelens.frames.frame import Frame
from linelens.report.lots import as_one_lot
from linelens.report.page import page
from linelens.report.report import Report
from linelens.report.sections import RunOptions
from linelens.report.site import site_section
from linelens.survey.files import as_summary, picture_name
from linelens.survey.survey import Survey

_MOST_PATHS_NAMED = 3


def write_report(
    folder: OutputFolder, job: Job, run: RunOptions, paths: list[Path], files: dict[str, Path], survey: Survey | None
) -> None:
    if any(call.task.over_frames.lot for call in job.calls):
        folder.rewrite(as_one_lot(folder.replies))
    inputs = [os.fsencode(path.resolve().name).decode(errors="backslashreplace") for path in paths[:_MOST_PATHS_NAMED]]
    if more := paths[_MOST_PATHS_NAMED:]:
        inputs.append(f"and {len(more):,} more")
    report = Report({"inputs": inputs, "options": [f"{name}={value}" for name, value in job.options.items()]}, run)
    if not job.recipe_text:
        report.expect(job.name)
    names = sorted((reply["frame_id"] for reply in folder.replies()), key=as_numbered) if run.frame_spacing_m else []
    positions = {name: position for position, name in enumerate(names)}
    for reply in folder.replies():
        if "recipe" in reply:
            reply["recipe"]["text"] = job.recipe_text
        report.add(reply, positions.get(reply["frame_id"]))
    title = f"{job.name}: {', '.join(inputs)}"
    site = site_section(survey, lambda fault: (folder.path / picture_name(fault)).read_bytes()) if survey else None
    summary = report.summary() | ({"survey": as_summary(survey)} if survey else {})
    folder.write_report(page(report, title, _frames(report.worst, job, files), site), summary)


def _frames(
    replies: Sequence[Mapping[str, Any]], job: Job, files: dict[str, Path]
) -> Iterator[tuple[Mapping[str, Any], Frame]]:
    """The frames of those replies whose files are still as they were. A video is read once for all of its."""
    for file in dict.fromkeys(reply["file"] for reply in replies):
        wanted = {reply["frame_id"]: reply for reply in replies if reply["file"] == file}
        if file not in files or any(reply["file_stamp"] != stamp(files[file]) for reply in wanted.values()):
            continue
        for item in items({file: files[file]}):
            if reply := wanted.pop(item.name, None):
                try:
                    frame = decoded(item.image(), job)
                except (LineLensError, OSError):
                    continue
                yield reply, frame
            if not wanted:
                break
