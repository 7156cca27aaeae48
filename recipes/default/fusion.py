"""Train and calibrate the fusion: small networks that read expression, valence and arousal from the patches in view.

Patches are covered and dropped at random, so that the result also holds for a partly hidden face.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import nn

from mien.arrays import softmax
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import PART_PATCHES
from mien.geometry.patches import EYES, MOUTH_HALVES, N_PLANES
from mien.models.embedding import Dense
from mien.models.model import ExpressionHead
from mien.models.patch_experts import PatchExpert, PatchVisibility
from mien.models.patch_fusion import PatchFusion, local_votes, pooled, weigh_patches
from mien.training.calibration import fit_calibration
from mien.training.conv.descent import train_network
from mien.training.conv.examples import jittered, sample_rows
from mien.training.conv.layouts import Layout
from mien.training.conv.network import PLANES
from recipes.default.augmenter import USUAL_CONTRAST, Augmenter
from recipes.default.labels import LOOK, class_weights, look_targets

_HIDDEN_UNITS, _BATCH = 256, 256
_CALIBRATION_REPEATS = 15  # times that each tuning face is used, with other patches in view
# Most faces are not augmented, as most of those that users bring are clear.
_AUGMENTED_SHARE = 0.3
# Which patches are kept, and how often: all, the eyes, the mouth, the right side, or the left.
_IN_VIEW = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]], np.float32)
_IN_VIEW_SHARES = (0.6, 0.17, 0.17, 0.03, 0.03)
# Classes are weighted by their frequency to the power of minus this. Past it, the rare classes of the tuning faces gain
# no more than the faces as a whole lose.
_CLASS_BALANCE = 0.3
# A partly hidden face gets an expression from the probability at which such tuning faces are right this often.
_RIGHT_WHEN_NAMED = 0.88


def part_planes(augmenter: Augmenter, rows: np.ndarray, rng: np.random.Generator, *, augment: bool) -> np.ndarray:
    """Return these faces' planes as `PART_PATCHES` has them. Augmented ones are standardised, and others only moved."""
    planes = np.empty((len(rows), N_PLANES, augmenter.size, augmenter.size), np.float32)
    for name, half, part in (("eye", "upper", EYES), ("mouth", "lower", MOUTH_HALVES)):
        patches = jittered(augmenter.parts[rows, part].reshape(-1, 3), rng, 0.02 if augment else 0.008)
        where = rows.repeat(2), patches, half
        cuts = augmenter.augmented(*where, rng)[0] if augment else augmenter.cut(*where)
        planes[:, PLANES[name]] = cuts.reshape(len(rows), 2, *cuts.shape[1:])
    return planes


