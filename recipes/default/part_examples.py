"""Training examples for the eye and mouth networks: augmented patches, with targets that allow for the augmentation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry import patches as geometry
from mien.training.conv.examples import jittered, sample_rows
from mien.training.conv.layouts import Layout
from recipes.default.augmenter import USUAL_CONTRAST, Augmenter
from recipes.default.labels import POINT_STEP

_JOINED_SHARE, _CUT_SHARE = 0.25, 0.12
_N_LIP_POINTS = 12
# A patch keeps its targets while this share of its fitted landmarks is in view.
_ENOUGH_IN_VIEW = 0.75


@dataclass(frozen=True, eq=False)
class PartExamples:
    """Draws batches of one part's patches, from either side of the faces."""

    augmenter: Augmenter
    half: str  # "upper" for the eyes, or "lower" for the mouth
    layout: Layout
    targets: Array  # (n, 2, layout.size); "points" are 0 where the landmarks can be trusted, and otherwise NaN
    sampling_weights: Array  # (n, 2): how often each patch is drawn
    jitter: float  # how far a patch is shifted, as a share of its side

    @property
    def part(self) -> slice:
        return geometry.EYES if self.half == "upper" else geometry.MOUTH_HALVES

    @cached_property
    def patches(self) -> Array:
        return self.augmenter.parts[:, self.part]

    @cached_property
    def _cumulative_weights(self) -> Array:
        return np.cumsum(self.sampling_weights, dtype=float)

    def batch(self, count: int, rng: Generator) -> tuple[Array, Array]:
        """Return (count, n_planes, 48, 48) inputs and (count, size) targets.

        The last quarter holds *twins* of the first, for the consistency loss: the same faces with the same covers,
        but with their patches placed, filmed and cut off at the chin differently.
        """
        twins, others = (
            (sample_rows(self._cumulative_weights, size, rng), rng.integers(2**63)) for size in (count // 4, count // 2)
        )
        pieces = []
        for drawn, seed in (twins, others, twins):
            rows, sides = np.divmod(drawn, 2)
            patches = jittered(self.patches[rows, sides], rng, self.jitter)
            pieces.append(self._examples(rows, sides, patches, rng, np.random.default_rng(seed)))
            if self.part == geometry.MOUTH_HALVES:
                _cut_chins(pieces[-1][0], geometry.within(patches, self.augmenter.landmarks[rows, 57:58])[:, 0, 1], rng)
        inputs, targets = map(np.concatenate, zip(*pieces, strict=True))
        return inputs, targets

    def _examples(
        self, rows: Array, sides: Array, patches: Array, rng: Generator, covers: Generator
    ) -> tuple[Array, Array]:
        """Augment these patches, and change their targets to match what is still in view."""
        targets = self.targets[rows, sides]
        inputs, covered = self.augmenter.augmented(rows, patches, self.half, rng, covers)
        _join_to_others(inputs, covers)
        own = geometry.PATCH_LANDMARKS[self.part][sides]
        covered = np.take_along_axis(covered, own, axis=1)
        # A hidden part has no targets but visibility, as the network must not learn to guess it from its surroundings.
        is_hidden = covered[:, : geometry.N_EYE_FITTED].mean(axis=1) > 1 - _ENOUGH_IN_VIEW
        is_hidden |= covered[:, :6].mean(axis=1) > 1 - _ENOUGH_IN_VIEW
        if self.part == geometry.MOUTH_HALVES:  # as in the labels of real covers, a third hides the lips
            covered[covered[:, :_N_LIP_POINTS].mean(axis=1) > 1 / 3, :_N_LIP_POINTS] = 1
        for name, at in self.layout.at.items():
            if name == "visible":
                targets[:, at] = np.where(covered > 0.6, 0, targets[:, at] * (1 - covered))
            elif name == "points":
                fitted = (at.stop - at.start) // 2
                shares = geometry.within(patches, self.augmenter.landmarks[rows[:, None], own[:, :fitted]])
                shares[covered[:, :fitted] > 0.5] = np.nan
                targets[:, at] += shares.reshape(len(rows), -1) / POINT_STEP
            else:
                targets[is_hidden, at] = np.nan
        return inputs, targets


def _cut_chins(inputs: Array, lower_lips: Array, rng: Generator) -> None:
    """End some inputs just under the lip, in place, as a picture's edge does. Twins teach that it changes nothing."""
    for n in np.flatnonzero(rng.random(len(inputs)) < _CUT_SHARE):
        row = np.clip(int((0.5 + lower_lips[n] + rng.uniform(0, 0.15)) * inputs.shape[2]), 0, inputs.shape[2] - 1)
        inputs[n, :, row:] = inputs[n, :, row, None]
        inputs[n, :1] = geometry.standardised(inputs[n, :1] * USUAL_CONTRAST)


def _join_to_others(inputs: Array, rng: Generator) -> None:
    """Give some inputs another face beyond the midline, in place.

    Nearly all real faces do the same on both sides, so a network would otherwise read one side from the other.
    """
    count, size = int(_JOINED_SHARE * len(inputs)), inputs.shape[2]
    seams, widths = rng.uniform((0.84, 0.04), (1, 0.2), (count, 1, 1, 1, 2)).transpose(4, 0, 1, 2, 3) * size
    inputs[:count] += (inputs[len(inputs) - count :] - inputs[:count]) * (
        (np.arange(size) - seams) / widths + 0.5
    ).clip(0, 1)
