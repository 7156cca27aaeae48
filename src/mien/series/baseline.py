"""Giving a table that has been made already another baseline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.pipeline.settings import Settings
from mien.record import Record, Rest
from mien.rest.baseline import Baseline, restored
from mien.rest.choice import AUTO, BaselineChoice
from mien.rest.shifting import Shifter
from mien.results.schema import LANDMARKS, Schema
from mien.series.recordings import numbers_of
from mien.tables.rests import TableRests

GIVEN = "with --baseline"
_NO_RESTS = TableRests()


class TableBaseline:
    """Learns each person's rest from all the `pieces` of a table. `apply` then gives any piece against it.

    `stored` are the automatic rests that the table was made with, which are put back first. `recorded_rest` goes with a
    path as the `choice`. With `keep_hidden`, the top class is named even where a covered face does not settle it.
    """

    def __init__(
        self,
        schema: Schema,
        choice: BaselineChoice,
        pieces: Iterable[pd.DataFrame],
        *,
        stored: TableRests = _NO_RESTS,
        recorded_rest: Mapping[str, float] | None = None,
        keep_hidden: bool = False,
    ) -> None:
        self._schema = Schema(tuple(output for output in schema.outputs if output.name != LANDMARKS.name))
        self._shifter, self._stored, self._keep_hidden = Shifter(self._schema), stored, keep_hidden
        self._baselines: dict[str, Baseline] = {}
        for piece in pieces:
            for source, _, rows in self._own_scores(piece):
                if source not in self._baselines:
                    self._baselines[source] = Baseline(self._shifter, choice, recorded_rest)
                self._baselines[source].observe(*rows)

    def apply(self, piece: pd.DataFrame) -> pd.DataFrame:
        schema, values = self._schema, np.empty((len(piece), len(self._schema.columns)), np.float32)
        for source, positions, rows in self._own_scores(piece):
            values[positions] = self._baselines[source].apply(*rows)
        columns: dict[str, Array] = {}
        for output in (one for one in schema.outputs if one.baseline or one.video_threshold):
            columns |= {name: values[:, schema.places[name]] for name in output.scores}
            if output.kind == "classes":
                top = schema.top_classes(output, values, keep_hidden=self._keep_hidden)
                columns[output.name] = np.array([*output.members, None])[top]
        return piece.assign(**columns)

    def rests(self) -> dict[str, list[Rest]]:
        return {source: baseline.rests() for source, baseline in self._baselines.items()}

    def warnings(self) -> list[str]:
        """Return a line for each source in which scores were lost, once every piece has been through `apply`."""
        return [line for source, baseline in self._baselines.items() if (line := baseline.warning(source))]

    def _own_scores(self, piece: pd.DataFrame) -> Iterator[tuple[str, Array, tuple[Array, Array, Array]]]:
        """Yield each source, the positions of its rows, and their times, ids and scores with no baseline."""
        times, faces = numbers_of(piece, ["time", "face"]).T
        values = numbers_of(piece.reindex(columns=self._schema.columns), self._schema.columns, np.float32)
        for source, positions in piece.groupby("source", sort=False, dropna=False, observed=True).indices.items():
            positions = positions[np.argsort(times[positions], kind="stable")]  # a user may have sorted the table
            own = values[positions]
            if self._stored.baseline == AUTO:
                rests = self._stored.by_source.get(str(source), [])
                in_video = faces[positions][(faces[positions] >= 0) & ~np.isnan(times[positions])]
                if unknown := set(in_video.tolist()) - {rest["face"] for rest in rests}:
                    raise rest_is_not_on_record(str(source), min(unknown))
                own = restored(self._shifter, rests, faces[positions], own)
            yield str(source), positions, (times[positions], faces[positions], own)


def kind_of_baseline(baseline: object) -> str:
    """Return words for a baseline's kind, which end "was made ...". Scores of different kinds do not compare."""
    if baseline is None:
        return "without a baseline"
    return "with the automatic baseline" if baseline == AUTO else GIVEN


def refuse_second_baseline(stored: TableRests, table: object) -> None:
    """Raise a `UsageError` if the table was made with a given rest, which cannot be put back."""
    if kind_of_baseline(stored.baseline) == GIVEN:
        raise UsageError(f"{table}: was made with --baseline START:END or PATH, which must not be applied twice")


def rest_is_not_on_record(source: str, face: float) -> DataError:
    return DataError(
        f"{source}: the rest that was taken off face {face:.0f} is not on record, so it cannot be replaced; "
        "analyse the video again with the baseline that you want"
    )


def rest_in_file(path: Path, record: Record) -> dict[str, float]:
    """Return the scores of a photo, video or folder of someone at rest, by the model that made the record's table."""
    # Loading the networks would add a fifth to the time of every other command that reads tables.
    from mien.rest.recorded import recorded_rest

    mirrored = record.get("settings", {}).get("mirrored", False)
    return recorded_rest(path, Settings(record.get("model", "default"), mirrored=mirrored))
