"""The results table: its columns, and rows held as arrays so that no value is a Python object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mien.arrays import Array
from mien.facs import SIDES
from mien.geometry.landmarks import PARTS
from mien.results.faces import Faces

if TYPE_CHECKING:
    import pyarrow as pa

STATUSES = ("ok", "no_face", "unreadable")
BOX_COLUMNS = ("box_x", "box_y", "box_width", "box_height")
POSE_COLUMNS = ("yaw", "pitch", "roll")
PART_COLUMNS = tuple(f"confidence_{part}" for part in PARTS)
LANDMARK_COLUMNS = tuple(f"{axis}_{number}" for axis in "xy" for number in range(68))
_SCORE_DECIMALS, _PIXEL_DECIMALS = 4, 2


@dataclass(frozen=True, eq=False)
class Rows:
    """Consecutive rows of one input: one for each face of each frame, and one for each frame with none."""

    source: str
    frame: Array  # (n,) int; -1 for an unreadable input
    time: Array  # (n,) float64; NaN for a still
    face: Array  # (n,) int; -1 for none
    status: Array  # (n,) indices into STATUSES
    values: Array  # (n, len(layout.measures)) float32

    def __len__(self) -> int:
        return len(self.frame)


class Layout:
    """The columns that one model and its settings give."""

    def __init__(
        self, classes: Sequence[str], units: Sequence[str], graded: Sequence[str], sided: Sequence[str], landmarks: bool
    ) -> None:
        self.classes, self.units = tuple(classes), tuple(units)
        self._graded, self._sided = np.isin(units, graded), np.isin(units, sided)
        self._landmarks = landmarks
        # Every column of numbers, in the order of `Rows.values`.
        self.measures = (
            *BOX_COLUMNS,
            *POSE_COLUMNS,
            "expression_confidence",
            *classes,
            *PART_COLUMNS,
            *units,
            *(f"{unit}_intensity" for unit in graded),
            *(f"{unit}_confidence" for unit in units),
            *(f"{unit}_{side}" for unit in sided for side in SIDES),
            *(LANDMARK_COLUMNS if landmarks else ()),
        )
        self._expression_at = self.measures.index("expression_confidence")
        before, after = self.measures[: self._expression_at], self.measures[self._expression_at :]
        self.columns = ("source", "frame", "time", "face", "status", *before, "expression", *after)

    def rows(self, source: str, frames: Sequence[tuple[int, float, int]], faces: Faces) -> Rows:
        """`frames` gives each frame's number, time and count of faces; `faces` holds them all, in that order."""
        numbers, times, counts = (np.array(column) for column in zip(*frames, strict=True))
        repeats = np.maximum(counts, 1)
        has_face = np.repeat(counts > 0, repeats)
        ids = np.full(len(has_face), -1, np.int32)
        values = np.full((len(has_face), len(self.measures)), np.nan, np.float32)
        ids[has_face], values[has_face] = faces.ids, self._values(faces)
        status = (~has_face).astype(np.int8)
        return Rows(source, np.repeat(numbers, repeats), np.repeat(times, repeats).round(6), ids, status, values)

    def unreadable(self, source: str) -> Rows:
        none, status = np.array([-1]), np.array([STATUSES.index("unreadable")], np.int8)
        return Rows(
            source, none, np.array([np.nan]), none, status, np.full((1, len(self.measures)), np.nan, np.float32)
        )

    def _values(self, faces: Faces) -> Array:
        scores = [
            faces.expression_confidence[:, None],
            faces.probabilities,
            faces.part_confidence,
            faces.au_probability,
            faces.au_intensity[:, self._graded],
            faces.au_confidence,
            faces.au_sides[:, self._sided].reshape(len(faces), 2 * self._sided.sum()),
        ]
        # Scores are rounded down, so that rounding never carries one over a threshold such as 0.5.
        scale = 10**_SCORE_DECIMALS
        blocks = [
            np.hstack([faces.boxes, faces.pose]).round(_PIXEL_DECIMALS),
            np.floor(np.hstack(scores, dtype=np.float64) * scale) / scale,
        ]
        if self._landmarks:
            blocks.append(faces.landmarks.transpose(0, 2, 1).reshape(-1, 136).round(_PIXEL_DECIMALS))
        return np.hstack(blocks)

    def to_arrow(self, batches: Sequence[Rows]) -> pa.Table:
        """One table, with nulls for what is empty. It costs about the same for a thousand rows as for one."""
        import pyarrow as pa

        def joined(name: str, dtype: type) -> Array:
            return np.concatenate([np.empty(0, dtype), *(getattr(rows, name) for rows in batches)], dtype=dtype)

        def column(values: Array, present: Array) -> pa.Array:
            # `pa.array` would import pandas, which takes longer than analysing a photo.
            buffers = [pa.py_buffer(np.packbits(present, bitorder="little")), pa.py_buffer(values)]
            return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)

        def texts(names: Sequence[str], codes: Array) -> pa.Array:
            encoded = [name.encode(errors="replace") for name in names]
            offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
            known = pa.StringArray.from_buffers(len(names), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
            return known.take(column(codes, codes >= 0))

        values = np.vstack([np.empty((0, len(self.measures)), np.float32), *(rows.values for rows in batches)]).T.copy()
        probabilities = values[self._expression_at + 1 :][: len(self.classes)]
        top_class = np.where(np.isnan(probabilities[0]), -1, probabilities.argmax(axis=0))
        frame, time, face = joined("frame", np.int64), joined("time", np.float64), joined("face", np.int64)
        sources = np.repeat(np.arange(len(batches)), [len(rows) for rows in batches])
        measures = [column(row, ~np.isnan(row)) for row in values]
        measures.insert(self._expression_at, texts(self.classes, top_class))
        keys = [
            texts([rows.source for rows in batches], sources),
            column(frame, frame >= 0),
            column(time, ~np.isnan(time)),
            column(face, face >= 0),
            texts(STATUSES, joined("status", np.int64)),
        ]
        return pa.Table.from_arrays([*keys, *measures], names=list(self.columns))
