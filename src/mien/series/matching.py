"""Which video each trial means, and whether it fits into that video."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mien.errors import DataError
from mien.identity import count_shared_parts, may_be_same_file, name_fit, name_parts
from mien.series.recordings import Recording
from mien.series.study import Study
from mien.series.trials import Trial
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
    places = study.places()
    matches = match_sources(trials, places)
    if not matches:
        source, place = next(iter(places.items()), ("nothing", None))
        raise DataError(
            f"{trials[0].origin}: {trials[0].source!r} is not in the results, and nor is any other source; "
            f"they begin with {place or source}"
        )
    waiting = defaultdict(list)
    for trial in trials:
        waiting[matches.get(trial.source)].append(trial)
    with_unknown_face = []
    for recording in study.recordings():
        own = waiting.pop(recording.source, [])
        if own and not math.isnan(recording.start):
            _check_times(own, recording, study.warn)
            faces = {None, *(person.face for person in recording.people)}
            with_unknown_face += [trial for trial in own if trial.face not in faces and recording.people]
        yield recording, own
    _check_faces(with_unknown_face, trials, study.warn)
    for source, trial in {trial.source: trial for own in waiting.values() for trial in reversed(own)}.items():
        study.warn(f"{trial.origin}: no video in the results is {source!r}, so its trials are empty")


def match_sources(trials: Sequence[Trial], places: Mapping[str, Path | None]) -> dict[str, str]:
    """Map each name in the trials to the source in the results that it means. `places` says where each video was.

    A name may leave out the suffix or any folders above, or add folders above, as long as that leaves one video.
    """
    by_stem = defaultdict(list)
    for source in places:
        by_stem[name_parts(source)[-1]].append(source)
    claims = defaultdict(list)
    for typed, trial in {trial.source: trial for trial in reversed(trials)}.items():
        fits = {source: name_fit(typed, source, places[source]) for source in by_stem[name_parts(typed)[-1]]}
        best = [source for source, fit in fits.items() if fit and fit == max(fits.values())]
        if len(best) > 1:
            raise DataError(f"{trial.origin}: {typed!r} could be {best[0]} or {best[1]}; give more of its path")
        if best:
            claims[best[0]].append(trial)
    return {
        name: source for source, rivals in claims.items() for name in _names_that_mean(rivals, source, places[source])
    }


def _names_that_mean(rivals: list[Trial], source: str, place: Path | None) -> list[str]:
    """Of the typed names that fit one source, return those that mean it: P01/task.mp4 and P02/task.mp4 cannot both."""
    names = {trial.source: name_parts(trial.source) for trial in rivals}
    whole = name_parts(str(place or source))
    best = max(names, key=lambda name: (count_shared_parts(names[name], whole), len(names[name])))
    for trial in rivals:
        parts = names[trial.source]
        if not may_be_same_file(parts, names[best]) and count_shared_parts(parts, whole) == count_shared_parts(
            names[best], whole
        ):
            raise DataError(
                f"{trial.origin}: {trial.source!r} and {best!r} both fit {source}, and nothing says where that was; "
                "give the saved table beside its record, or analyse from a folder further up"
            )
    return [name for name in names if may_be_same_file(names[name], names[best])]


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


def _check_faces(with_unknown_face: Sequence[Trial], trials: Sequence[Trial], warn: Callable[[str], None]) -> None:
    """Warn of a few ids that nobody has, as when a partner was never found. If most are, the column holds no ids."""
    if with_unknown_face:
        first = with_unknown_face[0]
        cause = f"{first.origin}: face is {first.face}, but nobody in {first.source} has that id"
        if 2 * len(with_unknown_face) >= sum(trial.face is not None for trial in trials):
            raise DataError(f"{cause}; if the column numbers your stimuli, rename it")
        warn(f"{cause}, so that row and {len(with_unknown_face) - 1:,} like it are empty")
