"""The JSON file beside each output, which says how it was made."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import mien
from mien.batch.job import Job, Outcome
from mien.errors import ModelError, UsageError
from mien.files import digest_of as digest_of
from mien.files import written_atomically
from mien.outputs import is_record_free as is_record_free
from mien.outputs import read_record as read_record
from mien.outputs import record_path as record_path

RECORDED = tuple(field.name for field in fields(Outcome) if field.name not in ("fault", "skipped", "kept"))
# The keys of a record that decide a table's values.
DECISIVE = ("mien", "models", "settings")


def refuse_foreign_record(output: Path) -> None:
    if not is_record_free(output):
        raise UsageError(f"{record_path(output)}: is not mien's, and would be overwritten; name another output")


def describe(job: Job) -> dict[str, Any]:
    """The part of a record that all the inputs of a job share."""
    name = os.fspath(job.settings.model)
    # The bundled model judges doubtful faces for every other, and gives the outputs that they lack.
    models = {"default": _model_digest("default"), "chosen": _model_digest(job.settings.model)}
    settings = {**asdict(job.settings), "baseline": job.baseline, "format": job.format}
    del settings["model"]
    methods = _methods(job, f"model {Path(name).name!r}, SHA-256 {models['chosen'][:12]}")
    record = {"mien": mien.__version__, "model": name, "models": models, "settings": settings, "methods": methods}
    return dict(json.loads(json.dumps(record, default=_as_plain)))  # as it will be read back: lists for tuples


def record_of(description: Mapping[str, Any], outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {**description, "inputs": [{name: getattr(outcome, name) for name in RECORDED} for outcome in outcomes]}


def save_record(output: Path, record: Mapping[str, Any]) -> None:
    refuse_foreign_record(output)
    with written_atomically(record_path(output)) as partial:
        _dump(record, partial)


def path_from(output: Path, path: str) -> str:
    """The way from an output's folder to an input, which still holds when both are moved together."""
    try:
        return os.path.relpath(path, output.parent)
    except ValueError:  # on another drive
        return path


def _dump(record: Mapping[str, Any], path: Path) -> None:
    path.write_bytes(json.dumps(record, indent=1).encode() + b"\n")


def _as_plain(number: Any) -> Any:
    """A setting may be a NumPy number or array."""
    return number.tolist()


def _model_digest(model: str | os.PathLike[str]) -> str:
    from mien.models.storage import model_path

    try:
        return digest_of(model_path(model))
    except OSError as error:
        raise ModelError(f"{model_path(model)}: {error.strerror}; give 'default', 'forest' or a model file") from error


def _methods(job: Job, model: str) -> str:
    settings = job.settings
    frames = "every frame" if settings.fps is None else f"up to {settings.fps:g} frames a second"
    frames += "" if settings.start is None else f" from {settings.start:g} s"
    frames += "" if settings.end is None else f" until {settings.end:g} s"
    faces = "the largest face" if settings.largest else "each face"
    faces += "" if settings.area is None else " within a fixed area"
    clauses = [
        f"Facial expressions and FACS action units were scored automatically for {faces} in {frames} with mien "
        f"{mien.__version__} ({model}), on landmarks from the MediaPipe face mesh",
        "action units were scored whether or not their region was in view"
        if settings.keep_hidden
        else "action units whose region was judged hidden (confidence below 0.5) were treated as missing",
    ]
    if settings.mirrored:
        clauses.append("left and right were corrected for a mirrored recording")
    if job.baseline:
        clauses.append("scores are relative to each person's median from {:g} to {:g} s".format(*job.baseline))
    return "; ".join(clauses) + "."
