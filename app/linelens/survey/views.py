"""What a survey keeps of each frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Points
from linelens.frames.resize import scaled
from linelens.survey.pose import Pose
from linelens.tasks.pv.quads import axes_of

_FEATURE_SIDE = 640
_DETAIL_SIDE = 320
_MOST_FEATURES = 900
_FEATURE_GRID = 6


@dataclass(frozen=True)
class Seen:
    """The modules of a frame. Coordinates are its pixels."""

    quads: Array
    """N×4×2: the corners of the modules that the frame does not cut."""
    is_judged: Array
    """N: whether the module got a `fault`, be it `none`."""
    faults: dict[int, Mapping[str, Any]]
    """The components that have a fault, by their index in `quads`."""


@dataclass(frozen=True)
class View(Seen):
    name: str
    size: tuple[int, int]
    """Width, height."""
    keypoints: Points
    descriptors: Array
    """K×128 uint8, of SIFT."""
    detail: Grey
    """A small copy of the frame at even local contrast, around 128."""
    pose: Pose | None

    @cached_property
    def centres(self) -> Points:
        centres: Points = self.quads.mean(1)
        return centres

    @cached_property
    def axes(self) -> Array:
        """N×2×2: each module's top and left side, as vectors."""
        return axes_of(self.quads)

    @property
    def to_detail(self) -> Array:
        """3×3, from the frame's coordinates to the indices of `detail`."""
        x, y = np.divide(self.detail.shape[::-1], self.size)
        return np.array([[x, 0, -0.5], [0, y, -0.5], [0, 0, 1]])


def seen_in(components: list[Mapping[str, Any]], is_usable: bool = True) -> Seen:
    """A frame that is not usable, such as a blurred one, may show a fault but proves no module sound."""
    whole = [each for each in components if not each["truncated"] or _has_fault(each)]
    return Seen(
        np.reshape([each["measurements"]["corners"] for each in whole], (-1, 4, 2)).astype(float),
        np.array(
            [_has_fault(each) or (is_usable and each["measurements"].get("fault") == "none") for each in whole], bool
        ),
        {
            index: {"id": each["id"], **each["measurements"], "crop_png": None}
            for index, each in enumerate(whole)
            if _has_fault(each)
        },
    )


def view_of(name: str, grey: Grey, seen: Seen, pose: Pose | None) -> View:
    scale = min(1, _FEATURE_SIDE / max(grey.shape))
    even = _evened(scaled(grey, scale))
    keypoints, descriptors = _features(even)
    return View(
        **vars(seen),
        name=name,
        size=(grey.shape[1], grey.shape[0]),
        keypoints=(keypoints + 0.5) / scale,
        descriptors=descriptors,
        detail=scaled(even, min(1, _DETAIL_SIDE / max(even.shape))),
        pose=pose,
    )


def _has_fault(component: Mapping[str, Any]) -> bool:
    return component["measurements"].get("fault") not in (None, "none")


def _evened(grey: Grey) -> Grey:
    """A thermal camera changes its gain from frame to frame, and faint marks tell one module from the next."""
    picture = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    detail = picture - cv2.blur(picture, (31, 31))
    even: Grey = cv2.convertScaleAbs(np.maximum(detail / (cv2.blur(np.abs(detail), (21, 21)) + 1.5) * 45 + 128, 0))
    return even


def _features(even: Grey) -> tuple[Points, Array]:
    """The strongest of each part of the picture, so that the modules' corners, all alike, do not take every place."""
    sift = cv2.SIFT.create(3 * _MOST_FEATURES, enable_precise_upscale=True)
    found, descriptors = sift.detectAndCompute(even, None)
    if not found:
        return np.zeros((0, 2)), np.zeros((0, 128), np.uint8)
    points = np.array([each.pt for each in found])
    tiles = (points * _FEATURE_GRID // even.shape[::-1]) @ (1, _FEATURE_GRID)
    order = np.lexsort(([-each.response * each.size**0.5 for each in found], tiles))
    ranks = np.arange(len(order)) - np.searchsorted(tiles[order], tiles[order])
    kept = order[np.argsort(ranks, kind="stable")[:_MOST_FEATURES]]
    return points[kept], descriptors[kept].astype(np.uint8)
