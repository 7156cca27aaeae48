"""Who counts as one person when time courses are averaged. Counting one person twice would narrow the intervals."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.series.recordings import Recording
from mien.series.studies.trials import Trial
from mien.series.studies.user_tables import NAME_SPELLINGS
from mien.series.windows import NOTHING_SEEN
from mien.spreadsheets.cells import in_first_spelling, person_name
from mien.spreadsheets.headers import name_key
from mien.wording import counted

_NAME_THE_FACE = "give the id that is meant in a column 'face' of the trials, or analyse with --largest or --area"


class Appearance(NamedTuple):
    """One face in one trial."""

    trial: Trial
    source: str  # the video, as the results name it
    face: int | None
    is_seen: bool  # False for a trial that shows nobody
    in_company: bool  # this trial shows two faces at one moment


def shows_several(recording: Recording, bounds: Array) -> Array:
    """Say for each window, (n, 2) seconds, whether any of its frames shows two faces.

    Two ids that only follow each other do not count, as they may be one person who came back. Nor do people whom
    the study table names, as there is no doubt who they are.
    """
    n_faces = np.zeros(len(recording.frames))
    for person in (one for one in recording.people if one.participant is None):
        n_faces[person.first : person.first + len(person.rows)] += person.found
    seconds_so_far = np.append(0, np.cumsum((n_faces > 1) * np.diff(recording.edges)))
    before, by_the_end = np.interp(bounds.T, recording.edges, seconds_so_far)
    return np.asarray(by_the_end - before > NOTHING_SEEN)


def participant_column(columns: pd.DataFrame) -> str | None:
    """Return the name of the user's column that says who took part in each trial, if there is one."""
    named = (
        name for name in columns if name_key(name) in NAME_SPELLINGS["participant"] and columns[name].notna().any()
    )
    return next(named, None)


def people_of(keys: pd.DataFrame, appearances: Sequence[Appearance], warn: Callable[[str], None]) -> pd.Series:
    """Return the name of the person in each row of `keys`, or NA for a bystander or a trial that is nobody's.

    It is their participant if `keys` has such a column, and otherwise the video, with the id if it shows several.
    """
    if not (column := participant_column(keys)):
        return pd.Series(unnamed_people(appearances), keys.index, "string")
    people = pd.Series(participants_of(appearances, keys[column]), keys.index, "string")
    crowded = {one.trial for one, name in zip(appearances, people, strict=True) if one.is_seen and pd.isna(name)}
    if crowded:
        trials = counted(len(crowded), "trial")
        warn(f"in {trials}, someone besides the {column} is in view, and is left out of the means")
    return people


def participants_of(appearances: Sequence[Appearance], column: pd.Series) -> list[str | None]:
    """Return the participant that each appearance shows, by the user's `column`, or None for a bystander.

    Names that differ only as p1 and P1 do are one person. Whatever is ambiguous raises a `DataError`.
    """
    names = in_first_spelling(column.dropna().astype(str).map(person_name)).reindex(column.index).tolist()
    in_video: dict[tuple[str, int | None], set[str]] = defaultdict(set)
    for one, name in zip(appearances, names, strict=True):
        if pd.notna(name):
            in_video[one.source, one.trial.face].add(name)
    for number, one in enumerate(appearances):
        if pd.isna(names[number]):
            candidates = in_video[one.source, one.trial.face]
            if len(candidates) != 1 and one.is_seen:
                raise DataError(
                    f"{one.trial.origin}: the {column.name} is blank, and the other trials of {one.source} do not "
                    "settle who it is; fill it in"
                )
            names[number] = next(iter(candidates)) if len(candidates) == 1 else None
    bystanders = _bystanders(appearances, names)
    return [None if number in bystanders else name for number, name in enumerate(names)]


def _bystanders(appearances: Sequence[Appearance], names: Sequence[str | None]) -> set[int]:
    """Return the positions of the other faces in a participant's trials.

    A participant's id is known from their trials in the same video that show nobody else.
    """
    own_ids = {
        (one.source, one.face, name)
        for one, name in zip(appearances, names, strict=True)
        if one.is_seen and not one.in_company
    }
    crowded_trials = defaultdict(list)
    for number, one in enumerate(appearances):
        if one.in_company:
            crowded_trials[one.trial].append(number)
    bystanders = set()
    for trial, numbers in crowded_trials.items():
        others = [n for n in numbers if (appearances[n].source, appearances[n].face, names[n]) not in own_ids]
        if len(others) != len(numbers) - 1:
            faces = " and ".join(str(appearances[n].face) for n in numbers)
            raise DataError(
                f"{trial.origin}: shows the faces {faces}, and nothing says which is {names[numbers[0]]}; "
                f"{_NAME_THE_FACE}"
            )
        bystanders.update(others)
    return bystanders


def videos_with_several_people(appearances: Sequence[Appearance]) -> set[str]:
    """Return the videos in which a trial shows two faces at once, or whose trials name different faces."""
    named_faces = Counter(
        source for source, face in {(one.source, one.trial.face) for one in appearances} if face is not None
    )
    return {one.source for one in appearances if one.in_company or named_faces[one.source] > 1}


def unnamed_people(appearances: Sequence[Appearance]) -> list[str]:
    """Return a name for the person of each appearance, when the trials name no participants.

    A video of one person is that person, who may have come back under a new id. In a video of several, each id is a
    person. An id that is in half of the trials or fewer may be a passer-by, or someone who was already counted under
    another id, so it raises a `DataError`.
    """
    shared = videos_with_several_people(appearances)
    open_to_all = [one for one in appearances if one.source in shared and one.is_seen and one.trial.face is None]
    n_trials = Counter(source for source, _ in {(one.source, one.trial) for one in open_to_all})
    n_trials_of_face = Counter((one.source, one.face) for one in open_to_all)
    for one in open_to_all:
        if 2 * (count := n_trials_of_face[one.source, one.face]) <= n_trials[one.source]:
            raise DataError(
                f"{one.trial.origin}: shows the face {one.face}, which is in only {count} of the "
                f"{n_trials[one.source]} trials of {one.source} and may be a passer-by; add a column 'participant', "
                f"or {_NAME_THE_FACE}"
            )
    return [f"{one.source} face {one.face}" if one.source in shared else one.source for one in appearances]
