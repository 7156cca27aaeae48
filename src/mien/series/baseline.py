"""Scores relative to each person's own face at rest."""

from __future__ import annotations

import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import IO

import numpy as np

from mien.arrays import Array, sigmoid
from mien.errors import InputError
from mien.facs import EXPRESSIONS, SIDES
from mien.tables.layout import BOX_COLUMNS, PART_COLUMNS, POSE_COLUMNS, Rows

EYES_CLOSED = "AU43"
# A score that is higher than this at rest is brought down to it, in log-odds.
_AT_REST = 0.1
_STEP = 1e-4  # the table's precision
_ARRAYS = ("frame", "time", "face", "status", "values")
_OTHER_COLUMNS = {"source", "expression", *_ARRAYS, *BOX_COLUMNS, *POSE_COLUMNS, *PART_COLUMNS}


def units_in(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if re.fullmatch(r"AU\d+", name)]


def classes_in(columns: Iterable[str]) -> list[str]:
    """The expression classes. A trained model may have its own, which are known by their place in the table."""
    names = list(columns)
    between = names[names.index("expression_confidence") + 1 : names.index("confidence_right_eye")]
    usual = [name for name in names if name in EXPRESSIONS]
    is_in_place = set(usual) <= set(between) and not _OTHER_COLUMNS.intersection(between) and not units_in(between)
    return between if is_in_place else usual


def on_the_same_side(values: Array, threshold: float, above: Array) -> Array:
    """Move values just far enough to be at least `threshold` exactly where `above` holds."""
    return np.where(above, np.maximum(values, threshold), np.minimum(values, threshold - _STEP))


class Baseline:
    """Each face's median scores at rest. A score that was never seen at rest has no baseline, and becomes NaN."""

    def __init__(self, columns: Sequence[str], faces: Array, values: Array) -> None:
        """`faces` (n,) and `values` (n, len(columns)) are the rows of the stretch at rest."""
        self._at = {name: place for place, name in enumerate(columns)}
        self._classes = [self._at[name] for name in classes_in(columns)]
        # Closed eyes are closed whoever has them, and people often rest that way.
        self._units = [unit for unit in units_in(columns) if unit != EYES_CLOSED]
        with warnings.catch_warnings(action="ignore"):  # about columns that are all NaN
            self._rest = {face: np.nanmedian(values[faces == face], axis=0) for face in set(faces.tolist())}
        self.lacking: set[int] = set()  # the faces that lost a score for want of a baseline

    def __call__(self, faces: Array, values: Array) -> Array:
        ids, which = np.unique(faces, return_inverse=True)
        unknown = np.full(len(self._at), np.nan)
        rest = np.array([self._rest.get(face, unknown) for face in ids.tolist()]).reshape(-1, len(unknown))[which]
        result = values.copy()
        if "neutral" in self._at:
            neutral = rest[:, [self._at["neutral"]]] + _STEP
            excess = np.maximum(rest[:, self._classes] / neutral / _AT_REST, 1)
            excess[:, self._classes.index(self._at["neutral"])] = 1
            odds = values[:, self._classes] / excess
            result[:, self._classes] = (odds / odds.sum(axis=1, keepdims=True)).round(4)
        for unit in self._units:
            self._adjust_unit(unit, result, rest)
        self.lacking.update(faces[(np.isnan(result) & ~np.isnan(values)).any(axis=1)].tolist())
        return result

    def _adjust_unit(self, unit: str, values: Array, rest: Array) -> None:
        at = self._at[unit]
        before = _logit(values[:, at])
        probability = _sigmoid(before - np.maximum(_logit(rest[:, at]) - _logit(np.array(_AT_REST)), 0))
        if (graded := self._at.get(f"{unit}_intensity")) is not None:
            # Intensity decides, as it still rises where a probability has reached 1.
            values[:, graded] = (values[:, graded] - rest[:, graded]).clip(0).round(4)
            probability = on_the_same_side(probability, 0.5, values[:, graded] >= 1)
        values[:, at] = probability
        for side in SIDES:
            if (sided := self._at.get(f"{unit}_{side}")) is not None:
                values[:, sided] = _sigmoid(_logit(values[:, sided]) + _logit(probability) - before)


def lacking_message(source: str, faces: Iterable[int]) -> str:
    named = ", ".join(map(str, sorted(faces)))
    return f"{source}: face {named} was not wholly seen in the baseline stretch, so scores with no baseline are empty"


def against_baseline(
    batches: Iterable[Rows], columns: Sequence[str], stretch: tuple[float, float], warn: Callable[[str], None]
) -> Iterator[Rows]:
    """One input's rows, adjusted. They wait in a file, as the stretch may come last and a video may be long."""
    faces, values = [np.empty(0, int)], [np.empty((0, len(columns)), np.float32)]
    source, count, problem = "", 0, None
    with tempfile.TemporaryFile() as waiting:
        try:
            for rows in batches:
                source, count = rows.source, count + 1
                for name in _ARRAYS:
                    np.save(waiting, getattr(rows, name))
                if (at_rest := (rows.time >= stretch[0]) & (rows.time < stretch[1])).any():
                    faces.append(rows.face[at_rest])
                    values.append(rows.values[at_rest])
        except InputError as error:
            problem = error
        baseline = Baseline(columns, np.concatenate(faces), np.concatenate(values))
        for rows in _read_back(waiting, source, count):
            yield replace(rows, values=baseline(rows.face, rows.values))
    if baseline.lacking:
        warn(lacking_message(source, baseline.lacking))
    if problem:
        raise problem


def _read_back(file: IO[bytes], source: str, count: int) -> Iterator[Rows]:
    file.seek(0)
    for _ in range(count):
        yield Rows(source, **{name: np.load(file) for name in _ARRAYS})


def _logit(probability: Array) -> Array:
    probability = probability.astype(np.float64).clip(_STEP / 10, 1 - _STEP / 10)
    return np.asarray(np.log(probability / (1 - probability)))


def _sigmoid(logit: Array) -> Array:
    return np.asarray(sigmoid(logit).round(4))
