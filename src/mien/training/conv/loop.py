"""The losses, and gradient descent with checkpoints."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from mien.arrays import Array
from mien.files import written_atomically
from mien.geometry.anatomy import unit_relevance
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import TRIANGLE_SIDES, TRIANGLES
from mien.models.conv import STRONG_LOG_ODDS, ConvExpert
from mien.training.conv.examples import Example, Examples
from mien.training.conv.network import ExpertNetwork
from mien.training.running import with_progress

BATCH_SIZE = 64
_CHECKPOINT_EVERY_STEPS = 250
_WARM_UP_SHARE = 0.04
_TYPICAL_FACES = 128
# The losses' weights, beside 1 for the fused expression.
_LOCAL, _UNITS, _STRONG, _VISIBILITY = 0.4, 2.5, 0.4, 2.0


def train(
    network: ExpertNetwork,
    examples: Examples,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    head_boost: float = 1,
    checkpoint: Path | None = None,
) -> ConvExpert:
    """One cycle of the learning rate, on a GPU if there is one. It goes on from `checkpoint` if that exists.

    The last layer learns `head_boost` times as fast as the others.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    head = set(network.layers[-1].parameters())
    groups = [
        {"params": [values], "weight_decay": 0.05 * (values.ndim > 1), "boost": head_boost if values in head else 1}
        for values in network.parameters()
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    side_relevance = unit_relevance(network.units)[:, None] * TRIANGLE_SIDES
    side_relevance = torch.tensor(side_relevance / side_relevance.sum(axis=2, keepdims=True), device=device)
    first = _resume(network, checkpoint) if checkpoint and checkpoint.exists() else 0
    for step in with_progress(range(first, steps), "Training the network", steps - first):
        # The optimiser's moments are not in the checkpoint, so a resumed run warms up again too.
        warmth = min(1, (step + 1) / (_WARM_UP_SHARE * steps), (step - first + 1) / 20 if first else 1)
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * group["boost"] * warmth * (1 + math.cos(math.pi * step / steps)) / 2
        loss = _loss(network, examples.batch(BATCH_SIZE, np.random.default_rng([seed, step])), side_relevance)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5, foreach=True)
        optimiser.step()
        if checkpoint and ((step + 1) % _CHECKPOINT_EVERY_STEPS == 0 or step + 1 == steps):
            _save(network, checkpoint, step + 1)
    return network.to_expert(torch.from_numpy(examples.batch(_TYPICAL_FACES, np.random.default_rng(seed)).inputs))


def _loss(network: ExpertNetwork, batch: Example, side_relevance: Tensor) -> Tensor:
    def tensor(values: Array) -> Tensor:
        return torch.from_numpy(values).to(side_relevance.device)

    expression, present, strong, unit_weight, visible, an_eye_hidden = map(tensor, batch.labels)
    outputs = network(tensor(batch.inputs))
    believed = outputs.visibility.detach().sigmoid()
    triangles = torch.where(visible.isnan(), believed, visible)[:, TRIANGLES].amin(dim=2)

    loss = _VISIBILITY * _known_mean(outputs.visibility, visible, 1)
    eyes = torch.stack([outputs.visibility[:, PARTS[eye]].mean(dim=1) for eye in ("right_eye", "left_eye")])
    loss = loss + _VISIBILITY / 4 * _known_mean(-eyes.amin(dim=0), torch.ones_like(an_eye_hidden), an_eye_hidden)
    if network.classes:
        # Eq. 6, in logarithms.
        log_leps = outputs.leps.log_softmax(dim=2)
        log_weights = (network.log_triangle_weights + (triangles + 1e-3).log()).log_softmax(dim=1)
        fused = (log_leps + log_weights[..., None]).logsumexp(dim=1)
        local = (tensor(batch.local_expression).nan_to_num() * log_leps).sum(dim=2) * (triangles + 0.05)
        loss = loss - (expression.nan_to_num() * fused).sum(dim=1).mean() - _LOCAL * local.mean()
    if network.units:
        # What is hidden teaches nothing: the network must not learn to guess it from the rest.
        weight = unit_weight * (torch.einsum("nt,ust->nus", triangles, side_relevance) > 0.4)
        loss = loss + _UNITS * _known_mean(outputs.sides, present, weight)
        loss = loss + _UNITS * _STRONG * _known_mean(outputs.sides - STRONG_LOG_ODDS, strong, weight)
    return loss


def _known_mean(logits: Tensor, targets: Tensor, weight: Tensor | float) -> Tensor:
    losses = cross_entropy(logits, targets.nan_to_num(), reduction="none")
    return (losses * (weight * ~targets.isnan()).nan_to_num()).mean()


def _save(network: ExpertNetwork, path: Path, step: int) -> None:
    with written_atomically(path) as partial:
        np.savez(partial, step=step, **{name: values.cpu().numpy() for name, values in network.state_dict().items()})


def _resume(network: ExpertNetwork, path: Path) -> int:
    with np.load(path) as saved:
        network.load_state_dict({name: torch.from_numpy(saved[name]) for name in network.state_dict()})
        return int(saved["step"])
