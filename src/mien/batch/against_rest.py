"""One input's rows against each person's rest. They wait until its last frame, as the rest may come at the end."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa

from mien.files import writing
from mien.rest.baseline import Baseline
from mien.rest.shifting import Shifter
from mien.tables.building import LoudnessAt, Rows, ScoredFrame, TableBuilder
from mien.tables.records import Job, Outcome

ROWS_AT_ONCE = 1024
# The rows of about five minutes wait in memory, and those of a longer video in the temporary folder.
_BYTES_IN_MEMORY = 2**22


def against_rest(
    results: Iterable[ScoredFrame], job: Job, shifter: Shifter, outcome: Outcome, loudness_at: LoudnessAt | None
) -> Iterator[pa.Table]:
    """Yield the rows of one input's results, and note each person's rest in its `outcome`.

    If the analysis is interrupted, the rows so far come first, against the rest so far.
    """
    builder = TableBuilder(shifter.schema, keep_hidden=job.settings.keep_hidden)
    baseline = Baseline(shifter, job.baseline, job.recorded_rest)
    interruption, n_pieces = None, 0
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as waiting:

        def set_aside() -> None:
            nonlocal n_pieces
            rows = builder.take_rows()
            baseline.observe(rows.times, rows.faces, rows.values)
            _save(rows, waiting)
            n_pieces += 1

        try:
            for result in results:
                builder.add(result)
                if len(builder) >= ROWS_AT_ONCE:
                    set_aside()
        except KeyboardInterrupt as error:
            interruption = error
        set_aside()
        waiting.seek(0)
        start, end = job.settings.span
        for _ in range(n_pieces):
            frames, times, faces, values = (np.load(waiting) for _ in range(4))
            wanted = ~((times < start) | (times >= end))  # some frames may have been read for the baseline alone
            frames, times, faces = frames[wanted], times[wanted], faces[wanted]
            values = baseline.apply(times, faces, values[wanted])
            yield builder.as_table(
                Rows([outcome.source] * len(frames), frames, times, faces, None, values), loudness_at
            )
    if interruption:
        raise interruption
    outcome.rest = baseline.rests()
    outcome.warn(baseline.warning(outcome.source))


def _save(rows: Rows, file: IO[bytes]) -> None:
    with writing(tempfile.gettempdir()):
        for array in rows.frames, rows.times, rows.faces, rows.values:
            np.save(file, array)
