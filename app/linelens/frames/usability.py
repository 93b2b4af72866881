"""Whether a frame shows enough to be judged."""

import cv2
import numpy as np

from linelens.arrays import Grey
from linelens.frames.frame import Frame, Notice
from linelens.frames.resize import scale_within, scaled

_THUMBNAIL_PIXELS = 640 * 512
_DARKEST = 12
_DARKEST_SURFACE = 24
"""Black is 16 in video range."""
_BRIGHTEST = 250
_LEAST_SPAN = 4
_LEAST_RAW_SPAN = 16
_MOST_LOST_ROWS = 0.05
_LEAST_SHARPNESS = 0.17
_LEAST_FLAW_SHARPNESS = 0.25
"""That of a blur with a deviation of 3 px. At 4, most cracks are no longer found."""


def usability_warnings(frame: Frame, is_surface: bool, flaw_scale: float | None = None) -> list[Notice]:
    """A sound surface may be even all over, though never without a sensor's noise; objects must show.

    `flaw_scale` is that at which fine flaws were sought, and at which the frame must be sharp.
    """
    fault = _fault(frame, is_surface, flaw_scale)
    if fault is None:
        return []
    message = f"The frame is {fault}, so finding nothing proves nothing. Check the light, lens and exposure."
    return [Notice(code="unusable_frame", message=message)]


def _fault(frame: Frame, is_surface: bool, flaw_scale: float | None) -> str | None:
    if min(frame.height, frame.width) < 8:
        return "too small to judge"
    grey = scaled(frame.grey, scale_within(frame.grey, _THUMBNAIL_PIXELS))
    smooth = cv2.blur(grey, (5, 5))
    # Extremes, not percentiles: one seed on a back-lit tray is a usable frame.
    low, high, _, _ = cv2.minMaxLoc(smooth)
    if high < (_DARKEST_SURFACE if is_surface else _DARKEST):
        return "too dark"
    if low > _BRIGHTEST:
        return "saturated"
    if cv2.meanStdDev(frame.grey)[1] < 0.3 if is_surface else high - low < _LEAST_SPAN:
        return "flat"
    if frame.pixels.dtype != np.uint8 and _is_stretched_noise(frame, grey, smooth):
        return "only noise"
    if is_surface and np.count_nonzero((smooth < _DARKEST) | (smooth > _BRIGHTEST)) > 0.75 * smooth.size:
        return "largely black or white"
    if _has_lost_rows(frame.grey, is_surface):
        return "missing some of its rows"
    overall = sharpness(grey)
    if overall < _LEAST_SHARPNESS:
        return "too blurred"
    if flaw_scale is None:
        return None
    up_close = _sharpness_up_close(frame.grey, flaw_scale) if flaw_scale * frame.width > grey.shape[1] else overall
    return "too blurred" if up_close < _LEAST_FLAW_SHARPNESS else None


def _sharpness_up_close(grey: Grey, scale: float) -> float:
    """A thumbnail hides a blur that wipes out hairlines, so up to nine windows are judged at the given scale."""
    side = round(_THUMBNAIL_PIXELS**0.5 / scale)
    tops, lefts = (
        np.linspace(0, max(length - side, 0), min(3, -(-length // side))).astype(int) for length in grey.shape
    )
    windows = (scaled(grey[top : top + side, left : left + side], scale) for top in tops for left in lefts)
    return float(np.median([*map(sharpness, windows)]))


def _is_stretched_noise(frame: Frame, grey: Grey, smooth: Grey) -> bool:
    """Deep pixels of a narrow range are stretched, which makes a dark frame look bright."""
    deviation = cv2.meanStdDev(grey)[1]
    if deviation > 16 and cv2.meanStdDev(smooth)[1] < 0.3 * deviation:
        return True
    return frame.pixels.dtype == np.uint16 and bool(np.ptp(cv2.blur(frame.levels, (5, 5))) < _LEAST_RAW_SPAN)


def _has_lost_rows(grey: Grey, is_surface: bool) -> bool:
    """Lost packets leave rows of one value. So does a clipped ground, but that shows between the objects too."""
    sample = np.ascontiguousarray(grey[:, :: grey.shape[1] // 256 + 1])
    is_even = sample.min(1) == sample.max(1)
    if is_even.mean() <= _MOST_LOST_ROWS or (is_even.all() and not is_surface):
        return False
    return is_surface or bool(np.mean(np.abs(sample[~is_even] - np.median(sample[is_even, 0])) <= 2) < 0.05)


def sharpness(grey: Grey) -> float:
    """The steepest rise over 2 px, as a share of the steepest over 16 px: 1/8 for a smooth ramp."""
    smooth = cv2.blur(grey, (3, 3), borderType=cv2.BORDER_REPLICATE)

    def steepest(step: int) -> float:
        rises = [cv2.norm(smooth[step:], smooth[:-step], cv2.NORM_INF) if step < len(smooth) else 0]
        if step < smooth.shape[1]:
            rises.append(cv2.norm(smooth[:, step:], smooth[:, :-step], cv2.NORM_INF))
        return float(np.max(rises))

    # A sensor's noise gives steep rises in a blurred frame too. Much more than that is the surface's texture.
    noise = 1.8 * cv2.norm(grey, smooth, cv2.NORM_L1) / grey.size
    near, far = steepest(2), steepest(16)
    return (near - 1.4 * noise) / (far - 1.4 * noise) if noise < 5 and far > max(12, 4 * noise) else near / max(far, 1)
