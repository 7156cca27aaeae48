"""Speech from the lips alone: they open and shut in the rhythm of syllables, which no smile or grimace does."""

from __future__ import annotations

import numpy as np

from mien.arrays import Array
from mien.facs import LOWER_FACE_UNITS
from mien.results.schema import AROUSAL, MOUTH_OPENING, PRESENT_FROM, Schema
from mien.series.frame_rates import can_show
from mien.series.recordings import Person
from mien.series.signals import bouts, gaussian, strokes, turns_in

# No sound is held this long, so a shape of the mouth that lasts longer during speech is an expression.
HELD_SECONDS = 0.6

SMOOTHING_SECONDS = 0.02
# The lips' gap is judged by its logarithm, after this is added: an open mouth wavers more than a shut one.
SHUT_GAP = 0.09
# One opening or shutting changes that logarithm by at least so much a second and so much in all, within so long.
SLOWEST, SMALLEST, LONGEST_SECONDS = 0.45, 0.11, 0.25
PAUSE_SECONDS, MIN_TURNS = 0.45, 3
# Two of a bout's movements must be this large. On still faces in dim, noisy video, none of the second largest was.
CLEAR = 0.25
# Noise does not carry over from one frame to the next, as the lips do. That shows only at usual frame rates.
LEAST_AUTOCORRELATION, _USUAL_FRAMES_A_SECOND = 0.3, 23
_LIPS_PART = "AU25"
# Without `mouth_opening`, a grade of these units stands for about this much of it.
_OPENING_UNITS, _OPENING_A_GRADE = ("AU25_intensity", "AU26_intensity"), 0.02


def shows_speech(schema: Schema) -> bool:
    return any(name in schema.places for name in (MOUTH_OPENING.name, *_OPENING_UNITS))


def disturbed_by_speech(schema: Schema) -> set[str]:
    """Return the names of what is read from the mouth, wholly or in part: the outputs, and their classes."""
    names = {AROUSAL.name, *LOWER_FACE_UNITS}
    names |= {output.name for output in schema.outputs if "confidence_mouth" in output.seen_by}
    return names | {name for output in schema.of_kind("classes") for name in (output.name, *output.members)}


def speaking(person: Person) -> Array:
    """(n,) 1 while the person speaks, 0 while they do not, and NaN where that could not be seen."""
    if not can_show(person, "speech"):
        return np.full(len(person.rows), np.nan)
    gap, are_parted = _opening(person), ~(person.seen(_LIPS_PART) < PRESENT_FROM)
    opening = np.log(gaussian(person, gap, SMOOTHING_SECONDS).clip(0) + SHUT_GAP)
    moves = strokes(person, opening, slowest=SLOWEST, smallest=SMALLEST, longest=LONGEST_SECONDS)
    is_speaking = np.zeros(len(opening))
    for bout in bouts(person, opening, moves, PAUSE_SECONDS):
        slots = slice(bout[0].first, bout[-1].last + 1)
        is_rhythmic = turns_in(bout) >= MIN_TURNS and sum(abs(move.size) >= CLEAR for move in bout) >= 2
        # Puffed cheeks and pouts move the lips' landmarks, but the lips stay shut.
        if is_rhythmic and are_parted[slots].any() and not _is_noise(person, gap[slots]):
            is_speaking[slots] = 1
    return np.where(np.isnan(opening), np.nan, is_speaking)


def is_of_speech(person: Person, speech: Array, start: int, stop: int) -> bool:
    """Whether a shape of the mouth in these slots is too brief, and too much within speech, to be anything else."""
    is_brief = person.end[stop - 1] - person.start[start] < HELD_SECONDS
    return bool(is_brief and 2 * np.nansum(speech[start:stop]) > stop - start)


def _is_noise(person: Person, gap: Array) -> bool:
    centred = gap - gap.mean()
    is_unrelated = centred[1:] @ centred[:-1] < LEAST_AUTOCORRELATION * (centred @ centred)
    return bool(is_unrelated and person.frames_a_second >= _USUAL_FRAMES_A_SECOND)


def _opening(person: Person) -> Array:
    if MOUTH_OPENING.name in person.schema.places:
        return person.seen(MOUTH_OPENING.name)
    names = [name for name in _OPENING_UNITS if name in person.schema.places] or [MOUTH_OPENING.name]
    return np.asarray(_OPENING_A_GRADE * np.sum([person.seen(name) for name in names], axis=0))
