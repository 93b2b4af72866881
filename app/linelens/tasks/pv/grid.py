"""The cells of modules in an electroluminescence image: find each module's corners, then count its gaps."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Literal

import cv2
import numpy as np
from pydantic import Field
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from linelens.arrays import Array, Grey
from linelens.frames.frame import Frame
from linelens.frames.resize import scaled
from linelens.results.findings import Findings
from linelens.results.rectangles import from_top_left
from linelens.tasks.pv.options import PvOptions
from linelens.tasks.pv.quads import axes_of, paint
from linelens.tasks.pv.tables import place_facts

_WORKING_SIDE = 1200
_MOST_LINES = 30
_UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
_LEAST_FIT = 0.2


class GridOptions(PvOptions):
    target: Literal["cells"] = "cells"
    """The modules of an array, or the cells of an electroluminescence image."""
    rows: int | None = Field(None, ge=1, le=100)
    """Rows of cells, as the picture shows them; by default counted."""
    columns: int | None = Field(None, ge=1, le=100)
    """Columns of cells; likewise."""


class _Axis:
    """The evidence for gaps between cells, along one side of a rectified module."""

    def __init__(self, levels: Array, coarseness: int) -> None:
        """Gaps are columns of `levels`, which are logarithms."""
        self.length = levels.shape[1]
        reach = max(3, round(coarseness * max(levels.shape) / 110)) | 1
        lines = cv2.morphologyEx(levels, cv2.MORPH_BLACKHAT, np.ones((1, 2 * reach + 1), np.uint8))
        # A lens bends the lines, so each stretch may lie a little to one side.
        lines = cv2.dilate(cv2.resize(lines, (self.length, 24), interpolation=cv2.INTER_AREA), np.ones((1, 3)))
        darkness = gaussian_filter1d(np.median(lines, axis=0), 1)
        darkness -= np.percentile(darkness, 30)
        self.darkness = darkness / max(np.percentile(darkness[reach:-reach], 99), 0.04)
        # Cells differ in brightness, which steps at a gap and not at a busbar.
        closed = cv2.blur(levels, (reach, 2 * reach))
        steps = np.abs(np.roll(closed, 2 * reach, 1) - np.roll(closed, -2 * reach, 1))
        self.steps = np.minimum(steps, 0.3).mean(0)

    def _at(self, profile: Array, count: int) -> Array:
        slack = 2 * max(1, round(0.05 * self.length / count)) + 1
        found: Array = maximum_filter1d(profile, slack)[np.arange(1, count) * self.length // count]
        return found

    def fit(self, count: int) -> float:
        """Near 1 where a dark line lies at each of that many equal divisions."""
        return float(np.percentile(np.minimum(self._at(self.darkness, count), 0.8), 20)) if count > 1 else _LEAST_FIT

    def is_halved(self, count: int) -> bool:
        """Whether the line across each cell's middle is a cut, and not a busbar among others."""
        if self.length < 16 * count:
            return False
        lines, steps = (self._at(profile, 2 * count) for profile in (self.darkness, self.steps))
        between = np.interp(
            (np.arange(2 * count)[:, None] + np.linspace(0.15, 0.85, 30)) * self.length / (2 * count),
            np.arange(self.length),
            self.darkness,
        )
        middle = np.median(lines[::2])
        return bool(
            middle > 0.35 and np.median(between.max(1)) < 0.5 * middle and steps[::2].mean() > 0.5 * steps.mean()
        )

    def lines(self, count: int) -> Array:
        """From 0 to 1, each moved to the darkest line near its equal division."""
        pitch, positions = self.length / count, np.arange(self.length) + 0.5
        inner = [
            positions[(self.darkness + 0.05 - 40 * ((positions - place * pitch) / pitch) ** 2).argmax()]
            for place in range(1, count)
        ]
        shares: Array = np.array([0, *inner, self.length]) / self.length
        return shares


def find(frame: Frame, options: GridOptions) -> Findings:
    scale = min(1, _WORKING_SIDE / max(frame.grey.shape))
    grey, quads = scaled(frame.grey, scale), []
    places: list[tuple[int, int, int]] = []
    # A test module of a few cells has gaps that are wide for its size.
    for coarseness in (1, 3):
        modules = (_cells(grey, corners, coarseness, options) for corners in _modules(grey, coarseness))
        for table, cells in enumerate(filter(None, modules), 1):
            quads += [quad * np.divide(frame.grey.shape, grey.shape)[::-1] for quad in cells.values()]
            places += [(table, *cell) for cell in cells]
        if quads:
            break
    labels = np.zeros(frame.grey.shape, np.int32)
    paint(labels, np.reshape(quads, (-1, 4, 2)), np.arange(1, len(quads) + 1))
    return Findings(
        labels,
        outlines=quads,
        facts=place_facts(places, [False] * len(quads)),
        summary={"gaps": []},
        working_scale=scale,
    )


