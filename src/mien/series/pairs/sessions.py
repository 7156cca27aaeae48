"""Recordings that were made at the same time, on one clock, and the pairs of people in them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.series.pairs.alignment import Placement, has_sound, place_by_sound
from mien.series.recordings import Person, Recording
from mien.series.signals import TICK_SECONDS, sampled
from mien.series.studies.study import Study
from mien.series.studies.study_table import Offset, StudyRow

# Two people are a pair if they are there together for this long.
MIN_SECONDS = 2.0
PAIR_KEYS = ("source", "face", "other_source", "other_face", "offset", "other_offset")
_BY_HAND = "give its offset in seconds"


class Member(NamedTuple):
    """One person in one recording of a session."""

    source: str
    person: Person
    placement: Placement

    def sampled(self, values: Array, times: Array) -> Array:
        """Return one of the person's series at these times on the session's clock."""
        return sampled(self.person, values, self.placement.in_recording(times))

    @property
    def span(self) -> Array:
        """The seconds on the session's clock at which the person is first and last seen."""
        return self.placement.on_clock(np.array([self.person.start[0], self.person.end[-1]]))

    @property
    def step(self) -> float:
        """The seconds between frames. Times are rounded, so the usual step would drift; the mean of those does not."""
        durations, usual = self.person.durations, self.person.frame_seconds
        return max(float(durations[np.abs(durations - usual) <= usual / 2].mean()), TICK_SECONDS)


class Pair(NamedTuple):
    one: Member
    other: Member
    times: Array  # even times on the session's clock, over the stretch that both span
    step: float  # seconds between them: a frame of the slower recording
    seconds_together: float

    @property
    def keys(self) -> tuple[object, ...]:
        """Its values of `PAIR_KEYS`."""
        one, other = self.one, self.other
        starts = (round(member.placement.start, 4) for member in (one, other))
        return one.source, one.person.face, other.source, other.person.face, *starts


class Session(NamedTuple):
    """The recordings of one session of the study table, or one recording that is in none."""

    name: str  # for messages
    recordings: list[Recording]  # in the study table's order; only those that could be put on the clock
    placements: Mapping[str, Placement]
    problems: list[str]  # why each of the others could not

    @property
    def members(self) -> list[Member]:
        return [Member(one.source, who, self.placements[one.source]) for one in self.recordings for who in one.people]

    def pairs(self) -> Iterator[Pair]:
        """Yield each two people who span the same `MIN_SECONDS`. A participant on two cameras is no pair."""
        least = MIN_SECONDS - TICK_SECONDS
        for one, other in combinations([each for each in self.members if np.ptp(each.span) >= least], 2):
            start, end = max(one.span[0], other.span[0]), min(one.span[1], other.span[1])
            if end - start >= least and not is_same_participant(one, other):
                step = max(one.step, other.step)
                times = start + step * np.arange(round((end - start) / step))
                both = one.sampled(one.person["frame"], times) + other.sampled(other.person["frame"], times)
                yield Pair(one, other, times, step, np.isfinite(both).sum() * step)

    def why_no_pair(self, study: Study, purpose: str, seconds: float) -> str:
        """Say why the session has no two people together for these seconds. `purpose` is what needs them."""
        if len(members := self.members) >= 2:
            hint = " on its clock" * (len(self.recordings) > 1)
            return f"{self.name}: shows no two people together for {seconds:g} s{hint}"
        shown = f"{self.name}: shows {'only one person' if members else 'nobody'}, and {purpose} needs two"
        return f"{shown} in one video" + ", or in recordings of one session" * bool(study.roster)


def is_same_participant(one: Member, other: Member) -> bool:
    return one is other or (one.person.participant is not None and one.person.participant == other.person.participant)


def sessions_in(study: Study) -> Iterator[Session]:
    """Yield each session as soon as all its recordings have been read."""
    sizes = Counter(row.session for row in _checked_rows(study).values())
    waiting: dict[str, list[Recording]] = defaultdict(list)
    for recording in study.recordings():
        if recording.session is None:
            yield Session(recording.source, [recording], {recording.source: _given(recording.offset)}, [])
        else:
            waiting[recording.session].append(recording)
            if len(waiting[recording.session]) == sizes[recording.session]:
                yield _on_one_clock(study, waiting.pop(recording.session))
    for recordings in waiting.values():  # some table of theirs could not be read
        yield _on_one_clock(study, recordings)


