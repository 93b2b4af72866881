"""The ways to divide one axis of a module into cells, and the evidence for each."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from linelens.arrays import Array
from linelens.cores import kernel
from linelens.tasks.pv.grid.profiles import Profile

_LEAST_PITCH_PX = 8
_MOST_CELLS = 64
_MOST_PITCHES = 14
_PITCH_TOLERANCE = 0.03
_SAMPLES = 48
_INTERIOR = slice(_SAMPLES // 6, -_SAMPLES // 6)
_END_REACHES = np.linspace(0.08, 0.4, 8)
"""In pitches, to either side of a run's end."""
_LEAST_STEP = 0.004
"""Smaller steps of brightness are noise."""


@dataclass(frozen=True)
class Chain:
    """Cells of one pitch along an axis, in runs with dark stretches between them."""

    pitch: float
    cells: Array
    """N×2: where each cell starts and ends."""
    gaps: float
    """0 to 1: how dark the fainter lines between cells are."""
    cover: float
    """0 to 1: how much of the glow lies in cells."""
    ends: float
    """-1 to 1: whether the glow stops where the runs do."""
    likeness: float
    """-1 to 1: how alike the cells' patterns of lines are."""
    steps: float
    """-1 to 1: whether the brightness steps between cells, more than anywhere within them."""
    inner_lines: float
    """0 to 1: how dark the boldest line within the usual cell is."""


def chains_of(profile: Profile) -> list[Chain]:
    """One for each pitch at which the profile repeats."""
    presence = profile.presence
    gaps = np.maximum(maximum_filter1d(profile.lines, 3), 1 - presence)
    chains, by_reach = [], {}
    for pitch in _pitches(gaps[slice(*profile.span)], presence[slice(*profile.span)]):
        if (reach := int(pitch / 7)) not in by_reach:
            by_reach[reach] = _steps_and_joints(profile, gaps, reach)
        steps, joints = by_reach[reach]
        # A cell may reach beyond the picture.
        margin = int(pitch) + 1
        cells = _best_cells(_padded(joints, margin, 1), _padded(presence, margin, 0), pitch) - margin + 0.5
        if chain := _weighed(profile, gaps, steps, pitch, cells):
            chains.append(chain)
    return chains


def _steps_and_joints(profile: Profile, gaps: Array, reach: int) -> tuple[Array, Array]:
    """The steps in brightness, and how much each place looks like a joint between cells."""
    steps = profile.steps(reach)
    # Busbars may be bolder than the gaps, but the brightness does not step at them.
    ranked = np.sort(steps[slice(*profile.span)])
    usual, high = np.interp(np.multiply((0.3, 0.92), len(ranked) - 1), np.arange(len(ranked)), ranked)
    stepping = np.clip((steps - usual) / max(high - usual, 2 * _LEAST_STEP), 0, 1)
    return steps, np.maximum(gaps * (0.6 + 0.4 * stepping) + 0.2 * stepping, 1 - profile.presence)


def _padded(values: Array, margin: int, level: float) -> Array:
    rim = np.full(margin, level, values.dtype)
    return np.concatenate([rim, values, rim])


