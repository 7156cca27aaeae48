"""`--method conv`: the eye and mouth networks of `default`, tuned to a user's own labels.

Tuning starts from the heads that `--method heads` fits, so that untrained outputs do not pull the networks apart.
`default`'s own networks know real covers, so they stay in the model and go on judging what is seen.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.faces.crops import PART_PATCHES
from mien.geometry.patches import EYES, MOUTH_HALVES, PART_SIZE, standardised
from mien.models.action_units import N_GRADES
from mien.models.embedding import Dense, Embedder, PartLayers
from mien.models.model import ExpressionHead, Model
from mien.models.patch_experts import PatchExpert
from mien.models.patch_fusion import PatchFusion
from mien.progress import progress_bar
from mien.training.conv.descent import train_network
from mien.training.conv.examples import augmented, cut_from, jittered, sample_rows
from mien.training.conv.export import PartsGraph, last_layer, to_graph
from mien.training.conv.layouts import Group, Layout
from mien.training.conv.network import EMBEDDING_SIZE, PLANES, PatchNetwork
from mien.training.conv.weights import bundled_network
from mien.training.heads.embedded import embed
from mien.training.heads.expression import ExpressionExamples, calibrated, fit_expert
from mien.training.heads.ridge import zero_layer
from mien.training.heads.units import calibration_of, face_logits, fit_units, unit_examples
from mien.training.labels import subjects_of, with_expressions
from mien.training.options import ActionUnitConvOptions, ConvOptions, ExpressionConvOptions

BATCH_SIZE = 64
# Low, because no batch statistics steady the steps.
_LEARNING_RATE, _LAST_BOOST = 1e-4, 10
_JITTER = 0.02
_WHOLE_PATCH = np.array([(PART_SIZE - 1) * (0.5 + 0.5j), PART_SIZE, PART_SIZE * 1j])
_N_TYPICAL = 100
_CALIBRATION_SHARE = 0.15
# With fewer subjects, none can be spared for calibration.
_ENOUGH_SUBJECTS = 6


class _PartTargets(NamedTuple):
    """The targets for one part's network."""

    group: Group
    targets: Array  # (n, 2, group.size), NaN for unknown
    shares: Array  # (n, 2): how often each patch is drawn


class _FrozenStatistics(nn.Module):
    """A network that keeps its batch statistics: those of one lab's few people would not fit anyone else."""

    def __init__(self, network: PatchNetwork) -> None:
        super().__init__()
        self.network, self.embedding, self.last = network, network.embedding, network.last

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


def tune_expression(data: LabelledFaces, options: ExpressionConvOptions) -> Model:
    """Fine-tune the eye and mouth networks for new expressions, and calibrate on held-out subjects."""
    data, classes, made = with_expressions(data, options)
    everyone = ExpressionExamples.of(data, classes, embed(data, options.jobs), options)
    held_out = _held_out_subjects(
        everyone.subjects, everyone.targets * everyone.faces.patch_weights.max(axis=1)[:, None], options.seed
    )
    held_out &= everyone.can_calibrate_on(held_out)
    taught = data[~held_out]
    examples = ExpressionExamples.of(taught, classes, everyone.faces[~held_out], options)
    group, targets = Group("own", len(classes), "classes", 1), examples.targets[:, None].repeat(2, axis=1)
    shares = examples.faces.patch_weights * examples.weights[:, None]
    part_targets = [_PartTargets(group, targets, shares[:, part]) for part in (EYES, MOUTH_HALVES)]
    expert = PatchExpert(classes, _tuned(taught, fit_expert(examples)[0].layers, part_targets, options))
    # A refinement that adds nothing: Eq. 6 over the patches in view.
    fusion = PatchFusion(expert.layers.embedder, (zero_layer(2 * EMBEDDING_SIZE + 2, len(classes)),))
    lender = data.models.lender
    assert lender.expression is not None
    head = ExpressionHead(expert, refinement=fusion, settled_from=lender.expression.settled_from)
    if held_out.any():
        faces = embed(data[held_out], options.jobs, expert)
        test = ExpressionExamples(faces, classes, everyone.labels[held_out], everyone.subjects[held_out], options)
        logits = [expert.layers.eye(faces.embeddings[:, EYES]), expert.layers.mouth(faces.embeddings[:, MOUTH_HALVES])]
        head = calibrated(head, test, test.votes(np.concatenate(logits, axis=1)), test.views[1].max(axis=1) > 0)
    return Model(lender.confidence, head, made=made)


