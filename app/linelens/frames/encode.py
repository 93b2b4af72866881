"""Pictures to file bytes."""

import base64

import cv2
import simplejpeg

from linelens.arrays import Array, Rgb


def encode(picture: Array, suffix: str = ".png") -> bytes:
    """A grey or RGB picture of 8 or 16 bits, in the format that the file suffix names."""
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return bytes(cv2.imencode(suffix, pixels)[1])


def png_base64(picture: Array) -> str:
    return base64.b64encode(encode(picture)).decode()


def jpeg(picture: Rgb, quality: int = 90) -> bytes:
    return bytes(simplejpeg.encode_jpeg(picture, quality))
