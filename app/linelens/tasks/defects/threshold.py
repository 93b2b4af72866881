"""Choose a taught model's threshold from the scores of held-out parts: good ones, scratched ones and bad ones.

Good parts alone cannot say what a false alarm buys. So a faint scratch is drawn on some. Where it stands far above
the good parts, the threshold passes nearly all of them. Where it hides among their own marks, real defects will too,
and the threshold comes down, since a missed bad part is worse than a false alarm.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from linelens.arrays import Array, Grey, Rgb

_LEAST_PASSED, _MOST_PASSED = 0.75, 0.95
"""Shares of the held-out good parts. The whole bank knows more, and passes more of new ones."""
_MARGIN = 1.03
"""A known bad part, and the median scratched one, is to score this much."""
_SCRATCH_PX = 60
_SCRATCH_LEVELS = 40
"""Before the blur of a lens, which leaves about half."""
_DARK_LEVEL = 80
"""A scratch is bright on a surface that is darker than this, and dark on others."""


def scratched(picture: Grey | Rgb, rng: np.random.Generator) -> Grey | Rgb:
    """With a faint, straight scratch somewhere around its middle."""
    middle, angle = rng.uniform(0.25, 0.75, 2) * picture.shape[1::-1], rng.uniform(0, np.pi)
    ends = middle + np.outer((-0.5, 0.5), (np.cos(angle), np.sin(angle))) * _SCRATCH_PX
    start, end = ends.astype(int).tolist()
    line = cv2.line(np.zeros_like(picture), start, end, (_SCRATCH_LEVELS,) * 3, 1, cv2.LINE_AA)
    draw = cv2.add if picture[line > 0].mean() < _DARK_LEVEL else cv2.subtract
    marked: Grey | Rgb = draw(picture, cv2.GaussianBlur(line, (0, 0), 0.8))
    return marked


def choose_threshold(good: Array, scratches: Array, bad: Sequence[float]) -> float:
    """It is at least 1, the banks' own tolerance, so that teaching from identical frames makes no defect of noise."""
    lowest, highest = np.maximum(np.quantile(good, (_LEAST_PASSED, _MOST_PASSED)), 1)
    # The worst of a few parts says less about the next ones than the worst of many.
    allowance = 1 + 1 / len(good)
    usual = np.clip(np.median(scratches) / _MARGIN, lowest * allowance, highest * allowance)
    return float(min([usual, *(score / _MARGIN for score in bad if score / _MARGIN >= lowest)]))
