"""Speech from the lips alone: they open and shut in the rhythm of syllables, which no smile or grimace does."""

from __future__ import annotations

import numpy as np

from mien.arrays import Array
from mien.results.schema import MOUTH_OPENING, Schema
from mien.series.recordings import Person
from mien.series.signals import bouts, gaussian, strokes, turns_in

# The action units that speech itself makes.
MOUTH_UNITS = frozenset(f"AU{number}" for number in range(10, 29))
# No sound is held this long, so a shape of the mouth that lasts longer during speech is an expression.
HELD_SECONDS = 0.6

SMOOTHING_SECONDS = 0.02
# The lips' gap is judged by its logarithm, after this is added: an open mouth wavers more than a shut one.
SHUT_GAP = 0.09
# One opening or shutting changes that logarithm by at least so much a second and so much in all, within so long.
SLOWEST, SMALLEST, LONGEST_SECONDS = 0.45, 0.11, 0.25
PAUSE_SECONDS, MIN_TURNS = 0.45, 3
# Without `mouth_opening`, a grade of these units stands for about this much of it.
_OPENING_UNITS, _OPENING_A_GRADE = ("AU25_intensity", "AU26_intensity"), 0.02


def shows_speech(schema: Schema) -> bool:
    return any(name in schema.places for name in (MOUTH_OPENING.name, *_OPENING_UNITS))


def speaking(person: Person) -> Array:
    """(n,) 1 while the person speaks, 0 while they do not, and NaN where their lips were not seen."""
    opening = np.log(gaussian(person, _opening(person), SMOOTHING_SECONDS).clip(0) + SHUT_GAP)
    moves = strokes(person, opening, slowest=SLOWEST, smallest=SMALLEST, longest=LONGEST_SECONDS)
    is_speaking = np.zeros(len(opening))
    for bout in bouts(person, opening, moves, PAUSE_SECONDS):
        if turns_in(bout) >= MIN_TURNS:
            is_speaking[bout[0].first : bout[-1].last + 1] = 1
    return np.where(np.isnan(opening), np.nan, is_speaking)


def is_of_speech(person: Person, speech: Array, start: int, stop: int) -> bool:
    """Whether a shape of the mouth in these slots is too brief, and too much within speech, to be anything else."""
    is_brief = person.end[stop - 1] - person.start[start] < HELD_SECONDS
    return bool(is_brief and 2 * np.nansum(speech[start:stop]) > stop - start)


def _opening(person: Person) -> Array:
    if MOUTH_OPENING.name in person.schema.places:
        return person.seen(MOUTH_OPENING.name)
    names = [name for name in _OPENING_UNITS if name in person.schema.places] or [MOUTH_OPENING.name]
    return np.asarray(_OPENING_A_GRADE * np.sum([person.seen(name) for name in names], axis=0))
