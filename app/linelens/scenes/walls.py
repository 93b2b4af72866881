"""Surfaces whose own lines are no cracks: tiles, bricks, pavers, stone walls and boards."""

from dataclasses import dataclass

import cv2
import numpy as np

from linelens.arrays import Array
from linelens.frames.frame import as_grey
from linelens.scenes.camera import perspective
from linelens.scenes.cracks import asphalt, concrete
from linelens.scenes.scene import Materials, Rng, Shape, chance, log_uniform
from linelens.scenes.textures import (
    any_colour,
    anywhere,
    bar,
    blurred,
    clouds,
    coloured,
    cover_of,
    noise,
    paint,
    patch_of,
    wood,
)

_CLAYS = ((175, 85, 55), (200, 125, 80), (135, 70, 55), (205, 175, 125), (100, 70, 65), (190, 140, 135))
_MOSS = (85, 95, 40)
_TONES = 97
_TRIES_FOR_BRICK = 3
_PALE_JOINT = 95
"""The grey level from which a dark crack shows within a joint."""


@dataclass
class Wall:
    canvas: Array
    strength: Array | None = None
    """Low in the joints and 1 elsewhere, where a crack that follows them would show."""
    is_glazed: bool = False
    """So smooth that a faint hairline shows."""


def tiled(rng: Rng, shape: Shape) -> Wall:
    """Smooth tiles or painted blocks, with thin and even joints."""
    inset, numbers = _courses(rng, shape, log_uniform(rng, 25, 230), rng.choice((1, 1, 1, 1.5, 2)))
    glaze = log_uniform(rng, 0.003, 0.06) * clouds(rng, shape, log_uniform(rng, 30, 200), 2, rng.uniform(0.4, 0.85))
    colour = any_colour(rng, rng.choice((0.03, 0.08, 0.25)), 80, 245)
    canvas = coloured(np.exp(glaze) * _tones(rng, numbers, rng.uniform(0, 0.06)), colour)
    if chance(rng, 0.2):
        accents = rng.random(_TONES) < log_uniform(rng, 0.03, 0.5)
        canvas = paint(canvas, any_colour(rng, 0.3), accents[numbers % _TONES])
    half_width = log_uniform(rng, 0.4, 3.2) * np.exp(rng.uniform(0, 0.12) * noise(rng, shape, 25))
    grout = colour * rng.uniform(0.15, 0.9) if chance(rng, 0.8) else any_colour(rng, 0.04, 170, 250)
    dirt = np.exp(rng.uniform(0, 0.2) * clouds(rng, shape, 60, 4))
    return _jointed(rng, canvas, coloured(dirt, grout), half_width - inset, is_glazed=True)


def bricked(rng: Rng, shape: Shape, materials: Materials) -> Wall:
    """Bricks or pavers, with wide and ragged joints of mortar, dirt, gravel or moss."""
    course = log_uniform(rng, 20, 190)
    inset, numbers = _courses(rng, shape, course, rng.choice((1, 1.5, 2, 2.5, 3, 3.3)))
    is_clay = chance(rng, 0.42)
    colour = (
        np.array(_CLAYS[rng.integers(len(_CLAYS))]) * rng.uniform(0.8, 1.2)
        if is_clay
        else any_colour(rng, 0.05, 80, 215)
    )
    face = _rough(rng, shape, materials) * _tones(rng, numbers, rng.uniform(0.02, 0.18))
    if is_clay or chance(rng, 0.2):
        filling = any_colour(rng, 0.06, 70, 225)
    else:
        filling = np.array(_MOSS) * rng.uniform(0.5, 1.2) if chance(rng, 0.4) else colour * rng.uniform(0.25, 0.65)
    half_width = course * log_uniform(rng, 0.018, 0.1)
    ragged = half_width * rng.uniform(0.03, 0.28) * clouds(rng, shape, 4 + 4 * half_width, 2, 0.7)
    grain = np.exp(log_uniform(rng, 0.04, 0.3) * noise(rng, shape, log_uniform(rng, 1.2, max(2, half_width))))
    if not is_clay:  # Dirt and moss lie in patches.
        grain *= np.exp(rng.uniform(0, 0.45) * clouds(rng, shape, log_uniform(rng, 8, 60), 2, 0.8))
    return _jointed(rng, coloured(face, colour), coloured(grain, filling), half_width + ragged - inset)


