"""What a camera does to a scene: perspective, vignetting, blur, noise, palettes and JPEG."""

import cv2
import numpy as np
import simplejpeg

from linelens.arrays import Array, Grey, Rgb
from linelens.frames.encode import jpeg
from linelens.scenes.scene import Rng, Shape, chance, heading, log_uniform
from linelens.scenes.textures import blurred, coloured, noise

_PALETTES = (
    *(cv2.COLORMAP_INFERNO, cv2.COLORMAP_MAGMA, cv2.COLORMAP_PLASMA, cv2.COLORMAP_HOT),
    *(cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_VIRIDIS, cv2.COLORMAP_BONE),
)
_IRONBOW = [
    (0, 0, 10),
    (35, 0, 135),
    (145, 0, 155),
    (215, 50, 90),
    (245, 120, 0),
    (255, 200, 10),
    (255, 255, 245),
]


def perspective(rng: Rng, shape: Shape, angle: float, tilt: float) -> Array:
    """A homography from ground coordinates, whose origin is the frame's centre, to pixels.

    `tilt` is how far the scale changes from the centre to the edge.
    """
    (cos, sin), lean = heading(angle), heading(rng.uniform(0, 2 * np.pi)) * 2 * tilt / max(shape)
    centred = np.array([[1, 0, shape[1] / 2], [0, 1, shape[0] / 2], [0, 0, 1]])
    homography: Array = centred @ np.array([[cos, -sin, 0], [sin, cos, 0], [*lean, 1]])
    return homography


def in_palette(rng: Rng, levels: Grey) -> Rgb:
    """A thermal picture in one of the false-colour palettes."""
    if chance(rng, 0.45):
        stops = np.linspace(0, 255, len(_IRONBOW))
        table = np.stack([np.interp(np.arange(256), stops, part) for part in zip(*_IRONBOW, strict=True)], 1)
        picture: Rgb = table.astype(np.uint8)[levels]
    else:
        picture = cv2.cvtColor(cv2.applyColorMap(levels, int(rng.choice(_PALETTES))), cv2.COLOR_BGR2RGB)
    return picture


def photographed(rng: Rng, canvas: Array, blur: float = 1.2, grain: float = 6) -> Rgb:
    """The canvas as a camera gives it, with blur and noise up to these deviations."""
    height, width = canvas.shape[:2]
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in (height, width))
    light = 1 - np.float32(rng.uniform(0, 0.25) * rng.random()) * (down[:, None] + across)
    canvas = blurred(canvas, rng.uniform(0.3, blur)) * coloured(light)
    if chance(rng, 0.25):  # Cameras sharpen, which draws halos.
        canvas += rng.uniform(0.3, 1.2) * (canvas - blurred(canvas, rng.uniform(1, 2.5)))
    canvas += coloured(noise(rng, (height, width), rng.uniform(1, 1.8)) * log_uniform(rng, 0.4, grain))
    picture: Rgb = cv2.convertScaleAbs(np.maximum(canvas, 0))
    return compressed(rng, picture) if chance(rng, 0.6) else picture


def compressed(rng: Rng, picture: Rgb) -> Rgb:
    lossy: Rgb = simplejpeg.decode_jpeg(jpeg(picture, int(rng.integers(45, 96))))
    return lossy
