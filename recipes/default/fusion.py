"""Learn what the parts show together, with parts covered and dropped at random, and calibrate it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import nn

from mien.arrays import softmax
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS
from mien.geometry.patches import EYES, MOUTH_HALVES
from mien.models.embedding import Dense
from mien.models.model import ExpressionHead
from mien.models.patch_experts import PatchExpert, PatchVisibility
from mien.models.patch_fusion import PatchFusion, local_votes, pooled, say_of_patches
from mien.training.calibration import fit_calibration
from mien.training.conv.descent import descend
from mien.training.conv.examples import cut_from, drawn_by, jittered
from mien.training.conv.layouts import Layout
from recipes.default.labels import LOOK, look_targets
from recipes.default.studio import USUAL_CONTRAST, Studio

_N_EXAMPLES, _CALIBRATING_TIMES, _HIDDEN_UNITS, _STEPS, _BATCH = 160_000, 15, 256, 5000, 256
# Most patches are left as they are, as most that users bring are sound.
_VARIED_SHARE = 0.3
# Which patches are left to speak, and how often.
_IN_VIEW = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]], np.float32)
_IN_VIEW_SHARES = (0.6, 0.17, 0.17, 0.03, 0.03)
# Past this balance, the rare classes of the tuning faces gain no more than the faces as a whole lose.
_CLASS_BALANCE = 0.3
# A partly hidden face is named where the tuning faces of that probability or more are right this often.
_RIGHT_WHEN_NAMED = 0.88


def varied_patches(studio: Studio, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, 4, 48, 48), standardised."""
    patches = jittered(studio.parts[rows].reshape(-1, 3), rng, 0.02)
    return studio.varied(rows.repeat(4), patches, rng)[0].reshape(len(rows), 4, studio.size, studio.size)


def _examples(visibility: PatchVisibility, expert: PatchExpert, studio: Studio, rows: np.ndarray, rng) -> tuple:
    """The pooled embeddings, Eq. 6's votes, and the patches' say."""
    batches = []
    for own in np.array_split(rows, len(rows) // 100 + 1):
        if rng.random() < _VARIED_SHARE:
            # The embedder standardises them again, which changes them very little.
            patches = varied_patches(studio, own, rng) * USUAL_CONTRAST
        else:
            where = jittered(studio.parts[own].reshape(-1, 3), rng, 0.008)
            pixels = cut_from(studio.pictures, own.repeat(4), where, studio.size)
            patches = pixels.reshape(len(own), 4, studio.size, studio.size)
        nothing = np.empty((len(own), 0))
        faces = AlignedFaces(nothing, nothing, np.ones((len(own), len(POINTS)), bool), patches)
        seen = visibility.point_confidence(faces)
        say = say_of_patches(seen) * rng.choice(_IN_VIEW, len(own), p=_IN_VIEW_SHARES)
        batches.append(
            (pooled(expert.layers.embedder(faces), say), local_votes(expert.local_predictions(faces), seen, say), say)
        )
    return tuple(map(np.concatenate, zip(*batches, strict=True)))


class _Fusion(nn.Module):
    """Its input is the pooled embeddings and then what is added to its outputs."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(n_inputs, _HIDDEN_UNITS), nn.Linear(_HIDDEN_UNITS, n_outputs)
        self.dropout, self.last = nn.Dropout(0.05), nn.Identity()

    def embedding(self, inputs: torch.Tensor) -> torch.Tensor:
        features, added = inputs.split([self.first.in_features, self.second.out_features], dim=1)
        with torch.autocast(inputs.device.type, enabled=False):
            return self.second(self.dropout(self.first(self.dropout(features)).relu())) + added


def learn(
    visibility: PatchVisibility, expert: PatchExpert, studio: Studio, table: pd.DataFrame, looks: np.ndarray, rng
) -> tuple[PatchFusion, PatchFusion]:
    """The refinement of the expression, and the layers that give valence and arousal."""
    classes = looks[:, LOOK.at["classes"]]
    weight = table.dataset.map({"ferplus": 1, "fairface": 0.4}).fillna(0.1) + 2 * table.valence.notna()
    shares = classes @ classes.sum(axis=0) ** -_CLASS_BALANCE * (weight * table.split.eq("train")).to_numpy()
    rows = drawn_by(np.cumsum(shares), _N_EXAMPLES, rng)
    features, votes, _ = _examples(visibility, expert, studio, rows, rng)
    fusions = []
    for group, added in zip(LOOK.groups, (votes, np.zeros((len(rows), 2), np.float32)), strict=True):
        inputs, targets = np.hstack([features, added], dtype=np.float32), looks[rows][:, LOOK.at[group.name]]

        def batch(rng, inputs=inputs, targets=targets):
            chosen = rng.integers(len(rows), size=_BATCH)
            return inputs[chosen], targets[chosen]

        descend(
            network := _Fusion(features.shape[1], group.size), Layout([group]), batch, steps=_STEPS, learning_rate=1e-3
        )
        weights = [
            (one.weight.detach().cpu().numpy(), one.bias.detach().cpu().numpy())
            for one in (network.first, network.second)
        ]
        fusions.append(PatchFusion(expert.layers.embedder, tuple(Dense(w.T.copy(), b) for w, b in weights)))
    return fusions[0], fusions[1]


def calibrated(
    head: ExpressionHead, visibility: PatchVisibility, studio: Studio, table: pd.DataFrame, rng
) -> ExpressionHead:
    """On the tuning faces, whole and with parts dropped."""
    classes = np.nan_to_num(look_targets(table)[:, LOOK.at["classes"]]).argmax(axis=1)
    is_tuning = table.split.eq("tune") & table.dataset.eq("ferplus") & table.expression_whole.isin(head.expert.classes)
    rows = np.tile(np.flatnonzero(is_tuning), _CALIBRATING_TIMES)
    features, votes, say = _examples(visibility, head.expert, studio, rows, rng)
    first, second = head.refinement.layers
    probabilities, classes = softmax(votes + second(np.maximum(first(features), 0))), classes[rows]
    calibration = fit_calibration(probabilities, classes, rows, balance=_CLASS_BALANCE, floor=1e-4)
    probabilities = calibration(probabilities)
    is_right, top = probabilities.argmax(axis=1) == classes, probabilities.max(axis=1)
    has_eyes, has_mouth = say[:, EYES].max(axis=1) > 0, say[:, MOUTH_HALVES].max(axis=1) > 0
    covered = has_eyes ^ has_mouth
    settled_from = next(
        p for p in np.arange(0.4, 1, 0.01) if is_right[covered & (top >= p)].mean() >= _RIGHT_WHEN_NAMED
    )
    kinds = {"whole": say.min(axis=1) > 0, "by the eyes": covered & has_eyes, "by the mouth": covered & has_mouth}
    print("Right on the tuning faces:", *(f"{name} {is_right[own].mean():.1%};" for name, own in kinds.items()))
    print(f"From {settled_from:.2f}, {(top[covered] >= settled_from).mean():.0%} of the partly hidden ones are named")
    return replace(head, calibration=calibration, settled_from=round(float(settled_from), 2))
