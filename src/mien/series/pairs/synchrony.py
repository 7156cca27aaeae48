"""How closely two people move together, and who follows, beside what chance gives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.progress import with_progress
from mien.record import Record
from mien.series.measures import with_measures
from mien.series.methods import study_record
from mien.series.pairs.correlations import (
    MIN_CHANCE_SECONDS,
    MIN_SHIFTS,
    MIN_SURROGATES,
    Chance,
    chance_by_shifts,
    chance_by_stand_ins,
    lagged_correlations,
)
from mien.series.pairs.sessions import (
    MIN_SECONDS,
    PAIR_KEYS,
    Pair,
    Session,
    clock_clause,
    hint_for_no_pairs,
    sessions_in,
    with_pair_labels,
)
from mien.series.pairs.strangers import MOST_STRANGERS, StoredPair, StoredPairs
from mien.series.rules import Combine, GazeTarget, Rules, Score, Threshold
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable
from mien.series.windows import measures_in, why_empty
from mien.wording import counted

_FIGURES = ("lag", "correlation", "chance", "chance_high", "time_visible")


def synchrony(
    table: Tables,
    *,
    max_lag: float = 2.0,
    all_lags: bool = False,
    measures: str | Iterable[str] | None = None,
    study: StudyTable = None,
    window: float | None = None,
    step: float | None = None,
    score: Score = None,
    combine: Combine = None,
    threshold: Threshold = None,
    gaze_target: GazeTarget = None,
    without_speech: bool = False,
) -> pd.DataFrame:
    """Measure how closely each two people move together, and who follows.

    Two people are a pair if one video shows both, or if the study table puts their recordings in one session.

    Args:
        table: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        max_lag: The most seconds by which one may follow the other.
        all_lags: Whether to give a row for each lag, and not only for the one with the highest correlation.
        measures: As in `epochs`.
        window: A length in seconds. With it, there are rows for each stretch of that length.
        step: The seconds from one window to the next. By default, it is half a window.
        without_speech: Whether to leave out what is read from the mouth while a person speaks.
        study, combine, score, gaze_target, threshold: As in `find_events`.

    Returns:
        A DataFrame with a row for each pair and measure. `lag` is the seconds by which `other_face` follows `face`.
        `chance` is the highest correlation that unrelated people would reach on average, and `chance_high` is one that
        they pass about one time in twenty. That is empty for too short a recording.
    """
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    tables = Study(table, study=study, landmarks=rules.needs_landmarks)
    return Synchrony(tables, Lags(max_lag, window, step), rules, measures).table(all_lags=all_lags)


@dataclass(frozen=True)
class Lags:
    """The lags that are tried, and the stretches of time that they are tried in. All are in seconds."""

    longest: float = 2.0
    window: float | None = None  # None for the whole time that two people share
    step: float | None = None  # between the starts of windows; None for half a window

    def __post_init__(self) -> None:
        if not 0 <= self.longest < math.inf:
            raise UsageError(f"the longest lag must be 0 seconds or more, got {self.longest:g}")
        if self.window is not None and not self.shortest <= self.window < math.inf:
            raise UsageError(
                f"a window must be at least {MIN_SECONDS:g} s and twice the longest lag, so {self.shortest:g} s here; "
                f"got {self.window:g}"
            )
        if self.step is not None and (self.window is None or not 0 < self.step < math.inf):
            raise UsageError("a step is the seconds from one window to the next, so it needs a window and is above 0")

    @property
    def shortest(self) -> float:
        """The time for which both people must be in view."""
        return max(MIN_SECONDS, 2 * self.longest)

    def stretches(self, pair: StoredPair) -> list[slice]:
        """Return the slots of each whole window of a pair, or all its slots if no window was asked for."""
        if self.window is None:
            return [slice(0, pair.length)]
        length, step = round(self.window / pair.step), max((self.step or self.window / 2) / pair.step, 1)
        firsts = np.arange(0, pair.length - length + 0.5, step).round().astype(int)
        return [slice(first, first + length) for first in firsts.tolist() if first + length <= pair.length]


class _Curve(NamedTuple):
    """One pair's correlations in one measure and one stretch of time."""

    keys: tuple[object, ...]  # those of the pair; the measure; the stretch's start and end; and where chance is from
    lags: Array
    correlations: Array
    chance: Chance
    seconds_seen: Array

    def figures(self, *, all_lags: bool) -> Array:
        """Return its `_FIGURES` at every lag, (n_lags, 5), or at the best one, (1, 5)."""
        rows = np.column_stack(np.broadcast_arrays(self.lags, self.correlations, *self.chance, self.seconds_seen))
        if all_lags:
            return rows
        if np.isnan(self.correlations).all():
            return np.array([[np.nan] * 4 + [self.seconds_seen[len(rows) // 2]]])
        return rows[[np.nanargmax(self.correlations)]]


class Synchrony:
    """Reads a study and correlates its pairs. `problems` says why some recordings could not be put on a clock."""

    def __init__(self, study: Study, lags: Lags, rules: Rules, measures: str | Iterable[str] | None = None) -> None:
        self._study, self._lags, self._rules = study, lags, rules
        self._measures = measures if measures is None or isinstance(measures, str) else list(measures)
        self._stored = StoredPairs()
        self._unseen: list[str] = []  # a message for each pair and measure that has no values
        self.problems: list[str] = []
        self._read()
        pairs = with_progress(self._stored.pairs, "Correlating", len(self._stored.pairs))
        self._curves = [curve for pair in pairs for curve in self._curves_of(pair)]
        self._warn_of_empty_chance()

    def table(self, *, all_lags: bool = False) -> pd.DataFrame:
        """Return a row for each pair, measure and window: at its best lag, or one at each lag."""
        names = [*PAIR_KEYS, "measure", "start", "end", "chance_from"]
        keys = pd.DataFrame([curve.keys for curve in self._curves], columns=names)
        keys = keys.astype({"measure": "string", "chance_from": "string"}).round(4)
        figures = [curve.figures(all_lags=all_lags) for curve in self._curves]
        table = keys.iloc[np.repeat(range(len(keys)), list(map(len, figures)))].reset_index(drop=True)
        table[list(_FIGURES)] = np.vstack(figures).round(4) + 0.0
        chance_from = table.pop("chance_from")
        if self._study.roster:
            table["chance_from"] = chance_from
        return with_pair_labels(self._study, table if self._lags.window else table.drop(columns=["start", "end"]))

    def record(self) -> Record:
        """Return the record of the table, with a sentence for a paper's methods."""
        lags, rules, used = self._lags, self._rules, {curve.keys[-1] for curve in self._curves}
        within = f" in windows of {lags.window:g} s" if lags.window else ""
        surrogates = {
            "strangers": "one person was replaced by someone from another session whom neither had met",
            "shifts": "one person's window was replaced by their others"
            if lags.window
            else "one series was extended by its reverse and shifted circularly",
        }
        methods = (
            f"Synchrony was Pearson's correlation of two people's scores{within} at lags of up to {lags.longest:g} s, "
            "over the time in which both were visible"
            + ", without what is read from the mouth during speech"
            * rules.without_speech
        )
        if ways := [text for name, text in surrogates.items() if name in used]:
            methods += ", and chance was the highest such correlation in surrogates, for which "
            methods += " or, with too few such people, ".join(ways)
        methods = "; ".join([methods + clock_clause(self._study), *rules.methods_clauses()])
        settings = {"max_lag": lags.longest, "window": lags.window, "step": lags.step, **rules.settings()}
        return {**study_record(self._study, methods, settings), "session_problems": self.problems}

    def _read(self) -> None:
        """Keep the series of every pair that is together for long enough."""
        lags, without_pairs = self._lags, []
        for session in sessions_in(self._study):
            self.problems += session.problems
            self._stored.note_meeting(session)
            measured = session._replace(recordings=[with_measures(one, self._rules) for one in session.recordings])
            pairs = list(measured.pairs())
            long_enough = [
                pair
                for pair in pairs
                if pair.seconds_together >= lags.shortest - pair.step
                and len(pair.times) >= round((lags.window or 0) / pair.step)
            ]
            if not long_enough and not session.problems:
                without_pairs.append(self._why_no_pair(session, pairs))
            for pair in long_enough:
                self._stored.add(pair, self._series_of(pair))
        if not self._stored.pairs:
            hint = hint_for_no_pairs(self._study, len(without_pairs))
            raise DataError(self.problems[0] if self.problems else without_pairs[0] + hint)
        if len(self._unseen) == sum(len(pair.measures) for pair in self._stored.pairs):
            raise DataError(self._unseen[0])
        for message in (*self.problems, *(f"{message}; it has no rows" for message in without_pairs)):
            self._study.warn(message)

    def _series_of(self, pair: Pair) -> Iterator[tuple[str, Array]]:
        """Yield each measure that both people's results have, with its (2, n) values at the pair's times."""
        members = pair.one, pair.other
        ours, theirs = (measures_in(member.person.schema, self._measures) for member in members)
        names = [name for name in ours if name in theirs]
        for name in names:
            values = np.array([member.sampled(member.person.seen(name), pair.times) for member in members])
            for member in [one for one, own in zip(members, values, strict=True) if np.isnan(own).all()][:1]:
                cause = why_empty(member.person, names, *member.placement.in_recording(pair.times[[0, -1]]))
                self._unseen.append(f"{member.source}: for face {member.person.face}, {cause}")
            yield name, values

    def _why_no_pair(self, session: Session, pairs: list[Pair]) -> str:
        needed = self._lags.window or self._lags.shortest
        cause = session.why_no_pair(self._study, "synchrony", needed)
        if (longest := max((pair.seconds_together for pair in pairs), default=0)) < MIN_SECONDS:
            return cause
        what, option = ("the window", "--window") if self._lags.window else ("twice the longest lag", "--max-lag")
        return f"{cause}, which is {what}; they share {longest:.1f} s, so give a smaller {option}"

    def _curves_of(self, pair: StoredPair) -> Iterator[_Curve]:
        stored, step = self._stored, pair.step
        # Without a study table, nothing says that the people of two videos are different people.
        strangers = [stored.strangers(pair, role) if self._study.roster else [] for role in (0, 1)]
        has_strangers = sum(map(len, strangers)) >= MIN_SURROGATES
        for name in pair.measures:
            series = [stored.series(pair, name, role) for role in (0, 1)]
            stand_ins = [stored.stand_ins(pair, strangers[role], name, role) for role in (0, 1) if has_strangers]
            for slots in self._lags.stretches(pair):
                one, other = (values[slots] for values in series)
                reach = min(math.floor(self._lags.longest / step + 0.01), len(one) - 1)
                fewest = self._lags.shortest / 2 / step
                correlations, counts = lagged_correlations(one, other, reach, fewest)
                chance, origin = Chance(), None
                if not np.isnan(correlations).all():
                    if stand_ins:
                        for_one, for_other = (values[:, slots] for values in stand_ins)
                        chance, origin = chance_by_stand_ins(one, other, for_one, for_other, reach, fewest), "strangers"
                    if math.isnan(chance.high):
                        origin = "shifts"
                        if self._lags.window:
                            for_one, for_other = (_other_windows(values, slots, reach) for values in series)
                            chance = chance_by_stand_ins(one, other, for_one, for_other, reach, fewest)
                        else:
                            chance = chance_by_shifts(one, other, reach, fewest, (counts[reach] + 1) * step)
                start, end = pair.start + step * slots.start, pair.start + step * slots.stop
                keys = (*pair.keys, name, start, end, None if math.isnan(chance.mean) else origin)
                yield _Curve(keys, np.arange(-reach, reach + 1) * step, correlations, chance, counts * step)

    def _warn_of_empty_chance(self) -> None:
        known = [curve for curve in self._curves if not np.isnan(curve.correlations).all()]
        if not (n_empty := sum(math.isnan(curve.chance.high) for curve in known)):
            return
        longest, window = self._lags.longest, self._lags.window
        if window:
            needed = 2 * window + (MIN_SURROGATES + 1) / 2 * max(window / 2, 2 * longest)
            cause = f"windows of {window:g} s need about {needed:g} s in which both people are in view and move"
        else:
            needed = max(MIN_CHANCE_SECONDS, (MIN_SHIFTS + 2) * longest)
            cause = f"lags of up to {longest:g} s need about {needed:g} s with both people in view"
            cause += "; a smaller --max-lag needs less" * (needed > MIN_CHANCE_SECONDS)
        self._study.warn(f"chance_high is empty for {counted(n_empty, 'correlation')}, as {cause}")


def _other_windows(values: Array, slots: slice, reach: int) -> Array:
    """Return (n_windows, length) of one person's windows elsewhere, so far apart that each gives another peak."""
    length = slots.stop - slots.start
    firsts = np.arange(0, len(values) - length + 1, max(length // 2, 2 * reach))
    firsts = firsts[np.abs(firsts - slots.start) >= length]
    # The nearest are the most like this one in what the person is doing.
    firsts = firsts[np.argsort(np.abs(firsts - slots.start), kind="stable")[:MOST_STRANGERS]]
    return np.asarray(values[firsts[:, None] + np.arange(length)])