def paved(rng: Rng, shape: Shape, materials: Materials) -> Wall:
    """Weathered slabs from close by. They are as rough as a road, and tufts of moss or grit fill their joints."""
    course = log_uniform(rng, 70, 300)
    inset, numbers = _courses(rng, shape, course, rng.choice((1, 1, 1.5, 2)))
    lichen = np.clip(4 * (clouds(rng, shape, log_uniform(rng, 8, 45), 3, 0.75) - rng.uniform(0.3, 1.5)), 0, 1)
    grit = np.exp(rng.uniform(0.05, 0.3) * noise(rng, shape, log_uniform(rng, 1.2, 3.5)))
    face = (_rough(rng, shape, materials) * _tones(rng, numbers, 0.06) + rng.uniform(0.2, 0.8) * lichen) * grit
    half_width = log_uniform(rng, 2, 11)
    tufts = np.clip(clouds(rng, shape, log_uniform(rng, 10, 120), 3, 0.7) + rng.uniform(-0.3, 1.5), 0, 1)
    growth = np.array(_MOSS) * rng.uniform(0.8, 1.7) * (rng.uniform(0.8, 1.15), 1, rng.uniform(0.3, 1.1))
    soil = coloured(grit, any_colour(rng, 0.08, 45, 115))
    filling = paint(soil, coloured(grit**1.5, growth), tufts * chance(rng, 0.75))
    ragged = half_width * (0.4 * tufts - 0.3 + rng.uniform(0.1, 0.35) * clouds(rng, shape, 3 * half_width, 2, 0.85))
    canvas = coloured(face, any_colour(rng, 0.04, 85, 175))
    return Wall(_jointed(rng, canvas, filling, half_width + ragged - inset).canvas)


def painted(rng: Rng, shape: Shape, materials: Materials) -> Wall:
    """Blocks or bricks under paint, whose joints show only by their shade."""
    course = log_uniform(rng, 22, 170)
    inset, numbers = _courses(rng, shape, course, rng.choice((2, 2, 2.5, 3)))
    face = _rough(rng, shape, materials) ** rng.uniform(0.1, 0.7) * _tones(rng, numbers, rng.uniform(0, 0.04))
    canvas = coloured(face, any_colour(rng, rng.choice((0.02, 0.1)), 110, 240))
    return _jointed(rng, canvas, canvas * rng.uniform(0.72, 1), course * log_uniform(rng, 0.012, 0.05) - inset)


def stone_wall(rng: Rng, shape: Shape, materials: Materials) -> Wall:
    """Rounded stones, each of its own colour, with shade between them."""
    size = log_uniform(rng, 22, 110)
    seeds = np.ones(shape, np.uint8)
    seeds.flat[rng.integers(seeds.size, size=3 + int(seeds.size / size**2))] = 0
    numbers = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)[1]
    is_inside = cv2.morphologyEx(numbers.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) == 0
    inset = blurred(cv2.distanceTransform(is_inside.view(np.uint8), cv2.DIST_L2, 3), size / 30)
    inset = np.maximum(inset + size / 70 * clouds(rng, shape, size / 2), 0)
    colours = any_colour(rng, 0.08, 100, 200) * np.exp(
        rng.normal(0, 0.2, (_TONES, 1)) + rng.normal(0, 0.06, (_TONES, 3))
    )
    bulge = 1 - rng.uniform(0.2, 0.6) * np.exp(-inset / (0.12 * size))
    canvas = colours.astype(np.float32)[numbers % _TONES] * coloured(bulge * _rough(rng, shape, materials))
    return Wall(paint(canvas, any_colour(rng, 0.08, 20, 170), np.clip(size * rng.uniform(0.03, 0.07) - inset, 0, 1)))


def boards(rng: Rng, shape: Shape) -> Wall:
    colour = np.array((190, 145, 100)) * rng.uniform(0.4, 1.2) * rng.normal(1, 0.08, 3)
    return Wall(coloured(wood(rng, shape, log_uniform(rng, 1.2, 8)), colour))


def photographed_wall(rng: Rng, shape: Shape, materials: Materials) -> Wall:
    """A real surface, red brick if one of a few is. Its mortar is what is less red, and dark gaps are weakest."""
    for _ in range(_TRIES_FOR_BRICK):
        canvas = patch_of(rng, materials.backgrounds, shape, (0.55, 1.9))
        redness = blurred((canvas[..., 0] - canvas[..., 2]) / (canvas[..., 0] + 20), 1.5)
        mortar, clay = np.percentile(redness[::4, ::4], (4, 60))
        if clay - mortar > 0.12:
            grey = as_grey(canvas)
            is_gap = blurred(grey, 1) < 0.6 * blurred(grey, 10)
            return Wall(_in_other_clay(rng, canvas), np.clip((redness - mortar) / (clay - mortar), 0.15, 1) * ~is_gap)
    return Wall(canvas)


