"""Which video each trial means, and whether it fits into that video."""

from __future__ import annotations

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from mien.errors import DataError
from mien.media.kinds import is_media
from mien.series.recordings import Recording
from mien.series.study import Study
from mien.series.trials import Trial
from mien.wording import counted

# People round their times, so a trial may reach this far outside its video and nothing is said.
_SLACK_SECONDS = 0.5
# Trials that are all at least this long, and fit their video only as thousandths, are in milliseconds.
_SHORTEST_MILLISECONDS = 200


def with_trials(study: Study, trials: Sequence[Trial]) -> Iterator[tuple[Recording, list[Trial]]]:
    """Each recording of a study, with its trials. What does not fit gets a warning or, if no slip, an error."""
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
    strangers = []
    for recording in study.recordings():
        own = waiting.pop(recording.source, [])
        if own and not math.isnan(recording.start):
            _check_times(own, recording, study.warn)
            faces = {None, *(person.face for person in recording.people)}
            strangers += [trial for trial in own if trial.face not in faces and recording.people]
        yield recording, own
    _check_faces(strangers, trials, study.warn)
    for source, trial in {trial.source: trial for own in waiting.values() for trial in reversed(own)}.items():
        study.warn(f"{trial.origin}: no video in the results is {source!r}, so its trials are empty")


def match_sources(trials: Sequence[Trial], places: Mapping[str, Path | None]) -> dict[str, str]:
    """The table's source that each of the trials' means, if any. `places` says where each source's video was.

    A name may leave out the suffix or any folders above, or add folders above, as long as that leaves one video.
    """
    by_stem = defaultdict(list)
    for source in places:
        by_stem[_parts(source)[-1]].append(source)
    claims = defaultdict(list)
    for typed, trial in {trial.source: trial for trial in reversed(trials)}.items():
        fits = {source: _fit(typed, source, places[source]) for source in by_stem[_parts(typed)[-1]]}
        best = [source for source, fit in fits.items() if fit and fit == max(fits.values())]
        if len(best) > 1:
            raise DataError(f"{trial.origin}: {typed!r} could be {best[0]} or {best[1]}; give more of its path")
        if best:
            claims[best[0]].append(trial)
    return {name: source for source, rivals in claims.items() for name in _rightful(rivals, source, places[source])}


def _fit(typed: str, source: str, place: Path | None) -> tuple[int, ...]:
    """Empty if they name different files. Otherwise, the closer fit compares higher."""
    ours, theirs, whole = _parts(source), _parts(typed), _parts(str(place or source))
    suffix = _path(typed).suffix.lower() if is_media(_path(typed)) else None
    if suffix not in (None, _path(source).suffix.lower()) or not _may_be_one(ours, theirs):
        return ()
    # A study is often moved as a whole, so the folders further up may differ; the one that holds the video may not.
    if len(ours) == 1 and not _may_be_one(whole[-2:-1], theirs[-2:-1]):
        return ()
    return _path(typed) == _path(source), ours == theirs, len(ours) >= len(theirs), _shared(whole, theirs)


def _rightful(rivals: list[Trial], source: str, place: Path | None) -> list[str]:
    """Of the names that fit one source, those that mean it: P01/task.mp4 and P02/task.mp4 cannot both."""
    names = {trial.source: _parts(trial.source) for trial in rivals}
    whole = _parts(str(place or source))
    best = max(names, key=lambda name: (_shared(names[name], whole), len(names[name])))
    for trial in rivals:
        parts = names[trial.source]
        if not _may_be_one(parts, names[best]) and _shared(parts, whole) == _shared(names[best], whole):
            raise DataError(
                f"{trial.origin}: {trial.source!r} and {best!r} both fit {source}, and nothing says where that was; "
                "give the saved table beside its record, or analyse from a folder further up"
            )
    return [name for name in names if _may_be_one(names[name], names[best])]


def _shared(one: list[str], other: list[str]) -> int:
    """How many parts two paths share at their end."""
    same = [ours == theirs for ours, theirs in zip(reversed(one), reversed(other), strict=False)]
    return [*same, False].index(False)


def _may_be_one(one: list[str], other: list[str]) -> bool:
    return _shared(one, other) == min(len(one), len(other))


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))


def _parts(name: str) -> list[str]:
    path = _path(name)
    parts = (path.with_suffix("") if is_media(path) else path).parts
    return [part.casefold() for part in parts if part != ".."] or [""]


def _check_times(trials: Sequence[Trial], recording: Recording, warn: Callable[[str], None]) -> None:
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
    warn(f"{cause}; what lies outside the video is left out of {counted(len(outside), 'trial')}")


def overlaps(trial: Trial, recording: Recording) -> bool:
    return trial.start < recording.end and (trial.end > recording.start or trial.start == recording.start)


def _check_faces(strangers: Sequence[Trial], trials: Sequence[Trial], warn: Callable[[str], None]) -> None:
    """A partner who was never found is a gap in the data. Many ids that nobody has are no ids at all."""
    if strangers:
        first = strangers[0]
        cause = f"{first.origin}: face is {first.face}, but nobody in {first.source} has that id"
        if 2 * len(strangers) >= sum(trial.face is not None for trial in trials):
            raise DataError(f"{cause}; if the column numbers your stimuli, rename it")
        warn(f"{cause}, so that row and {len(strangers) - 1:,} like it are empty")
