"""The one decoder: JPEG, PNG, TIFF, BMP, WebP or PNM bytes to a Frame.

Pillow reads only headers, so that limits hold before memory is spent. Pixels come from simplejpeg,
which unlike the others refuses a damaged JPEG, and from OpenCV, which keeps 16-bit colour. A JPEG is
decoded at full size even where a network looks at less, since outlines are measured on the whole frame.
"""

import io
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import (
    BmpImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from linelens.arrays import Array, Channels, Mask, red_first
from linelens.errors import DamagedFrameError, NotAnImageError, TooLargeError
from linelens.frames.exif import Exif, read_exif
from linelens.frames.frame import Frame, Notice
from linelens.frames.no_data import filled, missing
from linelens.frames.radiometry.jpeg import with_thermogram
from linelens.frames.raw import Raw

MAX_MEGAPIXELS = 150.0
MAX_SIDE = 1 << 20
JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo")
SUFFIXES = (*JPEG_SUFFIXES, ".png", ".tif", ".tiff", ".bmp", ".dib", ".webp", ".pnm", ".pbm", ".pgm", ".ppm")

# Networks pad a frame to whole tiles, so a sliver would cost a hundred times what its pixels do.
_MOST_ASPECT_RATIO = 1000
_LONGEST_SLIVER = 4096
_GDAL_NODATA = 42113

_READERS: dict[bytes, type[ImageFile.ImageFile]] = {
    rb"\xff\xd8": JpegImagePlugin.JpegImageFile,
    rb"\x89PNG": PngImagePlugin.PngImageFile,
    rb"II[*+]\x00|MM\x00[*+]": TiffImagePlugin.TiffImageFile,
    rb"BM.{12}[\x0c-\x7c]\x00": BmpImagePlugin.BmpImageFile,
    rb"RIFF.{4}WEBP": WebPImagePlugin.WebPImageFile,
    rb"P[1-6]\s+[#\d]": PpmImagePlugin.PpmImageFile,
}


def is_image(data: bytes) -> bool:
    return _reader(data) is not None


def read_frame(path: Path) -> Frame:
    return decode(path.read_bytes())


def from_array(pixels: Array, channels: Channels | None) -> Frame:
    pixels = red_first(pixels, channels)
    _check_shape(pixels.shape[1], pixels.shape[0])
    pixels, absent = _of_known_type(pixels)
    return Frame(np.ascontiguousarray(pixels), no_data=absent)


def declared_pixels(data: bytes, raw: Raw | None) -> int:
    width, height = (raw.width, raw.height) if raw else _open(data)[0].size
    return width * height


def decode(data: bytes, max_megapixels: float = MAX_MEGAPIXELS, raw: Raw | None = None) -> Frame:
    if raw:
        _check_sizes([(raw.width, raw.height)], max_megapixels)
        _check_shape(raw.width, raw.height)
        return raw.decode(data)
    header, has_more_pages = _open(data)
    _check_sizes(_rasters(header), max_megapixels)
    _check_shape(*header.size)
    is_jpeg = header.format == "JPEG"
    pixels, exif, absent = (*_decode_jpeg(data, header), None) if is_jpeg else _decode_other(data, header)
    warnings = []
    if has_more_pages:
        warnings.append(
            Notice(code="first_page_only", message="The file holds several pictures; only the first was read.")
        )
    frame = Frame(exif.upright(pixels), exif.captured_at, exif.gps, warnings)
    if absent is not None:
        frame = replace(frame, no_data=exif.upright(absent.view(np.uint8)).view(bool))
    return with_thermogram(frame, header.applist, exif) if isinstance(header, JpegImagePlugin.JpegImageFile) else frame


def _reader(data: bytes) -> type[ImageFile.ImageFile] | None:
    return next((reader for magic, reader in _READERS.items() if re.match(magic, data, re.DOTALL)), None)


def _open(data: bytes) -> tuple[ImageFile.ImageFile, bool]:
    if not data:
        raise DamagedFrameError("The frame is empty. Send an image file, as with curl --data-binary @FILE.")
    reader = _reader(data)
    if reader is None:
        raise NotAnImageError(
            f"Data that starts with {data[:12]!r} is not JPEG, PNG, TIFF, BMP, WebP or PNM. For raw "
            "pixels, give pixel_format, width and height."
        )
    try:
        header = reader(io.BytesIO(data))
        return header, getattr(header, "is_animated", False)
    except Exception as error:  # Pillow's parsers raise nearly every built-in type.
        raise _damaged(reader.format, error) from error


def _damaged(file_format: str | None, cause: object) -> DamagedFrameError:
    return DamagedFrameError(
        f"The {file_format} file is cut short, damaged or of an unsupported kind ({cause}). Send it whole, or as PNG."
    )


def _rasters(header: ImageFile.ImageFile) -> list[tuple[int, int]]:
    """The sizes that decoding allocates."""
    sizes = [header.size]
    if isinstance(header, TiffImagePlugin.TiffImageFile) and TiffImagePlugin.TILEWIDTH in header.tag_v2:
        sizes.append((header.tag_v2[TiffImagePlugin.TILEWIDTH], header.tag_v2[TiffImagePlugin.TILELENGTH]))
    return sizes


def _check_sizes(sizes: list[tuple[int, int]], max_megapixels: float) -> None:
    for width, height in sizes:
        if width * height > max_megapixels * 1e6 or max(width, height) > MAX_SIDE:
            raise TooLargeError(
                f"The frame declares {width}×{height} pixels; the limits are {max_megapixels:g} megapixels "
                f"(--max-megapixels) and {MAX_SIDE:,} pixels a side. Send a smaller frame."
            )


def _check_shape(width: int, height: int) -> None:
    if max(width, height) > max(_LONGEST_SLIVER, _MOST_ASPECT_RATIO * min(width, height)):
        raise TooLargeError(
            f"The frame is {width}×{height} pixels; past {_LONGEST_SLIVER:,} pixels, one side may be at most "
            f"{_MOST_ASPECT_RATIO:,} times the other. Join a line camera's lines into frames, or cut the strip up."
        )


def _decode_jpeg(data: bytes, header: ImageFile.ImageFile) -> tuple[Array, Exif]:
    is_grey = header.mode == "L"
    try:
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if is_grey else "RGB", strict=True)
    except ValueError as error:
        raise _damaged("JPEG", error) from error
    return pixels[..., 0] if is_grey else pixels, read_exif(header.info.get("exif", b""))


