"""The choices that decide what the analysis of a frame gives."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mien.errors import UsageError

if TYPE_CHECKING:
    from mien.models.model import Model


@dataclass(frozen=True)
class Settings:
    """The options of an analysis, as `Analyzer` and `mien.analyze` take them by keyword."""

    # A bundled model's name, a model file, or a `Model` in memory.
    model: str | os.PathLike[str] | Model = "default"
    cropped: bool = False  # each picture is one face crop
    landmarks: bool = False  # add the 68 landmarks to the table
    keep_hidden: bool = False  # score what is hidden too
    mirrored: bool = False  # the recording is a mirror image, as from a selfie camera
    largest: bool = False  # keep only the largest face of each frame
    area: tuple[float, float, float, float] | None = None  # x, y, width, height: keep faces centred in it
    start: float | None = None  # seconds
    end: float | None = None
    fps: float | None = None  # analyse at most this many frames a second

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise UsageError(f"fps must be above 0, got {self.fps}")
        start, end = self.span
        if not start < end:
            raise UsageError(f"start must be before end, got {self.start} and {self.end}")
        if self.area is not None:  # the caller's list may change later
            object.__setattr__(self, "area", tuple(self.area))
        if self.area is not None and not (len(self.area) == 4 and min(self.area[2:]) > 0):
            raise UsageError(f"area must be x, y, width and height, with a width and height above 0, got {self.area}")

    @property
    def model_file(self) -> str | os.PathLike[str]:
        """The model's name or path, for a run that must record it or pass it to another process."""
        if not isinstance(self.model, str | os.PathLike):
            raise UsageError("only `Analyzer` takes a model in memory; save the model, and give its path")
        return self.model

    @property
    def span(self) -> tuple[float, float]:
        """The start and the end in seconds, which are infinite where they are not given."""
        return -math.inf if self.start is None else self.start, math.inf if self.end is None else self.end