def _in_other_clay(rng: Rng, canvas: Array) -> Array:
    """At times with its bricks darker, greyer or yellower, and its mortar as it was."""
    if chance(rng, 0.45):
        return canvas
    clay = np.maximum(canvas[..., 0] - canvas[..., 2], 0)
    shift = rng.uniform(-0.5, 0.3) + np.array((-0.8, rng.uniform(0, 0.2), 0.25)) * rng.uniform(0, 0.6)
    changed: Array = np.maximum(canvas + coloured(clay, shift), 0.3 * canvas)
    return changed


def furnished(rng: Rng, canvas: Array) -> Array:
    """The canvas behind things of straight, clean outline: skirting, pipes, drains, signs and tape."""
    shape = (canvas.shape[0], canvas.shape[1])
    for _ in range(rng.integers(1, 4)):
        width = log_uniform(rng, 3, 90)
        length = 4000 if chance(rng, 0.6) else max(width, 15) * rng.uniform(1, 4)
        cover = cover_of(shape, [bar(anywhere(rng, shape), rng.uniform(0, np.pi), length, width)])
        shade = blurred(np.roll(cover, rng.integers(-5, 6, 2), (0, 1)), rng.uniform(0.5, 3))
        canvas = canvas * coloured(1 - rng.uniform(0, 0.8) * shade)
        # A narrow black bar would be a crack for all that the picture shows.
        canvas = paint(canvas, any_colour(rng, rng.choice((0.03, 0.4)), 5 if width > 30 else 70), cover)
    return canvas


def _courses(rng: Rng, shape: Shape, height: float, aspect: float) -> tuple[Array, Array]:
    """Each pixel's distance from the nearest joint's middle, and the number of its unit, seen at a slant."""
    angle = rng.normal(0, 0.05) if chance(rng, 0.5) else rng.uniform(0, np.pi)
    to_wall = np.linalg.inv(perspective(rng, shape, angle, rng.uniform(0, 0.45) * chance(rng, 0.6)))
    pixels = cv2.merge(list(np.indices(shape, np.float32)[::-1]))
    x, y = cv2.split(cv2.perspectiveTransform(pixels, to_wall) + np.float32(rng.uniform(0, 500)))
    length, down = float(height * aspect), y / height
    along = x / length + np.floor(down) * float(0.5 if aspect > 1.2 else rng.choice((0, 0, 0, 0.5)))
    inset = np.minimum(np.abs(down - np.round(down)) * height, np.abs(along - np.round(along)) * length)
    return inset, (np.floor(down) * 13 + np.floor(along)).astype(np.int32)


def _tones(rng: Rng, numbers: Array, spread: float) -> Array:
    tones: Array = np.exp(rng.normal(0, spread, _TONES)).astype(np.float32)[numbers % _TONES]
    return tones


def _rough(rng: Rng, shape: Shape, materials: Materials) -> Array:
    """A stony texture around 1, at times blotched with lichen or salts."""
    if materials.backgrounds and chance(rng, 0.3):
        plane = as_grey(patch_of(rng, materials.backgrounds, shape)) + 30
    else:
        plane = concrete(rng, shape) if chance(rng, 0.65) else asphalt(rng, shape)
    if chance(rng, 0.4):
        blotches = clouds(rng, shape, log_uniform(rng, 10, 60), 2, 0.7) - rng.uniform(0.5, 1.3)
        plane = plane * (1 + rng.uniform(-0.4, 0.7) * np.clip(3 * blotches, 0, 1))
    rough: Array = (plane / plane.mean()).astype(np.float32)
    return rough


def _jointed(rng: Rng, canvas: Array, filling: Array, depth: Array, is_glazed: bool = False) -> Wall:
    """`depth` is how far each pixel lies inside a joint. A sunken joint has one bank in shade."""
    joints = np.clip(depth + 0.5, 0, 1).astype(np.float32)
    canvas = paint(canvas, filling, joints)
    if chance(rng, 0.5):
        shade = joints * (1 - np.roll(joints, rng.integers(-3, 4, 2), (0, 1)))
        canvas *= coloured(1 - rng.uniform(0.1, 0.55) * blurred(shade, 0.8))
    is_pale = filling[::8, ::8].mean() > _PALE_JOINT
    return Wall(canvas, np.clip(0.3 - blurred(depth.astype(np.float32), 1) / 5, 0.1, 1) if is_pale else None, is_glazed)
