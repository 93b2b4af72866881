"""Take each object from the look, of several at different scales, that saw it best."""

from dataclasses import dataclass, replace

import numpy as np

from linelens.arrays import Array, LabelMap
from linelens.results.findings import Findings
from linelens.results.regions import Regions
from linelens.tasks.objects.scale import LARGEST, SMALLEST

_MOST_OVERLAP = 0.25
_LEAST_SCORE = 0.85
_LEAST_SUPPORT = 0.3
"""From close by, dust and gravel look like seeds, so the look before must have had a hint of each object."""
_OVERGROWN_MISFIT = 1
_MAIN_LEAD = 0.15
"""Between two looks that suit an object about equally, the main one wins."""
_LEAST_CELLS = 4
_UNDERRATED = 0.5
"""The network gives all very large objects about the same size, so they suit the main look less than it says."""


@dataclass
class Sighting:
    """What one look found."""

    findings: Findings
    """Its labels cover `box`, at the frame's scale."""
    box: tuple[int, int, int, int]
    sizes: Array
    """Each object's width in that look, against the width that the network knows best."""
    support: Array
    """Each object's mean confidence in the look that led to this one."""
    is_overgrown: Array
    """Whether each covers far more than an object of its width can, as several that ran together do."""

    @property
    def misfits(self) -> Array:
        misfits: Array = np.abs(np.log(self.sizes)) + _OVERGROWN_MISFIT * self.is_overgrown
        return misfits

    @property
    def is_in_range(self) -> Array:
        is_in_range: Array = (self.sizes >= SMALLEST) & (self.sizes <= LARGEST) & ~self.is_overgrown
        return is_in_range


def combined(main: Sighting, others: list[Sighting], have_cells: bool = False) -> Findings:
    """The main look's objects stand where their size suited it. All others claim the rest, the best suited first.

    Where objects `have_cells`, one that the wider look sees whole comes before its pieces in the main look.
    """
    if not others:
        return main.findings
    shape = main.findings.labels.shape
    sightings = [main, *others]
    lead = np.where(main.sizes > LARGEST, -_UNDERRATED, _MAIN_LEAD)
    ranks = [np.where(main.is_in_range, -1, main.misfits - lead)]
    ranks += [np.where(_is_credible(other, shape), other.misfits, np.inf) for other in others]
    regions = [Regions.of(each.findings.labels) for each in sightings]
    if have_cells and (others[0].findings.working_scale or 1) < (main.findings.working_scale or 1):
        ranks[1][np.isfinite(ranks[1]) & _is_split(others[0], regions[0])] = -2
    claims = sorted(
        (rank, number, index) for number, own in enumerate(ranks) for index, rank in enumerate(own) if rank < np.inf
    )
    labels = np.zeros(shape, np.int32)
    taken: list[tuple[Findings, int]] = []
    for _, number, index in claims:
        sighting, own = sightings[number], regions[number]
        has_pixels = index < len(own) and own.areas[index] > 0
        if has_pixels and _claim(labels, len(taken) + 1, sighting, index + 1, own.boxes[index]):
            taken.append((sighting.findings, index))
    return replace(
        main.findings,
        labels=labels,
        scores=np.array([found.scores[index] for found, index in taken if found.scores is not None]),
        classes=main.findings.classes and [found.classes[index] for found, index in taken if found.classes],
    )


def _is_split(wider: Sighting, finer: Regions) -> Array:
    """Which objects of the wider look are plain there, though a finer look took their cells for objects."""
    x, y = finer.boxes[finer.areas > 0].reshape(-1, 2, 2).mean(1).astype(int).T
    pieces = np.bincount(wider.findings.labels[y, x], minlength=len(wider.sizes) + 1)[1:]
    is_split: Array = (pieces >= _LEAST_CELLS) & ~wider.is_overgrown
    return is_split


def _is_credible(sighting: Sighting, shape: tuple[int, ...]) -> Array:
    """Sure, hinted at in the look before, and not cut by an edge of its window that is not the frame's."""
    (x0, y0, x1, y1), labels, count = sighting.box, sighting.findings.labels, len(sighting.sizes)
    is_inner = (y0 > 0, y1 < shape[0], x0 > 0, x1 < shape[1])
    edges = (labels[0], labels[-1], labels[:, 0], labels[:, -1])
    is_cut = np.isin(
        np.arange(1, count + 1), np.concatenate([edge * inner for edge, inner in zip(edges, is_inner, strict=True)])
    )
    is_credible: Array = (
        (sighting.support > _LEAST_SUPPORT) & ~is_cut & (np.asarray(sighting.findings.scores) > _LEAST_SCORE)
    )
    return is_credible


def _claim(labels: LabelMap, new_label: int, sighting: Sighting, label: int, box: Array) -> bool:
    """Paint the object where the labels are free, unless others already hold much of it."""
    (x0, y0, x1, y1), (left, top) = box, sighting.box[:2]
    own = sighting.findings.labels[y0:y1, x0:x1] == label
    window = labels[top + y0 : top + y1, left + x0 : left + x1]
    free = own & (window == 0)
    if np.count_nonzero(free) < (1 - _MOST_OVERLAP) * np.count_nonzero(own):
        return False
    window[free] = new_label
    return True
