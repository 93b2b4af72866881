"""Cracks on jointed and cluttered surfaces: real ones pasted in, and stepped, taut and gaping ones drawn."""

from dataclasses import dataclass

import cv2
import numpy as np

from linelens.arrays import Array, Mask, Points
from linelens.frames.frame import as_grey
from linelens.scenes.camera import photographed
from linelens.scenes.crack_paths import banks, branching, radiating, stepped, taut
from linelens.scenes.openings import along_the_grain, opened
from linelens.scenes.scene import Materials, Rng, Scene, Shape, chance, heading, log_uniform
from linelens.scenes.textures import blurred, clouds, coloured, cover_of, noise, shadows
from linelens.scenes.walls import Wall, boards, bricked, furnished, painted, paved, photographed_wall, stone_wall, tiled

_LEAST_PASTED_DEPTH = 0.15
"""A real crack that takes less of the light is lost among its own surface's marks."""

Cracked = tuple[Array, Mask]
"""A canvas with one more crack, and that crack's truth."""


@dataclass
class _Gap:
    cover: Array
    paths: list[Points]
    width: float

    def truth(self) -> Mask:
        """However thin, a crack is marked a pixel or two wide."""
        spine = np.zeros(self.cover.shape, np.uint8)
        cv2.polylines(
            spine, [np.round((path - 0.5) * 16).astype(np.int32) for path in self.paths], False, 255, 1, cv2.LINE_AA, 4
        )
        truth: Mask = (self.cover > 0.3) | (spine > 20)
        return truth


def wall_scene(rng: Rng, shape: Shape, materials: Materials) -> Scene:
    kind = rng.random()
    if kind < 0.07:
        wall = stone_wall(rng, shape, materials) if chance(rng, 0.6) else boards(rng, shape)
        return Scene(photographed(rng, wall.canvas, 1.0, 4), np.zeros(shape, np.int32))
    is_photograph = kind < 0.36 and bool(materials.backgrounds)
    if is_photograph:
        wall = photographed_wall(rng, shape, materials)
    elif chance(rng, 0.2):
        wall = painted(rng, shape, materials)
    elif chance(rng, 0.2):
        wall = paved(rng, shape, materials)
    else:
        wall = tiled(rng, shape) if chance(rng, 0.5) else bricked(rng, shape, materials)
    mask = np.zeros(shape, bool)
    for _ in range(rng.choice(3, p=(0.15, 0.6, 0.25))):
        wall.canvas, truth = _crack(rng, wall, materials)
        mask |= truth
    light = np.exp(rng.uniform(0, 0.15) * noise(rng, shape, 300))
    canvas = wall.canvas * coloured(light * shadows(rng, shape) if chance(rng, 0.12) else light)
    if chance(rng, 0.25 if wall.is_glazed else 0.1):
        bare, canvas = canvas, furnished(rng, canvas)
        mask &= np.abs(canvas[..., 1] - bare[..., 1]) < 4
    # Were every cracked wall photographed twice, a network would learn that sharp walls are sound.
    picture = cv2.convertScaleAbs(canvas) if is_photograph and chance(rng, 0.6) else photographed(rng, canvas, 1.1, 3)
    return Scene(picture, cv2.connectedComponents(mask.view(np.uint8))[1])


def _crack(rng: Rng, wall: Wall, materials: Materials) -> Cracked:
    shape = (wall.canvas.shape[0], wall.canvas.shape[1])
    if wall.strength is not None and chance(rng, 0.15 if wall.is_glazed else 0.65):
        path, width = stepped(rng, wall.strength), log_uniform(rng, 1.8, 6 if wall.is_glazed else 20)
        gap = (
            _pulled_apart(rng, shape, path, width) if chance(rng, 0.5) else _torn(rng, shape, [(path, min(width, 12))])
        )
        return _deep(rng, wall.canvas, gap)
    if materials.cracks and chance(rng, 0.25) and (real := _pasted(rng, wall, materials.cracks)):
        return real
    if wall.is_glazed and chance(rng, 0.85):
        return _in_glaze(rng, wall.canvas)
    if chance(rng, 0.4):
        width = log_uniform(rng, 2, 22)
        return _deep(rng, wall.canvas, _pulled_apart(rng, shape, taut(rng, shape, 2 * width), width))
    if chance(rng, 0.15):
        return _deep(rng, wall.canvas, _torn(rng, shape, branching(rng, shape, log_uniform(rng, 12, 55))[:2]))
    width = log_uniform(rng, 1.3, 13)
    paths = [(taut(rng, shape, width), width)] if chance(rng, 0.6) else branching(rng, shape, width)
    return _deep(rng, wall.canvas, _torn(rng, shape, paths))


