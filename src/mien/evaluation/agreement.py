"""How far a lab's coders agree with each other and with the model, and a sentence that says so."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.listing import Task
from mien.datasets.names import units_among
from mien.evaluation import metrics
from mien.evaluation.metrics import Estimate, Metrics
from mien.evaluation.predictions import ROW, Predictions
from mien.evaluation.scoring import frame_weights
from mien.results.schema import PRESENT_FROM
from mien.wording import counted

MODEL = "the model"
_MISSED = "a missed face"


def compare_coders(
    coded: pd.DataFrame, results: dict[Task, tuple[pd.Index, Predictions]], seed: int = 0
) -> dict[str, Any]:
    """`coded` has a row for each coder and face, whose number is in `ROW`. `results` has the faces that were scored."""
    faces = coded.drop_duplicates(ROW).set_index(ROW)
    units = units_among(coded.dropna(axis=1, how="all").columns)
    labels = ["expression"] * bool(coded.expression.notna().any()) + units
    columns = [*labels, *(f"{label}_intensity" for label in labels)]
    coders = {
        name: _decided(rows.set_index(ROW).reindex(index=faces.index, columns=columns), units)
        for name, rows in coded.groupby("coder", sort=False)
    }
    pairs = {(first, second): (coders[first], coders[second]) for first, second in combinations(coders, 2)}
    with_model = [(name, MODEL) for name in coders]
    pairs |= {(name, MODEL): (own, _model_beside(own, results)) for name, own in coders.items()}
    groups = {"between_coders": [pair for pair in pairs if pair not in with_model], "with_model": with_model}
    # Every mean is over the same units, so that they can be set side by side.
    common = {
        name: [unit for unit in units if all(_can_be_judged(*pairs[pair], unit + suffix) for pair in with_model)]
        for name, suffix in (("kappa", ""), ("icc", "_intensity"))
    }

    def measure(weights: Array) -> Metrics:
        values: dict[Any, Array] = {}
        for pair, (first, second) in pairs.items():
            for label in labels:
                values[pair, label, "kappa"], values[pair, label, "icc"] = _agreement(first, second, label, weights)
        for name in ("kappa", "icc"):
            for title, among in (*((pair, [pair]) for pair in pairs), *groups.items()):
                each = [values[pair, unit, name] for pair in among for unit in common[name]]
                values[title, "mean", name] = metrics.mean_of_defined(np.reshape(each, (-1, len(weights))).T)
        return values

    subjects = faces.subject.to_numpy(object)
    found = metrics.bootstrap(measure, subjects, seed=seed, weights=frame_weights(faces))

    def figures(title: Any, label: str) -> dict[str, Estimate]:
        return {name: found[title, label, name] for name in ("kappa", "icc")}

    return {
        "coders": list(coders),
        "faces": len(faces),
        "files": int(faces.path.nunique()),
        "pairs": [
            {
                "raters": list(pair),
                "faces": int((first[labels].notna() & second[labels].notna()).any(axis=1).sum()),
                "labels": {label: figures(pair, label) for label in labels},
                "mean": figures(pair, "mean"),
            }
            for pair, (first, second) in pairs.items()
        ],
        "units_in_means": common,
        **{title: figures(title, "mean") for title in groups},
    }


def methods_sentence(report: dict[str, Any]) -> str | None:
    """From a report's figures. None if the coders saw no unit both present and absent."""
    agreement = report["agreement"]
    if not (units := agreement["units_in_means"])["kappa"]:
        return None
    weighted = ", each weighted by the inverse of its probability of being sampled" * report["weighted"]
    covered = f" under a cover ({report['occlusion']})" if report["occlusion"] else ""
    text = (
        f"Action units scored by mien {report['mien']} (model {report['model']!r}){covered} were compared with the "
        f"codes of {counted(len(agreement['coders']), 'coder')} on {counted(agreement['faces'], 'frame')} from "
        f"{counted(agreement['files'], 'recording')}{weighted}"
    )
    for name, measure in (("kappa", "Cohen's kappa for the presence"), ("icc", "ICC(3,1) for the intensity")):
        if units[name]:
            text += f"; mean {measure} of {', '.join(units[name])} was {_in_words(agreement['with_model'][name])}"
            if not np.isnan((between := agreement["between_coders"][name]).value):
                text += f" between mien and the coders, and {_in_words(between)} between the coders"
    return f"{text}."


def _in_words(estimate: Estimate) -> str:
    value, low, high = estimate
    return f"{value:.2f}" + ("" if np.isnan(low) else f" (95% CI {low:.2f} to {high:.2f})")


def _decided(labels: pd.DataFrame, units: list[str]) -> pd.DataFrame:
    """Presence as 0 or 1, and borderline as unknown."""
    return labels.assign(**labels[units].round().mask(labels[units] == 0.5))


def _model_beside(coder: pd.DataFrame, results: dict[Task, tuple[pd.Index, Predictions]]) -> pd.DataFrame:
    """The model's answers in the coder's form. As in the other figures, a missed face is an error."""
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


def _can_be_judged(coder: pd.DataFrame, model: pd.DataFrame, column: str) -> bool:
    return bool(coder[column][model[column].notna()].nunique() > 1)


def _agreement(first: pd.DataFrame, second: pd.DataFrame, label: str, weights: Array) -> tuple[Array, Array]:
    """Kappa and ICC, each on the faces that both have an answer for."""
    classes = np.array([rater[label].to_numpy(object) for rater in (first, second)])
    grades = np.array([rater[f"{label}_intensity"].to_numpy(float) for rater in (first, second)])
    named, graded = ~pd.isna(classes).any(axis=0), ~np.isnan(grades).any(axis=0)
    return (
        metrics.cohens_kappa(classes[0, named], classes[1, named], weights[:, named]),
        metrics.intraclass_correlation(grades[0, graded], grades[1, graded], weights[:, graded]),
    )