def tune_action_units(data: LabelledFaces, options: ActionUnitConvOptions) -> Model:
    """Fine-tune the eye and mouth networks for new action units, and calibrate on held-out subjects."""
    data, faces, per_unit, made = unit_examples(data, options)
    subjects = subjects_of(data)
    present = np.array([np.where(one.weights.any(axis=1), one.targets[:, 0], np.nan) for one in per_unit]).T
    held_out = _held_out_subjects(subjects, np.hstack([present > 0.5, present < 0.5]), options.seed)
    taught = [replace(one, weights=one.weights * ~held_out[:, None]) for one in per_unit]
    head, part_targets = fit_units(faces, taught, subjects, options.seed), []
    for part in (EYES, MOUTH_HALVES):
        # A side that counts for little is not taught at all.
        own = [
            np.where(one.weights[..., None] > 0.5, one.targets[:, None], np.nan) for one in taught if one.part == part
        ]
        targets = np.concatenate([np.empty((len(data), 2, 0)), *own], axis=2, dtype=np.float32)
        is_taught = np.isfinite(targets).sum(axis=2) > 0
        part_targets.append(_PartTargets(Group("own", targets.shape[2], "odds", 1), targets, is_taught))
    layers = _tuned(data, head.layers, part_targets, options)
    if held_out.any():
        sides = np.concatenate(layers(data[held_out].faces), axis=2)[..., ::N_GRADES]
        lines = np.tile(np.array([1, 0], np.float32), (len(per_unit), N_GRADES, 1))
        for number, one in enumerate(per_unit):
            known = one.weights[held_out].any(axis=1)
            logits = face_logits(sides[..., number], one.weights[held_out])[known]
            lines[number, 0] = calibration_of(logits, present[held_out, number][known], subjects[held_out][known])
        eye, mouth = (
            Dense(layer.weights * own[:, 0], layer.bias * own[:, 0] + own[:, 1])
            for layer, own in zip(
                (layers.eye, layers.mouth), np.split(lines.reshape(-1, 2), [len(layers.eye.bias)]), strict=True
            )
        )
        layers = replace(layers, eye=eye, mouth=mouth)
    return Model(data.models.lender.confidence, action_units=replace(head, layers=layers), made=made)


def _tuned(
    data: LabelledFaces, start: PartLayers, part_targets: list[_PartTargets], options: ConvOptions
) -> PartLayers:
    """Fine-tune both networks, and convert them to 8 bits.

    `part_targets` are for the eyes and for the mouth. A part with nothing to learn stays as it is.
    """
    patches, networks, layers = data.faces.cut(PART_PATCHES), [], []
    parts = zip(PLANES, (start.eye, start.mouth), part_targets, strict=True)
    for name, layer, wanted in parts:
        network = bundled_network(name, max(wanted.group.size, 1))
        if wanted.shares.any():
            network.last.load_state_dict({"weight": torch.tensor(layer.weights.T), "bias": torch.tensor(layer.bias)})
            _fine_tune(network, np.concatenate(patches[:, PLANES[name]]), wanted, options, name)
            layer = last_layer(network, Layout([wanted.group]), wanted.group.name)
        networks.append(network)
        layers.append(layer)
    typical = np.random.default_rng(options.seed).permutation(len(patches))[:_N_TYPICAL]
    graph = to_graph(PartsGraph(*networks), [standardised(patches[row]) for row in typical])
    return PartLayers(Embedder(graph, EMBEDDING_SIZE), *layers)


def _fine_tune(network: PatchNetwork, patches: Array, wanted: _PartTargets, options: ConvOptions, name: str) -> None:
    # Each patch is its own picture, so the network is taught on just what it will be given.
    pictures, whole = list(np.moveaxis(patches, 1, 3).copy()), np.tile(_WHOLE_PATCH, (BATCH_SIZE, 1))
    bounds, targets = np.cumsum(wanted.shares, dtype=float), wanted.targets.reshape(len(patches), -1)

    def batch(rng: Generator) -> tuple[Array, Array]:
        rows = sample_rows(bounds, BATCH_SIZE, rng)
        moved = cut_from(pictures, rows, jittered(whole, rng, _JITTER), PART_SIZE)
        return augmented(np.moveaxis(moved.reshape(BATCH_SIZE, PART_SIZE, PART_SIZE, -1), 3, 1), rng), targets[rows]

    steps = options.epochs * math.ceil(np.count_nonzero(wanted.shares) / BATCH_SIZE)
    with progress_bar(f"Tuning the {name} network") as show:
        train_network(
            _FrozenStatistics(network),
            Layout([wanted.group]),
            batch,
            steps=steps,
            learning_rate=_LEARNING_RATE,
            boost=lambda name: _LAST_BOOST if "last." in name else 1,
            seed=options.seed,
            watch=lambda step, _: show((step + 1) / steps),
        )


def _held_out_subjects(subjects: Array, kinds: Array, seed: int) -> Array:
    """Mark the faces of a few subjects to calibrate on, as (n,) bool.

    None are marked if the others would then lack one of the (n, n_kinds) kinds of example.
    """
    names = np.unique(subjects)
    chosen = np.random.default_rng(seed).permutation(names)[: math.ceil(_CALIBRATION_SHARE * len(names))]
    held_out = np.isin(subjects, chosen)
    return np.asarray(held_out & (len(names) >= _ENOUGH_SUBJECTS) & kinds[~held_out].any(axis=0).all())
