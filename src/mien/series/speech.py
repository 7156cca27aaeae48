"""Who speaks, and when.

The lips say who: they open and shut in the rhythm of syllables, which no smile or grimace does. The sound track, if
there is one that fits them, says more exactly when, and confirms lips that move too faintly to be sure of alone.
"""

from __future__ import annotations

import numpy as np

from mien.arrays import Array
from mien.facs import LOWER_FACE_UNITS
from mien.results.schema import AROUSAL, MOUTH_OPENING, PRESENT_FROM, Schema
from mien.series.frame_rates import can_show
from mien.series.recordings import Person, runs
from mien.series.signals import bouts, gaussian, strokes, turns_in
from mien.series.voice import Voice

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
# The sound is not used if it follows the lips less than this, as a dubbed track or music does, or if it would leave
# less than this share of what the lips say.
LEAST_AGREEMENT, LEAST_SHARE_KEPT = 0.15, 0.5
# The agreement of one second of speech is off by about this much by chance, and that of longer speech by less.
_AGREEMENT_ERROR = 0.3
# Faint lips, as under a moustache, need only this share of the usual speed and size. They must then keep moving for
# this many turns, and follow the sound this closely. Set on one such speaker, and on silent faces under other voices.
FAINT_SHARE, MIN_FAINT_TURNS, FAINT_AGREEMENT = 0.45, 10, 0.25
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
    """Return (n,) values: 1 while the person speaks, 0 while they do not, and NaN where that could not be seen."""
    if not can_show(person, "speech"):
        return np.full(len(person.rows), np.nan)
    lips = _Lips(person)
    voice = Voice(person, lips.opening)
    is_speaking = lips.clear_speech()
    if not np.isnan(voice.loudness).all():
        is_speaking = _timed_by_sound(is_speaking, lips, voice) | _confirmed_by_sound(is_speaking, lips, voice)
    return np.where(np.isnan(lips.opening), np.nan, is_speaking)


class _Lips:
    """The movements of one person's lips."""

    def __init__(self, person: Person) -> None:
        self.person, self._gap = person, _opening(person)
        self._are_parted = ~(person.seen(_LIPS_PART) < PRESENT_FROM)
        self.opening = np.log(gaussian(person, self._gap, SMOOTHING_SECONDS).clip(0) + SHUT_GAP)

    def clear_speech(self) -> Array:
        """Return the (n,) slots in which the lips alone show speech."""
        return self._rhythm(1, MIN_TURNS, CLEAR)

    def faint_speech(self) -> Array:
        """Return the (n,) slots in which they move as in speech, however slightly."""
        return self._rhythm(FAINT_SHARE, MIN_FAINT_TURNS, SMALLEST)

    def _rhythm(self, share: float, min_turns: int, clear: float) -> Array:
        person, opening = self.person, self.opening
        moves = strokes(person, opening, slowest=share * SLOWEST, smallest=share * SMALLEST, longest=LONGEST_SECONDS)
        is_speaking = np.zeros(len(opening), bool)
        for bout in bouts(person, opening, moves, PAUSE_SECONDS):
            slots = slice(bout[0].first, bout[-1].last + 1)
            is_rhythmic = turns_in(bout) >= min_turns and sum(abs(move.size) >= clear for move in bout) >= 2
            # Puffed cheeks and pouts move the lips' landmarks, but the lips stay shut.
            if is_rhythmic and self._are_parted[slots].any() and not _is_noise(person, self._gap[slots]):
                is_speaking[slots] = True
        return is_speaking


def _timed_by_sound(by_lips: Array, lips: _Lips, voice: Voice) -> Array:
    """Return the slots of the lips' speech with the voice's own starts, ends and pauses, if the sound fits the lips."""
    if not by_lips.any():
        return by_lips
    doubt = _AGREEMENT_ERROR / np.sqrt(lips.person.durations[by_lips].sum())
    if voice.agreement(by_lips) + doubt < LEAST_AGREEMENT:
        return by_lips
    timed = np.zeros(len(by_lips), bool)
    for bout in runs(by_lips):
        heard = voice.heard(*bout)
        for start, stop in [bout] if heard is None else heard:
            timed[start:stop] = True
    return timed if timed[by_lips].mean() >= LEAST_SHARE_KEPT else by_lips


def _confirmed_by_sound(by_lips: Array, lips: _Lips, voice: Voice) -> Array:
    """Return the further slots in which faint movements of the lips go with a voice.

    All of them are judged together, since a listener's lips follow somebody else's voice for a moment by chance.
    """
    confirmed = np.zeros(len(by_lips), bool)
    for bout in runs(lips.faint_speech()):
        # Around clear speech, a faint movement is more often the mouth getting ready or coming to rest.
        if by_lips[slice(*bout)].mean() < 0.5:
            for start, stop in voice.heard(*bout) or ():
                confirmed[start:stop] = True
    return confirmed & (voice.agreement(confirmed & ~by_lips) >= FAINT_AGREEMENT)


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