def _examples(visibility: PatchVisibility, expert: PatchExpert, augmenter: Augmenter, rows: np.ndarray, rng) -> tuple:
    """Return the fusion's inputs for these faces, with some patches dropped.

    They are the pooled embeddings, the class logits of the weighted local predictions (Eq. 6 of the first paper), and
    the (n, 4) weight of each patch, which is 0 for a hidden or dropped one.
    """
    batches = []
    for own in np.array_split(rows, len(rows) // 100 + 1):
        patches = part_planes(augmenter, own, rng, augment=(augment := rng.random() < _AUGMENTED_SHARE))
        if augment:  # the embedder standardises them again, which then changes them very little
            patches *= USUAL_CONTRAST
        faces = AlignedFaces.from_arrays({PART_PATCHES: patches})
        seen = visibility.point_confidence(faces)
        patch_weights = weigh_patches(seen) * rng.choice(_IN_VIEW, len(own), p=_IN_VIEW_SHARES)
        votes = local_votes(expert.local_predictions(faces), seen, patch_weights)
        batches.append((pooled(expert.layers.embedder(faces), patch_weights), votes, patch_weights))
    return tuple(map(np.concatenate, zip(*batches, strict=True)))


class _Fusion(nn.Module):
    """A residual two-layer network. Its input is the pooled embeddings, followed by the values that it corrects."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(n_inputs, _HIDDEN_UNITS), nn.Linear(_HIDDEN_UNITS, n_outputs)
        self.dropout, self.last = nn.Dropout(0.05), nn.Identity()

    def embedding(self, inputs: torch.Tensor) -> torch.Tensor:
        features, added = inputs.split([self.first.in_features, self.second.out_features], dim=1)
        with torch.autocast(inputs.device.type, enabled=False):
            return self.second(self.dropout(self.first(self.dropout(features)).relu())) + added


def train_fusion(
    visibility: PatchVisibility,
    expert: PatchExpert,
    augmenter: Augmenter,
    table: pd.DataFrame,
    looks: np.ndarray,
    rng,
    *,
    n_examples: int,
    steps: int,
) -> tuple[PatchFusion, PatchFusion]:
    """Return the network that refines the expression, and the one that gives valence and arousal.

    `table` has a row for each of the augmenter's faces, and `looks` their targets in the layout `LOOK`.
    """
    classes = looks[:, LOOK.at["classes"]]
    weight = table.dataset.map({"ferplus": 1, "fairface": 0.4, "renders": 0}).fillna(0.1) + 2 * table.valence.notna()
    shares = class_weights(classes, _CLASS_BALANCE) * (weight * table.split.eq("train")).to_numpy()
    rows = sample_rows(np.cumsum(shares), n_examples, rng)
    features, votes, _ = _examples(visibility, expert, augmenter, rows, rng)
    fusions = []
    for group, added in zip(LOOK.groups, (votes, np.zeros((len(rows), 2), np.float32)), strict=True):
        inputs, targets = np.hstack([features, added], dtype=np.float32), looks[rows][:, LOOK.at[group.name]]

        def batch(rng, inputs=inputs, targets=targets):
            chosen = rng.integers(len(rows), size=_BATCH)
            return inputs[chosen], targets[chosen]

        train_network(
            network := _Fusion(features.shape[1], group.size), Layout([group]), batch, steps=steps, learning_rate=1e-3
        )
        weights = [
            (one.weight.detach().cpu().numpy(), one.bias.detach().cpu().numpy())
            for one in (network.first, network.second)
        ]
        fusions.append(PatchFusion(expert.layers.embedder, tuple(Dense(w.T.copy(), b) for w, b in weights)))
    return fusions[0], fusions[1]


def calibrated(
    head: ExpressionHead, visibility: PatchVisibility, augmenter: Augmenter, table: pd.DataFrame, rng
) -> ExpressionHead:
    """Return `head` calibrated on FER+'s tuning faces, with the probability that a partly hidden face must reach."""
    classes = np.nan_to_num(look_targets(table)[:, LOOK.at["classes"]]).argmax(axis=1)
    is_tuning = table.split.eq("tune") & table.dataset.eq("ferplus") & table.expression_whole.isin(head.expert.classes)
    rows = np.tile(np.flatnonzero(is_tuning), _CALIBRATION_REPEATS)
    features, votes, patch_weights = _examples(visibility, head.expert, augmenter, rows, rng)
    first, second = head.refinement.layers
    probabilities, classes = softmax(votes + second(np.maximum(first(features), 0))), classes[rows]
    calibration = fit_calibration(probabilities, classes, rows, balance=_CLASS_BALANCE, floor=1e-4)
    probabilities = calibration(probabilities)
    is_right, top = probabilities.argmax(axis=1) == classes, probabilities.max(axis=1)
    has_eyes, has_mouth = patch_weights[:, EYES].max(axis=1) > 0, patch_weights[:, MOUTH_HALVES].max(axis=1) > 0
    covered = has_eyes ^ has_mouth
    settled_from = _lowest_reliable_probability(top[covered], is_right[covered])
    kinds = {
        "whole": patch_weights.min(axis=1) > 0,
        "by the eyes": covered & has_eyes,
        "by the mouth": covered & has_mouth,
    }
    print("Right on the tuning faces:", *(f"{name} {is_right[own].mean():.1%};" for name, own in kinds.items()))
    print(f"From {settled_from:.2f}, {(top[covered] >= settled_from).mean():.0%} of the partly hidden ones are named")
    return replace(head, calibration=calibration, settled_from=settled_from)


def _lowest_reliable_probability(top: np.ndarray, is_right: np.ndarray) -> float:
    """Return the lowest top probability from which predictions are right often enough, or 1 if there is none."""
    for probability in np.arange(0.4, 1, 0.01):
        if (named := is_right[top >= probability]).size and named.mean() >= _RIGHT_WHEN_NAMED:
            return round(float(probability), 2)
    return 1.0
