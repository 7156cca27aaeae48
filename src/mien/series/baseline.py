"""Scores relative to each person's own face at rest."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from mien.arrays import Array, sigmoid
from mien.facs import SIDES
from mien.results.schema import PART_COLUMNS, PRESENT_FROM, Output, Schema
from mien.series.recordings import numbers_of

# A score that is higher than this at rest is brought down to it, in log-odds.
_AT_REST = 0.1
_STEP = 1e-4  # the table's precision


class Baseline:
    """Each person's median scores at rest, from a table that comes in pieces. Only the rows at rest are held.

    A score that was never seen at rest has no baseline, and becomes empty. Stills are left as they are. With
    `keep_hidden`, the top class is named even where a covered face does not settle it.
    """

    def __init__(
        self, schema: Schema, stretch: tuple[float, float], pieces: Iterable[pd.DataFrame], *, keep_hidden: bool = False
    ) -> None:
        self._stretch, self._keep_hidden = stretch, keep_hidden
        self._outputs: list[Output] = [output for output in schema.outputs if output.baseline]
        self._names = [name for output in self._outputs for name in output.scores]
        self._lacking: dict[str, set[int]] = defaultdict(set)  # the faces that lost a score for want of a baseline
        held = defaultdict(list)
        for piece in pieces:
            at_rest = piece[piece["time"].between(*stretch, inclusive="left")]
            values = numbers_of(at_rest, self._names)
            for person, rows in _people(at_rest):
                held[person].append(values[rows])
        with warnings.catch_warnings(action="ignore"):  # about columns that are all NaN
            self._rest = {person: np.nanmedian(np.vstack(values), axis=0) for person, values in held.items()}

    def apply(self, piece: pd.DataFrame) -> pd.DataFrame:
        """The piece with relative scores."""
        values = numbers_of(piece, self._names).astype(np.float32)
        for person, rows in _people(piece):
            scores = dict(zip(self._names, values[rows].T, strict=True))
            rest = dict(zip(self._names, self._rest.get(person, np.full(len(self._names), np.nan)), strict=True))
            for output in self._outputs:
                scores |= _relative(output, scores, rest)
            relative = np.column_stack(list(scores.values())).round(4)
            if (np.isnan(relative) & ~np.isnan(values[rows])).any():
                self._lacking[person[0]].add(person[1])
            values[rows] = relative
        columns = dict(zip(self._names, values.T, strict=True))
        for output in self._outputs:
            if output.kind == "classes":
                scores_of_classes = np.column_stack([columns[name] for name in output.members])
                parts = numbers_of(piece, PART_COLUMNS)
                top = output.top_class(scores_of_classes, parts, keep_hidden=self._keep_hidden)
                columns[output.name] = np.array([*output.members, None])[top]
        return piece.assign(**columns)

    def warnings(self) -> dict[str, str]:
        """A message for each source in which scores were lost, once every piece has been through `apply`."""
        messages, seen = {}, {source for source, _ in self._rest}
        for source, faces in self._lacking.items():
            cause = f"face {', '.join(map(str, sorted(faces)))} was not wholly seen in the baseline stretch"
            cause += "" if source in seen else " (no frame from {:g} to {:g} s has a face)".format(*self._stretch)
            messages[source] = f"{source}: {cause}, so scores with no baseline are empty"
        return messages


def on_the_same_side(values: Array, threshold: float, above: Array) -> Array:
    """Move values just far enough to be at least `threshold` exactly where `above` holds."""
    return np.where(above, np.maximum(values, threshold), np.minimum(values, threshold - _STEP))


def _relative(output: Output, scores: Mapping[str, Array], rest: Mapping[str, float]) -> dict[str, Array]:
    if output.baseline == "difference":
        return {name: scores[name] - rest[name] for name in output.scores}
    if output.kind == "classes":
        return _relative_classes(output, scores, rest) if "neutral" in output.members else {}
    name, roles = output.name, output.roles
    probability = sigmoid(_logit(scores[name]) - np.maximum(_logit(rest[name]) - _logit(_AT_REST), 0))
    relative = {}
    for side in "", *(f"_{side}" for side in SIDES if output.sided):
        # The sides move as far as the whole did.
        moved = sigmoid(_logit(scores[name + side]) + _logit(probability) - _logit(scores[name]))
        if graded := roles.get(f"_intensity{side}"):
            # Intensity decides, as it still rises where a probability has reached 1.
            relative[graded] = (scores[graded] - rest[graded]).clip(0).round(4)
            moved = on_the_same_side(moved, PRESENT_FROM, relative[graded] >= 1)
        relative[name + side] = moved
        probability = relative[name]
    return relative


def _relative_classes(output: Output, scores: Mapping[str, Array], rest: Mapping[str, float]) -> dict[str, Array]:
    excess = {name: np.maximum(rest[name] / (rest["neutral"] + _STEP) / _AT_REST, 1) for name in output.members}
    odds = {name: scores[name] / (1 if name == "neutral" else excess[name]) for name in output.members}
    total = sum(odds.values())
    return {name: odds[name] / total for name in odds}


def _people(piece: pd.DataFrame) -> Iterator[tuple[tuple[str, int], Array]]:
    """Each source and face that has a time, with its rows."""
    keys = [piece["source"], piece["face"].where(piece["time"].notna())]
    for (source, face), rows in piece.groupby(keys, sort=False, observed=True).indices.items():
        yield (str(source), int(face)), rows


def _logit(probability: Array | float) -> Array:
    probability = np.clip(probability, _STEP / 10, 1 - _STEP / 10, dtype=float)
    return np.asarray(np.log(probability / (1 - probability)))
