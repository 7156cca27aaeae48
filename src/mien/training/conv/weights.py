"""The bundled eye and mouth networks before they were rounded to 8 bits, which is what fine-tuning starts from."""

from pathlib import Path

import numpy as np
import torch

from mien.geometry.patches import PART_SIZE
from mien.models.storage import BUNDLED
from mien.training.conv.network import PLANES, PatchNetwork

WEIGHTS = BUNDLED["default"].with_name("default-weights.npz")


def save_weights(eye: PatchNetwork, mouth: PatchNetwork, path: Path) -> None:
    """Write both networks' weights as `WEIGHTS` holds them. Half precision is enough for the large arrays."""
    arrays = {
        f"{part}.{name}": (values.half() if values.ndim > 1 else values).cpu().numpy()
        for part, network in (("eye", eye), ("mouth", mouth))
        for name, values in network.state_dict().items()
        if not name.startswith("last.")
    }
    np.savez_compressed(path, allow_pickle=False, **arrays)


def bundled_network(part: str, n_outputs: int) -> PatchNetwork:
    """Return the bundled network for the part "eye" or "mouth", with a new last layer."""
    network = PatchNetwork(PART_SIZE, n_outputs, len(PLANES[part][0]))
    with np.load(WEIGHTS) as saved:
        own = {name.partition(".")[2]: torch.from_numpy(saved[name]) for name in saved if name.startswith(part)}
    network.load_state_dict(network.state_dict() | own)
    return network
