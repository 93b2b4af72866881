import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from skimage.measure import label

from linelens import cores
from linelens.results.labels import borders
from linelens.scenes.samples import sample
from linelens.tasks.superpixels.ers import ErsOptions, ers
from linelens.tasks.superpixels.slic import slic
from support import discs, measurements


def exact_greedy(picture, options):
    """Entropy rate superpixels as the paper states them: every gain is worked out afresh for every choice."""
    height, width, channels = picture.shape
    steps, edges = [(0, 1), (1, 0), (1, 1), (1, -1)][: options.connectivity // 2], []
    for y, x, (dy, dx) in itertools.product(range(height), range(width), steps):
        if y + dy < height and 0 <= x + dx < width:
            distance = (
                np.hypot(dy, dx)
                * np.abs(picture[y, x].astype(int) - picture[y + dy, x + dx]).sum()
                / channels
                / options.bandwidth
            )
            weight = np.exp(-(distance**2) / 2) if options.similarity == "gaussian" else 1 / (1 + distance**2)
            edges.append((y * width + x, (y + dy) * width + x + dx, weight))
    first, second, weights = map(np.array, zip(*edges, strict=True))
    loops, regions, balance = (
        np.bincount(np.r_[first, second], np.r_[weights, weights]),
        np.arange(height * width),
        None,
    )

    def f(values):
        return xlogy(np.maximum(values, 0), np.maximum(values, 0)) / np.log(2)

    for _ in range(height * width - options.segments):
        rate = sum(f(loops[end]) - f(loops[end] - weights) - f(weights) for end in (first, second))
        balance = balance or options.balance * options.segments * rate.max() / (height * width - 2)
        one, other = (np.bincount(regions)[regions[end]] for end in (first, second))
        best = np.where(
            regions[first] == regions[second], -np.inf, rate - balance * (f(one + other) - f(one) - f(other))
        ).argmax()
        loops[[first[best], second[best]]] -= weights[best]
        regions[regions == regions[first[best]]] = regions[second[best]]
    return regions.reshape(height, width)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("similarity", ["gaussian", "cauchy"])
@pytest.mark.parametrize("seed", range(2))
def test_ers_makes_the_exact_greedy_partition(connectivity, similarity, seed, monkeypatch):
    monkeypatch.setattr("linelens.tasks.superpixels.ers._PRECISION", 1 << 17)
    picture = np.random.default_rng(seed).integers(100, 120, (14, 18, 3), np.uint8)
    options = ErsOptions(segments=12, connectivity=connectivity, similarity=similarity, bandwidth=5)
    found, expected = ers(picture, options), exact_greedy(picture, options)
    assert len(set(zip(found.ravel(), expected.ravel(), strict=True))) == 12


@given(
    st.integers(1, 210),
    st.integers(1, 210),
    st.integers(1, 3000),
    st.sampled_from([1, 30, 256]),
    st.sampled_from([4, 8]),
)
def test_regions_are_connected_and_as_many_as_asked(height, width, segments, levels, connectivity):
    picture = np.random.default_rng(0).integers(0, levels, (height, width), np.uint8)
    wanted = min(segments, height * width)
    by_ers, by_slic = (
        ers(picture, ErsOptions(segments=segments, connectivity=connectivity)),
        slic(picture, segments),
    )
    assert by_ers.min() == by_slic.min() == 1
    assert label(by_ers, connectivity=connectivity // 4).max() == by_ers.max() == wanted
    assert 0.9 * wanted <= label(by_slic, connectivity=1).max() == by_slic.max() <= wanted


@pytest.mark.parametrize("method", ["slic", "ers"])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_edges_are_followed_on_a_dull_grey_frame(inspector, method, depth):
    centres = [(53, 47), (121, 103), (160, 40)]
    picture, truth = discs(centres, 23, level=135, ground=120).astype(depth), discs(centres, 23) > 120
    labels = inspector.inspect("superpixels", picture, method=method, segments=60).labels
    inside = np.bincount(labels.ravel(), truth.ravel())
    assert np.minimum(inside, np.bincount(labels.ravel()) - inside).sum() < 0.01 * labels.size


@pytest.mark.parametrize(
    "divide",
    [lambda picture: slic(picture, 300), lambda picture: ers(picture, ErsOptions(segments=300))],
    ids=["slic", "ers"],
)
def test_large_frames_show_no_tile_grid_and_do_not_depend_on_the_cores(divide, monkeypatch):
    picture = sample("defects", 0, (960, 1152)).picture
    labels = divide(picture)
    across, down = (labels[:, 1:] != labels[:, :-1]).mean(0), (labels[1:] != labels[:-1]).mean(1)
    assert max(across[95::96].mean() / across.mean(), down[95::96].mean() / down.mean()) < 1.5
    assert borders(labels).mean() < 0.2
    monkeypatch.setattr(cores, "alone", lambda: False)
    assert np.array_equal(labels, divide(picture))


def test_colour_spread_and_neighbours(inspector):
    picture = np.repeat(np.array([[(200, 0, 0), (0, 100, 0), (0, 0, 50)]], np.uint8), 20, 1).repeat(20, 0)
    result = inspector.inspect("superpixels", picture, "rgb", method="ers", segments=3, neighbours=True)
    assert (measurements(result, "mean_r"), measurements(result, "mean_b")) == ([200, 0, 0], [0, 0, 50])
    assert (measurements(result, "spread"), measurements(result, "neighbours")) == (
        [0, 0, 0],
        [[2], [1, 3], [2]],
    )
