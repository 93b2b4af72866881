"""linelens run"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from linelens import memory
from linelens.cli.flags import ModelFolders, Recipes, WorkersDevice, as_options, one_of
from linelens.errors import OptionError

FAILED, NOT_JUDGED = 1, 3


def run(
    job: Annotated[str, Argument(metavar="TASK_OR_RECIPE", help="A task, a recipe's name, or a .toml file.")],
    paths: Annotated[list[Path], Argument(help="Image files, folders and videos.")],
    option: Annotated[list[str] | None, Option("--option", "-o", metavar="NAME=VALUE", help="As in HTTP.")] = None,
    out: Annotated[Path | None, Option(help="Write results.jsonl here and not to stdout; a rerun resumes.")] = None,
    csv: Annotated[bool, Option("--csv", help="Also write results.csv.")] = False,
    coco: Annotated[bool, Option("--coco", help="Also write coco.json.")] = False,
    overlays: Annotated[bool, Option("--overlays", help="Also write a picture of each result.")] = False,
    report: Annotated[
        bool, Option("--report", help="Also write report.html and summary.json, for the whole lot.")
    ] = False,
    survey: Annotated[
        bool, Option("--survey", help="Join the overlapping frames of a PV flight, and list each fault once.")
    ] = False,
    frame_spacing_m: Annotated[
        float | None, Option(help="The distance between frames; the report then sums by section of the run.")
    ] = None,
    section_m: Annotated[float | None, Option(help="The length of a section; 100 by default.")] = None,
    frame_length_m: Annotated[
        float | None, Option(help="How much of the run a frame shows; by default its calibrated height.")
    ] = None,
    models: ModelFolders = None,
    recipes: Recipes = None,
    device: WorkersDevice = "auto",
) -> None:
    """Inspect files without a server.

    Exits with 0 if all is well, 1 if a part failed its recipe, 2 for a wrong command,
    and 3 if a frame could not be read or judged.
    """
    with memory.lasting():
        from rich.console import Console

        from linelens.batch.inputs import is_picture
        from linelens.batch.jobs import RecipeJob, TaskJob
        from linelens.batch.run import Batch, Outputs
        from linelens.inference.device import Device
        from linelens.inspector import Inspector
        from linelens.report.sections import run_options
        from linelens.tasks.catalogue import TASKS
        from linelens.workers.pool import Workers

    if not report and frame_spacing_m is not None:
        raise OptionError("--frame-spacing-m needs --report.")
    sections = run_options(frame_spacing_m=frame_spacing_m, section_m=section_m, frame_length_m=frame_length_m)
    files = {path.stem: path for path in recipes.glob("*.toml")} if recipes else {}
    if job.endswith(".toml"):
        files[job] = Path(job)
    name = one_of(job, [*TASKS, *files], "task or recipe")
    options = as_options(option)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    outputs = Outputs(out, csv, coco, overlays, sections if report else None, survey)
    with closing(Workers(Device(device))) as workers:
        inspector = Inspector(models or (), workers.device)
        # A recipe comes before a task of its name, or a failing part would go unjudged.
        chosen = (
            RecipeJob(inspector, inspector.recipe(files[name]), options)
            if name in files
            else TaskJob(inspector, TASKS[name], options)
        )
        most_frames = len(paths) if all(map(is_picture, paths)) else workers.usual_count
        workers.start(inspector.models, min(most_frames, workers.usual_count))
        verdicts = Batch(chosen, outputs, workers).run(paths, console)
    console.print(chosen.tally(verdicts))
    raise Exit(NOT_JUDGED if verdicts["error"] else FAILED if verdicts["fail"] else 0)
