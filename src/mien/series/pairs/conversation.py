"""A conversation between two people: their turns, overlaps, pauses and shared smiles."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.record import Record
from mien.series.behaviour import Behaviour
from mien.series.frame_rates import too_slow_warning
from mien.series.methods import study_record
from mien.series.pairs.sessions import (
    MIN_SECONDS,
    PAIR_KEYS,
    Member,
    Pair,
    clock_clause,
    hint_for_no_pairs,
    is_same_participant,
    sessions_in,
    with_pair_labels,
)
from mien.series.recordings import runs
from mien.series.rules import Rules, Threshold
from mien.series.signals import TICK_SECONDS
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable

SMILE = "AU12"
# The ends of speech are not known more exactly than this, so a shorter overlap, pause or turn is not counted.
SHORTEST_SECONDS = 0.2
_WHO = ("first", "other")


def conversation(
    table: Tables, *, study: StudyTable = None, threshold: Threshold = None, timeline: bool = False
) -> pd.DataFrame:
    """Return a DataFrame with a row for each two people: their turns, overlaps, pauses and shared smiles.

    Two people are a pair if one video shows both, or if the study table puts their recordings in one session. Only the
    time in which both mouths were in view counts.

    Args:
        table: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        study: As in `find_events`.
        threshold: The probability from which a smile is present.
        timeline: Whether to give instead a row for each stretch of speech, turn, overlap, pause and smile, on the
            session's clock.
    """
    return Conversations(Study(table, study=study), Rules.typed(threshold)).table(timeline=timeline)


class _Stretch(NamedTuple):
    kind: str
    who: str | None  # "first" or "other": who speaks or smiles, who joined in an overlap, who began a shared smile
    start: float
    end: float


class Conversations:
    """Reads a study and follows its pairs. `problems` says why some recordings could not be put on a clock."""

    def __init__(self, study: Study, rules: Rules) -> None:
        self._study, self._rules = study, rules
        self._keys: list[tuple[object, ...]] = []
        self._stretches: list[list[_Stretch]] = []
        self._figures: list[dict[str, float | None]] = []
        self.problems: list[str] = []
        without_pairs = []
        for session in sessions_in(study):
            self.problems += session.problems
            for recording in session.recordings:
                rules.check(recording.schema, recording.source)
                if warning := too_slow_warning(recording):
                    study.warn(warning)
            members = session.members
            behaviours = {member: Behaviour(member.person, rules, member.source) for member in members}
            pairs = [pair for pair in session.pairs() if pair.seconds_together >= MIN_SECONDS - pair.step]
            for pair in pairs:
                self._add(_Exchange(pair, behaviours), pair)
            if not pairs and not session.problems:
                without_pairs.append(session.why_no_pair(study, "a conversation", MIN_SECONDS))
        if not self._keys:
            hint = hint_for_no_pairs(study, len(without_pairs))
            raise DataError(self.problems[0] if self.problems else without_pairs[0] + hint)
        for message in (*self.problems, *(f"{message}; it has no rows" for message in without_pairs)):
            study.warn(message)

    def table(self, *, timeline: bool = False) -> pd.DataFrame:
        """Return a row for each pair, or with `timeline` one for each of its stretches."""
        keys = pd.DataFrame(self._keys, columns=PAIR_KEYS)
        if timeline:
            keys = keys.iloc[np.repeat(keys.index, list(map(len, self._stretches)))].reset_index(drop=True)
            stretches = [stretch for own in self._stretches for stretch in own]
            values = pd.DataFrame(stretches, columns=_Stretch._fields)
            values = values.astype({"kind": "string", "who": "string"})
        else:
            values = pd.DataFrame(self._figures, dtype=float)
            values = values.astype({name: "Int64" for name in values if name.endswith("_count")})
        return with_pair_labels(self._study, keys.join(values.round(4)))

    def record(self) -> Record:
        """Return the record of the table, with a sentence for a paper's methods."""
        methods = (
            "Speech was told from the movement of the lips, timed by the loudness of any sound track that followed "
            "them; a turn lasted from when one person spoke alone until their last speech before another did; turns, "
            f"overlaps and pauses under {SHORTEST_SECONDS:g} s were not counted; a smile was {SMILE} at a probability "
            f"of {self._rules.threshold_of(SMILE):g} or more; only time with both mouths in view was used"
        )
        settings = {"threshold": round(self._rules.threshold_of(SMILE), 6), "shortest_seconds": SHORTEST_SECONDS}
        record = study_record(self._study, methods + clock_clause(self._study), settings)
        return {**record, "session_problems": self.problems}

    def _add(self, exchange: _Exchange, pair: Pair) -> None:
        self._keys.append(pair.keys)
        self._stretches.append(exchange.stretches)
        self._figures.append(exchange.figures())


