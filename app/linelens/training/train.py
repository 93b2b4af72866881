"""From a plan to a model that the service can load."""

from collections.abc import Callable
from pathlib import Path

import torch
from rich.console import Console

from linelens.datasets.folder import Dataset, read_class_folders, read_dataset
from linelens.errors import DatasetError, ModelError
from linelens.inference.card import Card, Source, Training, write_card
from linelens.training.anomalies import AnomalyCourse
from linelens.training.classifier import ClassifierCourse
from linelens.training.course import Course, weights_file
from linelens.training.export import export
from linelens.training.inception import InceptionCourse
from linelens.training.loop import Loop
from linelens.training.maskrcnn import MaskRcnnCourse
from linelens.training.plan import Plan
from linelens.training.plots import plot_samples
from linelens.training.segmenter import SegmenterCourse

_COURSES: dict[str, Callable[[Plan, list[Dataset]], Course]] = {
    "mobile": SegmenterCourse,
    "slim": SegmenterCourse,
    "lean": SegmenterCourse,
    "guided": SegmenterCourse,
    "unet": SegmenterCourse,
    "inception": InceptionCourse,
    "classifier": ClassifierCourse,
    "maskrcnn": MaskRcnnCourse,
}
_OWN_COURSES: dict[tuple[str, str], Callable[[Plan, list[Dataset]], Course]] = {("pv", "classifier"): AnomalyCourse}


def train(plan: Plan, console: Console) -> Path:
    """Train, and write NAME.onnx, its card and its weights into the plan's folder."""
    target = plan.out / f"{plan.name}.onnx"
    _refuse_early(plan)
    torch.manual_seed(plan.seed)
    datasets = _datasets(plan)
    for dataset in datasets:
        classes = f"; classes {', '.join(dataset.classes)}" if dataset.classes else ""
        console.print(f"{dataset.folder}: {len(dataset.examples)} frames, {dataset.layout}{classes}")
    sources = _sources(plan, datasets)
    plan.workspace.mkdir(parents=True, exist_ok=True)
    draft = plan.workspace / "latest.onnx"
    card = _learn(plan, datasets, draft, console)
    own = {source.name for source in sources}
    data = [*sources, *(source for source in card.data if source.name not in own)]
    scores = {f"{name}, held out": values for name, values in card.scores.items()}
    write_card(card.model_copy(update={"data": data, "scores": scores}), draft.with_suffix(".json"))
    # The graph goes last: a folder is searched for graphs, and each needs its card.
    for suffix in (".pt", ".json", ".onnx"):
        if draft.with_suffix(suffix).exists():
            draft.with_suffix(suffix).replace(target.with_suffix(suffix))
    plan.checkpoint.unlink(missing_ok=True)
    for name, values in scores.items():
        console.print(f"{name}: " + ", ".join(f"{metric} {value:g}" for metric, value in values.items()))
    return target


def _learn(plan: Plan, datasets: list[Dataset], draft: Path, console: Console) -> Card:
    course = _OWN_COURSES.get((plan.task, plan.architecture), _COURSES[plan.architecture])(plan, datasets)
    loop = Loop(plan, course, console)
    console.print(
        f"Training {plan.name} on {loop.device}, from {course.started_from or course.backbone or 'random weights'}."
    )
    loop.run()
    card = course.card.model_copy(update=course.calibrate(export(course, loop.network, course.card, draft)))
    model = export(course, loop.network, card, draft, course.twin(loop.network, draft))
    plot_samples(course.illustrate(model), plan.workspace / "samples.png")
    if card.kind == "segmenter":
        # Half precision halves the file, and is ample for a start.
        weights = {
            name: each.cpu().half() if each.ndim > 1 else each.cpu() for name, each in loop.network.state_dict().items()
        }
        torch.save(weights, weights_file(draft))
    training = Training(
        architecture=plan.architecture,
        width=course.width,
        backbone=course.backbone,
        started_from=course.started_from,
        steps=loop.state.step,
        minutes=round(loop.state.seconds / 60, 1),
        device=loop.device,
        command=plan.command,
    )
    return model.card.model_copy(
        update={"data": course.inherited_data, "scores": course.score(model), "training": training}
    )


def _datasets(plan: Plan) -> list[Dataset]:
    if plan.architecture == "classifier":
        return [read_class_folders(folder) for folder in plan.folders]
    return [read_dataset(folder, plan.masks, needs_labels=not plan.trainable.rejects_parts) for folder in plan.folders]


def _refuse_early(plan: Plan) -> None:
    is_unet = _COURSES.get(plan.architecture) is SegmenterCourse
    if not is_unet and plan.architecture not in plan.trainable.more_architectures:
        raise ModelError(f"--architecture {plan.architecture} does not serve the task {plan.task}.")
    for flag, value, applies in (
        ("--start", plan.start, is_unet),
        ("--width", plan.width, is_unet),
        ("--crop", plan.crop, is_unet or plan.architecture == "maskrcnn"),
        ("--backbone", plan.backbone, plan.architecture in ("classifier", "maskrcnn")),
    ):
        if value and not applies:
            raise ModelError(f"{flag} does not go with --architecture {plan.architecture}. Leave one of them out.")
    if plan.crop and plan.crop % 32:
        raise ModelError(f"--crop {plan.crop}: give a multiple of 32, since the networks halve it five times.")
    if not plan.folders and not plan.generated:
        raise DatasetError("Give a folder of labelled frames, or --generated 1 to learn from generated scenes.")


def _sources(plan: Plan, datasets: list[Dataset]) -> list[Source]:
    # A folder may be given twice, to weigh more.
    distinct = {dataset.folder: dataset for dataset in datasets}.values()
    sources = [plan.source(dataset.folder, dataset.name, len(dataset.examples)) for dataset in distinct]
    if plan.generated:
        sources.append(Source(name="generated scenes", credit="LineLens", terms="as LineLens itself"))
        pictures = (plan.source(folder, folder.name, None) for folder in (*plan.backgrounds, *plan.cutouts))
        sources += [source for source in pictures if source.name not in {each.name for each in sources}]
    return sources
