"""COCO JSON, LabelMe and YOLO labels, which all describe objects by outlines."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import yaml
from pycocotools import mask as coco_masks

from linelens.arrays import Array, Points
from linelens.datasets.example import UNJUDGED, Example, Shape, Truth
from linelens.errors import DatasetError

_MALFORMED = (OSError, LookupError, TypeError, ValueError, AttributeError, yaml.YAMLError)

Drawn = tuple[str | None, list[Points] | Array]
"""An object's class (None: not judged), and its outlines or its whole-frame mask."""


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DatasetError(f"{path}: not valid JSON ({error})") from error


def _draw(source: Path, objects: Callable[[Shape], Iterable[Drawn]], shape: Shape) -> Truth:
    labels, classes = np.zeros(shape, np.int32), []
    try:
        for name, extent in objects(shape):
            if name is not None:
                classes.append(name)
            owner = UNJUDGED if name is None else len(classes)
            if isinstance(extent, list):
                for outline in extent:
                    _fill(labels, outline, owner)
            else:
                labels[extent > 0] = owner
    except FileNotFoundError as error:
        raise DatasetError(f"{source} is missing") from error
    except _MALFORMED as error:
        raise DatasetError(f"{source}: {type(error).__name__}: {error}") from error
    return Truth(labels, classes)


def _fill(labels: Array, outline: Points, owner: int) -> None:
    """Give the owner the pixels whose centres lie inside; OpenCV's fill would add those on the line."""
    if len(outline) < 3:
        raise ValueError("an outline needs three points or more")
    height, width = labels.shape
    x0, y0 = np.clip(np.floor(outline.min(0)), 0, (width, height)).astype(int)
    x1, y1 = np.clip(np.ceil(outline.max(0)), 0, (width, height)).astype(int)
    if x1 > x0 and y1 > y0:
        (encoded,) = coco_masks.frPyObjects([(outline - (x0, y0)).ravel().tolist()], y1 - y0, x1 - x0)
        labels[y0:y1, x0:x1][coco_masks.decode(encoded) > 0] = owner


def _points(numbers: Any) -> Points:
    points = np.array(numbers, float).reshape(-1, 2)
    if not (np.abs(points) < 1e6).all():
        raise ValueError("a coordinate is out of range")
    return points


def _check_size(width: int | None, height: int | None, shape: Shape) -> None:
    if width and (height, width) != shape:
        raise ValueError(f"labelled at {width}×{height}, but the frame is {shape[1]}×{shape[0]}")


def read_coco(path: Path, images: list[Path]) -> list[Example]:
    content = read_json(path)
    by_name = defaultdict(list)
    for image in images:
        by_name[image.name].append(image)
    try:
        names = {category["id"]: str(category["name"]) for category in content["categories"]}
        annotations = defaultdict(list)
        for annotation in content["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        examples = []
        for entry in content["images"]:
            written = PureWindowsPath(entry["file_name"])  # Takes both kinds of slash.
            # Of equal file names, the one that shares the most folders with the written path.
            image = max(
                by_name[written.name],
                key=lambda path: sum(map(str.__eq__, reversed(path.parts), reversed(written.parts))),
                default=path.parent / written.as_posix(),
            )
            objects = partial(_coco_objects, entry, annotations[entry["id"]], names)
            examples.append(Example(image, partial(_draw, path / written.name, objects)))
    except _MALFORMED as error:
        raise DatasetError(f"{path}: not COCO's layout ({type(error).__name__}: {error})") from error
    return examples


def _coco_objects(entry: Any, annotations: list[Any], names: dict[int, str], shape: Shape) -> Iterable[Drawn]:
    _check_size(entry.get("width"), entry.get("height"), shape)
    for annotation in annotations:
        extent = annotation.get("segmentation")
        if not extent:
            raise ValueError(f"annotation {annotation.get('id')} has a box but no segmentation")
        name = names[annotation["category_id"]]
        if isinstance(extent, list):
            yield name, [_points(outline) for outline in extent]
            continue
        _check_size(extent["size"][1], extent["size"][0], shape)
        encoded = coco_masks.frPyObjects(extent, *shape) if isinstance(extent["counts"], list) else extent
        # CVAT and others flag every brushed mask as a crowd; only one in several pieces can be.
        mask = coco_masks.decode(encoded)
        is_crowd = annotation.get("iscrowd") and cv2.connectedComponents(mask)[0] > 2
        yield None if is_crowd else name, mask


def read_labelme(images: list[Path], label_of: Callable[[Path], Path]) -> list[Example]:
    return [Example(image, partial(_draw, label_of(image), partial(_labelme, label_of(image)))) for image in images]


def _labelme(path: Path, shape: Shape) -> Iterable[Drawn]:
    content = read_json(path)
    _check_size(content.get("imageWidth"), content.get("imageHeight"), shape)
    groups: dict[tuple[str, object], list[Points]] = defaultdict(list)
    for index, drawn in enumerate(content["shapes"]):
        points, kind = _points(drawn["points"]), drawn.get("shape_type") or "polygon"
        if kind == "rectangle":
            (x0, y0), (x1, y1) = points.min(0), points.max(0)
            points = _points([x0, y0, x1, y0, x1, y1, x0, y1])
        elif kind == "circle":
            turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
            points = points[0] + np.hypot(*(points[1] - points[0])) * np.c_[np.cos(turn), np.sin(turn)]
        elif kind != "polygon":
            raise ValueError(f"a {kind} has no outline; use polygons, rectangles or circles")
        group = drawn.get("group_id")
        groups[str(drawn["label"]), ("alone", index) if group is None else group].append(points)
    return [(None if name == "__ignore__" else name, outlines) for (name, _), outlines in groups.items()]


def read_yolo(folder: Path, images: list[Path], label_of: Callable[[Path], Path]) -> list[Example]:
    names = _yolo_names(folder)
    return [Example(image, partial(_draw, label_of(image), partial(_yolo, label_of(image), names))) for image in images]


def _yolo_names(folder: Path) -> dict[int, str]:
    for path in (*folder.glob("*.y*ml"), *folder.parent.glob("data.y*ml"), *folder.glob("**/classes.txt")):
        try:
            text = path.read_text("utf-8-sig")
            names = text.strip().splitlines() if path.suffix == ".txt" else yaml.safe_load(text).get("names")
            if names:
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): str(name).strip() for index, name in pairs}
        except _MALFORMED as error:
            raise DatasetError(f"{path}: its class names cannot be read ({error})") from error
    return {}


def _yolo(path: Path, names: dict[int, str], shape: Shape) -> Iterable[Drawn]:
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        if fields := line.split():
            if len(fields) == 5:
                raise ValueError(f"line {number} is a box; export polygons (YOLO segmentation)")
            outline = _points(fields[1:])
            if outline.max() > 1.5:
                raise ValueError(f"line {number} is in pixels; YOLO coordinates run from 0 to 1")
            yield names.get(int(fields[0]), fields[0]), [outline * shape[::-1]]
