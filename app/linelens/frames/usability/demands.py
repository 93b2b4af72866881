"""What a task demands of a frame, as bounds on the numbers of its `Sight`."""

from collections.abc import Container
from dataclasses import dataclass, replace

from linelens.frames.usability.measure import Sight

BOUNDED_BELOW = ("brightness", "contrast")
"""Demands set a least value for these, and a greatest for all other numbers."""

_DARK = 36
"""A lens cap shows the sensor's black level, which is 16 in video range and up to about 30 with much gain."""
_ALL = 0.99
"""Even past this share, one seed on a back-lit tray makes a usable frame."""
_GRAINED = 0.75
_NO_PICTURE = {
    "too_small": "too small to judge",
    "flat": "flat",
    "static": "only noise",
    "card": "a card or text in place of a picture",
}


@dataclass(frozen=True, kw_only=True)
class Demands:
    """The defaults suit objects on a ground, which may itself be black, white or bare."""

    is_surface: bool = False
    """Whether the frame is filled by what is judged, with no ground that may be clipped to one value."""
    at_working_scale: bool = False
    """Whether edge widths count at the method's working scale, as for fine flaws, and not on the overview."""
    needs_detail: bool = False
    """Whether a frame with neither edge nor texture is refused. A covered or defocused lens gives one."""
    least_brightness: float = 0
    least_contrast_in_the_dark: float = 32
    most_clipped: float = _ALL
    most_glare: float = 1
    most_noise: float = 20
    most_covered: float = 0.25
    most_lost_rows: float = 0.05
    most_blur_px: float = 7
    most_smear_px: float = 8
    more_smear_along_a_grain: float = 0
    least_contrast_for_focus: float = 12
    """Fainter edges than this may be shading, and are not held against the focus."""

    def fault(self, sight: Sight, waived: Container[str] = ()) -> str | None:
        """Why the frame cannot be judged, in words that follow "The frame is", or None.

        `waived` names the numbers for which a recipe has bounds of its own.
        """
        shows_focus = sight.contrast >= self.least_contrast_for_focus
        least_contrast = self.least_contrast_in_the_dark if sight.brightness < _DARK else 0
        is_burnt_out = sight.clipped > self.most_clipped and (self.most_clipped < _ALL or not sight.contrast)
        most_smear = self.most_smear_px + self.more_smear_along_a_grain * (sight.one_way > _GRAINED)
        rules = (
            ("signal", sight.signal in ("too_small", "static", "card"), _NO_PICTURE.get(sight.signal)),
            ("brightness", sight.brightness < self.least_brightness, "too dark"),
            ("contrast", sight.contrast < least_contrast and "brightness" not in waived, "too dark"),
            ("clipped", is_burnt_out, "saturated"),
            ("signal", sight.signal == "flat", "flat"),
            ("glare", sight.glare > self.most_glare, "overexposed"),
            ("noise", sight.noise > self.most_noise, "too noisy"),
            ("lost_rows", sight.lost_rows > self.most_lost_rows, "missing some of its rows"),
            ("blur_px", shows_focus and (sight.blur_px or 0) > self.most_blur_px, "too blurred"),
            ("covered", sight.covered > self.most_covered, "partly covered"),
            ("smear_px", shows_focus and (sight.smear_px or 0) > most_smear, "too blurred in one direction"),
            ("blank", self.needs_detail and sight.blur_px is None, "without edge or texture, as if covered"),
        )
        for name, is_broken, words in rules:
            if is_broken and name not in waived:
                return words if name == "signal" else f"{words} (usability.{name} is {getattr(sight, name):g})"
        return None


OBJECTS = Demands()
FAINT_OBJECTS = Demands(least_contrast_in_the_dark=8, most_blur_px=9, most_smear_px=10)
"""Fluorescent nuclei are dim and have soft outlines."""
SCENE = Demands(least_brightness=_DARK, most_clipped=0.35, most_glare=0.35, most_blur_px=5.5, most_smear_px=6)
"""Lit all over, as the view from a drone is."""
SURFACE = Demands(
    is_surface=True,
    at_working_scale=True,
    needs_detail=True,
    least_brightness=_DARK,
    most_clipped=0.75,
    most_glare=0.55,
    most_blur_px=5.5,
    most_smear_px=6.5,
    least_contrast_for_focus=0,
)
"""A blur with a deviation of 3 px makes edges about 6 px wide. At 4, most cracks are no longer found."""
PART = replace(SURFACE, needs_detail=False, least_contrast_for_focus=12, most_smear_px=8, more_smear_along_a_grain=5)
"""A machined part may be smooth, shaded, and ground in one direction."""
ANY_SURFACE = replace(PART, at_working_scale=False, most_blur_px=9, most_smear_px=10)
"""For tasks that seek no fine flaws."""
ONE_MODULE = Demands(least_contrast_in_the_dark=0, most_clipped=0.75, least_contrast_for_focus=256, most_covered=1)
"""A thermal crop of one sound module is even, and has no edge that shows the focus."""
