"""The options that all crack methods share."""

from typing import Self

from pydantic import Field, model_validator

from linelens.tasks.task import Options


class CrackOptions(Options):
    gap_px: float = Field(32, ge=0, le=200)
    """Pieces up to this far apart are one crack."""
    min_length_px: float = Field(24, ge=0)
    """Shorter finds are dropped."""
    travel_deg: float = Field(90, ge=-360, le=360)
    """The direction of travel, from +x toward +y, which longitudinal cracks follow."""
    low_mm: float = Field(6, gt=0)
    """With mm_per_px: the greatest mean width of a crack of low severity."""
    moderate_mm: float = Field(19, gt=0)
    """With mm_per_px: the greatest mean width of a crack of moderate severity."""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low_mm > self.moderate_mm:
            raise ValueError("low_mm must not exceed moderate_mm")
        return self
