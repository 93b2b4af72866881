"""Mask folders: binary masks, instance maps, and masks painted in class colours."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from skimage.measure import label

from linelens.arrays import Array
from linelens.datasets.example import UNJUDGED, Example, Shape, Truth, files_in
from linelens.errors import DatasetError

MaskKind = Literal["auto", "binary", "instances", "classes"]

_UNJUDGED_IN_16_BITS = 65535
_LOOKED_AT = 24
_MOST_CLASSES = 32
_SUFFIX = re.compile(r"[_-](masks?|labels?|gt|seg)$", re.IGNORECASE)


def read_masks(images: list[Path], image_root: Path, mask_root: Path, kind: MaskKind) -> tuple[list[Example], str]:
    """The examples, and how their masks were read."""
    exact, numbered = defaultdict(list), defaultdict(list)
    for path in files_in(mask_root):
        name = path.relative_to(mask_root).with_suffix("").as_posix()
        for alias in {name, _SUFFIX.sub("", name), re.sub(r"\.\w{3,4}$", "", name)}:
            exact[alias].append(path)
        numbered[re.sub(r"_\d+$", "", name)].append(path)
    names = [image.relative_to(image_root).with_suffix("").as_posix() for image in images]
    if not any(name in exact for name in names) and any(name in numbered for name in names):
        readers = (partial(_segmentations, numbered[name], mask_root / name) for name in names)
        return list(map(Example, images, readers)), "segmentations"
    if kind == "auto":
        found = [exact[name][0] for name in names if name in exact]
        kind = _apparent_kind(found[:: max(1, len(found) // _LOOKED_AT)])
    truths = (partial(_truth, exact[name], mask_root / name, kind) for name in names)
    return list(map(Example, images, truths)), f"masks of {kind}" if kind != "binary" else "binary masks"


def _values(path: Path) -> tuple[Array, bool]:
    """One number a pixel, and whether the numbers are colours (0xRRGGBB)."""
    try:
        with Image.open(path) as file:
            # In a palette without black, entry 0 is the background, whatever colour shows it.
            is_ground = np.asarray(file) == 0 if file.mode == "P" and not _has_black(file) else None
            pixels = np.asarray(file if file.mode.startswith(("I", "L", "F")) else file.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DatasetError(f"{path}: cannot be read ({error})") from error
    if pixels.ndim == 2:
        return pixels.astype(np.int32), False
    values = pixels.astype(np.int32)
    if is_ground is not None:
        values[is_ground, :-1] = 0
    colour, alpha = values[..., :-1], values[..., -1]
    if alpha.min() == 0 < alpha.max() and not colour.any():  # Black paint on a transparent layer.
        return alpha, False
    colour *= alpha[..., None] > 127
    if (colour == colour[..., :1]).all():
        return colour[..., 0], False
    return colour[..., 0] << 16 | colour[..., 1] << 8 | colour[..., 2], True


def _has_black(file: Image.Image) -> bool:
    return not np.asarray(file.convert("RGB")).any(2).all()


def _level(values: Array, is_colour: bool) -> Array:
    return np.maximum.reduce([values >> 16, values >> 8 & 255, values & 255]) if is_colour else values


def _apparent_kind(paths: list[Path]) -> MaskKind:
    """Binary masks hold one value, perhaps with soft edges; a class recurs in many places, an instance in one."""
    seen: set[int] = set()
    owners = pieces = 0
    for path in paths:
        try:
            values, is_colour = _values(path)
        except DatasetError:
            continue  # Checking the folder reports it with all other faults.
        present = np.unique(values[values > 0])
        found = int(label(values).max())
        is_soft = not is_colour and 8 < len(present) < 256 > present[-1] > 200 and found > 4 * len(present)
        if is_soft or path.suffix.lower() in (".jpg", ".jpeg"):
            return "binary"
        seen.update(present.tolist())
        owners, pieces = owners + len(present), pieces + found
    if len(seen) <= 1:
        return "binary"
    return "classes" if len(seen) <= _MOST_CLASSES and pieces > 1.5 * owners else "instances"


def _fitting(paths: list[Path], expected: Path, shape: Shape) -> list[tuple[Array, bool]]:
    if not paths:
        raise DatasetError(f"{expected}.png is missing")
    masks = [_values(path) for path in paths]
    for path, (values, _) in zip(paths, masks, strict=True):
        if values.shape != shape:
            raise DatasetError(f"{path} is {values.shape[1]}×{values.shape[0]}, but its frame is {shape[1]}×{shape[0]}")
    return masks


def _segmentations(paths: list[Path], expected: Path, shape: Shape) -> Truth:
    return Truth(segmentations=[values for values, _ in _fitting(paths, expected, shape)])


def _truth(paths: list[Path], expected: Path, kind: MaskKind, shape: Shape) -> Truth:
    if len(paths) > 1:
        raise DatasetError(f"{paths[0]} and {paths[1].name} are masks of the same frame; remove one")
    ((values, is_colour),) = _fitting(paths, expected, shape)
    if kind == "binary":
        level = _level(values, is_colour)
        # An empty JPEG mask holds faint noise, which half of its own maximum would promote to objects.
        top = 255 if paths[0].suffix.lower() in (".jpg", ".jpeg") else level.max()
        return Truth(label(level > top / 2).astype(np.int32))
    unjudged = (values == _UNJUDGED_IN_16_BITS) & (not is_colour)
    values[unjudged] = 0
    if kind == "instances":
        present = np.union1d(values, [0])
        labels, classes = np.searchsorted(present, values), []
    else:
        labels = label(values)
        value_of = np.zeros(labels.max() + 1, np.int32)
        value_of[labels] = values
        classes = [f"#{value:06x}" if is_colour else str(value) for value in value_of[1:]]
    return Truth(np.where(unjudged, UNJUDGED, labels).astype(np.int32), classes)
