"""The options that all PV methods share."""

from typing import Literal

from pydantic import Field

from linelens.tasks.task import Options


class PvOptions(Options):
    crops: bool = False
    """Add each whole component's rectified picture."""
    sensitivity: float = Field(1, ge=0.1, le=10)
    """Higher flags smaller differences."""


class ModuleOptions(PvOptions):
    target: Literal["modules"] = "modules"
    """The modules of an array, or the cells of an electroluminescence image."""
