"""The first paper's protocol: one forest, in which each face is read by the trees that never saw its subject."""

from typing import Any

import numpy as np

from mien.arrays import Array, sigmoid
from mien.datasets import LabelledFaces
from mien.evaluation.predictions import Predictions
from mien.evaluation.protocols import subject_folds
from mien.models.stages import Confidence
from mien.papers.models.lep_units import log_odds
from mien.papers.training.action_units import grow_units, lep_experts
from mien.papers.training.autoencoder import chosen_confidence
from mien.papers.training.expression import grow_expert, out_of_bag_votes
from mien.training.calibration import fit_calibration, fit_platt
from mien.training.labels import class_numbers, unit_states
from mien.training.options import ActionUnitOptions, ExpressionOptions

_CALIBRATION_FOLDS = 20


def expressions(clear: LabelledFaces, shown: LabelledFaces, options: ExpressionOptions) -> Predictions:
    """Grow one forest on `clear`, and score each face of `shown` by the trees that never saw its subject."""
    expert = grow_expert(clear, options)
    confidences = _confidences(clear, options)

    def vote(data: LabelledFaces) -> Array:
        votes = np.full((len(data), len(expert.classes)), np.nan)
        for confidence, subjects in confidences:
            if (rows := data.table.subject.isin(subjects).to_numpy()).any():
                votes[rows] = out_of_bag_votes(expert, data[rows], confidence, jobs=options.jobs)
        return votes

    clear_votes = vote(clear)
    shown_votes = clear_votes.copy() if shown is clear else vote(shown)
    labels, voted = class_numbers(clear.table, expert.classes), ~np.isnan(clear_votes[:, 0])
    subjects = clear.table.subject.to_numpy(object)
    for others, rows in _calibration_folds(clear, shown, options.seed):
        # Calibration would rule out a class that the other subjects do not show.
        if len(set(labels[used := others & voted])) == len(expert.classes):
            calibration = fit_calibration(clear_votes[used], labels[used], subjects[used], balance=options.balance)
            shown_votes[rows] = calibration(shown_votes[rows])
    return Predictions.of(shown, expert.classes, shown_votes)


def action_units(data: LabelledFaces, shown: LabelledFaces, options: ActionUnitOptions) -> Predictions:
    """Grow the second forest, and return its out-of-bag scores.

    It votes as it grows, so the faces that are `shown` must be those of `data`.
    """
    head, votes = grow_units(data, options, lep_experts(options))
    return calibrated_unit_votes(data, head.units, votes, options.seed)


def calibrated_unit_votes(data: LabelledFaces, units: tuple[str, ...], votes: Array, seed: int) -> Predictions:
    """Turn (n, n_units) out-of-bag votes into probabilities, each by a calibration fitted on other subjects."""
    votes, logits, states = votes.copy(), log_odds(votes), unit_states(data.table, units)
    for others, rows in _calibration_folds(data, data, seed):
        for unit in range(len(units)):
            known = others & np.isin(states[:, unit], (0, 1)) & ~np.isnan(logits[:, unit])
            if len(set(states[known, unit])) == 2:
                slope, offset = fit_platt(logits[known, unit], states[known, unit] == 1)
                votes[rows, unit] = sigmoid(slope * logits[rows, unit] + offset)
    return Predictions.of(data, units, votes)


def _confidences(data: LabelledFaces, options: ExpressionOptions) -> list[tuple[Confidence | None, Any]]:
    """Return each confidence stage with the subjects that it may judge. A retrained one learns from the other half."""
    subjects = data.table.subject.to_numpy(object)
    if options.method != "wls-rf":
        return [(None, subjects)]
    if options.autoencoder != "retrain":
        return [(chosen_confidence(data, options), subjects)]
    halves = subject_folds(subjects, 2, seed=options.seed)
    return [(chosen_confidence(data[half.train], options), subjects[half.test]) for half in halves]


def _calibration_folds(clear: LabelledFaces, shown: LabelledFaces, seed: int) -> list[tuple[Array, Array]]:
    """Return pairs of masks: the faces of `clear` to fit on, and other subjects' faces of `shown` to calibrate."""
    subjects = clear.table.subject.to_numpy(object)
    folds = subject_folds(subjects, _CALIBRATION_FOLDS, seed=seed)
    return [(fold.train, shown.table.subject.isin(subjects[fold.test]).to_numpy()) for fold in folds]
