"""Regions by thresholds on the grey level."""

from typing import Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator
from scipy.ndimage import gaussian_filter1d
from scipy.special import xlogy
from skimage.filters import threshold_isodata, threshold_multiotsu, threshold_otsu

from linelens.arrays import Array
from linelens.frames.frame import Frame
from linelens.frames.levels import histogram
from linelens.results.findings import Findings
from linelens.tasks.regions.options import PolarOptions

_NEEDS = {"fixed": {"level"}, "band": {"low", "high"}}
_TAKES = _NEEDS | {"multilevel": {"classes"}, "local": {"window", "offset"}}


class ThresholdOptions(PolarOptions):
    rule: Literal["otsu", "fixed", "band", "valley", "iterative", "multilevel", "entropy", "local"] = "otsu"
    """How the threshold is chosen."""
    level: int | None = Field(None, ge=0, le=255)
    """For the rule fixed."""
    low: int | None = Field(None, ge=0, le=255)
    """For the rule band."""
    high: int | None = Field(None, ge=0, le=255)
    """For the rule band."""
    classes: int = Field(3, ge=2, le=4)
    """For the rule multilevel."""
    window: int = Field(51, ge=3, le=2001)
    """For the rule local: the side of the neighbourhood."""
    offset: float = Field(8, ge=0, le=255)
    """For the rule local: how far objects stand out from its mean."""

    @model_validator(mode="after")
    def _fit_the_rule(self) -> Self:
        if missing := [name for name in sorted(_NEEDS.get(self.rule, ())) if getattr(self, name) is None]:
            raise ValueError(f"rule={self.rule} needs {' and '.join(missing)}.")
        for rule, names in _TAKES.items():
            if rule != self.rule and (stray := names & self.model_fields_set):
                raise ValueError(f"{min(stray)} goes with rule={rule}, not rule={self.rule}.")
        return self


def find(frame: Frame, options: ThresholdOptions) -> Findings:
    grey = options.smoothed(frame.grey)
    counts = histogram(grey)
    if options.rule == "band":
        return options.objects(cv2.inRange(grey, options.low, options.high) > 0)
    if options.rule == "local":
        excess = grey - cv2.blur(grey.astype(np.float32), (options.window,) * 2)
        # Objects are the smaller part of their neighbourhood, so they depart further from its mean.
        is_dark = options.polarity == "dark" or (options.polarity == "auto" and (excess**3).mean() < 0)
        return options.objects((-excess if is_dark else excess) > options.offset)
    if options.rule == "multilevel":
        classes = min(options.classes, int(np.count_nonzero(counts)))
        levels = threshold_multiotsu(hist=counts, classes=classes) if classes > 1 else []
        return options.partition(np.searchsorted(levels, grey))
    if options.level is None and np.count_nonzero(counts) < 2:
        return options.objects(np.zeros(grey.shape, bool))
    level = _RULES[options.rule](counts) if options.level is None else options.level
    findings = options.objects(options.side(grey > level))
    findings.summary["level"] = int(level)
    return findings


def _valley(counts: Array) -> int:
    """The lowest point between the histogram's two most prominent peaks."""
    smooth = gaussian_filter1d(counts.astype(float), 3, mode="constant")
    top = int(smooth.argmax())
    passes = np.r_[np.minimum.accumulate(smooth[top::-1])[:0:-1], np.minimum.accumulate(smooth[top:])]
    first, last = sorted((top, int((smooth - passes).argmax())))
    between = smooth[first : last + 1]
    return int(first + np.flatnonzero(between == between.min()).mean())


def _most_entropy(counts: Array) -> int:
    """Kapur, Sahoo and Wong (1985)."""
    below, sums = np.cumsum(counts)[:-1], np.cumsum(xlogy(counts, counts))
    sides = ((below, sums[:-1]), (counts.sum() - below, sums[-1] - sums[:-1]))
    entropy = sum(np.where(total > 0, np.log(total.clip(1)) - part / total.clip(1), -np.inf) for total, part in sides)
    return int(np.argmax(entropy))


_RULES = {
    "otsu": lambda counts: threshold_otsu(hist=counts),
    "iterative": lambda counts: threshold_isodata(hist=counts),
    "valley": _valley,
    "entropy": _most_entropy,
}
