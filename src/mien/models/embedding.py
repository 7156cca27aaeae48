"""Networks that turn patches into embeddings, and the layers in floating point that read them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import PART_PATCHES
from mien.geometry.patches import EYES, MOUTH_HALVES, standardised
from mien.litert import Network


@dataclass(frozen=True, eq=False)
class Graph:
    """A standard `.tflite` file with one input and named outputs."""

    tflite: Array  # uint8

    @cached_property
    def content(self) -> bytes:
        return self.tflite.tobytes()

    @cached_property
    def _network(self) -> Network:
        return Network(self.content)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._network.input_shape

    def __call__(self, values: Array) -> dict[str, Array]:
        """Run the network on one input, and return its outputs by name."""
        return self._network(values)


@dataclass(frozen=True, eq=False)
class Dense:
    """A fully connected layer in floating point, with no activation."""

    weights: Array  # (n_inputs, n_outputs) float32
    bias: Array  # (n_outputs,) float32

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or self.weights.shape[1:] != self.bias.shape:
            raise ValueError("a layer's weights and bias do not match")

    def __call__(self, values: Array) -> Array:
        # NumPy would multiply a stack of matrices one by one, which takes three times as long.
        outputs = values.reshape(-1, len(self.weights)) @ self.weights + self.bias
        return np.asarray(outputs.reshape(*values.shape[:-1], len(self.bias)))


@dataclass(frozen=True, eq=False)
class Embedder:
    """The eye and mouth networks, which turn each part patch into `size` numbers.

    Each patch's embedding depends on that patch's pixels alone.
    """

    graph: Graph
    size: int

    def __call__(self, faces: AlignedFaces) -> Array:
        """Return the (n, 4, size) embeddings of the part patches."""
        # Trained heads hold a copy of the lender's networks, and the two need to run only once.
        return faces.derived(self._embed, key=self.graph.content)

    def _embed(self, faces: AlignedFaces) -> Array:
        embeddings = np.empty((len(faces), 4, self.size), np.float32)
        # The networks in a model of format 2 read the four grey planes alone.
        planes = faces.cut(PART_PATCHES)[:, : self.graph.input_shape[0]]
        for embedding, patches in zip(embeddings, planes, strict=True):
            outputs = self.graph(standardised(patches))
            embedding[EYES], embedding[MOUTH_HALVES] = outputs["eyes"], outputs["mouth_halves"]
        return embeddings


@dataclass(frozen=True, eq=False)
class PartLayers:
    """A layer on each eye's embedding and one on each half mouth's."""

    embedder: Embedder
    eye: Dense
    mouth: Dense

    def __call__(self, faces: AlignedFaces) -> tuple[Array, Array]:
        """Return the outputs for the eyes and for the halves of the mouth.

        Each is (n, 2, n_outputs), right then left.
        """
        embeddings = self.embedder(faces)
        return self.eye(embeddings[:, EYES]), self.mouth(embeddings[:, MOUTH_HALVES])
