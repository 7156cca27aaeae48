"""`mien code`: one page, which needs no network, on which people code a sample of a study's frames."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.names import unit_column
from mien.datasets.pictures import face_boxes, map_pictures
from mien.drawing.labels import unit_label
from mien.drawing.raster import data_url, face_picture
from mien.errors import DataError, InputError, UsageError
from mien.files import AnyPath
from mien.outputs import OutputFile
from mien.results.schema import BOX
from mien.series.recordings import Person, Recording
from mien.series.study import Study, Tables
from mien.views.coding_sample import HIDDEN, pick, score_bands
from mien.views.page import PAGE_SUFFIXES, build_page
from mien.wording import as_text

# A frame adds about 100 kB to the page.
MAX_FRAMES = 1000
_MOMENTS_SECONDS = (-0.6, -0.2, 0.2, 0.6)
_LARGE_PIXELS, _SMALL_PIXELS = 512, 256
# In choosing a face at rest, a head turned this far is as bad as one whole action unit.
_DEGREES_FOR_A_UNIT = 30


@dataclass(frozen=True, eq=False)
class _Candidates:
    """The frames in which one person was found in one file."""

    path: Path
    face: int
    frames: Array  # (n,)
    times: Array  # (n,); NaN for a photo
    boxes: Array  # (n, 4)
    bands: dict[str, Array]  # (n,) for each unit that has a score
    rest: int | None  # a position; a photo has none
    clock: tuple[Array, Array]  # the times and numbers of all the recording's frames

    def cut(self, position: int, pixels: int, frame: int | None = None) -> tuple[Any, ...]:
        return str(self.path), self.frames[position] if frame is None else frame, pixels, *self.boxes[position]

    def moments(self, position: int) -> Iterator[tuple[float, int]]:
        """The seconds from a frame to those around it, and their numbers."""
        for seconds in _MOMENTS_SECONDS if self.rest is not None else ():
            frame = np.interp(self.times[position] + seconds, *self.clock, left=np.nan, right=np.nan)
            if not np.isnan(frame) and round(frame) != self.frames[position]:
                yield seconds, round(frame)


def code(
    tables: Tables,
    output: AnyPath,
    *,
    frames: int = 200,
    units: str | Iterable[str] | None = None,
    seed: int = 0,
    force: bool = False,
) -> list[str]:
    """Write the coding page for a results table, for saved tables, or for folders of them. **It holds faces.**

    `units` are those to be coded; by default, all that the tables score. Gives the problems that it got past, such
    as a recording that was not found.
    """
    if not 1 <= frames <= MAX_FRAMES:
        raise UsageError(f"--frames must be from 1 to {MAX_FRAMES:,}, not {frames}; for more, make pages of each part")
    chosen = None if units is None else _named_units(units)
    problems: list[str] = []
    study = Study(tables, warn=problems.append, goes_on=True, stills=True)
    file = OutputFile(output, "coding page", inputs=study.records, suffixes=PAGE_SUFFIXES, force=force)
    people = list(_people_in(study, problems.append))
    if not people:
        raise DataError(problems[0] if problems else "the tables hold no face to code")
    chosen = chosen or sorted({unit for person in people for unit in person.bands})
    if not chosen:
        raise DataError("the tables score no action unit; name those to be coded with --units")
    data = _with_pictures(_sample(people, chosen, frames, np.random.default_rng(seed)), problems)
    # The browser keeps a coder's work under this name, so the same sample finds it again and no other does.
    name = hashlib.sha256(json.dumps([chosen, [frame["cells"] for frame in data["frames"]]]).encode()).hexdigest()
    data |= {"id": name[:16], "units": [{"name": unit, "label": unit_label(unit)} for unit in chosen]}
    with file.written() as partial:
        partial.write_text(build_page("coding", data), "utf-8")
    return problems


def _named_units(units: str | Iterable[str]) -> list[str]:
    typed = [name.strip() for name in (units.split(",") if isinstance(units, str) else units)]
    names = [unit_column(name) or unit_column(f"AU{name}") or "" for name in typed]
    if not names or any(not name or name.endswith("_intensity") for name in names):
        raise UsageError(f"--units takes action units, as in AU04,AU12, not {','.join(typed)!r}")
    return list(dict.fromkeys(names))


def _people_in(study: Study, warn: Callable[[str], None]) -> Iterator[_Candidates]:
    in_memory = {} if study.records else study.places()
    for recording in study.recordings():
        path = study.videos.get(recording.source) or in_memory.get(recording.source)
        if recording.people and not (path and path.is_file()):
            warn(f"{path or recording.source or 'a picture with no file'}: was not found, so none of it is on the page")
        elif path and as_text(str(path)) != str(path):
            warn(f"{recording.source}: its path is not UTF-8, so a labels table cannot name it; rename it")
        elif path:
            is_frame = recording.frames >= 0
            clock = recording.edges[:-1][is_frame], recording.frames[is_frame]
            yield from (_candidates(path, recording, person, clock) for person in recording.people)


def _candidates(path: Path, recording: Recording, person: Person, clock: tuple[Array, Array]) -> _Candidates:
    found = person.rows >= 0
    boxes = np.column_stack([person[name][found] for name in BOX.members]).round().astype(np.float32)
    if np.isnan(boxes).any():
        raise DataError(f"{recording.source}: its table has lost {', '.join(BOX.members)}; analyse it again")
    boxes[:, 2:] = boxes[:, 2:].clip(min=1)
    scores = {unit: seen for unit in person.schema.units if not np.isnan(seen := person.seen(unit)[found]).all()}
    unrest = np.nan_to_num(np.hypot(person["yaw"], person["pitch"])[found]) / _DEGREES_FOR_A_UNIT
    unrest += sum(np.nan_to_num(values, nan=1) for values in scores.values())
    return _Candidates(
        path,
        person.face,
        np.nan_to_num(person["frame"][found]).astype(np.int32),
        person["time"][found],
        boxes,
        {unit: score_bands(values) for unit, values in scores.items()},
        int(unrest.argmin()) if len(recording.frames) else None,
        clock,
    )


def _sample(
    people: list[_Candidates], units: list[str], size: int, rng: np.random.Generator
) -> list[tuple[_Candidates, int, float]]:
    """Each picked frame's person, its position among theirs, and its weight."""
    lengths = [len(person.frames) for person in people]
    owners, starts = np.repeat(np.arange(len(people)), lengths), np.cumsum([0, *lengths])
    bands = [
        np.concatenate([person.bands.get(unit, np.full(len(person.frames), HIDDEN, np.int8)) for person in people])
        for unit in units
    ]
    picked, weights = pick(owners, bands, size, rng)
    return [
        (people[owners[row]], row - starts[owners[row]], weight) for row, weight in zip(picked, weights, strict=True)
    ]


