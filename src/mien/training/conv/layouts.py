"""What each of a network's outputs means, and the loss that teaches it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mien.arrays import Array

_FORMS: dict[str, Callable[[Tensor], Tensor]] = {
    "odds": torch.sigmoid,
    "classes": lambda logits: logits.softmax(dim=1),
    "distance": lambda values: values,
}


class Group(NamedTuple):
    """Neighbouring outputs of a network that share a meaning and a loss."""

    name: str
    size: int
    loss: Literal["odds", "classes", "distance"]
    weight: float  # of each output, or of the classes together


@dataclass(frozen=True)
class Layout:
    """All of a network's outputs, group by group."""

    groups: Sequence[Group]
    # If the last quarter of a batch is the first, placed a little differently: how much it counts that they agree.
    steadiness: float = 0

    @cached_property
    def at(self) -> dict[str, slice]:
        """The slice of the outputs that each group takes, by its name."""
        ends = accumulate(group.size for group in self.groups)
        return {group.name: slice(end - group.size, end) for group, end in zip(self.groups, ends, strict=True)}

    @property
    def size(self) -> int:
        return sum(group.size for group in self.groups)

    def unknown(self, *shape: int) -> Array:
        """Return targets of this shape, with a last axis for the outputs, that are all NaN."""
        return np.full((*shape, self.size), np.nan, np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return the mean loss of a batch. A target of NaN is unknown, and adds nothing."""
        total = outputs.new_zeros(())
        for group in self.groups:
            given, wanted = outputs[:, self.at[group.name]], targets[:, self.at[group.name]]
            is_known, wanted = ~wanted.isnan(), wanted.nan_to_num()
            if group.loss == "odds":
                losses = functional.binary_cross_entropy_with_logits(given, wanted, reduction="none")
            elif group.loss == "classes":
                losses = -wanted * given.log_softmax(dim=1)
            else:
                losses = functional.smooth_l1_loss(given, wanted, reduction="none", beta=0.1)
            total = total + group.weight * (losses * is_known).sum()
            if self.steadiness:
                gaps = _disagreement(group, given, wanted) * torch.logical_and(*_twins(is_known))
                total = total + self.steadiness * group.weight * gaps.sum()
        return total / len(outputs)

    def predictions(self, outputs: Tensor) -> Array:
        """Turn raw outputs into the form of targets: probabilities, or distances."""
        return torch.cat([_FORMS[group.loss](outputs[:, self.at[group.name]]) for group in self.groups], dim=1).numpy()


def _disagreement(group: Group, given: Tensor, wanted: Tensor) -> Tensor:
    if group.loss == "distance":  # a point moves with the patch, so it is the errors that must agree
        return functional.smooth_l1_loss(*_twins(given - wanted), reduction="none", beta=0.1)
    # This product is the symmetric Kullback-Leibler divergence.
    return torch.sub(*_twins(given)) * torch.sub(*_twins(_FORMS[group.loss](given)))


def _twins(batch: Tensor) -> tuple[Tensor, Tensor]:
    first, _, _, last = batch.chunk(4)
    return first, last
