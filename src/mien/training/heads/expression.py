"""`--method heads` for expressions.

A layer on each patch gives a local prediction, and Eq. 6 joins those. A layer over all the parts refines the result,
which is then calibrated. Every layer starts from that of the base model.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from mien.arrays import Array, softmax
from mien.datasets import LabelledFaces
from mien.errors import DataError
from mien.geometry.patches import EYES, MOUTH_HALVES
from mien.models.calibration import Calibration
from mien.models.embedding import Dense, PartLayers
from mien.models.model import ExpressionHead, Model
from mien.models.patch_experts import TRIANGLE_PATCHES, PatchExpert
from mien.models.patch_fusion import PatchFusion, local_votes, pooled
from mien.models.stages import LocalPredictions
from mien.progress import progress_bar
from mien.training.calibration import fit_calibration
from mien.training.heads.embedded import EmbeddedFaces, embed, expert_of
from mien.training.heads.ridge import added, correct, deal_folds, worth_of_a_face
from mien.training.labels import class_numbers, subjects_of, with_expressions
from mien.training.options import ExpressionConvOptions, ExpressionHeadOptions
from mien.training.running import batches

# Which patches are left when a half of the face is dropped, and what such a view counts beside a whole one.
_HALVES, _HALF_WEIGHT = np.array([[1, 1, 0, 0], [0, 0, 1, 1]], np.float32), 0.4
# Fewer pairs of a subject and a class than this would calibrate by luck.
_ENOUGH_TO_CALIBRATE = 12
# A partly hidden face is named where such faces are right this often, or as often as whole ones if that is less.
_RIGHT_WHEN_NAMED = 0.88
_FLOOR = 1e-4


@dataclass(frozen=True, eq=False)
class ExpressionExamples:
    """The training set: faces with their classes.

    The refinement is trained on two `views` of each face: as it is, and with its eyes or its mouth dropped.
    """

    faces: EmbeddedFaces
    classes: tuple[str, ...]
    labels: Array  # (n,) positions in `classes`
    subjects: Array
    options: ExpressionHeadOptions | ExpressionConvOptions

    @classmethod
    def of(
        cls,
        data: LabelledFaces,
        classes: tuple[str, ...],
        faces: EmbeddedFaces,
        options: ExpressionHeadOptions | ExpressionConvOptions,
    ) -> ExpressionExamples:
        labels = class_numbers(data.table, classes)
        if unseen := set(range(len(classes))) - set(labels[faces.patch_weights.any(axis=1)].tolist()):
            raise DataError(
                f"{data.table.dataset.iloc[0]}: the eyes and the mouth are hidden in every face of "
                f"{classes[min(unseen)]!r}; add clear faces, or remove that class"
            )
        return cls(faces, classes, labels, subjects_of(data), options)

    @cached_property
    def targets(self) -> Array:
        return np.asarray(np.eye(len(self.classes), dtype=np.float32)[self.labels])

    @cached_property
    def weights(self) -> Array:
        """Each face's weight in the loss, (n,), by `balance` and by how many faces its subject repeats."""
        weights = np.bincount(self.labels)[self.labels] ** -self.options.balance
        return np.asarray(weights / weights.mean() * worth_of_a_face(self.subjects, self.labels))

    @cached_property
    def folds(self) -> Array:
        return deal_folds(self.subjects, self.labels, self.options.seed)

    @cached_property
    def views(self) -> tuple[Array, Array]:
        """For each of the 2n views, the row of its face, and the weights of its four patches."""
        halves = np.random.default_rng(self.options.seed).choice(_HALVES, len(self.labels))
        whole = self.faces.patch_weights
        return np.tile(np.arange(len(self.labels)), 2), np.vstack([whole, whole * halves])

    def can_calibrate_on(self, rows: Array) -> bool:
        """Say whether these rows show every class, and enough pairs of a subject and a class."""
        pairs = set(zip(self.subjects[rows].tolist(), self.labels[rows].tolist(), strict=True))
        return len(pairs) >= _ENOUGH_TO_CALIBRATE and len({label for _, label in pairs}) == len(self.classes)

    def votes(self, local_logits: Array) -> Array:
        """Turn the patches' (n, 4, n_classes) logits into the logarithm of Eq. 6 for each view."""
        (rows, patch_weights), votes = self.views, []
        for batch in batches(len(rows)):
            own = rows[batch]
            local = LocalPredictions(TRIANGLE_PATCHES @ softmax(local_logits[own]), self.faces.triangle_weights[own])
            votes.append(local_votes(local, self.faces.visibility[own], patch_weights[batch]))
        return np.concatenate(votes, dtype=np.float32)


def train_expression(data: LabelledFaces, options: ExpressionHeadOptions) -> Model:
    """Train a model of new expression heads, which keeps the lender's visibility."""
    data, classes, made = with_expressions(data, options)
    head = fit_head(ExpressionExamples.of(data, classes, embed(data, options.jobs), options))
    return Model(data.models.lender.confidence, head, made=made)


