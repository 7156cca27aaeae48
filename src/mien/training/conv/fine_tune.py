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
from mien.training.conv.descent import descend
from mien.training.conv.examples import cut_from, drawn_by, jittered, recorded_anew
from mien.training.conv.export import PartsGraph, last_layer, to_graph
from mien.training.conv.layouts import Group, Layout
from mien.training.conv.network import EMBEDDING_SIZE, PatchNetwork
from mien.training.conv.weights import bundled_network
from mien.training.heads.embedded import embed
from mien.training.heads.expression import Lesson, calibrated, fit_expert
from mien.training.heads.ridge import zero_layer
from mien.training.heads.units import calibration_of, face_logits, fit_units, unit_lessons
from mien.training.labels import subjects_of, with_expressions
from mien.training.options import ActionUnitOptions, ExpressionOptions, Options

BATCH_SIZE = 64
# Low, because no batch statistics steady the steps.
_LEARNING_RATE, _LAST_BOOST = 1e-4, 10
_JITTER = 0.02
_WHOLE_PATCH = np.array([(PART_SIZE - 1) * (0.5 + 0.5j), PART_SIZE, PART_SIZE * 1j])
_N_TYPICAL = 100
_CALIBRATION_SHARE = 0.15
# With fewer subjects, none can be spared for calibration.
_ENOUGH_SUBJECTS = 6


class _Course(NamedTuple):
    """What one part's network is taught."""

    group: Group
    targets: Array  # (n, 2, group.size), NaN for unknown
    shares: Array  # (n, 2): how often each patch is drawn


class _Steady(nn.Module):
    """A network that keeps its batch statistics: those of one lab's few people would not fit anyone else."""

    def __init__(self, network: PatchNetwork) -> None:
        super().__init__()
        self.network, self.embedding, self.last = network, network.embedding, network.last

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


def tune_expression(data: LabelledFaces, options: ExpressionOptions) -> Model:
    data, classes, made = with_expressions(data, options)
    everyone = Lesson.of(data, classes, embed(data, options.jobs), options)
    kept_back = _kept_back(everyone.subjects, everyone.targets * everyone.faces.say.max(axis=1)[:, None], options.seed)
    kept_back &= everyone.can_calibrate_on(kept_back)
    taught = data[~kept_back]
    lesson = Lesson.of(taught, classes, everyone.faces[~kept_back], options)
    group, targets = Group("own", len(classes), "classes", 1), lesson.targets[:, None].repeat(2, axis=1)
    shares = lesson.faces.say * lesson.weights[:, None]
    courses = [_Course(group, targets, shares[:, part]) for part in (EYES, MOUTH_HALVES)]
    expert = PatchExpert(classes, _tuned(taught, fit_expert(lesson)[0].layers, courses, options))
    # A refinement that adds nothing: Eq. 6 over the patches in view.
    fusion = PatchFusion(expert.layers.embedder, (zero_layer(2 * EMBEDDING_SIZE + 2, len(classes)),))
    lender = data.models.lender
    assert lender.expression is not None
    head = ExpressionHead(expert, refinement=fusion, settled_from=lender.expression.settled_from)
    if kept_back.any():
        faces = embed(data[kept_back], options.jobs, expert)
        test = Lesson(faces, classes, everyone.labels[kept_back], everyone.subjects[kept_back], options)
        logits = [expert.layers.eye(faces.embeddings[:, EYES]), expert.layers.mouth(faces.embeddings[:, MOUTH_HALVES])]
        head = calibrated(head, test, test.votes(np.concatenate(logits, axis=1)), test.views[1].max(axis=1) > 0)
    return Model(lender.confidence, head, made=made)


