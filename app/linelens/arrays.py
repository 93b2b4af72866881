"""Names for the arrays that cross module boundaries."""

from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from linelens.errors import NotAnImageError, OptionError

Array: TypeAlias = NDArray[Any]

Grey: TypeAlias = Array
"""H×W uint8."""

Rgb: TypeAlias = Array
"""H×W×3 uint8, red first."""

Mask: TypeAlias = Array
"""H×W bool."""

LabelMap: TypeAlias = Array
"""H×W int32: each pixel's owner, or 0 for none."""

Points: TypeAlias = Array
"""N×2 float: x right, y down. Pixel (0, 0) spans 0 to 1, so its centre is (0.5, 0.5)."""

Channels: TypeAlias = Literal["rgb", "bgr"]


def red_first(pixels: Array, channels: Channels | None) -> Array:
    """Check a user's array. OpenCV's are blue first and most others red first, so the order must be said."""
    if not pixels.size or pixels.shape[2:] not in ((), (3,)) or pixels.ndim < 2 or pixels.dtype.kind not in "uif":
        raise NotAnImageError(f"An array of {pixels.dtype} with shape {pixels.shape} is not H×W or H×W×3 numbers.")
    if pixels.ndim == 3 and channels not in ("rgb", "bgr"):
        raise OptionError('A colour array needs channels="rgb" or, as OpenCV gives it, channels="bgr".')
    return pixels[..., ::-1] if pixels.ndim == 3 and channels == "bgr" else pixels
