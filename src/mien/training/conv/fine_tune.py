"""`--method conv`: the bundled network, tuned to a user's own labels."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.models.conv import STRONG_LOG_ODDS, ConvExpert, log_odds_of
from mien.models.model import ExpressionHead, Model
from mien.models.storage import load_model
from mien.training.calibration import fit_calibration
from mien.training.conv.examples import Examples, Labels, class_balancing_shares
from mien.training.conv.loop import BATCH_SIZE, train
from mien.training.conv.network import ExpertNetwork
from mien.training.conv.pastes import Paster
from mien.training.running import batches

# Low, because the stored network has no batch normalisation to steady it.
_LEARNING_RATE = 1.5e-4
# New outputs start from nothing, and a small data set gives them few steps.
_HEAD_BOOST = 50
_CALIBRATION_SHARE = 0.15


def fine_tune_expression(faces: AlignedFaces, labels: Array, subjects: Array, *, epochs: int, seed: int) -> Model:
    """`labels` are class names. Some subjects are kept back, to calibrate on."""
    names, numbers = np.unique(np.asarray(labels, str), return_inverse=True)
    known = Labels.unknown(faces, len(names), 0)
    known.expression[:] = np.eye(len(names))[numbers]
    kept_back = _kept_back(numbers, np.asarray(subjects), seed)
    shares = class_balancing_shares(known.expression, 0.5) * ~kept_back
    bundled, expert = _tuned(faces, known, shares, names.tolist(), (), epochs, seed)
    model = Model(bundled, ExpressionHead(expert))
    if not kept_back.any():
        return model
    rows = np.flatnonzero(kept_back)
    readings = [model.read(faces[rows[batch]]) for batch in batches(len(rows))]
    votes = np.concatenate([reading.expression.probabilities for reading in readings if reading.expression])
    calibration = fit_calibration(votes, numbers[rows], np.asarray(subjects)[rows], floor=1e-3)
    return Model(bundled, ExpressionHead(expert, calibration=calibration))


def fine_tune_action_units(
    faces: AlignedFaces,
    labels: Array,
    units: Sequence[str],
    *,
    intensity: Array | None,
    epochs: int,
    seed: int,
) -> Model:
    """`labels` (0 to 1) and `intensity` (0 to 5) are (n, n_units), with NaN for unknown."""
    known = Labels.unknown(faces, 0, len(units))
    known.present[:] = labels[..., None]
    if intensity is not None:
        known.strong[:] = (expit(log_odds_of(intensity) - STRONG_LOG_ODDS) * (intensity > 0))[..., None]
    bundled, expert = _tuned(faces, known, np.ones(len(faces)), (), units, epochs, seed)
    return Model(bundled, action_units=expert)


def _tuned(
    faces: AlignedFaces,
    labels: Labels,
    shares: Array,
    classes: Sequence[str],
    units: Sequence[str],
    epochs: int,
    seed: int,
) -> tuple[ConvExpert, ConvExpert]:
    """The bundled expert, which knows real covers and so goes on judging what is visible, and the new one."""
    bundled = load_model("default").confidence
    assert isinstance(bundled, ConvExpert)
    for rows in batches(len(faces)):
        labels.visible[rows] *= bundled.point_confidence(faces[rows])
    steps = epochs * math.ceil(len(faces) / BATCH_SIZE)
    network = ExpertNetwork.from_expert(bundled, classes, units)
    examples = Examples(faces, labels, units, shares, Paster())
    expert = train(network, examples, steps=steps, learning_rate=_LEARNING_RATE, seed=seed, head_boost=_HEAD_BOOST)
    return bundled, replace(
        expert, graded_units=tuple(np.array(units)[(labels.strong > 0.5).any(axis=(0, 2))].tolist())
    )


def _kept_back(classes: Array, subjects: Array, seed: int) -> Array:
    """The faces of a few subjects; none, if that would leave a class missing on either side."""
    names = np.unique(subjects)
    chosen = np.random.default_rng(seed).permutation(names)[: math.ceil(_CALIBRATION_SHARE * len(names))]
    kept_back = np.isin(subjects, chosen)
    return np.asarray(kept_back & (set(classes[kept_back]) == set(classes[~kept_back])))
