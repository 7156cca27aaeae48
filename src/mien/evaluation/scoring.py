"""Scoring predictions against labels. With several runs, each figure is the median over them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.names import units_among
from mien.errors import DataError
from mien.evaluation import metrics
from mien.evaluation.intervals import Estimate, Metrics, bootstrap
from mien.evaluation.predictions import Predictions
from mien.facs import EXPRESSIONS
from mien.results.schema import HIDDEN_BELOW

UNIT_METRICS = ("roc_auc", "pr_auc", "f1", "f1_norm", "2afc", "kappa", "icc")
# A figure that rests on fewer faces than this is mostly luck.
ENOUGH_POSITIVES = 10


def frame_weights(table: pd.DataFrame) -> Array | None:
    """Return how many frames each coded row stands for, scaled to a mean of 1, or None if the rows have no weights.

    The column `weight` counts only beside `coder`, since without one it may be the subject's body weight.
    """
    known = table.reindex(columns=["coder", "weight"]).notna().all(axis=1)
    if not known.any():
        return None
    if not known.all():
        raise DataError(
            f"{table.origin[~known].iloc[0]}: lacks the coder or the weight that {table.origin[known].iloc[0]} has; "
            "evaluate frames from `mien code` apart from other labels"
        )
    return np.asarray(table.weight / table.weight.mean(), float)


def score_expressions(table: pd.DataFrame, runs: Sequence[Predictions], seed: int = 0) -> dict[str, Any]:
    """Return the `expression` part of a report. `table` holds the labels, and is indexed as the predictions are."""
    names = {*table.expression, *(name for run in runs for name in run.scores)}
    classes = [*(name for name in EXPRESSIONS if name in names), *sorted(names - set(EXPRESSIONS))]
    # A class that a fold never trained on gets no probability there. A missed face stays NaN.
    scores = [run.scores.dropna(how="all").reindex(columns=classes).fillna(0).reindex(table.index) for run in runs]
    truth = pd.Index(classes).get_indexer(table.expression)
    probabilities = [run.to_numpy() for run in scores]
    weights = frame_weights(table)
    confusion = sum(metrics.confusion_matrix(truth, run, weights) for run in probabilities) / len(runs)
    report = {
        "faces": len(table),
        "missed": int(np.isnan(probabilities[0][:, 0]).sum()),
        **_expression_estimates(table, classes, scores, seed),
        "classes": classes,
        "confusion": np.asarray(confusion).tolist(),
        "reliability": _reliability(np.tile(truth, len(runs)), np.concatenate(probabilities), weights),
    }
    if len(clips := clips_of(table)):
        clip_scores = [run.groupby(clips).mean() for run in scores]
        clip_table = table.groupby(clips)[["subject", "expression"]].first()
        report["per_clip"] = {"clips": len(clip_table), **_expression_estimates(clip_table, classes, clip_scores, seed)}
    return report


def clips_of(table: pd.DataFrame) -> pd.Series:
    """Return the number of each row's clip, where clips are named. A neutral start and an apex count as two clips."""
    if "clip" not in table:
        return pd.Series(dtype=int)
    return table.dropna(subset="clip").groupby(["dataset", "subject", "clip", "expression"]).ngroup()


def _expression_estimates(
    table: pd.DataFrame, classes: list[str], runs: list[pd.DataFrame], seed: int
) -> dict[str, Estimate]:
    truth = pd.Index(classes).get_indexer(table.expression)
    measures = [partial(metrics.expression_metrics, truth, run.to_numpy()) for run in runs]
    return bootstrap(
        partial(_median, measures), table.subject.to_numpy(object), seed=seed, weights=frame_weights(table)
    )


def _reliability(truth: Array, probabilities: Array, weights: Array | None) -> list[dict[str, float]]:
    """Return the points of a calibration curve: each bin's mean top probability, accuracy and number of faces."""
    top, in_bin = metrics.calibration_bins(probabilities)
    right = metrics.top_classes(probabilities) == truth
    face_weights = np.resize(1.0 if weights is None else weights, len(truth))
    return [
        {
            "probability": float(np.average(top[rows], weights=face_weights[rows])),
            "accuracy": float(np.average(right[rows], weights=face_weights[rows])),
            "faces": int(rows.sum()),
        }
        for rows in in_bin.T
        if rows.any()
    ]


