"""The arithmetic of a baseline, on rows of scores: (n, len(schema.columns)) arrays with NaN for what is empty.

An *automatic* rest moves each score by one number for each person, its *shift*, in log-odds. That can be undone. A
*given* rest, which the user vouches for, is taken off whole, and so clips what lies below it.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

import numpy as np

from mien.arrays import Array, sigmoid
from mien.facs import SIDES
from mien.rest.scales import STEP, intensity_at, log_odds, log_odds_of_intensity, on_the_same_side
from mien.results.schema import EYE_CONTACT, PRESENT_FROM, Output, Schema

NEUTRAL = "neutral"
# An automatic rest is at most this, in log-odds: an intensity of 1.5, which is slight.
HIGHEST_REST = 1.0
# The resting level at which an output's `video_threshold` holds as it stands. Most action units rest near it.
USUAL_REST = -3.0
# The threshold stays this far above the rest, so that a resting face reads as 0.33 at most and ends any event.
_ABOVE_REST = 0.7
# The lowest shift keeps faint traces from being read as actions. The highest keeps an intensity of 3 well above 1.
_LOWEST_SHIFT, _HIGHEST_SHIFT = -3.0, 3.0
# Parted lips and a dropped jaw are what they are in anyone, and someone who talks throughout never shows them at rest.
_OPENING = ("AU25", "AU26")
# A probability that is higher than this in a given rest is brought down to it.
_AT_GIVEN_REST = 0.1


def shift_for(rest: Array, threshold: Array | float, weight: Array | float) -> Array:
    """Return the shift of a score whose automatic rest is at these log-odds, given its output's two fitted numbers."""
    rest = np.minimum(rest, HIGHEST_REST)
    fitted = threshold + weight * (rest - USUAL_REST)
    return np.asarray(np.maximum(fitted, rest + _ABOVE_REST).clip(_LOWEST_SHIFT, _HIGHEST_SHIFT))


