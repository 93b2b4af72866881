"""A batch's survey, made from its results.jsonl, so that it also covers the frames of an interrupted run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import orjson

from linelens import cores
from linelens.batch.inputs import Item, as_numbered, items
from linelens.batch.jobs import Job, decoded
from linelens.batch.outputs import OutputFolder
from linelens.errors import OptionError
from linelens.frames.encode import jpeg
from linelens.frames.frame import Frame
from linelens.frames.resize import resized
from linelens.report.lots import why_not_judged
from linelens.results.tables import task_replies
from linelens.survey.files import as_csv, as_geojson, as_summary, picture_name, picture_of
from linelens.survey.pose import read_pose
from linelens.survey.survey import Fault, Survey, survey
from linelens.survey.views import Seen, View, seen_in, view_of

_STILL_LIKENESS = 0.97
_LONGEST_SKIP_S = 0.3
"""A video's frame is skipped while it correlates this well with the last one taken, but for no longer than this.

Both are strict, since a flight along the rows changes the picture little.
"""


def check_surveyable(job: Job) -> None:
    if [getattr(call.options, "target", None) for call in job.calls] != ["modules"]:
        raise OptionError("--survey needs the task pv on modules, or a recipe whose one check is that.")


def write_survey(folder: OutputFolder, job: Job, files: dict[str, Path]) -> Survey:
    out = folder.path
    seen: dict[str, Seen] = {}
    times: dict[str, str] = {}
    for reply in folder.replies():
        part = task_replies(reply)[0]
        own = seen_in(part.get("components", []), is_usable=why_not_judged(reply) is None)
        if reply["file"] in files and len(own.quads):
            seen[reply["frame_id"]], times[reply["file"]] = own, part["image"].get("captured_at", "")
    in_order = {name: files[name] for name in sorted(times, key=lambda name: (times[name], as_numbered(name)))}

    def view(item: Item) -> View:
        image = item.image()
        frame = decoded(image, job)
        pose = None if isinstance(image, Frame) else read_pose(image, frame.gps, (frame.width, frame.height))
        return view_of(item.name, frame.grey, seen[item.name], pose)

    found = survey(list(cores.ahead(view, _moving(item for item in items(in_order) if item.name in seen))))
    _write_pictures(out, found, job, in_order)
    (out / "faults.csv").write_text(as_csv(found.faults), "utf-8-sig", newline="")
    (out / "faults.geojson").unlink(missing_ok=True)
    if found.places:
        (out / "faults.geojson").write_bytes(orjson.dumps(as_geojson(found), option=orjson.OPT_INDENT_2))
    (out / "survey.json").write_bytes(orjson.dumps(as_summary(found), option=orjson.OPT_INDENT_2))
    return found


def _moving(frames: Iterable[Item]) -> Iterator[Item]:
    """Every still, and those frames of a video in which the scene has moved on."""
    last, last_time = None, 0.0
    for item in frames:
        if isinstance(item.content, Frame) and item.time_s is not None:
            small = resized(item.content.grey, (48, 64))
            is_soon = 0 <= item.time_s - last_time < _LONGEST_SKIP_S
            if last is not None and is_soon and cv2.matchTemplate(small, last, cv2.TM_CCOEFF_NORMED) > _STILL_LIKENESS:
                continue
            last, last_time = small, item.time_s
        yield item


def _write_pictures(out: Path, found: Survey, job: Job, files: dict[str, Path]) -> None:
    (out / "faults").mkdir(exist_ok=True)
    # More frames change the modules' numbers, so the pictures of an earlier run would mislead.
    for earlier in (out / "faults").glob("module-*.jpg"):
        earlier.unlink()
    wanted = defaultdict[str, list[Fault]](list)
    for fault in (*found.faults, *found.unconfirmed):
        wanted[fault.frame_id].append(fault)
    needed = {name if name in files else name.rpartition("/")[0] for name in wanted}
    for item in items({name: files[name] for name in needed}):
        if item.name in wanted:
            frame = decoded(item.image(), job).rgb
            for fault in wanted[item.name]:
                (out / picture_name(fault)).write_bytes(jpeg(picture_of(fault, frame)))


def tally(found: Survey) -> str:
    lines = [f"{found.modules:,} modules, {len(found.faults):,} with a fault: see faults.csv."]
    if found.unconfirmed:
        lines.append(f"{len(found.unconfirmed):,} more were flagged in too few of their frames: see survey.json.")
    if found.unjudged_modules:
        lines.append(f"{found.unjudged_modules:,} modules could not be judged in any frame.")
    if found.groups > 1:
        lines.append(
            f"The frames form {found.groups:,} groups that could not be joined; a module seen in two counts twice."
        )
    return "\n".join(lines)
