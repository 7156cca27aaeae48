"""The second paper's two experiments and its region maps, on any faces with action units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mien.arrays import Array, sigmoid
from mien.datasets.listing import tell
from mien.datasets.reading import Paths
from mien.evaluation.protocols import Fold, subject_folds
from mien.geometry.regions import N_REGIONS, REGIONS
from mien.papers.features.lbp import region_histograms
from mien.papers.reruns.unit_comparison import compare, load_coded_faces
from mien.papers.training.regions import Architecture, Examples, fit_network, region_importance, unit_scores
from mien.training.labels import UNKNOWN, trainable_units, unit_states
from mien.training.options import RegionRerunOptions
from mien.training.running import batches, in_threads

REGION_NET, TIED, VOTE = "region-net", "region-net, tied", "region-vote"
_FOLDS_OF_TABLE_ONE = 3


def rerun_regions(data: Paths, options: RegionRerunOptions, *, cropped: bool = False) -> dict[str, Any]:
    """Run the second paper's experiments, and return the results as the JSON holds them."""
    options = replace(options, wide_initialisations=options.wide_initialisations or options.initialisations)
    coded, results = load_coded_faces(data, cropped=cropped, jobs=options.jobs)
    units, _ = trainable_units(coded.table)
    states, subjects = unit_states(coded.table, units), coded.table.subject.to_numpy(object)
    steps = batches(len(coded))
    counts = np.concatenate(
        in_threads(lambda rows: region_histograms(coded[rows].faces), steps, task="Counting", jobs=options.jobs)
    )

    def examples_of(unit: int, rows: Array) -> Examples:
        rows = rows & (states[:, unit] != UNKNOWN)
        return Examples(counts[rows], states[rows, unit] == 1, subjects[rows])

    def cross_validate(name: str, architecture: Architecture, folds: Sequence[Fold], n_runs: int) -> Array:
        """(n_runs, n, n_units) scores; NaN where the other subjects show only one state of a unit."""
        tell(f"Training {name}: {n_runs * len(folds) * len(units):,} networks")
        scores = np.full((n_runs, len(coded), len(units)), np.nan)

        def train(task: tuple[int, ...]) -> None:
            run, fold, unit = task
            examples, test = examples_of(unit, folds[fold].train), folds[fold].test
            if examples.has_both_states:
                # Every method gets the same stream, and so the same examples.
                network = fit_network(examples, architecture, np.random.default_rng([options.seed, *task]))
                scores[run, test, unit] = sigmoid(unit_scores(network, counts[test], architecture.tied))

        in_threads(train, list(np.ndindex(n_runs, len(folds), len(units))), task=name, jobs=options.jobs)
        return scores

    def experiment(methods: dict[str, tuple[Architecture, int]], n_folds: int, metric: str) -> dict[str, Any]:
        folds = subject_folds(subjects, n_folds, seed=options.seed)
        runs = {name: list(cross_validate(name, kind, folds, n_runs)) for name, (kind, n_runs) in methods.items()}
        pairs = [(TIED, REGION_NET) if name == TIED else (REGION_NET, name) for name in methods if name != REGION_NET]
        return {"folds": len(folds), **compare(coded.table, units, runs, [metric], pairs, options.seed)}

    def weigh_regions(unit: int) -> dict[str, dict[str, float]]:
        examples, rng = examples_of(unit, np.ones(len(coded), bool)), np.random.default_rng([options.seed, unit])
        network = fit_network(examples, Architecture(), rng)
        # A hidden unit can change sign along with its output weight, so only that weight's size has a meaning.
        weights = np.abs(network.output[:, 0])
        maps = {"weights": weights / weights.max(), "importance": region_importance(network, examples.balanced(rng))}
        return {name: dict(zip(REGIONS, values.tolist(), strict=True)) for name, values in maps.items()}

    n_runs = options.initialisations
    wide = Architecture("dense-net", n_hidden=options.wide_units)
    connections = {
        f"dense-net, {N_REGIONS}": (Architecture("dense-net"), n_runs),
        f"dense-net, {options.wide_units}": (wide, options.wide_initialisations),
        REGION_NET: (Architecture(), n_runs),
        TIED: (Architecture(tied=True), n_runs),
    }
    fusions = {VOTE: (Architecture("region-vote"), n_runs), REGION_NET: (Architecture(), n_runs)}
    maps = in_threads(weigh_regions, range(len(units)), task="Weighing regions", jobs=options.jobs)
    return results | {
        "options": options.described(),
        "connections": experiment(connections, _FOLDS_OF_TABLE_ONE, "pr_auc"),
        "fusion": experiment(fusions, options.most_folds, "2afc"),
        "regions": dict(zip(units, maps, strict=True)),
    }