def _pitches(gaps: Array, presence: Array) -> Array:
    """The highest peaks of the autocorrelation, in which wide dark stretches have little say."""
    length = len(gaps)
    weights = 0.1 + gaussian_filter1d(presence, length / 100) ** 2
    usual = gaussian_filter1d(gaps * weights, length / 40) / gaussian_filter1d(weights, length / 40)
    fine = (gaps - usual) * weights
    likeness = gaussian_filter1d(np.correlate(fine, fine, "full")[length - 1 :], 1)
    lags = np.arange(max(_LEAST_PITCH_PX, length // _MOST_CELLS), int(0.6 * length))
    lags = lags[(likeness[lags] > likeness[lags - 1]) & (likeness[lags] >= likeness[lags + 1]) & (likeness[lags] > 0)]
    lags = lags[np.argsort(-likeness[lags])[:_MOST_PITCHES]]
    before, at, after = likeness[lags - 1], likeness[lags], likeness[lags + 1]
    pitches: Array = lags + (after - before) / (2 * (2 * at - before - after))
    return pitches


@kernel
def _best_cells(gaps: Array, presence: Array, pitch: float) -> Array:
    """N×2, by dynamic programming: the cells that cover most glow and end on the darkest lines."""
    run_cost, length, rim = 0.25, len(gaps), int(pitch / 10)
    slack = _PITCH_TOLERANCE * pitch + 1
    covered = np.cumsum(presence)
    # The best merit up to each place: with a cell ending just there, and with any last cell.
    ending, free = np.full(length, -np.inf), np.zeros(length)
    starts, last_ends = np.zeros(length, np.int64), np.full(length, -1)
    for end in range(1, length):
        for start in range(max(int(np.ceil(end - pitch - slack)), 0), int(end - pitch + slack) + 1):
            share = (covered[end] - covered[start]) / pitch
            # The space between two modules must not pass for a part of a cell.
            inner = (covered[end - rim] - covered[start + rim]) / (end - start - 2 * rim)
            merit = (
                min(share, 1.0)
                - 0.4
                - min(2 * (1 - inner), 0.4)
                + 0.3 * (gaps[start] + gaps[end] - 1.2) * min(share, 1.0)
            )
            merit += max(ending[start], free[start] - run_cost) - 0.15 * ((end - start - pitch) / slack) ** 2
            if merit > ending[end]:
                ending[end], starts[end] = merit, start
        is_better = ending[end] > free[end - 1]
        free[end], last_ends[end] = (ending[end], end) if is_better else (free[end - 1], last_ends[end - 1])
    cells, count, end = np.empty((length, 2)), 0, last_ends[-1]
    while end >= 0:
        start = starts[end]
        cells[count, 0], cells[count, 1], count = start, end, count + 1
        end = start if ending[start] >= free[start] - run_cost else last_ends[start]
    return cells[:count][::-1].copy()


def _weighed(profile: Profile, gaps: Array, steps: Array, pitch: float, cells: Array) -> Chain | None:
    """The evidence comes from the cells within the profile's span."""
    (first, last), presence = profile.span, profile.presence
    middles = (cells[:, 0] + cells[:, 1]) / 2
    own = cells[(middles > first) & (middles < last)]
    is_joined = own[1:, 0] == own[:-1, 1]
    if not is_joined.any():
        return None

    joints = own[1:, 0][is_joined]
    within = own[:, :1] + (own[:, 1:] - own[:, :1]) * (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    patterns = _at(gaussian_filter1d(profile.lines, max(0.7, pitch / 80)), within)
    # A run ends in darkness and not in a line, which must not make its outer cells unlike the others.
    rim = _SAMPLES // 10
    starts_run, ends_run = np.append(True, ~is_joined), np.append(~is_joined, True)
    patterns[starts_run, :rim] = patterns[~starts_run, :rim].mean(0)
    patterns[ends_run, -rim:] = patterns[~ends_run, -rim:].mean(0)
    shapes = patterns - patterns.mean(1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-6
    reach = _END_REACHES * pitch
    is_apart = own[1:, 0] - own[:-1, 1] > 0.5 * pitch
    starts, ends = own[np.append(True, is_apart), :1], own[np.append(is_apart, True), 1:]
    inside = _at(presence, np.concatenate([starts + reach, ends - reach]))
    outside = _at(presence, np.concatenate([starts - reach, ends + reach]))
    joint_steps = _at(steps, joints)
    inner_steps = _usual(_at(steps, within[:, _SAMPLES // 3 : -_SAMPLES // 3])).max()
    fainter = (len(joints) - 1) // 4
    return Chain(
        pitch,
        cells,
        gaps=float(np.sort(_at(gaps, joints))[fainter]),
        cover=min(float(_at(presence, within).sum() * pitch / _SAMPLES / (presence[first:last].sum() + 1e-6)), 1),
        ends=float(inside.mean() - outside.mean()),
        likeness=float((shapes[1:] * shapes[:-1]).sum(1).mean()),
        steps=float(
            np.clip(np.log((np.sort(joint_steps)[fainter] + _LEAST_STEP) / (inner_steps + _LEAST_STEP)), -1, 1)
        ),
        inner_lines=float(_usual(patterns[:, _INTERIOR]).max()),
    )


def _at(values: Array, places: Array) -> Array:
    """Interpolated between pixel centres, and 0 beyond them."""
    found: Array = np.interp(places, np.arange(0.5, len(values)), values, left=0, right=0)
    return found


def _usual(by_cell: Array) -> Array:
    """The median over the cells."""
    ranked = np.sort(by_cell, 0)
    medians: Array = (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
    return medians
