"""How far a lab's coders agree with each other and with the model, and a sentence that says so."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.listing import Task
from mien.datasets.names import units_among
from mien.evaluation import metrics
from mien.evaluation.intervals import Estimate, Metrics, bootstrap
from mien.evaluation.predictions import ROW, Predictions
from mien.evaluation.scoring import frame_weights
from mien.rest.choice import methods_clause
from mien.results.schema import PRESENT_FROM
from mien.wording import counted

MODEL = "the model"
_MISSED = "a missed face"
# Each figure of agreement, and the suffix of the columns that it compares.
_SUFFIXES = {"kappa": "", "icc": "_intensity"}

Pair = tuple[str, str]


def compare_coders(
    coded: pd.DataFrame, results: dict[Task, tuple[pd.Index, Predictions]], seed: int = 0
) -> dict[str, Any]:
    """Return the `agreement` of a report: kappa and ICC for each pair of coders, and for each coder with the model.

    `coded` has a row for each coder and face, whose number is in the column `ROW`. `results` has, for each task, the
    numbers of the faces that were scored and the model's predictions.
    """
    faces = coded.drop_duplicates(ROW).set_index(ROW)
    units = units_among(coded.dropna(axis=1, how="all").columns)
    labels = ["expression"] * bool(coded.expression.notna().any()) + units
    columns = [*labels, *(f"{label}_intensity" for label in labels)]
    coders = {
        name: _decided(rows.set_index(ROW).reindex(index=faces.index, columns=columns), units)
        for name, rows in coded.groupby("coder", sort=False)
    }
    between_coders = {(first, second): (coders[first], coders[second]) for first, second in combinations(coders, 2)}
    with_model = {(name, MODEL): (own, _model_answers(own, results)) for name, own in coders.items()}
    pairs, groups = between_coders | with_model, {"between_coders": between_coders, "with_model": with_model}
    # Which faces both raters of a pair gave an answer for, in each column.
    compared = {pair: first.notna() & second.notna() for pair, (first, second) in pairs.items()}
    n_compared = {pair: both.sum() for pair, both in compared.items()}
    in_means = {
        name: [unit for unit in units if any(_varies(*raters, unit + suffix) for raters in with_model.values())]
        for name, suffix in _SUFFIXES.items()
    }

    def measure(weights: Array) -> Metrics:
        values: Metrics = {}
        for pair, (first, second) in pairs.items():
            for label in labels:
                values[pair, label, "kappa"], values[pair, label, "icc"] = _agreement(first, second, label, weights)
        for name, suffix in _SUFFIXES.items():
            for title, among in (*((pair, [pair]) for pair in pairs), *groups.items()):
                # A coder who coded a fifth of the faces counts for a fifth as much as one who coded them all.
                of_units = [
                    _weighted_mean([(values[pair, unit, name], n_compared[pair][unit + suffix]) for pair in among])
                    for unit in (in_means[name] if among else ())
                ]
                values[title, "mean", name] = metrics.mean_of_defined(np.reshape(of_units, (-1, len(weights))).T)
        return values

    found = bootstrap(measure, faces.subject.to_numpy(object), seed=seed, weights=frame_weights(faces))

    def figures(title: Any, label: str) -> dict[str, Estimate]:
        return {name: found[title, label, name] for name in _SUFFIXES}

    def basis(among: Iterable[Pair], name: str) -> dict[str, Any]:
        """Return the units that a mean is over, and for each the number of faces that were really compared."""
        counts = {}
        for unit in in_means[name]:
            defined = [pair for pair in among if not np.isnan(found[pair, unit, name].value)]
            if masks := [compared[pair][unit + _SUFFIXES[name]] for pair in defined]:
                counts[unit] = int(np.any(masks, axis=0).sum())
        return counts

    n_coders_of_face = sum(own[labels].notna().any(axis=1).astype(int) for own in coders.values())
    return {
        "coders": list(coders),
        "faces": int(np.sum(n_coders_of_face > 0)),
        "double_coded_faces": int(np.sum(n_coders_of_face > 1)),
        "files": int(faces.path[n_coders_of_face > 0].nunique()),
        "pairs": [
            {
                "raters": list(pair),
                "faces": int(compared[pair][labels].any(axis=1).sum()),
                "labels": {label: figures(pair, label) for label in labels},
                "mean": figures(pair, "mean"),
            }
            for pair in pairs
        ],
        "units_in_means": in_means,
        **{title: figures(title, "mean") for title in groups},
        "faces_compared": {title: {name: basis(among, name) for name in _SUFFIXES} for title, among in groups.items()},
    }


def methods_sentence(report: dict[str, Any]) -> str | None:
    """Put a report's agreement into words for a paper. Return None if no coder saw a unit both present and absent."""
    agreement = report["agreement"]
    compared = agreement["faces_compared"]
    if not compared["with_model"]["kappa"]:
        return None
    covered = f" under a cover ({report['occlusion']})" if report["occlusion"] else ""
    frames = f"{counted(agreement['faces'], 'frame')} from {counted(agreement['files'], 'recording')}"
    if (n_coders := len(agreement["coders"])) == 1:
        codes = f"1 coder on {frames}"
    else:
        codes = f"{n_coders} coders, who between them coded {frames}, {agreement['double_coded_faces']:,} of them twice"
        codes += " or more" * (n_coders > 2)
    text = (
        f"Action units scored by mien {report['mien']} (model {report['model']!r}){covered} were compared with the "
        f"codes of {codes}"
    )
    text += f"; mien's {methods_clause(report['baseline'])}"
    if report["weighted"]:
        text += "; each frame was weighted by the inverse of its probability of being sampled"
    for name, measure in (("kappa", "Cohen's kappa for the presence"), ("icc", "ICC(3,1) for the intensity")):
        with_model, between = compared["with_model"][name], compared["between_coders"][name]
        if with_model:
            text += f"; mean {measure} of {', '.join(with_model)} was {_in_words(agreement['with_model'][name])}"
            text += " between mien and the coders" * (n_coders > 1) + f" on {_frames_in_words(with_model)}"
        if with_model and between:
            text += f", and {_in_words(agreement['between_coders'][name])} between the coders on "
            text += _frames_in_words(between) + f" ({', '.join(between)} only)" * (list(between) != list(with_model))
    return f"{text}."


