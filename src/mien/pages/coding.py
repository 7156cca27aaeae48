"""`mien code`: one page, which needs no network, on which people code a sample of a study's frames."""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.names import unit_column
from mien.datasets.pictures import face_boxes, map_pictures
from mien.datasets.table import is_read_as_a_label
from mien.drawing.labels import unit_label
from mien.drawing.raster import data_url, face_picture
from mien.errors import DataError, InputError, UsageError
from mien.files import AnyPath
from mien.media.picture import Picture
from mien.outputs import OutputFile
from mien.pages.coding_sample import NO_SCORE, pick_frames, score_bands
from mien.pages.originals import Original, originals_of, picture_roll
from mien.pages.page import PAGE_SUFFIXES, build_page
from mien.results.schema import BOX, PART_COLUMNS
from mien.series.recordings import Person, Recording
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable
from mien.series.studies.user_tables import plain_value
from mien.wording import as_text

# A frame adds about 100 kB to the page.
MAX_FRAMES = 1000
# The moments that a coder sees around each frame, in seconds from it.
_MOMENTS_SECONDS = (-0.6, -0.2, 0.2, 0.6)
_LARGE_PIXELS, _SMALL_PIXELS = 512, 256
# In choosing the face at rest, each of these counts as much as one action unit that is fully present: a head that is
# turned this far, and a part of the face whose confidence is this far below 1. Both were set by judgement.
_TURN_DEGREES_PER_UNIT, _LOST_CONFIDENCE_PER_UNIT = 30, 0.1


class _Crop(NamedTuple):
    """One picture of the page: where it comes from, and its side in pixels."""

    path: str
    frame: int
    pixels: int
    roll: float
    box_x: float
    box_y: float
    box_width: float
    box_height: float


@dataclass(frozen=True, eq=False)
class _Track:
    """The n frames in which one person was found in one file. An `index` counts among these."""

    path: Path
    face: int
    labels: Mapping[str, Any]  # the study table's columns, under the names that the labels table gives them
    frames: Array  # (n,) frame numbers
    times: Array  # (n,) seconds; NaN for a photo
    boxes: Array  # (n, 4)
    rolls: Array  # (n,) degrees, clockwise in the picture
    bands: dict[str, Array]  # (n,) `score_bands` of each action unit that has a score
    rest_index: int | None  # None for a photo
    all_times: Array  # of every frame of the recording, with or without this person
    all_frames: Array

    def crop(self, index: int, pixels: int, frame: int | None = None) -> _Crop:
        """Return the picture of the face at `index`, or of the same place in another `frame`."""
        frame = self.frames[index] if frame is None else frame
        return _Crop(str(self.path), frame, pixels, self.rolls[index], *self.boxes[index])

    def moments(self, index: int) -> Iterator[tuple[float, int]]:
        """Yield the moments around a frame that the recording has, as seconds from it and a frame number."""
        for seconds in _MOMENTS_SECONDS if self.rest_index is not None else ():
            frame = np.interp(self.times[index] + seconds, self.all_times, self.all_frames, left=np.nan, right=np.nan)
            if not np.isnan(frame) and round(frame) != self.frames[index]:
                yield seconds, round(frame)


# A frame of the sample: its track, its index there, and how many of the study's frames it stands for.
_SampledFrame = tuple[_Track, int, float]


