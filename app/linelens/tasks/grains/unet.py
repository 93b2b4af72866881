"""Grains by a U-Net."""

import numpy as np

from linelens.frames.frame import Frame
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.regions import Regions
from linelens.tasks.grains.options import UnetOptions
from linelens.tasks.objects import unet

_FAINT_SCORE = 0.88
_SPECK_AREA = 0.4
"""Against the median object."""


def find(frame: Frame, options: UnetOptions, model: Model) -> Findings:
    """The U-Net's objects, without dust."""
    return without_dust(unet.find(frame, options, model))


def without_dust(found: Findings) -> Findings:
    """Dust is both small and faint; a broken kernel is small but plain."""
    if found.scores is None or not (is_faint := found.scores < _FAINT_SCORE).any():
        return found
    areas = np.zeros(len(is_faint))
    own = Regions.of(found.labels).areas
    areas[: len(own)] = own
    return found.only(~is_faint | (areas >= _SPECK_AREA * np.median(areas)))
