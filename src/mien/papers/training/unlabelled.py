"""What `mien train autoencoder` does: a copy of a model, with confidence learned from unlabelled pictures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mien.batch.inputs import find_inputs
from mien.datasets import align_labels, read_labels
from mien.datasets.listing import tell
from mien.datasets.names import HELD_OUT_SPLITS
from mien.datasets.reading import table_in
from mien.errors import UsageError
from mien.files import refuse_overwriting
from mien.media.kinds import is_media
from mien.media.video import Video
from mien.models.storage import load_model
from mien.papers.models.autoencoder import Autoencoder
from mien.papers.training.autoencoder import train_autoencoder
from mien.training.labels import described_data
from mien.training.options import AutoencoderOptions
from mien.training.runs import model_output, write_model

_FRAMES_A_SECOND, _MAX_FRAMES_A_VIDEO = 5, 2000


def run_autoencoder(
    paths: Sequence[Path],
    output: Path,
    options: AutoencoderOptions,
    *,
    model: str,
    tune: bool,
    cropped: bool,
    force: bool,
) -> None:
    file = model_output(output, "autoencoder", paths, [model], force=force)
    base = load_model(model)
    start = base.confidence if tune and isinstance(base.confidence, Autoencoder) else None
    if tune and start is None:
        raise UsageError(f"--tune: {model} has no autoencoder; give --model forest, or a forest that you trained")
    data = align_labels(pd.concat([_unlabelled(path, cropped) for path in paths]), jobs=options.jobs)
    refuse_overwriting(output, data.table.path.unique())
    tell(f"{len(data):,} faces; {len(data.missed):,} pictures gave none.")
    made = {"tuned": tune, **options.described(), "data": described_data(data.table)}
    confidence = train_autoencoder(data, options, start=start)
    write_model(replace(base, confidence=confidence, made={**base.made, "autoencoder": made}), file)


def _unlabelled(source: Path, cropped: bool) -> pd.DataFrame:
    """A table's training rows, or every picture and some frames of every video. Each sub-folder is a subject."""
    if table_in(source) or not (source.is_dir() or is_media(source)):
        table = read_labels(source, cropped=cropped)
        return table[~table.split.isin(HELD_OUT_SPLITS)]
    rows = []
    for found in find_inputs([source]):
        frames = [0]
        if found.is_video:
            with Video(Path(found.path)) as video:
                length = round(video.duration * video.rate) or _MAX_FRAMES_A_VIDEO
                step = max(video.rate / _FRAMES_A_SECOND, length / _MAX_FRAMES_A_VIDEO, 1)
            frames = np.arange(0, length, step).astype(int).tolist()
        subject = f"{source.name}/{Path(found.place).parts[0]}"
        rows += [{"path": found.path, "origin": found.name, "frame": frame, "subject": subject} for frame in frames]
    return pd.DataFrame(rows).assign(dataset="pictures", cropped=cropped, expression=None)