def _frames_in_words(faces_of_units: dict[str, int]) -> str:
    fewest, most = min(faces_of_units.values()), max(faces_of_units.values())
    return counted(most, "frame") if fewest == most else f"{fewest:,} to {most:,} frames per action unit"


def _in_words(estimate: Estimate) -> str:
    value, low, high = estimate
    return f"{value:.2f}" + ("" if np.isnan(low) else f" (95% CI {low:.2f} to {high:.2f})")


def _decided(labels: pd.DataFrame, units: list[str]) -> pd.DataFrame:
    """Round presence to 0 or 1, and make a borderline label unknown."""
    return labels.assign(**labels[units].round().mask(labels[units] == 0.5))


def _model_answers(coder: pd.DataFrame, results: dict[Task, tuple[pd.Index, Predictions]]) -> pd.DataFrame:
    """Return the model's answers in the form of a coder's table. As in the other figures, a missed face is an error."""
    answers = {}
    if "expression" in results:
        rows, read = results["expression"]
        answers["expression"] = read.scores.dropna().idxmax(axis=1).reindex(rows, fill_value=_MISSED)
    if "action_units" in results:
        rows, read = results["action_units"]
        for unit in read.scores.dropna(axis=1, how="all").columns.intersection(coder.columns):
            said = (read.scores[unit].dropna() >= PRESENT_FROM).astype(float)
            answers[unit] = said.reindex(rows).fillna(1 - coder[unit])
        answers |= dict(read.intensity.add_suffix("_intensity").items())
    return pd.DataFrame(answers).reindex(index=coder.index, columns=coder.columns)


def _weighted_mean(parts: list[tuple[Array, int]]) -> Array:
    """Average (n_samples,) figures, each by its number of faces, over those that are defined in each sample."""
    values = np.ma.masked_invalid([figure for figure, _ in parts])
    return np.ma.filled(np.ma.average(values, axis=0, weights=[max(count, 1) for _, count in parts]), np.nan)


def _varies(coder: pd.DataFrame, model: pd.DataFrame, column: str) -> bool:
    """Say whether a coder gave different answers on the faces that the model scored, without which none can agree."""
    return bool(coder[column][model[column].notna()].nunique() > 1)


def _agreement(first: pd.DataFrame, second: pd.DataFrame, label: str, weights: Array) -> tuple[Array, Array]:
    """Return kappa and ICC for one label, each on the faces that both have an answer for."""
    classes = np.array([rater[label].to_numpy(object) for rater in (first, second)])
    grades = np.array([rater[f"{label}_intensity"].to_numpy(float) for rater in (first, second)])
    named, graded = ~pd.isna(classes).any(axis=0), ~np.isnan(grades).any(axis=0)
    return (
        metrics.cohens_kappa(classes[0, named], classes[1, named], weights[:, named]),
        metrics.intraclass_correlation(grades[0, graded], grades[1, graded], weights[:, graded]),
    )