class Shifter:
    """Applies rests to the rows of one schema.

    `names` are the scores that have a shift: the action units, then the classes other than neutral, then eye
    contact. An array of *levels* or of *shifts* has a number for each of them, in log-odds.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.units = [output for output in schema.of_kind("action") if output.baseline]
        self._classes = [one for one in schema.of_kind("classes") if one.baseline and NEUTRAL in one.members]
        probabilities = [output for output in schema.of_kind("level") if output.name == EYE_CONTACT.name]
        self._owners = {output.name: output for output in self.units}
        self._owners |= {name: output for output in self._classes for name in output.members if name != NEUTRAL}
        self._owners |= {output.name: output for output in probabilities}
        self.names = list(self._owners)
        self._thresholds = np.array([output.video_threshold for output in self._owners.values()])
        self._weights = np.array([output.rest_weight for output in self._owners.values()])
        self.has_automatic_rest = np.array(
            [one.baseline and one.name not in _OPENING for one in self._owners.values()], bool
        )

        self._scores = self._places(self.names)
        self._units = self._scores[: len(self.units)]
        self._probabilities = np.arange(len(self.names) - len(probabilities), len(self.names))
        self._differences = self._places(
            name for output in schema.outputs if output.baseline == "difference" for name in output.scores
        )
        # `_with_units` gives two rows: some columns, and the number of the unit that each belongs to.
        sides = [f"_{side}" for side in SIDES]
        self._sides = self._with_units(sides)
        self._wholes_intensities = self._with_units(["_intensity"])
        self._intensities = self._with_units(["_intensity", *(f"_intensity{side}" for side in sides)])
        self._sides_intensities = self._with_units([f"_intensity{side}" for side in sides])[0]
        self._graded_sides = self._places(one.name + side for one in self.units if one.graded_sides for side in sides)

    def levels(self, values: Array) -> Array:
        """Return (n, len(names)): each score in log-odds, a class's against neutral. NaN where it was hidden."""
        levels = log_odds(values[:, self._scores])
        # An intensity still rises where a probability has reached 1, and a probability has more digits near 0.
        columns, units = self._wholes_intensities
        intensity = values[:, columns]
        levels[:, units] = np.where(intensity >= 1, log_odds_of_intensity(intensity), levels[:, units])
        for output in self._classes:
            others, numbers = self._other_classes(output)
            levels[:, numbers] = np.log((values[:, others] + STEP) / (values[:, self._places([NEUTRAL])] + STEP))
        # A table may keep hidden scores, but they say nothing of a person's rest.
        for number, output in enumerate(self._owners.values()):
            confidences = [values[:, place] for place in self._places(output.seen_by)]
            levels[reduce(np.fmax, confidences, np.full(len(values), np.nan)) < output.seen_from, number] = np.nan
        return levels

    def shifts(self, rest: Array) -> Array:
        """Return the shifts of a person with this automatic rest. One that was never seen is taken to be usual."""
        fitted = shift_for(np.nan_to_num(rest, nan=USUAL_REST), self._thresholds, self._weights)
        return np.where(self.has_automatic_rest, fitted, self._thresholds).round(3)

    def shifted(self, values: Array, shifts: Array) -> Array:
        """Return the rows with these shifts taken off. The opposite shifts put them back."""
        result = values.astype(float)
        columns, units = self._intensities
        result[:, columns] = intensity_at(log_odds_of_intensity(result[:, columns]) - shifts[units]).round(4)
        self._move_units(result, shifts)
        self._move_classes(result, shifts)
        columns = self._scores[self._probabilities]
        result[:, columns] = sigmoid(log_odds(result[:, columns]) - shifts[self._probabilities]).round(4)
        return result.astype(np.float32)

    def less_given_rest(self, values: Array, rest: Array, *, is_video: bool) -> Array:
        """Return the rows against `rest`, which is one row of scores. What that lacks becomes NaN."""
        result, rest = values.astype(float), rest.astype(float)
        result[:, self._differences] = (result[:, self._differences] - rest[self._differences]).round(4)
        columns = self._intensities[0]
        result[:, columns] = (result[:, columns] - rest[columns]).clip(0).round(4)
        shifts = np.maximum(log_odds(rest[self._scores]) - log_odds(_AT_GIVEN_REST), 0)
        for output in self._classes:
            others, numbers = self._other_classes(output)
            odds = rest[others] / (rest[self.schema.places[NEUTRAL]] + STEP)
            shifts[numbers] = np.log(np.maximum(odds / _AT_GIVEN_REST, 1))
        if is_video and self._thresholds.any():
            # However calm the rest, speech is no smile: the thresholds that were fitted on video still hold.
            automatic = self.shifts(self.levels(rest[None])[0]) * (self._thresholds != 0)
            on_video, probabilities = self.shifted(values, automatic), self._scores[self._probabilities]
            shifts, result[:, columns] = np.maximum(shifts, automatic), np.minimum(result, on_video)[:, columns]
            result[:, probabilities] = on_video[:, probabilities]
        self._move_units(result, shifts)
        self._move_classes(result, shifts)
        return result.astype(np.float32)

    def _move_units(self, values: Array, shifts: Array) -> None:
        """Shift the action units' probabilities in place, in rows whose intensities have been shifted already.

        Intensity decides whether a unit is present, so a probability is held on the same side of its threshold.
        """
        before, (intensities, graded) = log_odds(values[:, self._units]), self._wholes_intensities
        wholes = sigmoid(before - shifts[: len(self.units)])
        wholes[:, graded] = _held_to(wholes[:, graded], values[:, intensities])
        # Both sides move as far as the whole did, so that a difference between them is kept.
        sides, units = self._sides
        values[:, sides] = sigmoid(log_odds(values[:, sides]) + (log_odds(wholes) - before)[:, units])
        values[:, self._graded_sides] = _held_to(values[:, self._graded_sides], values[:, self._sides_intensities])
        # Where a side was held back, the whole must not stay above both.
        stronger = np.maximum(values[:, sides[::2]], values[:, sides[1::2]])
        wholes[:, units[::2]] = np.where(stronger < wholes[:, units[::2]], stronger, wholes[:, units[::2]])
        values[:, self._units], values[:, sides] = wholes.round(4), values[:, sides].round(4)

    def _move_classes(self, values: Array, shifts: Array) -> None:
        """Shift each class's odds against neutral, in place."""
        for output in self._classes:
            (others, numbers), members = self._other_classes(output), self._places(output.members)
            values[:, others] *= np.exp(-shifts[numbers])
            values[:, members] = (values[:, members] / values[:, members].sum(axis=1, keepdims=True)).round(4)

    def _other_classes(self, output: Output) -> tuple[Array, list[int]]:
        """Return the columns of the classes other than neutral, and their places among `names`."""
        others = [name for name in output.members if name != NEUTRAL]
        return self._places(others), [self.names.index(name) for name in others]

    def _with_units(self, suffixes: list[str]) -> Array:
        pairs = [
            (self.schema.places[output.roles[suffix]], number)
            for number, output in enumerate(self.units)
            for suffix in suffixes
            if suffix in output.roles
        ]
        return np.array(pairs, int).reshape(-1, 2).T

    def _places(self, names: Iterable[str]) -> Array:
        return np.array([self.schema.places[name] for name in names], int)


def _held_to(probability: Array, intensity: Array) -> Array:
    """Return probabilities that are at `PRESENT_FROM` or above exactly where the intensity is 1 or more."""
    return np.where(np.isnan(intensity), np.nan, on_the_same_side(probability, PRESENT_FROM, intensity >= 1))
