"""Faces as the heads see them: an embedding for each patch, and how well it is seen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.models.model import Model
from mien.models.patch_experts import PatchExpert
from mien.models.patch_fusion import weigh_patches
from mien.training.running import batches, in_threads


@dataclass(frozen=True, eq=False)
class EmbeddedFaces:
    """Labelled faces after the eye and mouth networks, which do not change while heads are trained."""

    base: Model  # the model whose layers new heads start from
    embeddings: Array  # (n, 4, size)
    visibility: Array  # (n, 49)
    triangle_weights: Array  # (n, 79): the Z of Eq. 6

    def __getitem__(self, rows: Array) -> EmbeddedFaces:
        return EmbeddedFaces(self.base, self.embeddings[rows], self.visibility[rows], self.triangle_weights[rows])

    @cached_property
    def patch_weights(self) -> Array:
        """How much each patch counts in training, (n, 4). A hidden one does not count."""
        return weigh_patches(self.visibility)


def embed(data: LabelledFaces, jobs: int, expert: PatchExpert | None = None) -> EmbeddedFaces:
    """Embed the faces with the networks of `expert`, or else of the lender, which judges what is seen either way."""
    lender = data.models.lender
    reader = expert or expert_of(lender)

    def read(rows: slice) -> tuple[Array, Array, Array]:
        faces = data[rows].faces
        return reader.layers.embedder(faces), lender.visibility(faces), reader.local_predictions(faces).weights

    parts = in_threads(read, batches(len(data)), task="Reading faces", jobs=jobs)
    return EmbeddedFaces(lender, *map(np.concatenate, zip(*parts, strict=True)))


def expert_of(model: Model) -> PatchExpert:
    assert model.expression is not None and isinstance(model.expression.expert, PatchExpert)
    return model.expression.expert