def session_starts(study: Study) -> dict[str, float]:
    """Return the second on its session's clock at which each recording of the study table starts.

    The tables are read only if some offset is `sound`. A recording that cannot be placed raises a `DataError`.
    """
    offsets = {source: row.offset for source, row in _checked_rows(study).items()}
    if "sound" not in offsets.values():
        return {source: _given(offset).start for source, offset in offsets.items()}
    starts: dict[str, float] = {}
    for session in sessions_in(study):
        if session.problems:
            raise DataError(session.problems[0])
        starts |= {source: placement.start for source, placement in session.placements.items()}
    return starts


def with_pair_labels(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table that starts with `PAIR_KEYS`, with the study table's columns for both people if there is one."""
    table = table.astype({"source": "string", "other_source": "string"})
    if "session" not in study.labels:
        table = table.drop(columns=["offset", "other_offset"])
    if study.roster is None:
        return table.drop(columns="other_source")
    return study.with_labels(study.with_labels(table), prefix="other_").drop(columns="other_session", errors="ignore")


def clock_clause(study: Study) -> str:
    """Return what a paper's methods sentence must say of recordings that were aligned by their sound, if any were."""
    by_sound = study.roster and any(row.offset == "sound" and not row.is_excluded for row in study.roster.rows)
    return "; recordings of one session were aligned by the cross-correlation of their loudness" if by_sound else ""


def hint_for_no_pairs(study: Study, n_sessions: int) -> str:
    """Return the end of the message for a study with no pair at all: what may have kept people apart."""
    settings = [record.get("settings", {}) for record in study.records.values()]
    used = [name for name in ("largest", "area") if any(one.get(name) for one in settings)]
    hint = f"; the results were made with --{used[0]}, which leaves people out" if used else ""
    return hint + "; for two cameras, name their session in --study" * (not study.roster and n_sessions > 1)


def _checked_rows(study: Study) -> dict[str, StudyRow]:
    """Return a row of the study table for each recording, which has its session and offset."""
    rows = {source: own[0] for source, own in study.roster.rows_of.items()} if study.roster else {}
    # Cameras that are started by hand never start together, so only one blank in a session can be taken for 0.
    first_blank: dict[str, str] = {}
    for source, row in rows.items():
        if row.session and row.offset is None and (first := first_blank.setdefault(row.session, source)) != source:
            raise DataError(
                f"{row.origin}: neither {first} nor {source} has an offset on the clock of session {row.session}; "
                "give seconds, which are 0 for recordings that started together, or sound"
            )
    return rows


def _given(offset: Offset) -> Placement:
    return Placement(0.0 if offset is None or offset == "sound" else offset)


def _on_one_clock(study: Study, recordings: Sequence[Recording]) -> Session:
    assert study.roster is not None
    rows_of, name = study.roster.rows_of, f"session {recordings[0].session}"
    recordings = sorted((one for one in recordings if len(one.frames)), key=lambda one: rows_of[one.source][0].number)
    placed = {one.source: _given(one.offset) for one in recordings if one.offset != "sound"}
    if not placed and recordings:
        placed[next(filter(has_sound, recordings), recordings[0]).source] = Placement()
    causes = _place_by_sound(recordings, placed)
    problems = [
        f"{source}: cannot be put on the clock of {name}, as {why}; {_BY_HAND}" for source, why in causes.items()
    ]
    return Session(name, [one for one in recordings if one.source in placed], placed, problems)


def _place_by_sound(recordings: Sequence[Recording], placed: dict[str, Placement]) -> dict[str, str]:
    """Add to `placed` each recording that matches one which is already there. Return why each other one does not."""
    causes: dict[str, str] = {}
    references = [one for one in recordings if one.source in placed]
    for reference in references:  # the list grows, as a third camera may overlap only the second
        for recording in (one for one in recordings if one.source not in placed):
            try:
                _check_sound(recording)
                _check_sound(reference)
                placed[recording.source] = place_by_sound(recording, reference).within(placed[reference.source])
                references.append(recording)
            except DataError as error:
                causes.setdefault(recording.source, str(error))
    return {source: cause for source, cause in causes.items() if source not in placed}


def _check_sound(recording: Recording) -> None:
    if recording.loudness is None:
        raise DataError(f"the results of {recording.source} have no column loudness, unless it is analysed again")
    if not has_sound(recording):
        raise DataError(f"{recording.source} has no sound")
