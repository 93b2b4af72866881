"""The options that both superpixel methods share."""

from pydantic import Field

from linelens.tasks.task import Options


class SuperpixelOptions(Options):
    segments: int = Field(400, ge=1, le=65_000)
    """How many regions to make."""
    neighbours: bool = False
    """List each region's neighbours."""
