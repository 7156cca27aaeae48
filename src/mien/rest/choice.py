"""What `--baseline` can be, and the words for each choice."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from mien.errors import UsageError
from mien.files import AnyPath

AUTO: Literal["auto"] = "auto"
NONE = "none"
# What a user may give: "auto", "none" or None, a start and an end in seconds, or the path of a recording at rest.
TypedBaseline: TypeAlias = "AnyPath | Sequence[float] | None"
# The same once it is checked. None leaves each frame's own scores.
BaselineChoice: TypeAlias = 'Literal["auto"] | tuple[float, float] | Path | None'


def checked_baseline(given: TypedBaseline) -> BaselineChoice:
    """Return the choice in its one form, or raise a `UsageError` that says what is wrong with it."""
    if given is None or (isinstance(given, str) and given.lower() in (AUTO, NONE)):
        return AUTO if str(given).lower() == AUTO else None
    if isinstance(given, str | os.PathLike):
        if not (os.fspath(given) and os.path.exists(given)):  # noqa: PTH110 - `Path.exists` raises on some names
            raise UsageError(
                "baseline must be auto, none, a start and an end in seconds (--baseline 0:5), or a photo, video or "
                f"folder of the person at rest; there is no file {os.fspath(given)!r}"
            )
        return Path(given)
    if len(given) != 2 or not given[0] < given[1]:
        raise UsageError(f"baseline must be a start and a later end, in seconds, got {given!r}")
    if given[0] < 0:
        raise UsageError(
            f"baseline starts at {given[0]:g} s, but a video's clock starts at 0; "
            "for a baseline before each trial, use `mien epochs`"
        )
    return float(given[0]), float(given[1])


def as_setting(choice: BaselineChoice) -> str | list[float] | None:
    """Return the choice as a record holds it. A path is absolute there, and so never reads as "auto" or "none"."""
    if isinstance(choice, Path):
        return os.fspath(choice.absolute())
    return list(choice) if isinstance(choice, tuple) else choice


def methods_clause(choice: BaselineChoice) -> str:
    """Return the words of a methods section that say what the scores are relative to."""
    if choice is None:
        return "scores are each frame's own, with no baseline"
    if isinstance(choice, tuple):
        return "scores are relative to each person's median from {:g} to {:g} s".format(*choice)
    if isinstance(choice, Path):
        return "scores are relative to the person's median in a separate recording at rest"
    return "scores in video are relative to each person's face at rest, estimated from their calmest frames"