def _decode_other(data: bytes, header: ImageFile.ImageFile) -> tuple[Array, Exif, Mask | None]:
    try:
        pixels, kinds, blocks = cv2.imdecodeWithMetadata(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise _damaged(header.format, error.err) from error
    if pixels is None:
        raise _damaged(header.format, "its pixels cannot be read")
    if isinstance(header, TiffImagePlugin.TiffImageFile):
        pixels = _checked_tiff(header, pixels)
        exif = read_exif(header.getexif())
        exif.orientation = 1  # OpenCV's TIFF reader has applied it.
    else:
        exif = read_exif(bytes(dict(zip(kinds, blocks, strict=True)).get(cv2.IMAGE_METADATA_EXIF, b"")))
    pixels, absent = _of_known_type(pixels, _declared_no_data(header))
    return _opaque_rgb(pixels), exif, absent


def _checked_tiff(header: TiffImagePlugin.TiffImageFile, pixels: Array) -> Array:
    """OpenCV reads on past damaged strips, and knows some layouts in 8 bits only."""
    tags = header.tag_v2
    if pixels.dtype != np.uint8 and pixels.ndim == 3 and tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2:
        raise NotAnImageError("This deep TIFF keeps its colours in separate planes. Save it interleaved, or as PNG.")
    if tags.get(TiffImagePlugin.COMPRESSION, 1) != 1:
        try:
            header.load()
        except Image.DecompressionBombError:
            pass  # Past Pillow's own limit, which an operator's may exceed.
        except (OSError, ValueError) as error:
            raise _damaged("TIFF", error) from error
    is_inverted = pixels.dtype == np.uint16 and tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
    return ~pixels if is_inverted else pixels


def _declared_no_data(header: ImageFile.ImageFile) -> float | None:
    try:
        value = float(getattr(header, "tag_v2", {})[_GDAL_NODATA])
    except (KeyError, TypeError, ValueError):
        return None
    return value if abs(value) <= float(np.finfo(np.float32).max) else None


def _of_known_type(pixels: Array, no_data: float | None = None) -> tuple[Array, Mask | None]:
    """uint8, uint16 or float32. The last two may be stretched over their range, so they keep no marks of no data.

    Where the marks were is returned too, if a grey frame had any.
    """
    if pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and no_data is None):
        return pixels, None
    if pixels.dtype != np.uint16:
        pixels = pixels.astype(np.float32, copy=False)
    absent = missing(pixels, no_data)
    return filled(pixels, absent), absent if pixels.ndim == 2 and absent.any() else None


def _opaque_rgb(pixels: Array) -> Array:
    """OpenCV's grey, BGR or BGRA as grey or RGB, over white where it is transparent."""
    if pixels.ndim == 2:
        return pixels
    channels = pixels.shape[2]
    colour: Array = pixels[..., 0].copy() if channels == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    alpha = pixels[..., -1]
    # Cameras pad pixels to four bytes with a constant, often zero, which is no transparency.
    if channels == 3 or alpha.min() == alpha.max():
        return colour
    white = 1.0 if pixels.dtype == np.float32 else np.iinfo(pixels.dtype).max
    cover = alpha.copy() if channels == 2 else cv2.merge([alpha] * 3)
    shown: Array = white - cv2.multiply(white - colour, cover, scale=1 / white)
    return shown