def _torn(rng: Rng, shape: Shape, paths: list[tuple[Points, float]]) -> _Gap:
    """Each bank is ragged in its own way."""
    roughness = rng.uniform(0.05, 0.38)
    cover = cover_of(shape, [banks(rng, path, width, roughness) for path, width in paths])
    return _Gap(cover, [path for path, _ in paths], paths[0][1])


def _pulled_apart(rng: Rng, shape: Shape, path: Points, width: float) -> _Gap:
    """One side of the wall has moved, so the banks match: joints across the move gape, and those along it barely."""
    course = path[-1] - path[0]
    move = heading(np.arctan2(course[1], course[0]) + np.pi / 2 + rng.normal(0, 0.5)) * width / 2
    moves = np.linspace(rng.uniform(0.3, 1), 1, len(path))[:, None] * move
    chips = rng.uniform(0, 0.12) * width * np.stack([clouds(rng, (1, len(path)), 12, 2)[0] for _ in "xy"], 1)
    left, right = path + moves + chips, path - moves
    slices = np.stack([left[:-1], left[1:], right[1:], right[:-1]], 1)
    return _Gap(cover_of(shape, [*slices, banks(rng, path, rng.uniform(0.8, 2))]), [path], width)


def _deep(rng: Rng, canvas: Array, gap: _Gap) -> Cracked:
    if gap.width > 2.5 and chance(rng, 0.6):
        gap.cover = np.maximum(along_the_grain(rng, canvas, gap.cover, gap.width), 0.6 * gap.cover)
    return opened(rng, canvas, gap.cover, gap.width), gap.truth()


def _in_glaze(rng: Rng, canvas: Array) -> Cracked:
    """Hairlines, alone or from the point of a blow. In a dark glaze they may show the pale body."""
    shape, width = (canvas.shape[0], canvas.shape[1]), log_uniform(rng, 0.6, 2.2)
    paths = radiating(rng, shape) if chance(rng, 0.3) else [taut(rng, shape, width) for _ in range(rng.choice((1, 2)))]
    gap = _torn(rng, shape, [(path, width) for path in paths])
    depth = log_uniform(rng, 0.1, 0.65) / min(width, 1)
    taken = gap.cover * np.clip(depth * (1 + rng.uniform(0.03, 0.35) * clouds(rng, shape, 25, 3)), 0.04, 0.9)
    if canvas[::8, ::8].mean() < 170 and chance(rng, 0.15):
        taken = -taken
    elif chance(rng, 0.35):  # One bank catches the light.
        taken -= rng.uniform(0.3, 0.9) * np.roll(taken, rng.choice((-1, 1), 2), (0, 1)) * (1 - gap.cover)
    return canvas * coloured(1 - taken), gap.truth()


def _pasted(rng: Rng, wall: Wall, cracks: list[Scene]) -> Cracked | None:
    """A real crack, as the share of its own surface's light that it leaves, and deepened. None if it is faint."""
    scene, shape = cracks[rng.integers(len(cracks))], wall.canvas.shape[:2]
    spots = np.argwhere(scene.labels[::4, ::4] > 0) * 4
    if not len(spots):
        return None
    centre = spots[rng.integers(len(spots))][::-1]
    zoom = log_uniform(rng, 0.4, 1) if wall.is_glazed else log_uniform(rng, 0.6, 1.8)
    pose = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), zoom)
    pose[:, 2] += np.array(shape[::-1]) * rng.uniform(0.3, 0.7, 2) - centre
    grey = cv2.warpAffine(as_grey(scene.picture), pose, shape[::-1], borderMode=cv2.BORDER_REFLECT) + np.float32(1)
    cover = cv2.warpAffine((scene.labels > 0) * np.uint8(255), pose, shape[::-1]) / np.float32(255)
    if not (mask := cover > 0.5).any():
        return None
    sound = 1 - cv2.dilate(cover, np.ones((3, 3)))
    surface = (blurred(grey * sound, 12) + 1e-3 * grey.mean()) / (blurred(sound, 12) + 1e-3)
    light = 1 + (np.minimum(grey / surface, 1.08) - 1) * blurred(1 - sound, 0.8)
    if (floor := np.percentile(light[mask], 20)) > 1 - _LEAST_PASTED_DEPTH:
        return None
    wanted = min(floor, rng.uniform(0.3, 0.9) if wall.is_glazed else rng.uniform(0.12, 0.45))
    light = np.minimum(np.maximum(light, 0.01) ** np.float32(np.log(wanted) / np.log(floor)), 1.1)
    # Some sets draw their masks far wider than the crack.
    is_dark = cv2.dilate((blurred(light, 0.8) < (1 + wanted) / 2).view(np.uint8), np.ones((3, 3))) > 0
    return wall.canvas * coloured(light), mask & is_dark