def score_units(table: pd.DataFrame, runs: Sequence[Predictions], seed: int = 0) -> dict[str, Any]:
    """Return the `action_units` part of a report. `table` holds the labels, and is indexed as the predictions are.

    A blank or borderline label is left out. A missed face gets the worst score: 0 if present and 1 if absent.
    """
    is_missed, weights_of_rows = ~table.index.isin(runs[0].scores.index), frame_weights(table)
    units: dict[str, dict[str, Any]] = {}
    skipped, measures = {}, {}
    for unit in units_among(table.columns):
        labels = table[unit].to_numpy(float)
        scores = np.array([_column(run.scores, unit, table) for run in runs])
        # A fold that had no example of a unit says nothing of it.
        known = (np.abs(labels - 0.5) > 0) & (is_missed | ~np.isnan(scores).any(axis=0))
        lacking = [kind for kind, rows in (("positive", labels > 0.5), ("negative", labels < 0.5)) if not rows.any()]
        if lacking:
            skipped[unit] = f"no {' or '.join(lacking)} example"
        elif np.isnan(scores[0]).all() or len(set(labels[known] > 0.5)) < 2:
            skipped[unit] = "the model was not trained for it"
        else:
            present = labels[known] > 0.5
            confidence = _column(runs[0].confidence, unit, table)[known]
            is_hidden, face_weights = (
                ~(confidence >= HIDDEN_BELOW),
                None if weights_of_rows is None else weights_of_rows[known],
            )
            hidden = None if np.isnan(confidence).all() else float(np.average(is_hidden, weights=face_weights))
            units[unit] = {"positives": int(present.sum()), "negatives": int((~present).sum()), "hidden": hidden}
            coded = _column(table, f"{unit}_intensity", table)
            measures[unit] = [
                partial(_measure_unit, known, present, score[known], coded, _column(run.intensity, unit, table))
                for run, score in zip(runs, scores, strict=True)
            ]
    common = [unit for unit in units if units[unit]["positives"] >= ENOUGH_POSITIVES]
    means = {"mean": list(units), "mean_of_common": common}

    def measure(weights: Array) -> Metrics:
        each = {unit: _median(measures[unit], weights) for unit in units}
        flat = {(unit, name): values for unit in units for name, values in each[unit].items()}
        for title, among in means.items():
            for name in UNIT_METRICS if among else ():
                flat[title, name] = metrics.mean_of_defined(np.array([each[unit][name] for unit in among]).T)
        return flat

    averages: dict[str, dict[str, Any]] = {title: {"units": among} for title, among in means.items()}
    estimates = bootstrap(measure, table.subject.to_numpy(object), seed=seed, weights=weights_of_rows)
    for (title, name), estimate in estimates.items():
        (units | averages)[title][name] = estimate
    return {"faces": len(table), "missed": int(is_missed.sum()), "units": units, **averages, "skipped": skipped}


def _measure_unit(
    known: Array, present: Array, scores: Array, coded: Array, measured: Array, weights: Array
) -> Metrics:
    graded = ~np.isnan(coded + measured)
    return {
        **metrics.unit_metrics(present, np.where(np.isnan(scores), ~present, scores), weights[:, known]),
        "icc": metrics.intraclass_correlation(coded[graded], measured[graded], weights[:, graded]),
    }


def _column(values: pd.DataFrame, name: str, like: pd.DataFrame) -> Array:
    """Return a column for the rows of `like`, with NaN for the rows, or the whole column, that `values` lacks."""
    return np.asarray(values.reindex(index=like.index, columns=[name]), float)[:, 0]


def _median(measures: Sequence[Callable[[Array], Metrics]], weights: Array) -> Metrics:
    runs = [measure(weights) for measure in measures]
    return {name: np.median([run[name] for run in runs], axis=0) for name in runs[0]}