def tune_action_units(data: LabelledFaces, options: ActionUnitOptions) -> Model:
    data, faces, lessons, made = unit_lessons(data, options)
    subjects = subjects_of(data)
    present = np.array([np.where(one.weights.any(axis=1), one.targets[:, 0], np.nan) for one in lessons]).T
    kept_back = _kept_back(subjects, np.hstack([present > 0.5, present < 0.5]), options.seed)
    taught = [replace(one, weights=one.weights * ~kept_back[:, None]) for one in lessons]
    head, courses = fit_units(faces, taught, subjects, options.seed), []
    for part in (EYES, MOUTH_HALVES):
        # A side that counts for little is not taught at all.
        own = [
            np.where(one.weights[..., None] > 0.5, one.targets[:, None], np.nan) for one in taught if one.part == part
        ]
        targets = np.concatenate([np.empty((len(data), 2, 0)), *own], axis=2, dtype=np.float32)
        is_taught = np.isfinite(targets).sum(axis=2) > 0
        courses.append(_Course(Group("own", targets.shape[2], "odds", 1), targets, is_taught))
    layers = _tuned(data, head.layers, courses, options)
    if kept_back.any():
        sides = np.concatenate(layers(data[kept_back].faces), axis=2)[..., ::N_GRADES]
        lines = np.tile(np.array([1, 0], np.float32), (len(lessons), N_GRADES, 1))
        for number, one in enumerate(lessons):
            known = one.weights[kept_back].any(axis=1)
            logits = face_logits(sides[..., number], one.weights[kept_back])[known]
            lines[number, 0] = calibration_of(logits, present[kept_back, number][known], subjects[kept_back][known])
        eye, mouth = (
            Dense(layer.weights * own[:, 0], layer.bias * own[:, 0] + own[:, 1])
            for layer, own in zip(
                (layers.eye, layers.mouth), np.split(lines.reshape(-1, 2), [len(layers.eye.bias)]), strict=True
            )
        )
        layers = replace(layers, eye=eye, mouth=mouth)
    return Model(data.models.lender.confidence, action_units=replace(head, layers=layers), made=made)


def _tuned(data: LabelledFaces, start: PartLayers, courses: list[_Course], options: Options) -> PartLayers:
    """`courses` are the eyes' and the mouth's. A part with nothing to learn stays as it is."""
    patches, networks, layers = data.faces.cut(PART_PATCHES), [], []
    parts = zip(("eye", "mouth"), (EYES, MOUTH_HALVES), (start.eye, start.mouth), courses, strict=True)
    for name, part, layer, course in parts:
        network = bundled_network(name, max(course.group.size, 1))
        if course.shares.any():
            network.last.load_state_dict({"weight": torch.tensor(layer.weights.T), "bias": torch.tensor(layer.bias)})
            _teach(network, patches[:, part].reshape(-1, PART_SIZE, PART_SIZE), course, options, name)
            layer = last_layer(network, Layout([course.group]), course.group.name)
        networks.append(network)
        layers.append(layer)
    typical = np.random.default_rng(options.seed).permutation(len(patches))[:_N_TYPICAL]
    graph = to_graph(PartsGraph(*networks), [standardised(patches[row]) for row in typical])
    return PartLayers(Embedder(graph, EMBEDDING_SIZE), *layers)


def _teach(network: PatchNetwork, patches: Array, course: _Course, options: Options, name: str) -> None:
    # Each patch is its own picture, so the network is taught on just what it will be given.
    pictures, whole = list(patches), np.tile(_WHOLE_PATCH, (BATCH_SIZE, 1))
    bounds, targets = np.cumsum(course.shares, dtype=float), course.targets.reshape(len(patches), -1)

    def batch(rng: Generator) -> tuple[Array, Array]:
        rows = drawn_by(bounds, BATCH_SIZE, rng)
        return recorded_anew(cut_from(pictures, rows, jittered(whole, rng, _JITTER), PART_SIZE), rng), targets[rows]

    steps = options.epochs * math.ceil(np.count_nonzero(course.shares) / BATCH_SIZE)
    with progress_bar(f"Tuning the {name} network") as show:
        descend(
            _Steady(network),
            Layout([course.group]),
            batch,
            steps=steps,
            learning_rate=_LEARNING_RATE,
            boost=lambda name: _LAST_BOOST if "last." in name else 1,
            seed=options.seed,
            watch=lambda step, _: show((step + 1) / steps),
        )


def _kept_back(subjects: Array, kinds: Array, seed: int) -> Array:
    """The faces of a few subjects; none, if the others would lack one of the (n, n_kinds) kinds of example."""
    names = np.unique(subjects)
    chosen = np.random.default_rng(seed).permutation(names)[: math.ceil(_CALIBRATION_SHARE * len(names))]
    kept_back = np.isin(subjects, chosen)
    return np.asarray(kept_back & (len(names) >= _ENOUGH_SUBJECTS) & kinds[~kept_back].any(axis=0).all())
