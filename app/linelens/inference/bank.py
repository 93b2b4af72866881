"""A bank of good parts' patches at one scale, and how far a new patch is from it.

It follows PatchCore (Roth et al., 2022), with two changes. Features are whitened, so that a change which good parts
never show counts for more than one that they often do. And a distance is divided by the bank's own spacing
there, so that what already varies among good parts, such as a stain or a glint, may vary a little more.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from linelens.arrays import Array

_PATCHES_KEPT = 2000
_LEAST_PATCHES_SEEN_FOR_ONE_KEPT = 4
_CANDIDATES = 16_000
_PROJECTED_DIMENSIONS = 32
_LEAST_VARIANCE = 1e-3
"""As a share of the mean variance. Whitening would otherwise blow up rounding errors."""
_NEIGHBOURS = 3
_SEARCHED_AT_ONCE = 1024
_SMOOTHING_PATCHES = 0.6


@dataclass(frozen=True)
class Bank:
    """All arrays are float32, for C features and N kept patches."""

    mean: Array
    whitening: Array
    """C×C."""
    patches: Array
    """N×C, whitened."""
    tolerances: Array
    """For each kept patch, the distance from it that scores 1."""

    @classmethod
    def of(cls, features: Array, rng: np.random.Generator) -> Self:
        """From the M×C features of good parts' patches."""
        mean = features.mean(0, dtype=np.float64).astype(np.float32)
        centred = features - mean
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(centred))
        whitening = (axes / np.sqrt(variances + _LEAST_VARIANCE * variances.mean() + 1e-6)).astype(np.float32)
        count = min(_PATCHES_KEPT, len(features) // _LEAST_PATCHES_SEEN_FOR_ONE_KEPT)
        # Rounded as the file will hold them.
        patches = _most_diverse(_candidates(centred @ whitening, rng), count, rng).astype(np.float16).astype(np.float32)
        norms = np.square(patches).sum(1)
        squared = np.partition(norms[:, None] + norms - 2 * patches @ patches.T, _NEIGHBOURS, axis=1)
        spacing = np.sqrt(np.maximum(squared[:, : _NEIGHBOURS + 1].sum(1) / _NEIGHBOURS, 1))
        return cls(mean, whitening, patches, spacing)

    def scores(self, features: Array) -> Array:
        """From a picture's h×w×C features, its h×w scores."""
        patches = (features.reshape(-1, len(self.mean)) - self.mean) @ self.whitening
        half_norms, nearest = np.square(self.patches).sum(1) / 2, []
        for first in range(0, len(patches), _SEARCHED_AT_ONCE):
            closeness = patches[first : first + _SEARCHED_AT_ONCE] @ self.patches.T
            closeness -= half_norms
            nearest.append(closeness.argmax(1))
        indices = np.concatenate(nearest)
        scores = np.linalg.norm(patches - self.patches[indices], axis=1) / self.tolerances[indices]
        smooth: Array = cv2.GaussianBlur(scores.reshape(features.shape[:2]), (5, 5), _SMOOTHING_PATCHES)
        return smooth


def _candidates(whitened: Array, rng: np.random.Generator) -> Array:
    """The rarest patches, and a sample of the rest. A mark that one good part alone shows must reach the bank."""
    if len(whitened) <= _CANDIDATES:
        return whitened
    order, half = np.argsort(np.einsum("ij,ij->i", whitened, whitened)), _CANDIDATES // 2
    chosen: Array = whitened[np.r_[order[-half:], rng.choice(order[:-half], half, replace=False)]]
    return chosen


def _most_diverse(patches: Array, count: int, rng: np.random.Generator) -> Array:
    """Farthest-point sampling, on a random projection for speed."""
    projected = rng.standard_normal((_PROJECTED_DIMENSIONS, patches.shape[1]), np.float32) @ patches.T
    half_norms, chosen = np.square(projected).sum(0) / 2, [0]
    gaps = np.full(len(patches), np.inf, np.float32)
    for _ in range(count - 1):
        last = chosen[-1]
        np.minimum(gaps, half_norms + half_norms[last] - projected[:, last] @ projected, out=gaps)
        gaps[last] = -np.inf
        chosen.append(int(gaps.argmax()))
    return patches[chosen]
