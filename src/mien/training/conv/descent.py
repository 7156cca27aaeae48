"""Gradient descent with checkpoints, for any network that has an `embedding` and a `last` layer."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, default_convert

from mien.arrays import Array
from mien.files import written_atomically
from mien.training.conv.layouts import Layout

_CHECKPOINT_EVERY_SECONDS = 60
_WARM_UP_STEPS = 150
_DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train_network(
    network: Any,
    layout: Layout,
    batch: Callable[[Generator], tuple[Array, Array]],
    *,
    steps: int,
    learning_rate: float,
    seed: int = 0,
    orthogonal: bool = False,
    boost: Callable[[str], float] = lambda name: 1,
    checkpoint: Path | None = None,
    watch: Callable[[int, float], None] = lambda step, loss: None,
    workers: int = 0,
) -> None:
    """Train a network in place, on a GPU if there is one, and go on from `checkpoint` if that exists.

    `batch` draws the inputs and the targets of one step, and `layout` gives the loss. `orthogonal` takes Muon's steps,
    with which a new network needs far fewer examples. `boost` says how many times as fast the weights of each name
    learn. `watch` is called with each step's number and loss. `workers` draw the batches, as in `made_ahead`.
    """
    network.to(_DEVICE, memory_format=torch.channels_last).train()
    first = restore(network, checkpoint) if checkpoint and checkpoint.exists() else 0
    matrices, groups = {}, dict[tuple[float, float], list[Tensor]]()
    for name, weights in network.named_parameters():
        if orthogonal and weights.ndim > 1 and not name.startswith("last."):
            # Muon takes matrices, so it is given the same memory in that shape.
            matrices[weights] = nn.Parameter(_as_matrix(weights.data))
        else:
            groups.setdefault((0.05 * (weights.ndim > 1), boost(name)), []).append(weights)
    settings = [{"params": own, "weight_decay": decay, "boost": factor} for (decay, factor), own in groups.items()]
    optimisers: list[Any] = [torch.optim.AdamW(settings, fused=True)]
    if matrices:
        optimisers.append(torch.optim.Muon(matrices.values(), weight_decay=0.1, adjust_lr_fn="match_rms_adamw"))
    saved_at = time.monotonic()
    batches = made_ahead(lambda step: batch(np.random.default_rng([seed, step])), range(first, steps), workers)
    for step, examples in enumerate(batches, first):
        # The optimisers' moments are not in the checkpoint, so a resumed run warms up again too.
        rate = learning_rate * min((step - first + 1) / min(_WARM_UP_STEPS, steps / 8), 1, 1.25 * (1 - step / steps))
        inputs, targets = (values.to(_DEVICE) for values in examples)
        loss = layout.loss(network.last(_embedding(network, inputs)), targets)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for weights, matrix in matrices.items():
            matrix.grad = _as_matrix(weights.grad)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group.get("boost", 1)
            optimiser.step()
        watch(step, loss.item())
        if checkpoint and (time.monotonic() - saved_at > _CHECKPOINT_EVERY_SECONDS or step + 1 == steps):
            with written_atomically(checkpoint) as partial:
                np.savez(partial, step=step + 1, **{k: v.cpu().numpy() for k, v in network.state_dict().items()})
            saved_at = time.monotonic()
    network.eval()


def made_ahead(make: Callable[[Any], Any], items: Sequence[Any], workers: int) -> Iterable[Any]:
    """Yield `make(item)` for each item in order, with its arrays as tensors.

    With `workers`, that many forked processes make them ahead of time, which one core is too slow to do for a GPU.
    """
    return DataLoader(
        cast(Any, items),
        batch_size=None,
        collate_fn=lambda item: default_convert(make(item)),  # type: ignore[no-untyped-call]
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator(),
    )


def restore(network: nn.Module, checkpoint: Path) -> int:
    """Load a checkpoint, and give the number of steps that it holds."""
    with np.load(checkpoint) as saved:
        network.load_state_dict({name: torch.from_numpy(saved[name]) for name in network.state_dict()})
        return int(saved["step"])


def predict(network: Any, layout: Layout, batches: Iterable[Array | Tensor]) -> Array:
    """Run a network on batches of inputs, and return its outputs in the form of targets."""
    network.to(_DEVICE, memory_format=torch.channels_last).eval()
    with torch.inference_mode():
        outputs = [network.last(_embedding(network, torch.as_tensor(batch).to(_DEVICE))) for batch in batches]
    return layout.predictions(torch.cat(outputs).cpu())


def _embedding(network: Any, inputs: Tensor) -> Tensor:
    # Without hardware for bfloat16 it is far slower than float32. The last layer needs more digits than it has.
    with torch.autocast(_DEVICE.type, torch.bfloat16, enabled=inputs.is_cuda or torch.cpu._is_avx512_bf16_supported()):
        embedding: Tensor = network.embedding(inputs).float()
    return embedding


def _as_matrix(weights: Any) -> Any:
    return weights.permute(0, 2, 3, 1).flatten(1) if weights.ndim == 4 else weights