def code(
    tables: Tables,
    output: AnyPath,
    *,
    study: StudyTable = None,
    frames: int = 200,
    units: str | Iterable[str] | None = None,
    seed: int = 0,
    force: bool = False,
    warn: Callable[[str], None] = warnings.warn,
) -> list[str]:
    """Write one HTML page on which coders score a sample of frames. **It holds faces.**

    Args:
        tables: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        output: The path of the page.
        study: A study table. The sample is then of the people whom it keeps, and the coders' tables carry its columns.
        frames: The size of the sample.
        units: The action units to be coded. By default, all that the tables score.
        seed: A number that decides which frames are in the sample.
        force: Whether to replace a file that mien did not write, or that has been changed.
        warn: A function that is given each warning about the study table.

    Returns:
        A message for each problem that did not stop the work, such as a recording that is missing or has been replaced,
        and was left out.
    """
    if not 1 <= frames <= MAX_FRAMES:
        raise UsageError(f"--frames must be from 1 to {MAX_FRAMES:,}, not {frames}; for more, make pages of each part")
    chosen = None if units is None else _parse_units(units)
    problems: list[str] = []
    results = Study(tables, warn=problems.append, goes_on=True, stills=True, study=study, warn_of_study=warn)
    file = OutputFile(output, "coding page", inputs=results.input_files, suffixes=PAGE_SUFFIXES, force=force)
    tracks = list(_tracks_in(results, problems.append))
    if not tracks:
        raise DataError(problems[0] if problems else "the tables hold no face to code")
    chosen = chosen or sorted({unit for track in tracks for unit in track.bands})
    if not chosen:
        raise DataError("the tables score no action unit; name those to be coded with --units")
    data = _page_data(_sample(tracks, chosen, frames, np.random.default_rng(seed)), problems)
    # The browser keeps a coder's answers under this digest, so the same sample finds them again and no other does.
    digest = hashlib.sha256(json.dumps([chosen, [frame["cells"] for frame in data["frames"]]]).encode()).hexdigest()
    data |= {"id": digest[:16], "units": [{"name": unit, "label": unit_label(unit)} for unit in chosen]}
    with file.written() as partial:
        partial.write_text(build_page("coding", data), "utf-8")
    return problems


def _parse_units(units: str | Iterable[str]) -> list[str]:
    """Turn what the user typed, such as "au4,12", into column names."""
    typed = [name.strip() for name in (units.split(",") if isinstance(units, str) else units)]
    names = [unit_column(name) or unit_column(f"AU{name}") or "" for name in typed]
    if not names or any(not name or name.endswith("_intensity") for name in names):
        raise UsageError(f"--units takes action units, as in AU04,AU12, not {','.join(typed)!r}")
    return list(dict.fromkeys(names))


def _tracks_in(study: Study, warn: Callable[[str], None]) -> Iterator[_Track]:
    """Yield each person of each recording whose file can be shown, and tell `warn` of those that cannot."""
    in_memory = {} if study.records else study.places()
    recorded: dict[tuple[Path, str] | None, Original] = {
        (table, source): original
        for table, record in study.records.items()
        for source, original in originals_of(table, record).items()
    }
    for recording in study.recordings():
        if not recording.people:
            continue
        path = study.videos.get(recording.source) or in_memory.get(recording.source)
        original = recorded.get(study.origins.get(recording.source)) or Original(path)
        if not (path and path.is_file()):
            warn(f"{path or recording.source or 'a picture with no file'}: was not found, so none of it is on the page")
        elif original.is_replaced:
            warn(f"{path}: has been replaced since it was analysed, so none of it is on the page; analyse it again")
        elif as_text(str(path)) != str(path):
            warn(f"{recording.source}: its path is not UTF-8, so a labels table cannot name it; rename it")
        else:
            yield from (_track(path, recording, person, original.is_mirrored) for person in recording.people)


def _track(path: Path, recording: Recording, person: Person, is_mirrored: bool) -> _Track:
    found, is_frame = person.found, recording.frames >= 0
    boxes = np.column_stack([person[name][found] for name in BOX.members]).round().astype(np.float32)
    if np.isnan(boxes).any():
        raise DataError(f"{recording.source}: its table has lost {', '.join(BOX.members)}; analyse it again")
    boxes[:, 2:] = boxes[:, 2:].clip(min=1)
    scores = {unit: seen for unit in person.schema.units if not np.isnan(seen := person.seen(unit)[found]).all()}
    return _Track(
        path=path,
        face=person.face,
        labels={_carried_name(name): plain_value(value) for name, value in person.labels.items()},
        frames=np.nan_to_num(person["frame"][found]).astype(np.int32),
        times=person["time"][found],
        boxes=boxes,
        rolls=picture_roll(person, is_mirrored)[found].astype(np.float32),
        bands={unit: score_bands(values) for unit, values in scores.items()},
        rest_index=_rest_index(person, list(scores)) if len(recording.frames) else None,
        all_times=recording.edges[:-1][is_frame],
        all_frames=recording.frames[is_frame],
    )


def _carried_name(name: str) -> str:
    """Return a study table's column's name in a labels table, where `weight` or `emotion` would mean something else."""
    return f"study_{name}" if name != "participant" and (is_read_as_a_label(name) or name == "time") else name