def _with_pictures(sample: list[tuple[_Candidates, int, float]], problems: list[str]) -> dict[str, Any]:
    """The page's data: `frames`, which name their pictures by number, and `pictures`. None of it is a score."""
    cuts: dict[tuple[Any, ...], int] = {}

    def numbered(cut: tuple[Any, ...]) -> int:
        return cuts.setdefault(cut, len(cuts))

    frames: list[dict[str, Any]] = [
        {
            "cells": _cells(person, at, weight),
            "picture": numbered(person.cut(at, _LARGE_PIXELS)),
            "moments": [[seconds, numbered(person.cut(at, _SMALL_PIXELS, n))] for seconds, n in person.moments(at)],
            "rest": None if person.rest is None else numbered(person.cut(person.rest, _LARGE_PIXELS)),
        }
        for person, at, weight in sample
    ]
    table = pd.DataFrame(list(cuts), columns=["path", "frame", "pixels", *BOX.members])
    boxes, sizes = face_boxes(table), table.pixels.tolist()
    pictures: list[str | None] = [None] * len(table)
    failures: dict[str, str] = {}
    for row, outcome in map_pictures(
        table, lambda row, picture: data_url(face_picture(picture, boxes[row], sizes[row])), task="Cutting faces"
    ):
        if isinstance(outcome, InputError):
            failures.setdefault(table.path[row], str(outcome))
        else:
            pictures[row] = outcome
    problems += failures.values()
    if not (frames := [frame for frame in frames if pictures[frame["picture"]]]):
        raise DataError(problems[-1])
    return {"frames": frames, "pictures": pictures}


def _cells(person: _Candidates, position: int, weight: float) -> dict[str, Any]:
    """The columns of the labels table that the coder does not fill."""
    time = float(person.times[position])
    return {
        "path": str(person.path),
        "frame": int(person.frames[position]),
        "time": "" if np.isnan(time) else round(time, 4),
        "face": person.face,
        **dict(zip(BOX.members, map(int, person.boxes[position]), strict=True)),
        "weight": round(float(weight), 2),
    }
