"""The centre lines of cracks: a thinned mask, cut at its junctions and rid of spurs."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from skimage.morphology import skeletonize

from linelens.arrays import Array, LabelMap, Mask, Points
from linelens.results.labels import pieces_of, relabelled

_AROUND = np.ones((3, 3), np.uint8)
_PINHOLE_PX = 40


@dataclass
class Line:
    """From an end or a junction to the next."""

    label: int
    points: Points
    """About a pixel apart."""
    half_widths: Array
    """Of the mask, at each point."""
    junctions: tuple[int, int]
    """The junction at each end, or 0 where the end is free."""


def centre_lines(labels: LabelMap) -> list[Line]:
    """One line at least for each label."""
    mask = labels > 0
    holes, _ = pieces_of(~mask, 4)
    solid = mask | (relabelled(holes, np.bincount(holes.ravel())[1:] < _PINHOLE_PX) > 0)
    depth = np.minimum(cv2.distanceTransform(solid.view(np.uint8), cv2.DIST_L2, 3), max(mask.shape))
    skeleton = skeletonize(solid)
    for _ in range(3):
        paths, junctions = _paths(skeleton)
        spurs = _spurs(paths, junctions, depth)
        if not spurs:
            break
        for spur in spurs:
            skeleton[spur[:, 1], spur[:, 0]] = False
        skeleton = skeletonize(skeleton)
    else:
        paths, junctions = _paths(skeleton)
    lines = [line for path in paths if (line := _line(path, junctions, labels, depth)).label]
    for label in set(range(1, labels.max() + 1)) - {line.label for line in lines}:
        lines.append(_line(np.argwhere(labels == label)[:1, ::-1], junctions, labels, depth))
    return lines


def _paths(skeleton: Mask) -> tuple[list[Array], LabelMap]:
    """The pixels of each stretch, in order, and a map that numbers the surroundings of each junction."""
    thin = skeleton.view(np.uint8)
    is_junction = skeleton & (cv2.filter2D(thin, -1, _AROUND, borderType=cv2.BORDER_CONSTANT) > 3)
    stretches = (skeleton & ~is_junction).view(np.uint8)
    is_end = cv2.filter2D(stretches, -1, _AROUND, borderType=cv2.BORDER_CONSTANT) <= 2
    contours, nesting = cv2.findContours(stretches, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    paths = []
    for index, contour in enumerate(contours):
        if nesting[0, index, 3] < 0:
            # A contour runs out along a thin line and back again, but only once around a ring.
            pixels = contour[:, 0]
            ends = np.flatnonzero(is_end[pixels[:, 1], pixels[:, 0]])
            paths.append(np.roll(pixels, -ends[0], 0)[: len(pixels) // 2 + 1] if len(ends) else pixels)
    return paths, pieces_of(cv2.dilate(is_junction.view(np.uint8), _AROUND) > 0)[0]


def _ends(path: Array, plane: Array) -> tuple[int, int]:
    return int(plane[path[0, 1], path[0, 0]]), int(plane[path[-1, 1], path[-1, 0]])


def _spurs(paths: list[Array], junctions: LabelMap, depth: Array) -> list[Array]:
    """Side twigs no longer than the crack is wide come from its rough banks."""
    twigs = (path for path in paths if _ends(path, junctions).count(0) == 1)
    return [twig for twig in twigs if len(twig) < 6 + 3 * max(_ends(twig, depth))]


def _line(path: Array, junctions: LabelMap, labels: LabelMap, depth: Array) -> Line:
    x, y = path.T
    half_widths, at_junction = depth[y, x], _ends(path, junctions)
    # Smoothing takes out the pixel steps, which would add up to 8% to the length. Odd mirroring keeps the ends.
    sigma = 1.5 + 0.3 * float(half_widths.mean())
    margin = int(4 * sigma) + 1
    padded = np.pad(path + 0.5, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    points = gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]
    if len(points) > 1:
        # Thinning stops half a width short of a free end, and a junction's own pixel is in no stretch.
        for end, inner, junction in (
            (0, min(4, len(points) - 1), at_junction[0]),
            (-1, -min(5, len(points)), at_junction[1]),
        ):
            outward = points[end] - points[inner]
            reach = 1.2 if junction else max(half_widths[end] - 0.5, 0)
            points[end] += outward * reach / max(np.hypot(*outward), 1e-6)
    return Line(int(labels[y, x].max()), points.clip(0, labels.shape[::-1]), half_widths, at_junction)