def _rest_index(person: Person, units: list[str]) -> int:
    """Return which of the frames with this person shows them at rest.

    A covered face shows little action too, so only the frames with the fewest empty scores are considered, counting
    each side's. Among those it is the one with the least action, the straightest head and the clearest view.
    """
    found = person.found
    columns = [column for unit in units for column in person.schema.by_name[unit].scores]
    n_empty = sum((np.isnan(person.seen(column)[found]) for column in columns), np.zeros(found.sum(), int))
    confidence = np.fmin.reduce([person[column][found] for column in PART_COLUMNS])
    cost = np.nan_to_num(np.hypot(person["yaw"], person["pitch"])[found]) / _TURN_DEGREES_PER_UNIT
    cost += np.nan_to_num(1 - confidence) / _LOST_CONFIDENCE_PER_UNIT
    cost += sum(np.nan_to_num(person.seen(unit)[found], nan=1) for unit in units)
    return int(np.where(n_empty == n_empty.min(), cost, np.inf).argmin())


def _sample(tracks: list[_Track], units: list[str], size: int, rng: np.random.Generator) -> list[_SampledFrame]:
    """Pick `size` of all the tracks' frames, in random order. A participant's tracks count as one person."""
    people = pd.factorize(pd.Series([track.labels.get("participant", n) for n, track in enumerate(tracks)]))[0]
    order = np.argsort(people, kind="stable")
    tracks, people = [tracks[number] for number in order], people[order]
    lengths = [len(track.frames) for track in tracks]
    owners, starts = np.repeat(np.arange(len(tracks)), lengths), np.cumsum([0, *lengths])
    bands = [
        np.concatenate([track.bands.get(unit, np.full(len(track.frames), NO_SCORE, np.int8)) for track in tracks])
        for unit in units
    ]
    rows, weights = pick_frames(people[owners], bands, size, rng)
    return [(tracks[owners[row]], row - starts[owners[row]], weight) for row, weight in zip(rows, weights, strict=True)]


def _page_data(sample: list[_SampledFrame], problems: list[str]) -> dict[str, Any]:
    """Return the page's `pictures`, and its `frames`, which refer to pictures by number. It holds none of the scores.

    A frame whose picture cannot be read is left out, and the reason is added to `problems`.
    """
    crops: dict[_Crop, int] = {}

    def number_of(crop: _Crop) -> int:
        return crops.setdefault(crop, len(crops))

    frames: list[dict[str, Any]] = [
        {
            "cells": _fixed_cells(track, index, weight),
            "picture": number_of(track.crop(index, _LARGE_PIXELS)),
            "moments": [
                [seconds, number_of(track.crop(index, _SMALL_PIXELS, frame))] for seconds, frame in track.moments(index)
            ],
            "rest": None if track.rest_index is None else number_of(track.crop(track.rest_index, _LARGE_PIXELS)),
        }
        for track, index, weight in sample
    ]
    pictures = _cut_pictures(list(crops), problems)
    if not (frames := [frame for frame in frames if pictures[frame["picture"]]]):
        raise DataError(problems[-1])
    return {"frames": frames, "pictures": pictures}


def _cut_pictures(crops: list[_Crop], problems: list[str]) -> list[str | None]:
    """Return each crop as a data URL, or None if it cannot be read. `problems` gets one message for each such file."""
    table = pd.DataFrame(crops)
    boxes = face_boxes(table)

    def cut(row: int, picture: Picture) -> str:
        return data_url(face_picture(picture, boxes[row], crops[row].pixels, crops[row].roll))

    pictures: list[str | None] = [None] * len(crops)
    failures: dict[str, str] = {}
    for row, outcome in map_pictures(table, cut, task="Cutting faces"):
        if isinstance(outcome, InputError):
            failures.setdefault(crops[row].path, str(outcome))
        else:
            pictures[row] = outcome
    problems += failures.values()
    return pictures


def _fixed_cells(track: _Track, index: int, weight: float) -> dict[str, Any]:
    """Return the cells of a frame's row in the labels table that the coder does not fill in."""
    time = float(track.times[index])
    return {
        "path": str(track.path),
        "frame": int(track.frames[index]),
        "time": "" if np.isnan(time) else round(time, 4),
        "face": track.face,
        **track.labels,
        **dict(zip(BOX.members, map(int, track.boxes[index]), strict=True)),
        "weight": round(float(weight), 2),
    }
