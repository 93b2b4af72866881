"""What an operator can set."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from linelens.frames.decode import MAX_MEGAPIXELS
from linelens.inference.device import Device


@dataclass(frozen=True)
class Settings:
    """`linelens serve --help` explains each."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    models: list[Path] = field(default_factory=list)
    recipes: Path | None = None
    recipes_from: Path | None = None
    data: Path = Path("linelens-data")
    device: Device = field(default_factory=Device)
    api_key: str | None = field(default=None, repr=False)
    edit_key: str | None = field(default=None, repr=False)
    no_auth: bool = False
    max_body_mb: PositiveFloat = 500
    max_megapixels: PositiveFloat = MAX_MEGAPIXELS
    shared_megapixels: PositiveFloat | None = None
    workers: PositiveInt | None = None
    queue: NonNegativeInt = 16
    analysis_timeout: PositiveFloat = 60
    upload_timeout: PositiveFloat = 30
    results_mb: PositiveFloat = 5000
    frames_mb: NonNegativeFloat = 2000
    mqtt: str | None = field(default=None, repr=False)
    webhook: str | None = field(default=None, repr=False)
    delivery_ca: Path | None = None
