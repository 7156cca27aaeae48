"""Section 6.3 of the first paper, on any faces with subjects.

As there, each face is read by the trees that never saw its subject, forests learn from clear faces only, and the votes
are not calibrated. One forest serves LS-RF and every WLS-RF, under every cover.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mien import __version__
from mien.arrays import Array
from mien.datasets import LabelledFaces, load_faces, read_labels
from mien.datasets.labelled import NO_FACE
from mien.datasets.listing import align_and_list, check_trainable, labelled_rows, tell
from mien.datasets.reading import Paths
from mien.errors import DataError, UsageError
from mien.evaluation import metrics
from mien.evaluation.intervals import Metrics, bootstrap
from mien.evaluation.predictions import ROW, Predictions, numbered
from mien.evaluation.protocols import subject_folds
from mien.evaluation.scoring import score_expressions
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import triangle_confidence
from mien.models import fusion
from mien.models.face_mesh.crop import mesh_landmarks_in_picture
from mien.models.model_set import load_models
from mien.models.stages import Confidence
from mien.occlusion.covers import Occluder
from mien.occlusion.kinds import CUT_OUT_OCCLUSIONS, PAPER_OCCLUSIONS
from mien.occlusion.refit import covered_points, occlude
from mien.papers.models.autoencoder import Autoencoder
from mien.papers.models.forest_expert import ForestExpert
from mien.papers.training.autoencoder import train_autoencoder
from mien.papers.training.expression import grow_expert
from mien.training.labels import subjects_of
from mien.training.options import ExpressionOptions
from mien.training.running import batches, in_threads

SWEEP = (0.05, 0.2, 0.5, 0.8)
CLEAR = "none"
SWEPT_COVERS = (CLEAR, "eyes", "mouth")
RS, LS, WLS = "RS-RF", "LS-RF", "WLS-RF"
WLS_OTHER, WLS_RAW, WLS_TRUE = "WLS-RF, other data", "WLS-RF, raw Eq. 8", "WLS-RF, true cover"


class Condition(NamedTuple):
    """The faces under one kind of cover."""

    data: LabelledFaces
    confidence: dict[str, Array]  # (n, 49) for each kind of WLS-RF


@dataclass(frozen=True, eq=False)
class Rerun:
    results: dict[str, Any]  # as in the JSON
    conditions: dict[str, Condition]
    forest: ForestExpert  # LS-RF's


def rerun_expression(
    data: Paths,
    options: ExpressionOptions | None = None,
    *,
    cropped: bool = False,
    other_data: Paths | None = None,
    sweep: Sequence[float] = SWEEP,
    occluders: Path | None = None,
) -> Rerun:
    """Grow the three forests, score them on clear and covered faces, and sweep the locality R."""
    options = replace(options or ExpressionOptions(), method="ls-rf")
    swept = [replace(options, locality=share) for share in sorted(set(sweep) - {options.locality})]
    covers = [
        Occluder.named(kind, occluders) for kind in (*PAPER_OCCLUSIONS, *(CUT_OUT_OCCLUSIONS if occluders else ()))
    ]
    table = labelled_rows(numbered(read_labels(data, cropped=cropped)), "expression")
    _check(table, options)
    other_faces = load_faces(other_data, jobs=options.jobs) if other_data else None
    if other_faces is not None and other_faces.table.path.isin(table.path).any():
        raise UsageError("--other-data shares pictures with the data; it must show other people")
    other = load_models(options.autoencoder).confidence if other_faces is None else None

    clear = align_and_list(table, "expression", jobs=options.jobs)
    unreadable = clear.missed[ROW][clear.missed.problem != NO_FACE]
    table = table.drop(unreadable)
    tell("Training the autoencoders")
    halves = subject_folds(clear.table.subject.to_numpy(object), 2, seed=options.seed)
    own = [(train_autoencoder(clear[half.train], options), set(clear.table.subject[half.test])) for half in halves]
    other = other or train_autoencoder(other_faces or clear[:0], options)
    conditions = {CLEAR: _condition(clear, np.zeros((len(clear), len(POINTS))), own, other, options.jobs)}
    for cover in covers:
        tell(f"Covering: {cover.kind}")
        covered = occlude(clear, cover, seed=options.seed, jobs=options.jobs)
        refitted = mesh_landmarks_in_picture(covered.faces)
        opacity = covered_points(clear[clear.table[ROW].isin(covered.table[ROW])], refitted, cover, seed=options.seed)
        conditions[cover.kind] = _condition(covered, opacity, own, other, options.jobs)

    def grow(chosen: ExpressionOptions) -> ForestExpert:
        tell(
            f"Growing {chosen.trees} trees, " + ("whole face" if chosen.method == "rs-rf" else f"R = {chosen.locality}")
        )
        return grow_expert(clear, chosen)

    forest, whole = grow(options), grow(replace(options, method="rs-rf"))
    votes = {
        kind: {RS: _votes(whole, condition.data, {}, options.jobs)[LS]} | _votes(forest, *condition, options.jobs)
        for kind, condition in conditions.items()
    }
    curve = {options.locality: {kind: _accuracies(table, votes[kind]) for kind in conditions}}
    for chosen in swept:
        trees = grow(chosen)
        curve[chosen.locality] = {
            kind: _accuracies(table, _votes(trees, *conditions[kind], options.jobs)) for kind in SWEPT_COVERS
        }
    tell("Scoring")
    results = {
        "mien": __version__,
        "data": table.dataset.unique().tolist(),
        "faces": len(table),
        "subjects": int(table.subject.nunique()),
        "unreadable": len(unreadable),
        "options": options.described(),
        "other_data": Path(options.autoencoder).name if other_faces is None else other_faces.table.dataset.iloc[0],
        "scores": {
            kind: {method: score_expressions(table, [run], options.seed) for method, run in runs.items()}
            for kind, runs in votes.items()
        },
        "gains": _gains(table, votes, options.seed),
        "locality": {str(share): curve[share] for share in sorted(curve)},
        "confidence": {kind: _separation(conditions[kind]) for kind in conditions if kind != CLEAR},
        "root_features": {RS: whole.root_triangles().tolist(), LS: forest.root_triangles().tolist()},
    }
    return Rerun(results, conditions, forest)


def _check(table: pd.DataFrame, options: ExpressionOptions) -> None:
    check_trainable(table, "expression")
    if not table.has_subject.all():
        raise DataError(f"{table.origin[~table.has_subject].iloc[0]}: names no subject; add a 'subject' column")
    if table.subject.nunique() < 2:
        raise DataError(f"{table.dataset.iloc[0]}: has one subject, and each face must be read by trees of others")
    if options.autoencoder == "retrain":
        raise UsageError("one autoencoder is always retrained; --autoencoder names the model that gives the second")


def _condition(
    data: LabelledFaces, opacity: Array, own: list[tuple[Autoencoder, set[str]]], other: Confidence, jobs: int
) -> Condition:
    """Judge the points of faces under one cover in each way.

    `own` pairs each autoencoder with subjects it never saw.
    """
    confidence = {name: np.empty((len(data), len(POINTS)), np.float32) for name in (WLS, WLS_OTHER, WLS_RAW, WLS_TRUE)}

    def judge(rows: slice) -> None:
        batch = data[rows]
        for autoencoder, unseen in own:
            theirs = np.flatnonzero(batch.table.subject.isin(unseen))
            faces = batch.faces[theirs]
            confidence[WLS][rows][theirs] = autoencoder.point_confidence(faces)
            confidence[WLS_RAW][rows][theirs] = autoencoder.raw_confidence(faces)
        confidence[WLS_OTHER][rows] = other.point_confidence(batch.faces)
        confidence[WLS_TRUE][rows] = 1 - opacity[rows]

    in_threads(judge, batches(len(data)), task="Judging points", jobs=jobs)
    return Condition(data, confidence)


def _votes(
    forest: ForestExpert, data: LabelledFaces, confidence: dict[str, Array], jobs: int
) -> dict[str, Predictions]:
    """Return the forest's out-of-bag votes: unweighted (Eq. 4), and weighted by each kind of confidence (Eq. 6)."""
    subjects = subjects_of(data)
    votes = {name: np.empty((len(data), len(forest.classes))) for name in (LS, *confidence)}

    def vote(rows: slice) -> None:
        faces = data[rows].faces
        local = forest.out_of_bag(faces, subjects[rows])
        with np.errstate(invalid="ignore"):  # where every tree saw the subject
            votes[LS][rows] = fusion.fuse(local)
            for name, points in confidence.items():
                votes[name][rows] = fusion.fuse(local, triangle_confidence(points[rows] * faces.in_view))

    in_threads(vote, batches(len(data)), task="Voting out of bag", jobs=jobs)
    return {name: Predictions.of(data, forest.classes, values) for name, values in votes.items()}


