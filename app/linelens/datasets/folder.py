"""A folder of labelled frames: which layout it has, and whether every file in it is sound."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from linelens import cores
from linelens.datasets.example import Example, Shape, Truth, files_in
from linelens.datasets.masks import MaskKind, read_masks
from linelens.datasets.polygons import read_coco, read_json, read_labelme, read_yolo
from linelens.errors import DatasetError, LineLensError
from linelens.frames.decode import read_frame
from linelens.frames.frame import Frame

_LABEL_FOLDERS = ("labels", "masks", "annotations")
_FAULTS_SHOWN = 30


@dataclass(frozen=True)
class Dataset:
    folder: Path
    layout: str
    examples: list[Example]
    classes: list[str]
    has_objects: bool = False

    @property
    def name(self) -> str:
        """The folder's name, with its parent's where it is only a split's."""
        parts = self.folder.resolve().parts
        return "/".join(parts[-2:]) if parts[-1] in ("train", "val", "valid", "test") else parts[-1]


def load(example: Example) -> tuple[Frame, Truth]:
    try:
        frame = read_frame(example.image)
    except FileNotFoundError as error:
        raise DatasetError(f"{example.image} is missing") from error
    except (LineLensError, OSError) as error:
        raise DatasetError(f"{example.image}: {error}") from error
    return frame, example.read_truth((frame.height, frame.width))


def read_dataset(folder: Path, masks: MaskKind = "auto", needs_labels: bool = True) -> Dataset:
    """Read every frame and label once, and report all faults together."""
    return _checked(folder, *_find_examples(folder, masks, needs_labels))


def read_class_folders(folder: Path) -> Dataset:
    """One folder a class, as classifiers learn from."""
    examples = [
        Example(image, partial(_of_class, image.relative_to(folder).parts[0]))
        for image in files_in(folder)
        if image.parent != folder
    ]
    dataset = _checked(folder, examples, "class folders")
    if len(dataset.classes) < 2 or "images" in dataset.classes:
        raise DatasetError(f"{folder}: a classifier needs one folder of crops for each of two or more classes.")
    return dataset


def _of_class(name: str, _: Shape) -> Truth:
    return Truth(classes=[name])


def _checked(folder: Path, examples: list[Example], layout: str) -> Dataset:
    def classes_or_fault(example: Example) -> tuple[set[str], bool] | str:
        try:
            truth = load(example)[1]
        except DatasetError as error:
            return str(error)
        return set(truth.classes), truth.labels is not None and truth.labels.max() > 0

    outcomes = cores.spread(classes_or_fault, examples)
    if faults := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        more = [f"and {len(faults) - _FAULTS_SHOWN} more"] if len(faults) > _FAULTS_SHOWN else []
        head = f"{len(faults)} of the {len(examples)} frames in {folder} cannot be used:"
        raise DatasetError("\n  ".join([head, *faults[:_FAULTS_SHOWN], *more]))
    sound = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    classes = sorted({name for names, _ in sound for name in names})
    return Dataset(folder, layout, examples, classes, any(has_objects for _, has_objects in sound))


def _find_examples(folder: Path, masks: MaskKind, needs_labels: bool) -> tuple[list[Example], str]:
    if not folder.is_dir():
        raise DatasetError(f"{folder}: no such folder.")
    label_roots = [folder / name for name in _LABEL_FOLDERS if (folder / name).is_dir()]
    root = folder / "images" if (folder / "images").is_dir() else folder
    images = [path for path in files_in(root) if not any(map(path.is_relative_to, label_roots))]
    if not images:
        raise DatasetError(f"{root}: no JPEG, PNG, TIFF, BMP, WebP or PNM frames here.")
    for label_root in label_roots:
        if files_in(label_root):
            return read_masks(images, root, label_root, masks)

    def beside(label_root: Path, suffix: str) -> Callable[[Path], Path]:
        return lambda image: (label_root / image.relative_to(root)).with_suffix(suffix)

    for label_root in (*label_roots, root):
        if any(beside(label_root, ".json")(image).exists() for image in images):
            return read_labelme(images, beside(label_root, ".json")), "LabelMe"
        if any(beside(label_root, ".txt")(image).exists() for image in images):
            return read_yolo(folder, images, beside(label_root, ".txt")), "YOLO"
    if coco := [path for path in files_in(folder, (".json",)) if _is_coco(path)]:
        return [example for path in coco for example in read_coco(path, images)], "COCO"
    if (folder / "counts.csv").exists():
        return _read_counts(folder / "counts.csv", root), "counts"
    if not needs_labels:
        return [Example(image, Truth.empty) for image in images], "unlabelled"
    raise DatasetError(
        f"{folder}: no labels found. Expected images/ beside masks/ or labels/, a COCO JSON file, "
        "LabelMe or YOLO files named as the frames are, or counts.csv."
    )


def _is_coco(path: Path) -> bool:
    content = read_json(path)
    return isinstance(content, dict) and "annotations" in content


def _read_counts(path: Path, root: Path) -> list[Example]:
    def counted(count: int, _: Shape) -> Truth:
        return Truth(count=count)

    try:
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines(), skipinitialspace=True)
        return [Example(root / row["file"], partial(counted, int(row["count"]))) for row in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise DatasetError(f"{path}: needs the comma-separated columns file and count ({error!r}).") from error
