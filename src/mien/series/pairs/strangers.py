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
    measures: dict[str, int]  # the first of the two pieces in the store that hold each measure's series

    def times(self, slots: slice = slice(None)) -> Array:
        return np.asarray(self.start + self.step * np.arange(*slots.indices(self.length)))


class Stranger(NamedTuple):
    """Someone of another pair, who can take one person's place in a given pair."""

    pair: StoredPair  # their own
    slots: Array  # their slot at each of the given pair's times; -1 or their length where they were not there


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
            measures[name] = self._store.pieces
            for own in values:
                self._store.add({"values": np.append(own, np.nan).astype(np.float32)})
        people, start = (_who(pair.one), _who(pair.other)), float(pair.times[0])
        self.pairs.append(StoredPair(len(self.pairs), pair.keys, people, start, pair.step, len(pair.times), measures))

    def series(self, pair: StoredPair, name: str, role: int) -> Array:
        """Return the (n,) values of the first (0) or the second (1) person of a pair."""
        return self._stored(pair, name, role)[:-1].astype(float)

    def strangers(self, pair: StoredPair, role: int) -> list[Stranger]:
        """Return those in this role in other pairs who have never met either of these two, each such person once."""
        return [
            Stranger(other, _slots_at(pair, other)) for other in islice(self._strangers(pair, role), MOST_STRANGERS)
        ]

    def stand_ins(self, pair: StoredPair, strangers: Iterable[Stranger], name: str, role: int) -> Array:
        """Return the strangers' series at the pair's times, (n_strangers, n), with NaN where they were not there."""
        rows = [self._stored(other, name, role)[slots] for other, slots in strangers if name in other.measures]
        return np.array(rows, float).reshape(-1, pair.length)

    def _stored(self, pair: StoredPair, name: str, role: int) -> Array:
        """Return one person's (n + 1,) values. The last is NaN, and stands for all the time beyond them."""
        return self._store.piece(pair.measures[name] + role, "values")

    def _strangers(self, pair: StoredPair, role: int) -> Iterator[StoredPair]:
        own_sessions = set().union(*(self._sessions_of[who] for who in pair.people))
        taken = set()
        for number in chain(range(pair.number + 1, len(self.pairs)), range(pair.number)):
            who = self.pairs[number].people[role]
            if who not in taken and own_sessions.isdisjoint(self._sessions_of[who]):
                taken.add(who)
                yield self.pairs[number]


def _slots_at(pair: StoredPair, other: StoredPair) -> Array:
    times = pair.times()
    # The same second of two sessions keeps what the task does to everybody. If their clocks have little in common, as
    # times of day have, then both are counted from their starts.
    shared = min(times[-1], other.start + other.step * other.length) - max(times[0], other.start)
    origin = other.start if 2 * shared >= times[-1] - times[0] else pair.start
    # The nearest frame is taken, because interpolation would make a stand-in smoother than the real series.
    return np.asarray(np.rint((times - origin) / other.step).astype(int).clip(-1, other.length))


def _who(member: Member) -> Hashable:
    return member.person.participant or (member.source, member.person.face)
