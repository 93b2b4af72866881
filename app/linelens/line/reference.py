"""Find where a part lies, by comparing a frame with a reference frame of it."""

import cv2
import numpy as np

from linelens.arrays import Array, Grey
from linelens.errors import RecipeError, UnseenPartError
from linelens.frames.frame import Frame
from linelens.frames.placement import AS_IT_IS, cut_out, placed, shifted
from linelens.frames.region import Region, box_corners
from linelens.frames.resize import scaled

_SEARCH_PX, _REFINE_PX, _POLISH_PX = 40, 200, 500
"""The side of a square with the area to which the part is shrunk, in each of the three steps."""
_REFINE_MARGIN_PX = 24
_TURNS = np.radians(np.arange(0, 360, 7.5))
_CANDIDATES = 4
_LEAST_MATCH = 0.75
_CLEARLY_BETTER = 0.01


class Reference:
    """The part may shift, and turn by any angle; its scale is the camera's and does not change."""

    def __init__(self, frame: Frame, regions: list[Region | None], is_gauged: bool) -> None:
        """`regions` must stay in view; None stands for the whole part. `is_gauged` asks for a finer, slower fit."""
        self._is_gauged = is_gauged
        self.size, edges = (frame.width, frame.height), _strong_edges(frame.grey)
        x0, y0, x1, y1 = self._box = _part_box(edges, self.size)
        self.corners = np.array(box_corners(*self._box), float)
        """Of a box around the part."""
        part = edges.clip((x0, y0), (x1, y1))
        self._needed = np.concatenate([np.array(region.outline) if region else part for region in regions])
        self._part = frame.grey[y0:y1, x0:x1]

    def locate(self, frame: Frame) -> Array:
        """The placement of the reference's coordinates in the frame.

        1. A small copy of the part is matched at every turn, by normalised correlation.
        2. The best few are refined by ECC (Evangelidis and Psarakis, 2008), and the best of those is taken.
        3. For gauging, that one is refined once more, at a finer scale.
        """
        refined = [self._refined(frame.grey, guess) for guess in self._guesses(frame.grey)]
        match = max(score for score, _ in refined)
        if match < _LEAST_MATCH:
            raise UnseenPartError(
                "part_absent",
                f"The part is not in the frame: the best match with the reference is {match:.2f}, under "
                f"{_LEAST_MATCH}.",
            )
        # A symmetric part fits in several ways, of which the least turned is the likeliest.
        best = max((each for score, each in refined if score > match - _CLEARLY_BETTER), key=lambda each: each[0, 0])
        best = self._polished(frame.grey, best) if self._is_gauged else best
        placement = shifted(best, -self._box[0], -self._box[1])
        needed = placed(self._needed, placement)
        if (needed < -2).any() or (needed > np.add(self.size, 2)).any():
            raise UnseenPartError("part_out_of_view", "The part lies so that some of its region is outside the frame.")
        return placement

    def _guesses(self, grey: Grey) -> list[Array]:
        """The best turns and shifts at a coarse scale."""
        scale = min(1, _SEARCH_PX / np.sqrt(self._part.size))
        part, small = (cv2.GaussianBlur(scaled(each, scale), (0, 0), 0.8) for each in (self._part, grey))
        side = int(np.hypot(*small.shape)) + 2
        guesses = []
        for turn in _TURNS:
            rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
            upright = np.c_[rotation, np.array(small.shape[::-1]) / 2 - rotation @ (side / 2, side / 2)]
            turned = cut_out(small, upright, (side, side))
            _, score, _, corner = cv2.minMaxLoc(cv2.matchTemplate(turned, part, cv2.TM_CCOEFF_NORMED))
            guesses.append((score, shifted(upright, *corner) / (1, 1, scale)))
        scores = np.array([score for score, _ in guesses])
        peaks = np.flatnonzero((scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1)))
        return [guesses[index][1] for index in sorted(peaks, key=lambda index: -scores[index])[:_CANDIDATES]]

    def _refined(self, grey: Grey, guess: Array) -> tuple[float, Array]:
        scale = min(1, _REFINE_PX / np.sqrt(self._part.size))
        part, small_guess = scaled(self._part, scale), guess * (1, 1, scale)
        # OpenCV's refinement knows no turn past a right angle, so it gets the frame already turned.
        around = shifted(small_guess, -_REFINE_MARGIN_PX, -_REFINE_MARGIN_PX)
        upright = cut_out(scaled(grey, scale), around, tuple(np.add(part.shape[::-1], 2 * _REFINE_MARGIN_PX)))
        start = shifted(AS_IT_IS, _REFINE_MARGIN_PX, _REFINE_MARGIN_PX)
        score, within = _aligned(part, upright, start, steps=30, precision=1e-4)
        return score, around @ np.r_[within, [(0, 0, 1)]] / (1, 1, scale)

    def _polished(self, grey: Grey, found: Array) -> Array:
        """The frame is cut out as the part was, so that shrinking rounds both alike."""
        scale, cut = min(1, _POLISH_PX / np.sqrt(self._part.size)), cut_out(grey, found, self._part.shape[::-1])
        _, within = _aligned(scaled(self._part, scale), scaled(cut, scale), AS_IT_IS, steps=5, precision=1e-6)
        polished: Array = found @ np.r_[within / (1, 1, scale), [(0, 0, 1)]]
        return polished


def _aligned(part: Grey, picture: Grey, start: Array, steps: int, precision: float) -> tuple[float, Array]:
    """The correlation, and the part's placement in the picture. `start` is a shift."""
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, precision)
    try:
        score, found = cv2.findTransformECC(part, picture, start.astype(np.float32), cv2.MOTION_EUCLIDEAN, until)
    except cv2.error:  # It does not converge where nothing resembles the part.
        return 0, start
    # From OpenCV's coordinates, in which the first pixel's centre is 0.
    return score, shifted(found, -0.5, -0.5) + np.array([[0, 0, 0.5]] * 2)


def _strong_edges(grey: Grey) -> Array:
    """The corners of their convex hull."""
    scale = min(1, 256 / max(grey.shape))
    edges = cv2.morphologyEx(cv2.GaussianBlur(scaled(grey, scale), (0, 0), 1.5), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    if edges.max() < 4 or min(edges.shape) < 16:
        raise RecipeError("reference: the frame shows no edges to align to")
    corners: Array = (cv2.convexHull(cv2.findNonZero((edges > 0.4 * edges.max()).view(np.uint8))) + 0.5) / scale
    return corners.reshape(-1, 2)


def _part_box(edges: Array, frame_size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Around the edges, with some of the ground."""
    margin = 0.1 * np.ptp(edges, axis=0).min() + 0.01 * max(frame_size)
    box = np.r_[edges.min(0) - margin, edges.max(0) + margin]
    # A part that fills the frame is matched by its middle, which stays in view when it shifts.
    size = np.tile(frame_size, 2)
    x0, y0, x1, y1 = (
        np.clip(
            box,
            np.minimum(0.1 * size, np.tile(box[2:], 2) - 16).clip(0),
            np.maximum(0.9 * size, np.tile(box[:2], 2) + 16),
        )
        .astype(int)
        .tolist()
    )
    return x0, y0, x1, y1
