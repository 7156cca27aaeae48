"""The series of every pair in a study, kept so that people who never met can stand in for each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.series.pairs.sessions import Member, Pair, Session
from mien.series.store import ColumnStore

# Each person of a pair is replaced by this many strangers at most, so that the cost grows in step with the study.
MOST_STRANGERS = 30


class StoredPair(NamedTuple):
    """What is left of a `Pair` once its recordings have been let go."""

    number: int
    keys: tuple[object, ...]
    people: tuple[Hashable, Hashable]  # each one's participant, or else their source and id
    start: float  # seconds on the session's clock
    step: float
    length: int
    measures: dict[str, int]  # where each measure's two series begin in the store

    def times(self, slots: slice = slice(None)) -> Array:
        return np.asarray(self.start + self.step * np.arange(*slots.indices(self.length)))


class StoredPairs:
    """Holds the pairs' series in a temporary file, so that memory does not grow with the study."""

    def __init__(self) -> None:
        self.pairs: list[StoredPair] = []
        self._store = ColumnStore()
        self._sessions_of: dict[Hashable, set[str]] = defaultdict(set)

    def note_meeting(self, session: Session) -> None:
        """Remember that all the people of this session have met, whether or not they form pairs."""
        for member in session.members:
            self._sessions_of[_who(member)].add(session.name)

    def add(self, pair: Pair, series: Iterable[tuple[str, Array]]) -> None:
        """Keep a pair, and the name and the (2, n) values of each of its measures."""
        measures = {}
        for name, values in series:
            measures[name] = self._store.rows
            self._store.add({"values": values.astype(np.float32).ravel()})
        people, start = (_who(pair.one), _who(pair.other)), float(pair.times[0])
        self.pairs.append(StoredPair(len(self.pairs), pair.keys, people, start, pair.step, len(pair.times), measures))

    def series(self, pair: StoredPair, name: str, role: int) -> Array:
        """Return the (n,) values of the first (0) or the second (1) person of a pair."""
        first = pair.measures[name] + role * pair.length
        return self._store.columns()["values"](np.arange(first, first + pair.length)).astype(float)

    def strangers(self, pair: StoredPair, role: int) -> list[StoredPair]:
        """Return other pairs whose person in this role has never met either of these two, each such person once."""
        return list(islice(self._strangers(pair, role), MOST_STRANGERS))

    def stand_ins(self, pair: StoredPair, strangers: Iterable[StoredPair], name: str, role: int) -> Array:
        """Return the strangers' series at the pair's times, (n_strangers, n), with NaN where they were not there."""
        rows, times = [], pair.times()
        for other in (other for other in strangers if name in other.measures):
            # The same second of two sessions keeps what the task does to everybody. If their clocks have little in
            # common, as times of day have, then both are counted from their starts.
            shared = min(times[-1], other.start + other.step * other.length) - max(times[0], other.start)
            origin = other.start if 2 * shared >= times[-1] - times[0] else pair.start
            # The nearest frame is taken, because interpolation would make a stand-in smoother than the real series.
            slots = np.rint((times - origin) / other.step).astype(int).clip(-1, other.length)
            rows.append(np.append(self.series(other, name, role), np.nan)[slots])
        return np.reshape(rows, (-1, pair.length))

    def _strangers(self, pair: StoredPair, role: int) -> Iterator[StoredPair]:
        own_sessions = set().union(*(self._sessions_of[who] for who in pair.people))
        taken = set()
        for number in chain(range(pair.number + 1, len(self.pairs)), range(pair.number)):
            who = self.pairs[number].people[role]
            if who not in taken and own_sessions.isdisjoint(self._sessions_of[who]):
                taken.add(who)
                yield self.pairs[number]


def _who(member: Member) -> Hashable:
    return member.person.participant or (member.source, member.person.face)
