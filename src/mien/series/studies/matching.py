"""Each recording with its trials, and whether those fit into it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mien.errors import DataError
from mien.series.recordings import Recording
from mien.series.studies.source_names import match_sources
from mien.series.studies.study import Study
from mien.series.studies.trials import Trial
from mien.wording import counted

# People round their times, so a trial may reach this far outside its video and nothing is said.
_SLACK_SECONDS = 0.5
# Trials that are all at least this long, and fit their video only as thousandths, are in milliseconds.
_SHORTEST_MILLISECONDS = 200


def with_trials(study: Study, trials: Sequence[Trial]) -> Iterator[tuple[Recording, list[Trial]]]:
    """Yield each recording of a study with its trials.

    A few trials that do not fit their video get a warning. A fault of the whole table, such as times in the wrong unit,
    raises a `DataError`.
    """
    matches = match_sources(trials, study.places())
    waiting = defaultdict(list)
    for trial in trials:
        waiting[matches.get(trial.source)].append(trial)
    with_unknown_face = []
    for recording in study.recordings():
        own = _for_people_in(recording, waiting.pop(recording.source, []))
        if own and not math.isnan(recording.start):
            _check_times(own, recording, study.warn)
            faces = {None, *(person.face for person in recording.people)}
            with_unknown_face += [trial for trial in own if trial.face not in faces and recording.people]
        yield recording, own
    _check_faces(with_unknown_face, trials, study)
    for source, trial in {trial.source: trial for own in waiting.values() for trial in reversed(own)}.items():
        study.warn(f"{trial.origin}: no video in the results is {source!r}, so its trials are empty")


def _for_people_in(recording: Recording, trials: list[Trial]) -> list[Trial]:
    """Return the trials, each with the outputs' id for the person whom it names by participant or by any of their ids.

    The trials of a participant who was never seen are left out, so that they do not go to their partner.
    """
    if not recording.people or all(trial.face is None and trial.participant is None for trial in trials):
        return trials
    of_participant = {person.participant: person.face for person in recording.people}
    of_id = {id_: person.face for person in recording.people for id_ in person.ids}
    found = []
    for trial in trials:
        face = None if trial.face is None else of_id.get(trial.face, trial.face)
        if trial.participant is None or None in of_participant:
            found.append(trial._replace(face=face))
        elif (theirs := of_participant.get(trial.participant)) is not None:
            if face not in (None, theirs):
                raise DataError(
                    f"{trial.origin}: face is {trial.face}, but by the study table {trial.participant} is {theirs}"
                )
            found.append(trial._replace(face=theirs))
    return found


def _check_times(trials: Sequence[Trial], recording: Recording, warn: Callable[[str], None]) -> None:
    """Warn of trials that reach outside their video, and refuse those that fit it only in another unit."""
    start, end = recording.start - _SLACK_SECONDS, recording.end + _SLACK_SECONDS
    outside = [trial for trial in trials if trial.start < start or trial.end > end or not overlaps(trial, recording)]
    if not outside:
        return
    first, last = outside[0], max(trial.end for trial in trials)
    cause = (
        f"{first.origin}: runs from {first.start:g} to {first.end:g} s, but the results of {recording.source} "
        f"run from {recording.start:g} to {recording.end:.2f} s"
    )
    # A trial with no end lasts until the next, for this purpose.
    lengths = [one.end - one.start for one in trials if one.end > one.start] or np.diff(
        np.unique([0, *(one.start for one in trials)])
    )
    if last / 1000 <= end < last / 2 and all(length >= _SHORTEST_MILLISECONDS for length in lengths):
        raise DataError(f"{cause}; if the times are milliseconds, name the columns start_ms and end_ms")
    # Excel takes 25:30 for hours and minutes, and then shows and saves 25:30:00. LibreOffice does so with any time.
    if first.end % 60 == 0 and first.end / 60 <= end < first.end / 2:
        cause += " (did a spreadsheet take minutes and seconds for hours and minutes?)"
    warn(f"{cause}; what lies outside the video is left out of {counted(len(outside), 'trial')}")


def overlaps(trial: Trial, recording: Recording) -> bool:
    """Say whether any part of a trial lies within the recording."""
    return trial.start < recording.end and (trial.end > recording.start or trial.start == recording.start)


def _check_faces(with_unknown_face: Sequence[Trial], trials: Sequence[Trial], study: Study) -> None:
    """Warn of a few ids that nobody has, as when a partner was never found. If most are, the column holds no ids."""
    if with_unknown_face:
        first = with_unknown_face[0]
        cause = f"{first.origin}: face is {first.face}, but nobody in {first.source} has that id"
        cause += ", among those whom the study table keeps" if study.roster else ""
        if 2 * len(with_unknown_face) >= sum(trial.face is not None for trial in trials):
            raise DataError(f"{cause}; if the column numbers your stimuli, rename it")
        study.warn(f"{cause}, so that row and {len(with_unknown_face) - 1:,} like it are empty")