def _modules(grey: Grey, coarseness: int) -> Iterator[Array]:
    """The corners of each glowing area, from left to right."""
    smooth = cv2.medianBlur(grey, 5)
    level = cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)[0]
    dark, bright = (
        float(np.median(part)) if part.size else 0 for part in (smooth[smooth <= level], smooth[smooth > level])
    )
    if bright - dark < 12:
        return
    # Where the module fills the frame, the darker class is its own duller cells.
    dark = min(dark, float(np.percentile(smooth, 1)) + 0.15 * bright)
    lit = cv2.morphologyEx((smooth > dark + 0.3 * (bright - dark)).view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7)))
    reach = coarseness * max(grey.shape) // 60 + 1
    closed = cv2.morphologyEx(np.pad(lit, reach), cv2.MORPH_CLOSE, np.ones((2 * reach + 1,) * 2))[
        reach:-reach, reach:-reach
    ]
    hulls = [cv2.convexHull(each) for each in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]
    least = max([0.02 * grey.size, 1000, *(0.2 * cv2.contourArea(hull) for hull in hulls)])
    for hull in sorted(
        (hull for hull in hulls if cv2.contourArea(hull) > least and len(hull) >= 4),
        key=lambda hull: hull[..., 0].mean(),
    ):
        corners = cv2.approxPolyN(hull.astype(np.float32), 4, ensure_convex=True).reshape(-1, 2).astype(float) + 0.5
        if len(corners) == 4 and cv2.contourArea(hull) > 0.88 * abs(area := np.linalg.det(axes_of(corners[None])[0])):
            yield from_top_left(corners[None, :: 1 if area > 0 else -1])[0]


def _cells(grey: Grey, corners: Array, coarseness: int, options: GridOptions) -> dict[tuple[int, int], Array]:
    width, height = np.maximum(np.linalg.norm(axes_of(corners[None])[0], axis=1).astype(int), 32)
    to_frame = cv2.getPerspectiveTransform(_UNIT_SQUARE, corners.astype(np.float32))
    to_pixels = (
        np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
        @ to_frame
        @ np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    )
    flat = cv2.warpPerspective(
        grey,
        to_pixels,
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    levels = np.log(flat.astype(np.float32) + 0.2 * np.float32(flat.mean()) + 1)
    across, down = _Axis(levels, coarseness), _Axis(np.ascontiguousarray(levels.T), coarseness)
    rows, columns = _counts(down, across, options)
    cells = {}
    for (row, (top, bottom)), (column, (left, right)) in (
        product(enumerate(pairwise(down.lines(rows)), 1), enumerate(pairwise(across.lines(columns)), 1)) if rows else ()
    ):
        square = np.array([[(left, top), (right, top), (right, bottom), (left, bottom)]])
        cells[row, column] = cv2.perspectiveTransform(square, to_frame)[0]
    return cells


def _counts(down: _Axis, across: _Axis, options: GridOptions) -> tuple[int, int]:
    """The finest grid of square cells whose lines are all there; then, whether the cells are cut in half."""
    if options.rows and options.columns:
        return options.rows, options.columns
    fits = [
        {given: 0.8}
        if given
        else {count: axis.fit(count) for count in range(1, min(_MOST_LINES, axis.length // 12) + 1)}
        for axis, given in ((down, options.rows), (across, options.columns))
    ]

    def merit(counts: tuple[int, ...]) -> float:
        oblong = np.log(down.length / counts[0] * counts[1] / across.length)
        # A given count may be of half cells.
        off_square = min(
            abs(oblong),
            abs(oblong + np.log(2)) if options.rows else 9,
            abs(oblong - np.log(2)) if options.columns else 9,
        )
        weaker, stronger = sorted((fits[0][counts[0]], fits[1][counts[1]]))
        return float(weaker + 0.3 * stronger - 5 * off_square**2 + 0.07 * np.log(counts[0] * counts[1]))

    rows, columns = max(product(*fits), key=merit)
    if min(fits[0][rows], fits[1][columns]) < _LEAST_FIT or rows * columns == 1:
        return 0, 0
    if not options.rows and down.is_halved(rows):
        return 2 * rows, columns
    return rows, 2 * columns if not options.columns and across.is_halved(columns) else columns