def _is_right(table: pd.DataFrame, run: Predictions) -> Array:
    return np.asarray(run.scores.dropna().idxmax(axis=1).reindex(table.index) == table.expression, float)


def _accuracies(table: pd.DataFrame, runs: dict[str, Predictions]) -> dict[str, float]:
    return {method: float(_is_right(table, run).mean()) for method, run in runs.items()}


def _gains(table: pd.DataFrame, votes: dict[str, dict[str, Predictions]], seed: int) -> dict[str, Any]:
    """Differences in accuracy on the same faces, whose intervals are much narrower than those of the accuracies."""
    gains = {}
    for title, kinds in {"clear": (CLEAR,), "covered": PAPER_OCCLUSIONS}.items():
        right = {
            name: np.mean([_is_right(table, votes[kind][name]) for kind in kinds], axis=0) for name in votes[CLEAR]
        }
        pairs = [(LS, RS), *((name, base) for name in right if name.startswith(WLS) for base in (RS, LS))]
        differences = {f"{name} - {base}": right[name] - right[base] for name, base in pairs}

        def measure(weights: Array, differences: dict[str, Array] = differences) -> Metrics:
            return {name: weights @ values / weights.sum(axis=1) for name, values in differences.items()}

        gains[title] = bootstrap(measure, table.subject.to_numpy(object), seed=seed)
    return gains


def _separation(condition: Condition) -> dict[str, dict[str, float]]:
    """How each kind of confidence tells the points under the cover from the others."""
    in_view = condition.confidence[WLS_TRUE].ravel() >= 0.5
    if in_view.all() or not in_view.any():
        return {}
    return {
        name: {
            "roc_auc": float(metrics.unit_metrics(in_view, values.ravel())["roc_auc"][0]),
            "in_view": float(values.ravel()[in_view].mean()),
            "covered": float(values.ravel()[~in_view].mean()),
        }
        for name, values in condition.confidence.items()
        if name != WLS_TRUE
    }
