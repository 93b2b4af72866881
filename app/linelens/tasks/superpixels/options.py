"""The options that both superpixel methods share."""

from pydantic import Field

from linelens.tasks.task import Options

MOST_SEGMENTS = 65_000
"""SLIC numbers its centres in 16 bits."""


class SuperpixelOptions(Options):
    segments: int = Field(400, ge=1, le=MOST_SEGMENTS)
    """How many regions to make."""
    neighbours: bool = False
    """List each region's neighbours."""