def fit_head(examples: ExpressionExamples) -> ExpressionHead:
    """Fit the patches' layers, the refinement and the calibration."""
    known = examples.faces.base.expression
    assert known is not None and known.refinement is not None and known.calibration is not None
    rows, patch_weights = examples.views
    with threadpool_limits(1), progress_bar("Fitting heads") as show:
        expert, local_logits = fit_expert(examples)
        show(0.4)
        # The base model's hidden layer stays. The embeddings are never negative, so they pass its ReLU beside it.
        hidden, last = known.refinement.layers
        size, last = len(hidden.weights), _for_classes(last, examples)
        hidden = Dense(np.hstack([hidden.weights, np.eye(size, dtype=np.float32)]), np.pad(hidden.bias, (0, size)))
        last = Dense(np.pad(last.weights, ((0, size), (0, 0))), last.bias)
        features = np.maximum(hidden(pooled(examples.faces.embeddings[rows], patch_weights)), 0, dtype=np.float32)
        # Its logits mean what they say only at the sharpness that its calibration gives them.
        sharpness = float(known.calibration.matrix.diagonal().mean())
        logits = sharpness * (examples.votes(local_logits) + last(features))
        weights = (examples.weights * [[1], [_HALF_WEIGHT]]).ravel() * patch_weights.max(axis=1)
        fit = correct(features, logits, examples.targets[rows], weights, examples.folds[rows], is_new=_is_new(examples))
    refinement = PatchFusion(expert.layers.embedder, (hidden, added(last, fit.layer, 1 / sharpness)))
    identity = np.eye(len(examples.classes), dtype=np.float32)
    sharpened = Calibration(sharpness * identity, 0 * identity[0], _FLOOR)
    head = ExpressionHead(expert, True, sharpened, refinement, known.settled_from)
    return calibrated(head, examples, fit.logits / sharpness, fit.is_left_out)


def fit_expert(examples: ExpressionExamples) -> tuple[PatchExpert, Array]:
    """Fit the patches' layers. Return them with their (n, 4, n_classes) logits for subjects that were left out."""
    known, layers, logits = expert_of(examples.faces.base).layers, [], []
    targets, folds = examples.targets.repeat(2, axis=0), examples.folds.repeat(2)
    for part, layer in ((EYES, known.eye), (MOUTH_HALVES, known.mouth)):
        start, features = _for_classes(layer, examples), examples.faces.embeddings[:, part]
        features = features.reshape(-1, features.shape[2])
        weights = (examples.faces.patch_weights[:, part] * examples.weights[:, None] / 2).ravel()
        fit = correct(features, start(features), targets, weights, folds, is_new=_is_new(examples))
        layers.append(added(start, fit.layer))
        logits.append(fit.logits.reshape(len(examples.labels), 2, -1))
    return PatchExpert(examples.classes, PartLayers(known.embedder, *layers)), np.concatenate(logits, axis=1)


def calibrated(head: ExpressionHead, examples: ExpressionExamples, logits: Array, is_left_out: Array) -> ExpressionHead:
    """Return the head with a calibration and a `settled_from`, or as it is if there are too few subjects.

    `logits` are those of `examples.views`. `is_left_out` marks the views that were scored by a head that never saw
    their subject, and only those are used.
    """
    rows, patch_weights = (values[is_left_out] for values in examples.views)
    labels, subjects, votes = examples.labels[rows], examples.subjects[rows], softmax(logits[is_left_out])
    if not examples.can_calibrate_on(rows):
        return head
    calibration = fit_calibration(votes, labels, subjects, balance=examples.options.balance, floor=_FLOOR)
    probabilities = calibration(votes)
    is_right, top = probabilities.argmax(axis=1) == labels, probabilities.max(axis=1)
    is_whole = patch_weights[:, EYES].any(axis=1) & patch_weights[:, MOUTH_HALVES].any(axis=1)
    needed = min(_RIGHT_WHEN_NAMED, is_right[is_whole].mean()) if is_whole.any() else _RIGHT_WHEN_NAMED
    named = {step / 100: is_right[~is_whole & (top >= step / 100)] for step in range(100)}
    settled_from = next((limit for limit, right in named.items() if len(right) and right.mean() >= needed), 1.0)
    return replace(head, calibration=calibration, settled_from=settled_from)


def _is_new(examples: ExpressionExamples) -> bool:
    """Say whether any class is one that the base model lacks."""
    return not set(examples.classes) <= set(expert_of(examples.faces.base).classes)


def _for_classes(layer: Dense, examples: ExpressionExamples) -> Dense:
    """Give a layer of the base model the examples' classes. A class that it lacks starts at the mean of the others."""
    choice = np.equal.outer(expert_of(examples.faces.base).classes, examples.classes).astype(np.float32)
    choice[:, ~choice.any(axis=0)] = choice.sum(axis=1, keepdims=True) / max(choice.sum(), 1)
    return Dense(layer.weights @ choice, layer.bias @ choice)
