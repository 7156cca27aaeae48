"""Growing many trees in threads, within a memory limit: the part that the two layers share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.faces.aligned import AlignedFaces
from mien.papers.forest.grower import Candidates, Tree, grow_tree
from mien.papers.forest.sampling import Bags, balanced, subject_keys
from mien.training.labels import UNKNOWN, subjects_of
from mien.training.options import ForestOptions
from mien.training.running import batches, in_threads


@dataclass(frozen=True)
class TreePlan:
    candidates: Callable[[], list[Candidates]]
    tasks: slice  # the label columns that the tree learns
    root_task: int = 0  # among those, the one that its bootstrap is balanced for and that its root splits


def grow_trees(
    data: LabelledFaces,
    labels: Array,
    plans: list[TreePlan],
    measure: Callable[[AlignedFaces, Array], Array],
    *,
    n_features: int,
    n_classes: int,
    options: ForestOptions,
    rng: np.random.Generator,
) -> tuple[list[Tree], Bags]:
    """Grow a tree for each plan from (n, n_tasks) labels, and return the trees with their bootstraps.

    `measure(faces, subjects)` gives the (n, n_features) uint8 features.
    """
    subjects = subjects_of(data)
    # Whatever crop `measure` reads is cut now, where it can be interrupted, and not by the first worker thread.
    measure(data[:1].faces, subjects[:1])
    keys = subject_keys(subjects)
    bags = Bags.draw(keys, len(plans), options.subject_share, rng)
    streams = rng.spawn(len(plans))
    n_views = 2 if options.mirror else 1
    n_at_once = min(len(data), max(int(options.memory * 1024**3) // (n_views * n_features), 2 * n_classes))
    values = np.empty((n_views, n_at_once, n_features), np.uint8)

    def fill(chosen: Array, rows: slice) -> None:
        faces = data.stored[chosen[rows]].aligned()
        values[0, rows] = measure(faces, subjects[chosen[rows]])
        if options.mirror:
            values[1, rows] = measure(faces.mirrored(), subjects[chosen[rows]])

    def grow(chosen: Array, number: int) -> Tree:
        plan, stream = plans[number], streams[number]
        targets = labels[chosen, plan.tasks]
        known = targets[:, plan.root_task] != UNKNOWN
        rows = np.flatnonzero(bags.in_bag(keys[chosen], number) & known)
        rows = balanced(rows, targets[:, plan.root_task], options.class_ratio, stream)
        return grow_tree(
            values.reshape(-1, n_features),
            np.tile(targets, (n_views, 1)),
            (rows + n_at_once * np.arange(n_views)[:, None]).ravel(),
            plan.candidates(),
            stream,
            n_classes=n_classes,
            n_thresholds=options.thresholds,
            min_split=options.min_split,
            root_task=plan.root_task,
        )

    trees: dict[int, Tree] = {}
    n_turns = min(math.ceil(len(data) / n_at_once), len(plans))
    for turn in range(n_turns):
        chosen, numbers = _rarest_first(labels, n_at_once, rng), range(turn, len(plans), n_turns)
        which = f" (turn {turn + 1} of {n_turns})" * (n_turns > 1)
        in_threads(partial(fill, chosen), batches(n_at_once), task=f"Measuring faces{which}", jobs=options.jobs)
        grown = in_threads(partial(grow, chosen), numbers, task=f"Growing trees{which}", jobs=options.jobs)
        trees.update(zip(numbers, grown, strict=True))
    return [trees[number] for number in range(len(plans))], bags


def _rarest_first(labels: Array, size: int, rng: np.random.Generator) -> Array:
    """Draw `size` of the rows, in order. Rare classes are favoured, since balancing drops the others anyway."""
    weights = np.full(len(labels), 1 / len(labels))
    for column in labels.T:
        known = column != UNKNOWN
        weights[known] = np.maximum(weights[known], 1 / np.bincount(column[known])[column[known]])
    return np.sort(rng.choice(len(labels), size, replace=False, p=weights / weights.sum()))
