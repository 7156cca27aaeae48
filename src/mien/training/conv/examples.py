"""Training examples: faces with what is known of them, varied, covered and joined afresh each time they are drawn."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.fitter import Fitter, square_around
from mien.geometry.anatomy import UPPER, unit_zones
from mien.geometry.landmarks import LEFT_EYE, MIRROR, POINT_MIRROR, POINTS, RIGHT_EYE
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS, N_TRIANGLES, TRIANGLE_CENTRES, TRIANGLE_SIDES
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture
from mien.models.conv import network_input
from mien.training.conv.eyelids import with_eye_shut
from mien.training.conv.pastes import Paster

_COVERED_SHARE, _DECOY_SHARE, _JOINED_SHARE, _NO_FACE_SHARE = 0.36, 0.12, 0.08, 0.035
_REFITTED_SHARE = 0.5
_MIDDLE = (FACE_SIZE - 1) / 2
_UPPER_FACE_ENDS = 64
_LID_UNITS = ("AU05", "AU07", "AU43")


class Labels(NamedTuple):
    """For n faces, or for one without that axis. NaN is unknown."""

    expression: Array  # (n, n_classes) shares
    present: Array  # (n, n_units, 2): the probability on each side
    strong: Array  # (n, n_units, 2): the probability of more than intensity 3.5
    unit_weight: Array  # (n, n_units, 2): how far to trust those two
    visible: Array  # (n, 49)
    an_eye_hidden: Array  # (n,): 1 where an eye is hidden and it is not known which

    @classmethod
    def unknown(cls, faces: AlignedFaces, n_classes: int, n_units: int) -> Labels:
        """Arrays to fill in. Points are taken to be visible if they are in view."""
        expression = np.full((len(faces), n_classes), np.nan, np.float32)
        present = np.full((len(faces), n_units, 2), np.nan, np.float32)
        visible = np.where(faces.in_view, np.float32(1), np.float32("nan"))
        return cls(expression, present, present.copy(), np.ones_like(present), visible, np.zeros(len(faces)))


def class_balancing_shares(expression: Array, strength: float) -> Array:
    """How often to draw each face: with `strength` 0 all alike, and with 1 each class equally often. The mean is 1."""
    known = np.nan_to_num(expression)
    shares = known @ np.maximum(known.sum(axis=0), 1) ** -strength
    return np.where(shares > 0, shares / shares[shares > 0].mean(), 1)


class Example(NamedTuple):
    inputs: Array
    labels: Labels
    local_expression: Array  # (79, n_classes): each triangle's own shares


class Examples:
    def __init__(
        self,
        faces: AlignedFaces,
        labels: Labels,
        units: Sequence[str],
        shares: Array,
        paster: Paster,
        blink_share: float = 0,
    ) -> None:
        """`shares` is how often each face is drawn, and `blink_share` how many get one eye shut, or both."""
        self._faces, self._labels, self._paster = faces, labels, paster
        self._units, self._blink_share = np.array(units, str)[:, None], blink_share
        self._bounds = np.cumsum(shares / shares.sum())
        self._is_upper_unit = unit_zones(units) == UPPER
        self._fitter = Fitter()

    def batch(self, size: int, rng: Generator) -> Example:
        inputs, labels, local = zip(*(self._example(rng) for _ in range(size)), strict=True)
        stacked = Labels(*(np.stack(values, dtype=np.float32) for values in zip(*labels, strict=True)))
        return Example(np.stack(inputs), stacked, np.stack(local, dtype=np.float32))

    def _example(self, rng: Generator) -> Example:
        image, landmarks, labels = self._draw(rng)
        local = np.tile(labels.expression, (N_TRIANGLES, 1))
        if rng.random() < _NO_FACE_SHARE:
            nothing = Labels(*(np.full_like(values, np.nan) for values in labels))
            labels, local = nothing._replace(visible=np.zeros(len(POINTS))), local * np.nan
            return Example(network_input(self._no_face(image, rng)), labels, local)
        if self._blink_share and rng.random() < self._blink_share and not np.isnan(labels.visible).any():
            image, labels = self._blinking(image, landmarks, labels, rng)
        if rng.random() < _JOINED_SHARE:
            image, labels, local = self._joined(image, labels, rng)
        if rng.random() < _DECOY_SHARE:
            image = _pasted(image, *self._paster.decoy(image, landmarks, rng))
        warp = _misalignment(rng)
        if rng.random() < _COVERED_SHARE:
            pixels, opacity = self._paster.cover(image, landmarks, rng)
            # Half the covers are as blurred as a small face, so that sharpness does not give them away.
            pixels = cv2.GaussianBlur(np.ascontiguousarray(pixels, np.float32), (0, 0), rng.choice([0.3, 1.2]))
            image, labels = _pasted(image, pixels, opacity), _hidden_by(opacity, landmarks, labels)
            if rng.random() < _REFITTED_SHARE:
                warp = self._refitted(image, landmarks)
        image = cv2.warpAffine(image, warp, (FACE_SIZE, FACE_SIZE), borderMode=cv2.BORDER_REPLICATE)
        return Example(network_input(_recorded_badly(image, rng)), labels, local)

    def _draw(self, rng: Generator) -> tuple[Array, Array, Labels]:
        row = min(int(np.searchsorted(self._bounds, rng.random())), len(self._bounds) - 1)
        image, landmarks = self._faces.images[row].astype(np.float32), np.array(self._faces.landmarks[row])
        labels = Labels(*(values[row] for values in self._labels))
        if rng.random() < 0.5:
            image, landmarks = cv2.flip(image, 1), landmarks[MIRROR] * (-1, 1) + (FACE_SIZE - 1, 0)
            sides = {name: getattr(labels, name)[:, ::-1] for name in ("present", "strong", "unit_weight")}
            labels = labels._replace(visible=labels.visible[POINT_MIRROR], **sides)
        return image, landmarks, labels

    def _blinking(self, image: Array, landmarks: Array, labels: Labels, rng: Generator) -> tuple[Array, Labels]:
        """The expression stays as it was: a blink must not change it."""
        is_shut = np.array([(True, True), (True, True), (True, False), (False, True)][rng.integers(4)])
        for eye in np.array([RIGHT_EYE, LEFT_EYE])[is_shut]:
            image = with_eye_shut(image, landmarks[eye], rng)
        is_closure, is_changed = self._units == "AU43", np.isin(self._units, _LID_UNITS) & is_shut
        present = np.where(self._units == "AU07", np.nan, is_closure)
        return image, labels._replace(
            present=np.where(is_changed, present, labels.present),
            strong=np.where(is_changed, np.nan, labels.strong),
            unit_weight=np.where(is_changed, 1, labels.unit_weight),
        )

    def _joined(self, image: Array, labels: Labels, rng: Generator) -> tuple[Array, Labels, Array]:
        """Half of this face and half of another, each with its own labels, so that each place speaks for itself."""
        other_image, _, other = self._draw(rng)
        if rng.random() < 0.6:
            axis, seam, is_first = 0, _MIDDLE, TRIANGLE_SIDES[0]
            first_sides = np.array([[True, False]])
        else:
            axis, seam, is_first = 1, _UPPER_FACE_ENDS, TRIANGLE_CENTRES[:, 1] < _UPPER_FACE_ENDS
            first_sides = self._is_upper_unit[:, None]
        ramp = ((np.arange(FACE_SIZE, dtype=np.float32) - seam) / rng.uniform(6, 20) + 0.5).clip(0, 1)
        middle = np.s_[30:100, 35:93]
        other_image = other_image * (image[middle].mean() / (other_image[middle].mean() + 1))
        joined = Labels(
            labels.expression * np.nan,
            np.where(first_sides, labels.present, other.present),
            np.where(first_sides, labels.strong, other.strong),
            np.where(first_sides, labels.unit_weight, other.unit_weight),
            np.where(MEAN_POINTS[:, axis] < seam, labels.visible, other.visible),
            labels.an_eye_hidden * 0,
        )
        local = np.where(is_first[:, None], labels.expression, other.expression)
        return _pasted(image, other_image, ramp[:, None] if axis else ramp), joined, local

    def _no_face(self, image: Array, rng: Generator) -> Array:
        """What a false detection or a slipped track sees: scenery, lettering, a scrap of a face, or a distant one."""
        if (kind := rng.random()) < 0.7:
            return (self._paster.texture if kind < 0.25 else self._paster.doodle)(image, rng).clip(0, 255)
        factor = cmath.rect(rng.uniform(2, 4) if kind < 0.88 else rng.uniform(0.2, 0.35), rng.uniform(-3, 3))
        scrap = Similarity(factor, _MIDDLE * (1 + 1j) - factor * complex(*rng.uniform(20, 108, 2)))
        return cv2.warpAffine(image, scrap.matrix, (FACE_SIZE, FACE_SIZE), borderMode=cv2.BORDER_REFLECT)

    def _refitted(self, image: Array, landmarks: Array) -> Array:
        points = landmarks[:, 0] + 1j * landmarks[:, 1]
        forehead = points[27] + 0.35 * (points[27] - points[8])
        fit = self._fitter(ArrayPicture(image.astype(np.uint8)), square_around(np.append(points, forehead)))
        return Similarity.fit(fit.landmarks[POINTS, :2], MEAN_POINTS).matrix


def _pasted(image: Array, pixels: Array, opacity: Array) -> Array:
    return np.asarray(image + (pixels.clip(0, 255) - image) * opacity, np.float32)


def _hidden_by(opacity: Array, landmarks: Array, labels: Labels) -> Labels:
    x, y = np.rint(landmarks[POINTS]).clip(0, FACE_SIZE - 1).astype(int).T
    covered = cv2.blur(opacity, (5, 5))[y, x]
    return labels._replace(visible=np.where(covered > 0.7, 0, labels.visible * (1 - covered)))


def _misalignment(rng: Generator) -> Array:
    """A small turn, zoom and shift, and a stretch: crops are often squeezed into a square."""
    stretch, zoom, turn = np.exp(rng.normal(0, 0.045)), np.exp(rng.normal(0, 0.04)), rng.normal(0, 0.05)
    linear = zoom * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (stretch, 1 / stretch)
    centre = np.full(2, _MIDDLE)
    return np.column_stack([linear, centre - linear @ centre + rng.normal(0, 1.8, 2)])


def _recorded_badly(image: Array, rng: Generator) -> Array:
    """Another tone curve, uneven light, a smaller face, a dim and noisy room."""
    image = cv2.pow(image.clip(0, 255) / 255, float(np.exp(rng.normal(0, 0.25)))) * 255
    if rng.random() < 0.3:
        image *= cv2.resize(rng.uniform(0.55, 1.15, (3, 3)).astype(np.float32), image.shape)
    if rng.random() < 0.2:
        side = int(rng.integers(32, 64))
        image = cv2.resize(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), image.shape)
    if rng.random() < 0.1:
        noise = cv2.resize(rng.standard_normal((64, 64), np.float32), image.shape)
        image = np.rint(image * rng.uniform(0.1, 0.6) + noise * rng.uniform(0, 2))
    return np.asarray(image.clip(0, 255), np.float32)
