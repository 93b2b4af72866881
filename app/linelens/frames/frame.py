"""A decoded frame, and the 8-bit views of it that methods work on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NotRequired

import cv2
import numpy as np
from typing_extensions import TypedDict

from linelens.arrays import Array, Grey, Mask, Rgb
from linelens.frames.placement import cut_out, shifted
from linelens.frames.radiometry.thermogram import Thermogram

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_LEAST_SPAN = 64
_LEAST_RAW_SPAN = 4


class Notice(TypedDict):
    code: str
    message: str


class Position(TypedDict):
    """WGS 84 degrees, north and east positive."""

    latitude: float
    longitude: float
    altitude_m: NotRequired[float]


@dataclass(frozen=True)
class Frame:
    pixels: Array
    """Upright, H×W or H×W×3 (red first), with the file's own values: uint8, uint16 or float32."""

    captured_at: str | None = None
    gps: Position | None = None
    warnings: list[Notice] = field(default_factory=list)
    bits: int | None = None
    """The sensor's depth, where the format states it."""
    thermogram: Thermogram | None = None
    """A radiometric JPEG's sensor array."""
    no_data: Mask | None = None
    """Where the file marks pixels as having no value. This and `thermogram` are of the whole frame, in a region too."""

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @cached_property
    def picture(self) -> Grey | Rgb:
        """The pixels in 8 bits, grey or colour as they came."""
        return self.pixels if self.pixels.dtype == np.uint8 else _to_8_bits(self.pixels, self.bits)

    @cached_property
    def grey(self) -> Grey:
        return as_grey(self.picture)

    @cached_property
    def levels(self) -> Array:
        """H×W grey in the file's own values."""
        return self.grey if self.pixels.dtype == np.uint8 else as_grey(self.pixels)

    @cached_property
    def rgb(self) -> Rgb:
        return as_rgb(self.picture)

    def region(self, box: tuple[int, int, int, int], placement: Array | None = None) -> "Frame":
        """The box's pixels. `placement` (2×3) says where its coordinates lie in this frame, if not as they are."""
        x0, y0, x1, y1 = box
        if placement is None:
            return replace(self, pixels=np.ascontiguousarray(self.pixels[y0:y1, x0:x1]))
        size = (x1 - x0, y1 - y0)
        return replace(self, pixels=cut_out(self.pixels, shifted(placement, x0, y0), size, cv2.INTER_CUBIC))


def as_grey(picture: Grey | Rgb) -> Grey:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def as_rgb(picture: Grey | Rgb) -> Rgb:
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def _to_8_bits(pixels: Array, bits: int | None) -> Array:
    """Scale by the sensor's apparent depth; stretch where that would leave little contrast."""
    # A dead or hot pixel must not set the range.
    cleaned = cv2.medianBlur(pixels, 3)
    low, high = float(cleaned.min()), float(cleaned.max())
    if pixels.dtype == np.uint16:
        full_scale = (1 << (bits or next(depth for depth in _SENSOR_DEPTHS if high < 1 << depth))) - 1
        if high - low < _LEAST_RAW_SPAN or (high - low) * 255 / full_scale >= _LEAST_SPAN:
            low, high = 0, full_scale
    gain = 255 / (high - low) if high > low else 0
    picture: Array = cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U)
    return picture
