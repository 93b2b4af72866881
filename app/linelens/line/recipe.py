"""A recipe: named checks of one frame, under one calibration and one reference. It is parsed once, when it loads."""

import hashlib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from linelens.arrays import Array
from linelens.calibration.calibration import Calibration
from linelens.errors import (
    CalibrationError,
    LineLensError,
    OptionError,
    RecipeError,
    UnseenPartError,
    field_faults,
    nearest,
)
from linelens.frames.decode import read_frame
from linelens.frames.frame import Frame
from linelens.inference.registry import Models
from linelens.line.check import Check, under
from linelens.line.examples import example_files
from linelens.line.features import Gauge
from linelens.line.readings import readings
from linelens.line.recipe_file import NAME_PATTERN, ShortForm, parse_recipe
from linelens.line.reference import Reference
from linelens.tasks.call import PER_FRAME, FrameOptions, validated


class Recipe:
    def __init__(self, path: Path, models: Models, text: str | None = None) -> None:
        """With `text`, it is a draft: what the file would make if it held that text."""
        self.name, self.path, self.models = path.stem, path, models
        self.files = [path]
        """All that it was read from. An edit to any of them makes another recipe."""
        try:
            self._load(text)
        except ValidationError as error:
            raise RecipeError(f"{path}: {field_faults(error)}") from error
        except (LineLensError, OSError, ValueError) as error:
            raise RecipeError(f"{path}: {error}") from error

    def _load(self, text: str | None) -> None:
        if not re.fullmatch(NAME_PATTERN, self.name):
            raise RecipeError("name the file with up to 64 letters, digits, spaces, dots, hyphens and underscores")
        self.text = self.path.read_text("utf-8-sig") if text is None else text
        self.spec = spec = parse_recipe(tomllib.loads(self.text))
        self.is_short = isinstance(spec, ShortForm)
        self.checks: list[Check] = []
        for check in spec.checks:
            with under("" if self.is_short else f"check {check.name!r}: "):
                if not self.is_short and (shared := check.options.keys() & PER_FRAME):
                    raise RecipeError(f"options.{min(shared)}: it holds for all checks, so put it under [options]")
                self.checks.append(Check(check, self.models, spec.calibration is not None))
        self.gauge = Gauge(self.checks, self.models, spec.calibration is not None)
        with under("plc."):
            self.readings = readings(spec.plc, self.checks, self.models, spec.calibration is not None)
        self._defaults = {name: value for name, value in spec.options.items() if name in PER_FRAME}
        if not self.is_short and (own := spec.options.keys() - PER_FRAME):
            raise RecipeError(f"options.{min(own)}: put it in the options of a check")
        self.asked({})
        self._reference = None
        if spec.reference:
            self.files.append(self.path.parent / spec.reference.replace("\\", "/"))
            frame = read_frame(self.files[-1])
            regions = [check.call.region(frame) if check.call.common.roi else None for check in self.checks]
            self._reference = Reference(frame, regions, spec.calibration is not None)
        if spec.examples is not None:
            with under("examples: "):
                self._learn(*example_files(self.path.parent, spec.examples))
        contents = (path.read_bytes() for path in self.files[1:] if not path.is_dir())
        self.hash = hashlib.sha256(b"".join([self.text.encode(), *contents])).hexdigest()

    def _learn(self, examples: list[Path], folders: list[Path]) -> None:
        """A folder is among the files, so that a frame added to it makes another recipe."""
        self.files += [*examples, *folders]
        sights = []
        for path in examples:
            with under(f"{path.name}: "):
                frame = read_frame(path)
                placement = self.locate(frame)[1]
                sights.append([check.example_sight(frame, placement) for check in self.checks])
        for check, own in zip(self.checks, zip(*sights, strict=True), strict=True):
            check.expect(list(own))

    def asked(self, given: Mapping[str, Any]) -> FrameOptions:
        """A request's options. None of those that it may give changes what is measured."""
        for name in given:
            if name not in PER_FRAME:
                raise OptionError(
                    f"Option {name[:60]!r} cannot be given to a recipe; the nearest that can is "
                    f"{nearest(name, PER_FRAME)!r}."
                )
        return validated(FrameOptions, self._defaults | dict(given))

    def locate(self, frame: Frame) -> tuple[Calibration | None, Array | None]:
        """The frame's calibration, and the placement of the part in it. Refuses a frame that it was not made for."""
        spec, reference = self.spec.calibration, self._reference
        for holder, size in (("calibration", spec and spec.frame_size), ("reference", reference and reference.size)):
            if size and size != (frame.width, frame.height):
                message = (
                    f"The frame is {frame.width}×{frame.height}, but the recipe's {holder} holds for "
                    f"{size[0]}×{size[1]}."
                )
                raise UnseenPartError("wrong_frame_size", message)
        try:
            calibration = spec.calibration(frame) if spec else None
        except CalibrationError as error:
            raise UnseenPartError("not_calibrated", str(error)) from error
        if reference is None:
            return calibration, None
        placement = reference.locate(frame)
        return calibration and calibration.following(placement, reference.corners), placement
