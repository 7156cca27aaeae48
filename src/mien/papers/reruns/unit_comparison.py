"""What the two action-unit reruns share: their faces, and methods compared on the same ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mien import __version__
from mien.arrays import Array
from mien.datasets import LabelledFaces, read_labels
from mien.datasets.labelled import NO_FACE
from mien.datasets.listing import align_and_list, check_trainable, labelled_rows
from mien.datasets.reading import Paths
from mien.errors import DataError
from mien.evaluation import metrics
from mien.evaluation.intervals import Metrics, bootstrap
from mien.evaluation.predictions import numbered
from mien.evaluation.protocols import with_copies_joined
from mien.evaluation.report import METRIC_TITLES, markdown_table, shown
from mien.training.labels import trainable_units


def load_coded_faces(data: Paths, *, cropped: bool, jobs: int) -> tuple[LabelledFaces, dict[str, Any]]:
    """The faces with action units, whatever their split, and what a report says of them."""
    table = labelled_rows(numbered(read_labels(data, cropped=cropped)), "action_units")
    check_trainable(table, "action_units")
    found = align_and_list(table, "action_units", jobs=jobs)
    coded = with_copies_joined(found, np.ones(len(found), bool))
    if coded.table.subject.nunique() < 2:
        raise DataError(f"{table.dataset.iloc[0]}: has one subject; a method is judged on subjects that it never saw")
    return coded, {
        "mien": __version__,
        "data": table.dataset.unique().tolist(),
        "faces": len(coded),
        "subjects": int(coded.table.subject.nunique()),
        "missed": int((found.missed.problem == NO_FACE).sum()),
        "unreadable": int((found.missed.problem != NO_FACE).sum()),
        "skipped": trainable_units(coded.table)[1],
    }


def compare(
    table: pd.DataFrame,
    units: Sequence[str],
    runs: Mapping[str, Sequence[Array]],
    names: Sequence[str],
    pairs: Sequence[tuple[str, str]],
    seed: int = 0,
) -> dict[str, Any]:
    """The metrics `names` of each method's runs, which are (n, n_units) scores: the median over runs, unit by unit.

    Every method is scored on the faces that all of them scored, and on the same bootstrap samples, so the difference
    within each of `pairs` has a much narrower interval than the scores do.
    """
    labels = table[list(units)].to_numpy(float)
    scored = (np.abs(labels - 0.5) > 0) & ~np.isnan([run for method in runs.values() for run in method]).any(axis=0)
    usable = [number for number in range(len(units)) if len(set(labels[scored[:, number], number] > 0.5)) == 2]
    if not usable:
        raise DataError("no action unit could be scored; each needs two subjects who show it and two who do not")

    def measure(weights: Array) -> Metrics:
        values: dict[Any, Array] = {}
        for unit in usable:
            rows = scored[:, unit]
            present, theirs = labels[rows, unit] > 0.5, weights[:, rows]
            for method, its_runs in runs.items():
                each = [metrics.unit_metrics(present, run[rows, unit], theirs) for run in its_runs]
                values |= {(name, method, units[unit]): np.median([one[name] for one in each], 0) for name in names}
        for name in names:
            for method in runs:
                of_units = np.array([values[name, method, units[unit]] for unit in usable])
                values[name, method, "mean"] = metrics.mean_of_defined(of_units.T)
            for first, second in pairs:
                values[name, (first, second), "mean"] = values[name, first, "mean"] - values[name, second, "mean"]
        return values

    found = bootstrap(measure, table.subject.to_numpy(object), seed=seed)
    kept = [units[unit] for unit in usable]
    return {
        "positives": {units[unit]: int((labels[scored[:, unit], unit] > 0.5).sum()) for unit in usable},
        "unscored": [unit for unit in units if unit not in kept],
        "runs": {method: len(its_runs) for method, its_runs in runs.items()},
        "scores": {
            name: {method: {unit: found[name, method, unit] for unit in (*kept, "mean")} for method in runs}
            for name in names
        },
        "differences": {
            name: {
                f"{first} - {second}": {
                    "mean": found[name, (first, second), "mean"],
                    "units_ahead": sum(found[name, first, u].value > found[name, second, u].value for u in kept),
                }
                for first, second in pairs
            }
            for name in names
        },
    }


def heading(results: dict[str, Any]) -> Iterator[str]:
    left_out = results["missed"] + results["unreadable"]
    yield (
        f"{' + '.join(results['data'])}: {results['faces']:,} faces of {results['subjects']:,} subjects"
        + (f"; {left_out:,} pictures gave no face and are left out." if left_out else ".")
    )
    yield from (f"{unit} is skipped: {reason}." for unit, reason in results["skipped"].items())


def comparison_tables(title: str, comparison: dict[str, Any]) -> Iterator[str]:
    """Each unit under the first metric, the means of them all, and the differences."""
    scores, positives = comparison["scores"], comparison["positives"]
    first = next(iter(scores))
    rows = [
        [unit, f"{count:,}", *(f"{method[unit].value:.3f}" for method in scores[first].values())]
        for unit, count in positives.items()
    ]
    for name, methods in scores.items():
        rows.append([f"mean {METRIC_TITLES[name]}", "", *(f"{each['mean'].value:.3f}" for each in methods.values())])
    yield from markdown_table(title, [METRIC_TITLES[first], "present", *scores[first]], rows)
    rows = [
        [pair, METRIC_TITLES[name], shown(found["mean"], "+.3f"), f"{found['units_ahead']} of {len(positives)}"]
        for name, pairs in comparison["differences"].items()
        for pair, found in pairs.items()
    ]
    if rows:
        yield from markdown_table("", ["difference", "metric", "mean, with 95% interval", "units ahead"], rows)
    yield from (f"\n{unit} is not scored: too few subjects show it, or lack it." for unit in comparison["unscored"])
