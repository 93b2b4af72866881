"""What `linelens train` needs to know of a task. Nothing here needs PyTorch."""

from dataclasses import dataclass

from linelens.inference.card import Architecture
from linelens.scenes.scene import Generator


@dataclass(frozen=True, kw_only=True)
class Trainable:
    """The task needs a method named `unet`, whose shipped model, if it has one, is what training starts from."""

    object_px: float | None = None
    """For countable objects: the width at which the network sees them. None for a plain mask."""
    crop_px: int = 192
    seam_weight: float = 0
    """How much more the pixels between two touching objects count, where such seams barely show."""
    zoom: tuple[float, float] = (0.8, 1.25)
    """For a plain mask: the range of scales at which it is learned."""
    thresholds: tuple[float, ...] = ()
    """Where edges are soft: those to choose from on the held-out frames. The first wins a tie."""

    scenes: Generator | None = None
    generated: float = 0.0
    """The share of crops from those scenes, unless --generated says otherwise."""
    marks_lines: bool = False
    """Whether it marks thin, dark lines. Real ones are then also faded, and pasted into the scenes."""

    architecture: Architecture | None = None
    """By default that of the model that training starts from."""
    more_architectures: tuple[Architecture, ...] = ()
    """Those that serve the task beside the U-Nets."""
    starts_from: str | None = None
    """Another task's shipped model, for a task that ships none."""
    rejects_parts: bool = False
    """Whether what counts most is which frames get a finding. Frames without labels are then good parts."""
