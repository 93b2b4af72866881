"""What an operator can set."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict

from linelens.frames.decode import MAX_MEGAPIXELS
from linelens.inference.device import Device


@dataclass(frozen=True)
class Settings:
    """`linelens serve --help` explains each."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    models: list[Path] = field(default_factory=list)
    recipes: Path | None = None
    data: Path = Path("linelens-data")
    device: Device = field(default_factory=Device)
    api_key: str | None = field(default=None, repr=False)
    no_auth: bool = False
    max_body_mb: float = 500
    max_megapixels: float = MAX_MEGAPIXELS
    workers: int | None = None
    queue: int = 16
    upload_timeout: float = 30
    results_mb: float = 5000
    frames_mb: float = 2000
    mqtt: str | None = field(default=None, repr=False)
    webhook: str | None = field(default=None, repr=False)
