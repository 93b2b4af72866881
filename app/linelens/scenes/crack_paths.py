"""The courses that cracks take, as points (x, y) about two pixels apart."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from skimage.graph import route_through_array

from linelens.arrays import Array, Points
from linelens.frames.resize import scaled
from linelens.scenes.scene import Rng, Shape, chance, heading, log_uniform
from linelens.scenes.textures import anywhere, clouds

_ROUTE_STEP_PX = 3


def wander(rng: Rng, start: Array, angle: float, length: float, width: float) -> Points:
    """A path that is crooked at every scale, as a crack is and a joint is not."""
    steps = max(int(length / 2), 4)
    turn = np.zeros(steps)
    for reach, strength in ((1 + width / 5, 0.55), (5 + width / 2, 0.4), (25 + width, 0.35)):
        swing = gaussian_filter1d(rng.standard_normal(steps), reach) * (3.5 * reach) ** 0.5
        turn += swing * strength * rng.uniform(0.4, 1.2)
    path: Points = start + 2 * np.cumsum(heading(angle + turn).T, axis=0)
    return path


def branching(rng: Rng, shape: Shape, width: float) -> list[tuple[Points, float]]:
    """A trunk and its branches, each with its width."""
    angle, length = rng.uniform(0, 2 * np.pi), max(shape) * rng.uniform(0.5, 2.2)
    middle = (anywhere(rng, shape) + np.array(shape[::-1]) / 2) / 2
    trunk = wander(rng, middle - heading(angle) * length * 0.4, angle, length, width)
    paths = [(trunk, width)]
    for _ in range(rng.poisson(5 if width < 6 and chance(rng, 0.25) else 0.8)):
        turn, size = rng.choice((-1, 1)) * rng.uniform(0.5, 1.5), max(0.7, width * rng.uniform(0.3, 0.9))
        parent = paths[rng.integers(len(paths))][0]
        start = parent[rng.integers(len(parent))]
        paths.append((wander(rng, start, angle + turn, length * rng.uniform(0.1, 0.5), size), size))
    return paths


def banks(rng: Rng, path: Points, width: float, roughness: float = 0.3) -> Points:
    """The outline of a crack of this usual width along the path."""
    along = np.gradient(gaussian_filter1d(path, 1 + width / 3, axis=0, mode="nearest"), axis=0)
    across = along[:, ::-1] * (1, -1) / np.maximum(np.hypot(*along.T), 1e-6)[:, None]
    taper = np.clip(np.minimum(np.arange(len(path)), np.arange(len(path))[::-1]) / (2 * width), 0.3, 1)
    # Filling a polygon takes in its outline, a third of a pixel in all.
    half = (width - 0.33) / 2 * taper
    left, right = (half * np.exp(roughness * clouds(rng, (1, len(path)), 30, 1.5, 0.8)[0]) for _ in range(2))
    return np.concatenate([path + across * left[:, None], (path - across * right[:, None])[::-1]])


def taut(rng: Rng, shape: Shape, width: float) -> Points:
    """A nearly straight or gently bent crack, as in a tile or a slab. Its small kinks tell it from a joint."""
    angle, length = rng.uniform(0, 2 * np.pi), max(shape) * rng.uniform(0.45, 2)
    middle = (anywhere(rng, shape) + np.array(shape[::-1]) / 2) / 2
    path = wander(rng, middle - heading(angle) * length / 2, angle, length, width)
    chord = np.linspace(path[0], path[-1], len(path))
    bends = gaussian_filter1d(path - chord, 15, axis=0)
    kinks = path - chord - bends
    course: Points = chord + bends * log_uniform(rng, 0.06, 1.2) + kinks * log_uniform(rng, 0.03, 0.55)
    return course


def radiating(rng: Rng, shape: Shape) -> list[Points]:
    """Taut cracks that start at one point, as after a blow."""
    blow = anywhere(rng, shape)
    rays = [taut(rng, shape, 1) for _ in range(rng.integers(2, 6))]
    return [ray[: rng.integers(len(ray) // 3, len(ray))] - ray[0] + blow for ray in rays]


def stepped(rng: Rng, strength: Array) -> Points:
    """The weakest way across a wall, which follows its mortar. `strength` is a plane from 0 to 1."""
    cost = scaled(strength, 1 / _ROUTE_STEP_PX) ** 2 + 0.02
    ends = rng.random((2, 2))
    ends[:, rng.integers(2)] = (0, 1)
    cost *= np.exp(0.3 * clouds(rng, (cost.shape[0], cost.shape[1]), 25, 25))
    first, last = (ends * np.subtract(cost.shape, 1)).astype(int)
    route = (np.array(route_through_array(cost, first, last)[0])[:, ::-1] + 0.5) * _ROUTE_STEP_PX
    if chance(rng, 0.5):
        start = rng.integers(len(route) // 2)
        route = route[start : start + max(12, int(len(route) * rng.uniform(0.25, 0.8)))]
    kinks = rng.normal(0, log_uniform(rng, 0.08, 1.2), route.shape)
    course: Points = gaussian_filter1d(route + kinks, rng.uniform(0.7, 1.5), axis=0, mode="nearest")
    return course
