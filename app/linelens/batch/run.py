"""Run a task or a recipe over many frames, on all cores."""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson
from rich.console import Console
from rich.progress import Progress

from linelens import cores
from linelens.batch.inputs import Item, count_frames, items, named_files, stamp
from linelens.batch.jobs import Job
from linelens.batch.outputs import OutputFolder
from linelens.batch.report import write_report
from linelens.batch.survey import check_surveyable, tally, write_survey
from linelens.errors import LineLensError, OptionError, WorkerError
from linelens.frames.encode import encode
from linelens.report.lots import why_not_judged
from linelens.report.sections import RunOptions
from linelens.tasks.call import MOST_ID_CHARACTERS
from linelens.workers.pickling import with_encoded_components
from linelens.workers.pool import Workers

_TROUBLES_LISTED = 50

_Inspected = tuple[dict[str, Any], bytes | None]
"""A frame's reply, and its overlay as a PNG."""


@dataclass(frozen=True)
class Outputs:
    folder: Path | None
    csv: bool
    coco: bool
    overlays: bool
    report: RunOptions | None = None
    survey: bool = False


class Batch:
    def __init__(self, job: Job, outputs: Outputs, workers: Workers) -> None:
        self._job, self._outputs, self._workers = job, outputs, workers
        models = job.inspector.models
        self._models = [(call.model(models), call.classifier(models)) for call in job.calls]
        if (outputs.csv or outputs.coco or outputs.overlays or outputs.report or outputs.survey) and not outputs.folder:
            raise OptionError("--csv, --coco, --overlays, --report and --survey need --out DIR.")
        if outputs.survey:
            check_surveyable(job)
        if {"format", "frame_id"} & set(job.options):
            raise OptionError("A batch names its own frames and formats; use --csv, --coco or --overlays.")
        if outputs.coco and job.asked.masks != "rle":
            raise OptionError("--coco needs masks=rle, the default.")

    def run(self, paths: list[Path], console: Console) -> Counter[str]:
        """How many frames passed, failed or could not be judged."""
        files, outputs = named_files(paths, self._outputs.folder), self._outputs
        stamps = {name: stamp(path) for name, path in files.items()}
        folder = OutputFolder(outputs.folder, self._settings(paths)) if outputs.folder else None
        finished = folder.resume(stamps) if folder else {}
        verdicts, troubles = Counter(finished.values()), []
        is_quiet = not console.is_terminal or (folder is None and sys.stdout.isatty())
        with Progress(console=console, transient=True, disable=is_quiet, redirect_stdout=False) as progress:
            bar = progress.add_task("Inspecting", total=count_frames(files), completed=len(finished))
            left = (item for item in items(files) if item.name not in finished)
            for reply, overlay in cores.ahead(self._in_worker, left, self._workers.count):
                name = reply["frame_id"]
                file = name if name in files else name.rpartition("/")[0]
                if folder:
                    folder.add(reply | {"file": file, "file_stamp": stamps[file]}, overlay)
                else:
                    sys.stdout.buffer.write(orjson.dumps(reply) + b"\n")
                    sys.stdout.flush()
                verdicts["error" if "error" in reply else reply.get("verdict", "pass")] += 1
                if trouble := _trouble(reply):
                    troubles.append(f"{name}: {trouble}")
                progress.advance(bar)
        survey = write_survey(folder, self._job, files) if folder and outputs.survey else None
        if folder and outputs.report:
            write_report(folder, self._job, outputs.report, paths, files, survey)
        if folder and outputs.csv:
            folder.write_csv(self._job.table)
        if folder and outputs.coco:
            folder.write_coco(self._job.calls[0].task.label)
        for trouble in troubles[:_TROUBLES_LISTED]:
            console.print(trouble)
        if more := troubles[_TROUBLES_LISTED:]:
            console.print(f"And {len(more):,} more.")
        if survey:
            console.print(tally(survey))
        return verdicts

    def _settings(self, paths: list[Path]) -> dict[str, Any]:
        hashes = [[model.sha256 for model in used if model] for used in zip(*self._models, strict=True)]
        return {
            "job": self._job.identity,
            "paths": sorted(ascii(str(path.resolve())) for path in paths),
            "options": self._job.options,
            "model": " ".join(hashes[0]) or None,
            "classifier": " ".join(hashes[1]) or None,
            "overlays": self._outputs.overlays,
        }

    def _in_worker(self, item: Item) -> _Inspected:
        try:
            with self._workers.occupied():
                return self._workers.call(_inspect, self._job, item, self._outputs.overlays)
        except WorkerError as error:
            return _inspect(self._job, replace(item, content=error), False)


def _trouble(reply: dict[str, Any]) -> str | None:
    """Why the frame was not judged. Without a recipe, a doubt gives no error, but must not go unseen either."""
    warnings = () if "verdict" in reply else reply.get("warnings", ())
    return why_not_judged(reply) or next(
        (each["message"] for each in warnings if each["code"] == "doubtful_result"), None
    )


def _inspect(job: Job, item: Item, draws: bool) -> _Inspected:
    try:
        # A path may be longer than the limit on a frame_id.
        answer = job.answer(item.image(), item.name[-MOST_ID_CHARACTERS:])
    except (LineLensError, OSError) as error:
        answer = job.refused(error)
    reply = answer.reply | {"frame_id": item.name} | ({} if item.time_s is None else {"time_s": item.time_s})
    return with_encoded_components(reply), encode(answer.draw()) if answer.draw and draws else None