class _Exchange:
    """One pair's speech and smiles, in the slots of the pair's times."""

    def __init__(self, pair: Pair, behaviours: dict[Member, Behaviour]) -> None:
        self._pair, two = pair, (pair.one, pair.other)
        self._edges = np.append(pair.times, pair.times[-1] + pair.step)
        speech = np.array([self._on_clock(member, behaviours[member].speech) for member in two])
        smiles = np.array([self._on_clock(member, _smiling(behaviours[member])) for member in two])
        self._sees_speech, self._sees_smiles = (~np.isnan(values).any(axis=0) for values in (speech, smiles))
        self._speaks, self._smiles = (speech == 1) & self._sees_speech, (smiles == 1) & self._sees_smiles
        # A third person's speech is no pause, and it ends a turn.
        self._third_speaks = np.zeros(len(pair.times), bool)
        for member, behaviour in behaviours.items():
            is_near = member.span[0] < pair.times[-1] and member.span[1] > pair.times[0]
            if is_near and not any(is_same_participant(member, one) for one in two):
                self._third_speaks |= self._on_clock(member, behaviour.speech) == 1
        self._turns = self._find_turns()
        self.stretches = sorted(self._find_stretches(), key=lambda stretch: stretch.start)

    def figures(self) -> dict[str, float | None]:
        """Return the pair's row. What rests on speech or smiles that were never seen in both is NaN."""
        talk = {"time_visible": self._sees_speech.sum() * self._pair.step}
        for prefix, who in zip(("", "other_"), _WHO, strict=True):
            turns = self._seconds("turn", who)
            talk[f"{prefix}speech_time"] = sum(self._seconds("speech", who))
            talk |= {f"{prefix}turn_count": len(turns), f"{prefix}turn_mean": _mean(turns)}
            talk[f"{prefix}interruption_count"] = len(self._seconds("overlap", who))
        talk["gap_mean"] = _mean(list(self._gaps()))
        for kind in "overlap", "pause":
            talk |= {f"{kind}_count": len(self._seconds(kind)), f"{kind}_time": sum(self._seconds(kind))}
        smiles = {
            "smile_time_visible": self._sees_smiles.sum() * self._pair.step,
            "smile_time": sum(self._seconds("smile", "first")),
            "other_smile_time": sum(self._seconds("smile", "other")),
            "shared_smile_count": len(self._seconds("shared_smile")),
            "shared_smile_time": sum(self._seconds("shared_smile")),
            "smiled_first_count": len(self._seconds("shared_smile", "first")),
            "other_smiled_first_count": len(self._seconds("shared_smile", "other")),
        }
        row: dict[str, float | None] = {"start": self._edges[0], "end": self._edges[-1]}
        for figures, seen in (talk, self._sees_speech), (smiles, self._sees_smiles):
            row |= {name: value if seen.any() or name.endswith("visible") else None for name, value in figures.items()}
        return row

    def _on_clock(self, member: Member, values: Array) -> Array:
        return np.asarray(member.sampled(values, self._pair.times).round())

    def _seconds(self, kind: str, who: str | None = None) -> list[float]:
        return [one.end - one.start for one in self.stretches if one.kind == kind and who in (None, one.who)]

    def _lasting(self, mask: Array) -> list[tuple[int, int]]:
        least = (SHORTEST_SECONDS - TICK_SECONDS) / self._pair.step
        return [(start, stop) for start, stop in runs(mask) if stop - start >= least]

    def _find_turns(self) -> list[tuple[int, int, int]]:
        """Return each turn's speaker, 0 or 1, and its slots. A third person's turns have the speaker 2."""
        speaks = np.vstack([self._speaks, self._third_speaks & self._sees_speech])
        alone = speaks & (speaks.sum(axis=0) == 1)
        # Both the start and the end of a turn may lie under somebody else's speech.
        onsets, offsets = zip(*map(_bounds_of_runs, speaks), strict=True)
        turns: list[tuple[int, int, int]] = []
        for start, stop, who in sorted((*slots, n) for n, own in enumerate(alone) for slots in self._lasting(own)):
            first = turns.pop()[1] if turns and turns[-1][0] == who else onsets[who][start]
            turns.append((who, first, offsets[who][stop - 1]))
        return turns

    def _gaps(self) -> Iterator[float]:
        """Yield the seconds from the end of one's turn to the start of the other's; negative in an overlap."""
        for (before, _, end), (after, start, _) in zip(self._turns, self._turns[1:], strict=False):
            if {before, after} == {0, 1} and self._sees_speech[max(min(start, end) - 1, 0) : max(start, end) + 1].all():
                yield (start - end) * self._pair.step

    def _find_stretches(self) -> Iterator[_Stretch]:
        def stretch(kind: str, who: int | None, start: int, stop: int) -> _Stretch:
            return _Stretch(kind, None if who is None else _WHO[who], self._edges[start], self._edges[stop])

        for who in 0, 1:
            yield from (stretch("speech", who, *slots) for slots in runs(self._speaks[who]))
            yield from (stretch("smile", who, *slots) for slots in runs(self._smiles[who]))
        yield from (stretch("turn", *turn) for turn in self._turns if turn[0] < 2)
        for start, stop in self._lasting(self._speaks.all(axis=0)):
            earlier = _already(self._speaks, start)
            yield stretch("overlap", None if earlier is None else 1 - earlier, start, stop)
        for start, stop in self._lasting(self._smiles.all(axis=0)):
            yield stretch("shared_smile", _already(self._smiles, start), start, stop)
        # Silence before the first word, after the last, or beside a hidden stretch is no pause.
        anyone = np.pad(self._speaks.any(axis=0) | self._third_speaks, 1)
        for start, stop in self._lasting(self._sees_speech & ~anyone[1:-1]):
            if anyone[start] and anyone[stop + 1]:
                yield stretch("pause", None, start, stop)
        yield from (stretch("hidden", None, *slots) for slots in runs(~self._sees_speech))


def _smiling(behaviour: Behaviour) -> Array:
    """Return (n,) 1 during a person's smile events, 0 at other times, and NaN where a smile could not be seen."""
    person = behaviour.person
    values = np.zeros(len(person.rows))
    for event in behaviour.events_of(SMILE) if SMILE in person.schema.units else ():
        values[slice(*person.start.searchsorted([event.onset, event.offset]))] = 1
    return np.where(np.isnan(person.seen(SMILE)), np.nan, values)


def _bounds_of_runs(mask: Array) -> Array:
    """Return (2, n): for each slot where the mask holds, the start and the stop of its run."""
    bounds = np.zeros((2, len(mask)), int)
    for start, stop in runs(mask):
        bounds[:, start:stop] = [start], [stop]
    return bounds


def _already(masks: Array, slot: int) -> int | None:
    """Return which of two people was already doing it just before this slot, or None if neither was."""
    return int(masks[:, slot - 1].argmax()) if slot and masks[:, slot - 1].any() else None


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else math.nan
