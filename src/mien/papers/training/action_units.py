"""Training an action-unit model: the first paper's forest over local expression predictions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.errors import UsageError
from mien.faces.aligned import AlignedFaces
from mien.geometry.anatomy import WHOLE, ZONES, unit_zones
from mien.geometry.mesh import N_TRIANGLES
from mien.models.model import Model
from mien.models.stages import Confidence, Expert
from mien.models.storage import load_model
from mien.papers.forest.grower import Candidates
from mien.papers.forest.predictor import Forest
from mien.papers.forest.sampling import subject_keys
from mien.papers.models.forest_expert import ForestExpert
from mien.papers.models.lep_units import LepUnits, lep_values, log_odds
from mien.papers.training.autoencoder import chosen_confidence
from mien.papers.training.growing import TreePlan, grow_trees
from mien.training.calibration import fit_platt
from mien.training.labels import UNKNOWN, subjects_of, trainable_units, unit_states, with_units
from mien.training.options import ActionUnitOptions
from mien.training.running import batches, in_threads


def train_action_units(
    data: LabelledFaces,
    options: ActionUnitOptions | None = None,
    *,
    experts: Sequence[Expert] | None = None,
    confidence: Confidence | None = None,
) -> Model:
    """Train on every face that has a label, whatever its split. `made["skipped"]` names the units left out.

    `experts` replaces `options.leps`, and `confidence` replaces `options.autoencoder`.
    """
    options = options or ActionUnitOptions()
    labelled, _, made = with_units(data, options)
    experts = experts or lep_experts(options)
    confidence = confidence or chosen_confidence(data, options)
    head, _ = grow_units(labelled, options, experts)
    return Model(confidence, action_units=head, made=made)


def grow_units(data: LabelledFaces, options: ActionUnitOptions, experts: Sequence[Expert]) -> tuple[LepUnits, Array]:
    """Grow the second forest.

    Return it with its (n, n_units) out-of-bag share of votes, which is NaN where every tree saw the subject.
    """
    units, _ = trainable_units(data.table)
    labels, subjects = unit_states(data.table, units), subjects_of(data)
    n_features = N_TRIANGLES * sum(len(expert.classes) for expert in experts)

    def measure(faces: AlignedFaces, their_subjects: Array) -> Array:
        # A face that trained the first layer is read by its other trees, or the second would learn from certainties.
        return lep_values(
            [
                one.out_of_bag(faces, their_subjects) if isinstance(one, ForestExpert) else one.local_predictions(faces)
                for one in experts
            ]
        )

    def candidates(zone: int) -> list[Candidates]:
        return [Candidates(np.flatnonzero(ZONES[zone].repeat(n_features // N_TRIANGLES)), options.candidates)]

    zones, numbers = unit_zones(units) if options.local else np.full(len(units), WHOLE), np.arange(len(units))
    if options.method == "lep-mo":
        # A copy of the labels for each zone, in which the other zones' units are unknown.
        groups, tasks = zones, np.hstack([np.where(zones == zone, labels, UNKNOWN) for zone in range(len(ZONES))])
        learned = [(slice(zone * len(units), (zone + 1) * len(units)), unit) for unit, zone in enumerate(zones)]
    else:
        groups, tasks, learned = numbers, labels, [(slice(unit, unit + 1), 0) for unit in numbers]
    plans = [
        TreePlan(partial(candidates, zone), columns, root)
        for zone, (columns, root) in zip(zones, learned, strict=True)
        for _ in range(options.trees)
    ]
    rng = np.random.default_rng(options.seed)
    trees, bags = grow_trees(data, tasks, plans, measure, n_features=n_features, n_classes=2, options=options, rng=rng)
    forest = Forest.from_trees([tree._replace(shares=tree.shares[..., 1]) for tree in trees], n_features)
    head = LepUnits(
        units, tuple(experts), forest, groups.astype(np.uint8), np.tile(np.array([1, 0], np.float32), (len(units), 1))
    )

    def vote(rows: slice) -> Array:
        values = measure(data[rows].faces, subjects[rows])
        return head.votes(values, bags.out_of_bag(subject_keys(subjects[rows])))

    votes = np.concatenate(in_threads(vote, batches(len(data)), task="Voting out of bag", jobs=options.jobs))
    platt = head.platt.copy()
    for unit, (states, shares) in enumerate(zip(labels.T, votes.T, strict=True)):
        known = (states != UNKNOWN) & ~np.isnan(shares)
        # A state that one subject alone shows is never seen out of bag, and calibration would learn to rule it out.
        if all(len(set(subjects[known & (states == state)])) > 1 for state in (0, 1)):
            platt[unit] = fit_platt(log_odds(shares[known]), states[known] == 1)
    return replace(head, platt=platt), votes


def lep_experts(options: ActionUnitOptions) -> list[Expert]:
    """Open the first layers that `options.leps` names."""
    experts = []
    for name in options.leps:
        if (expression := load_model(name).expression) is None:
            raise UsageError(f"--leps {name}: has no expressions; give a model from `mien train expression`")
        experts.append(expression.expert)
    return experts
