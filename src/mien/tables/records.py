"""What the JSON file beside a results table says: what was asked, and how each input went."""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import cv2

import mien
from mien.errors import ModelError, UsageError
from mien.files import AnyPath, digest_of
from mien.models.storage import BUNDLED, model_path
from mien.pipeline.scoring import schema_for
from mien.pipeline.settings import Settings
from mien.record import Entry, Record, Rest
from mien.rest.choice import AUTO, BaselineChoice, TypedBaseline, as_setting, checked_baseline, methods_clause
from mien.rest.recorded import recorded_rest
from mien.results.schema import HIDDEN_BELOW

FORMATS = ("mien", "openface", "py-feat")
_N_FEATURES = 512  # OpenCV numbers the features of processors below this


@dataclass(frozen=True)
class Job:
    """What is asked of every input of a run."""

    settings: Settings = field(default_factory=Settings)
    format: str = "mien"
    baseline: BaselineChoice = AUTO
    recorded_rest: dict[str, float] | None = None  # the scores of the recording that `baseline` names

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise UsageError(f"format must be one of {', '.join(FORMATS)}, got {self.format!r}")

    def with_baseline(self, given: TypedBaseline) -> Job:
        """Return the job with a baseline as a user gives it. A recording at rest is analysed now, once for all."""
        choice = checked_baseline(given)
        rest = recorded_rest(choice, self.settings) if isinstance(choice, Path) else None
        return replace(self, baseline=choice, recorded_rest=rest)

    @property
    def analyzer_settings(self) -> Settings:
        """The settings, with whatever the format and the baseline need besides."""
        settings = replace(self.settings, landmarks=self.settings.landmarks or self.format != "mien")
        if not isinstance(self.baseline, tuple):
            return settings
        # One pass over both stretches, so that a person has one id in both.
        start, end = settings.span
        return replace(settings, start=min(start, self.baseline[0]), end=max(end, self.baseline[1]))


@cache
def processor() -> str:
    """Return this machine's architecture and vector instructions, which decide how the 8-bit networks round."""
    features = [cv2.getHardwareFeatureName(number) for number in range(_N_FEATURES) if cv2.checkHardwareSupport(number)]
    return " ".join([platform.machine(), *(name for name in features if name.startswith(("AVX", "NEON")))])


@dataclass(slots=True)
class Outcome:
    """What became of one input: what it was, how much of it was read, and any problem."""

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
    rest: list[Rest] = field(default_factory=list)  # each person's, if the rows have a baseline
    processors: set[str] = field(default_factory=lambda: {processor()})  # the kinds that made its rows
    fault: Exception | None = None  # an error in mien rather than in the input
    skipped: bool = False  # an earlier run had done it
    kept: bool = False  # not done, as its table holds the user's changes

    @classmethod
    def done_before(cls, entry: Entry) -> Outcome:
        """Return the outcome of an input that is skipped, from the entry that an earlier run recorded."""
        recorded: dict[str, Any] = {name: value for name, value in entry.items() if name in _RECORDED}
        return cls(**recorded, skipped=True)

    def as_entry(self) -> Entry:
        return cast(Entry, {name: getattr(self, name) for name in _RECORDED})

    def warn(self, message: str | None) -> None:
        """Add a message, if there is one, to the warning."""
        self.warning = "; ".join(filter(None, (self.warning, message))) or None


_RECORDED = tuple(field.name for field in fields(Outcome) if field.name in Entry.__annotations__)


def decisive(record: Record) -> list[object]:
    """Return the parts of a record that decide a table's values."""
    return [record.get("mien"), record.get("opencv"), record.get("models"), record.get("settings")]


def describe(job: Job) -> Record:
    """Return the part of a record that all the inputs of a job share."""
    name = os.fspath(job.settings.model_file)
    # The bundled model judges doubtful faces for every other, and gives the outputs that they lack.
    models = {"default": _model_digest("default"), "chosen": _model_digest(job.settings.model_file)}
    settings = {**asdict(job.settings), "baseline": as_setting(job.baseline), "format": job.format}
    if job.recorded_rest:  # so that a rerun notices when that recording has changed
        settings["recorded_rest"] = job.recorded_rest
    del settings["model"]
    methods = _methods(job, f"model {Path(name).name!r}, SHA-256 {models['chosen'][:12]}")
    versions = {"mien": mien.__version__, "opencv": cv2.__version__}  # OpenCV's releases round differently
    record = {**versions, "model": name, "models": models, "settings": settings, "methods": methods}
    schema = {"schema": schema_for(job.settings).with_loudness().to_json()} if job.format == "mien" else {}
    # As it will be read back: lists for tuples, and Python's own numbers for NumPy's.
    return cast(Record, json.loads(json.dumps(record | schema, default=lambda number: number.tolist())))


def record_of(description: Record, outcomes: Sequence[Outcome]) -> Record:
    """Return the record of a table: its job's description, what it ran on, and how each input went."""
    processors = sorted({kind for outcome in outcomes for kind in outcome.processors})
    entries = [outcome.as_entry() for outcome in outcomes]
    return {**description, "processors": processors, "inputs": entries}


def path_from(output: Path, path: str) -> str:
    """Return an input's path relative to an output's folder, which still holds when both are moved together."""
    try:
        return os.path.relpath(path, output.parent)
    except ValueError:  # on another drive
        return path


def _model_digest(model: AnyPath) -> str:
    try:
        return digest_of(model_path(model))
    except OSError as error:
        raise ModelError(
            f"{model_path(model)}: {error.strerror}; give {', '.join(map(repr, BUNDLED))} or a model file"
        ) from error


def _methods(job: Job, model: str) -> str:
    settings = job.settings
    frames = "every frame" if settings.fps is None else f"up to {settings.fps:g} frames a second"
    frames += "" if settings.start is None else f" from {settings.start:g} s"
    frames += "" if settings.end is None else f" until {settings.end:g} s"
    faces = "the largest face" if settings.largest else "each face"
    faces += "" if settings.area is None else " within a fixed area"
    clauses = [
        f"Facial expressions and FACS action units were scored automatically for {faces} in {frames} with mien "
        f"{mien.__version__} ({model})",
        "action units were scored whether or not their region was in view"
        if settings.keep_hidden
        else f"action units whose region was judged hidden (confidence below {HIDDEN_BELOW}) were treated as missing",
    ]
    if settings.mirrored:
        clauses.append("left and right were corrected for a mirrored recording")
    if job.baseline:
        clauses.append(methods_clause(job.baseline))
    return "; ".join(clauses) + "."
