"""Real pictures for scenes to use: backgrounds, and objects cut from a plain ground."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from linelens.arrays import Array, Grey, Rgb
from linelens.datasets.example import files_in
from linelens.errors import DatasetError
from linelens.frames.decode import read_frame
from linelens.frames.resize import within
from linelens.scenes.scene import Materials

_MOST_PER_FOLDER = 400
_BACKGROUND_SIDE = 1280
_CUTOUT_SIDE = 200


def read_materials(backgrounds: Iterable[Path], cutouts: Iterable[Path]) -> Materials:
    objects = (cut_out(picture) for picture in _pictures(cutouts, _CUTOUT_SIDE))
    return Materials(list(_pictures(backgrounds, _BACKGROUND_SIDE)), [each for each in objects if each is not None])


def _pictures(folders: Iterable[Path], longest_side: int) -> Iterable[Rgb]:
    for folder in folders:
        paths = files_in(folder / "images" if (folder / "images").is_dir() else folder)
        if not paths:
            raise DatasetError(f"{folder}: no pictures here.")
        for path in paths[:: -(-len(paths) // _MOST_PER_FOLDER)]:
            yield within(read_frame(path).rgb, longest_side)


def silhouette(picture: Rgb) -> Grey:
    """255 on the largest object on a plain ground."""
    ground = np.median(picture[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    distance = np.abs(picture - ground).max(2).astype(np.uint8)
    level = max(12, 0.6 * cv2.threshold(distance, 0, 1, cv2.THRESH_OTSU)[0])
    solid = cv2.morphologyEx(binary_fill_holes(distance > level).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    alpha: Grey = cv2.drawContours(
        np.zeros_like(solid), sorted(outlines, key=cv2.contourArea)[-1:], -1, 255, cv2.FILLED
    )
    return alpha


def cut_out(picture: Rgb) -> Array | None:
    """That object, cropped, as RGBA; None where it is not clean and compact."""
    # The outermost pixels are mixed with the old ground.
    alpha = cv2.erode(silhouette(picture), np.ones((3, 3)), borderValue=0)
    x, y, width, height = cv2.boundingRect(alpha)
    if min(width, height) < 8 or np.count_nonzero(alpha) < 0.95 * cv2.contourArea(
        cv2.convexHull(cv2.findNonZero(alpha))
    ):
        return None
    return np.dstack([picture, alpha])[y : y + height, x : x + width]
