"""What is asked of every input of a run, and how each one went."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from mien.errors import UsageError
from mien.pipeline.settings import Settings

FORMATS = ("mien", "openface", "py-feat")


@dataclass(frozen=True)
class Job:
    settings: Settings = field(default_factory=Settings)
    format: str = "mien"
    baseline: tuple[float, float] | None = None  # seconds in which each face is at rest

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise UsageError(f"format must be one of {', '.join(FORMATS)}, got {self.format!r}")
        if self.baseline is not None:
            check_stretch(self.baseline)

    @property
    def analyzer_settings(self) -> Settings:
        """The settings, with whatever the format and the baseline need besides."""
        settings = replace(self.settings, landmarks=self.settings.landmarks or self.format != "mien")
        if self.baseline is None:
            return settings
        # One pass over both stretches, so that a person has one id in both.
        start, end = settings.span
        return replace(settings, start=min(start, self.baseline[0]), end=max(end, self.baseline[1]))


def check_stretch(baseline: tuple[float, float]) -> None:
    if isinstance(baseline, str) or len(baseline) != 2 or not baseline[0] < baseline[1]:
        raise UsageError(f"baseline must be a start and a later end, in seconds, got {baseline!r}")
    if baseline[0] < 0:
        raise UsageError(f"baseline is in seconds from the video's start, so it cannot begin at {baseline[0]:g}")


@dataclass(slots=True)
class Outcome:
    source: str
    path: str = ""  # absolute
    bytes: int = 0
    modified: int = 0  # nanoseconds
    fingerprint: str | None = None  # tells a file that was moved from another like it
    width: int | None = None  # as displayed
    height: int | None = None
    frames: int = 0  # those in the table
    frames_with_a_face: int = 0
    duration: float | None = None  # the time of the last of them
    problem: str | None = None  # why it was unreadable or cut short
    warning: str | None = None
    fault: Exception | None = None  # an error in mien rather than in the input
    skipped: bool = False  # an earlier run had done it
    kept: bool = False  # not done, as its table holds the user's changes
