"""Go on training the ConvNeXt teacher of one half of the face, now on the blends and the unlabelled photos too."""

import shutil
from pathlib import Path

import torch

from mien.training.conv.descent import restore
from recipes.default import distillation, teacher
from recipes.default.convnext import ConvNext
from recipes.default.placing import placed
from recipes.default.views import VIEWS, ViewCutter
from recipes.provenance import checkpoint_path

_BLENDS_SHARE, _LABELLED_SHARE = 0.4, 0.3


def weights_name(half: str) -> str:
    """Return the name of the file that holds a finished network."""
    return f"large-{half}.npz"


def train(half: str, steps: int, batch_size: int, work: Path, inputs_digest: str) -> dict:
    """Train one half's network, save it, and return the steps that it took."""
    photos, size = placed(work, "blends"), VIEWS[half].layout.size
    targets, rarity = distillation.part_targets(half, photos, work)
    weights = distillation.sampling_weights(
        half, photos, rarity, blends_share=_BLENDS_SHARE, labelled_share=_LABELLED_SHARE
    )
    torch.manual_seed(0)
    restore(network := ConvNext(size), work / teacher.file_names(half)[1])
    checkpoint = checkpoint_path(work, f"large-{half}", inputs_digest)
    facts = ViewCutter(half, photos, batch_size).train(
        network, targets[..., :size], weights.sum(axis=1), steps, checkpoint
    )
    shutil.copyfile(checkpoint, work / weights_name(half))
    return facts
