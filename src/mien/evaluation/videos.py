"""Labelled frames of a video, scored as `mien analyze` scores them: followed, and against each person's rest."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.pictures import face_boxes, is_still, square_of_box
from mien.errors import InputError
from mien.media.video import Video
from mien.pipeline.analyzer import Analyzer
from mien.progress import progress_bar
from mien.rest.baseline import Baseline
from mien.rest.choice import AUTO
from mien.rest.results import observe
from mien.rest.shifting import Shifter


class _FrameScores(NamedTuple):
    """What is kept of a labelled frame until the whole video has shown each person's rest."""

    time: float
    ids: Array  # (n,)
    boxes: Array  # (n, 4)
    values: Array  # (n, n_columns): each face's own scores


def video_rows(labels: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that are whole frames of a video, and neither photos nor face crops."""
    return labels[~labels.path.map(is_still).astype(bool) & ~labels.cropped.astype(bool)]


def against_rest(own_scores: pd.DataFrame, labels: pd.DataFrame, analyzer: Analyzer) -> pd.DataFrame:
    """Return `own_scores` with the rows of `labels`, which are `video_rows`, as an analysis of their videos gives them.

    `own_scores` has a row for each face that was found in its picture alone, under the labels' index. `analyzer` must
    keep hidden scores. Where the analysis gives a face no score, because it did not follow it or the face is too small,
    the face keeps its own scores, set against its person's rest if that person is known.
    """
    columns = list(analyzer.schema.columns)
    own_scores = own_scores.reindex(columns=columns)
    parts = [own_scores.drop(labels.index, errors="ignore")]
    for path, rows in labels.groupby("path", sort=False):
        own = own_scores.reindex(rows.index).to_numpy(np.float32)
        parts.append(pd.DataFrame(_scores_in_video(Path(path), rows, own, analyzer), rows.index, columns))
    return pd.concat(parts).dropna(how="all").sort_index()


def _scores_in_video(path: Path, rows: pd.DataFrame, own: Array, analyzer: Analyzer) -> Array:
    """Return (n, n_columns) scores for the labelled rows of one video. A row with no face at all is NaN."""
    numbers, schema = rows.frame.astype(int).tolist(), analyzer.schema
    baseline, frames = _analyse(path, set(numbers), analyzer)
    a_class = schema.places[schema.classes[0]]  # empty exactly where a face is too small to score
    times, people, values = np.zeros(len(rows)), np.full(len(rows), -1), own.copy()
    for row, (number, box) in enumerate(zip(numbers, face_boxes(rows), strict=True)):
        # If this frame lacks the face, the nearest labelled frame that has a face in its place says who it is.
        nearest_first = [number] if _face_at(frames.get(number), box) is not None else _by_distance(frames, number)
        for other in nearest_first:
            if (face := _face_at(frames[other], box)) is not None:
                times[row], people[row] = frames[other].time, frames[other].ids[face]
                if other == number and not np.isnan(frames[number].values[face, a_class]):
                    values[row] = frames[number].values[face]
                break
    people[np.isnan(values[:, a_class])] = -1
    return baseline.apply(times, people, schema.cut_to_decimals(values))


def _analyse(path: Path, wanted: Collection[int], analyzer: Analyzer) -> tuple[Baseline, dict[int, _FrameScores]]:
    """Analyse a whole video. Return each person's rest, and the scores of the wanted frames that have a face."""
    baseline, frames = Baseline(Shifter(analyzer.schema), AUTO), {}
    # The labelled frames of a damaged video that cannot be read have been reported already.
    with suppress(InputError), progress_bar(f"Analysing {path.name}") as show:
        with Video(path) as video:
            duration = video.duration
        for result in analyzer.stream(path):
            observe(baseline, result)
            if result.frame in wanted and len(faces := result.faces):
                frames[result.frame] = _FrameScores(result.time, faces.ids.copy(), faces.boxes, faces.values.copy())
            show(result.time / duration if duration else 0)
    return baseline, frames


def _by_distance(numbers: Collection[int], number: int) -> list[int]:
    return sorted(numbers, key=lambda other: abs(other - number))


def _face_at(frame: _FrameScores | None, box: Array) -> int | None:
    """Return which of a frame's faces a row is about: the nearest one at its box, or the largest if it has no box."""
    if frame is None:
        return None
    squares = [square_of_box(found) for found in frame.boxes]
    if np.isnan(box).any():
        return int(np.argmax([square.side for square in squares]))
    place = square_of_box(box)
    there = [face for face, square in enumerate(squares) if square.same_face_as(place)]
    return min(there, key=lambda face: abs(squares[face].centre - place.centre), default=None)
