"""What each `mien train` command does, from paths to a model file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mien.batch.inputs import find_inputs
from mien.datasets import align_labels, load_for_training, read_labels
from mien.datasets.listing import tell_on_standard_error as tell
from mien.datasets.names import HELD_OUT_SPLITS
from mien.datasets.reading import label_files, table_in
from mien.errors import UsageError
from mien.files import refuse_overwriting
from mien.media.kinds import is_media
from mien.media.video import Video
from mien.models.model import Model
from mien.models.stages import Confidence
from mien.models.storage import BUNDLED, load_model, model_path, save_model
from mien.outputs import OutputFile
from mien.papers.models.autoencoder import Autoencoder
from mien.papers.training.action_units import lep_experts, train_action_units
from mien.papers.training.autoencoder import train_autoencoder
from mien.papers.training.expression import train_expression
from mien.training.labels import described_data, trainable_units
from mien.training.options import ActionUnitOptions, AutoencoderOptions, ExpressionOptions, ForestOptions

_FRAMES_A_SECOND, _MAX_FRAMES_A_VIDEO = 5, 2000


def run_expression(
    paths: Sequence[Path],
    output: Path,
    options: ExpressionOptions,
    *,
    cropped: bool,
    split: list[str] | None,
    force: bool,
) -> None:
    file = model_output(output, paths, [options.autoencoder], force=force)
    confidence = _copied_confidence(options)
    data = load_for_training(paths, "expression", cropped=cropped, split=split, jobs=options.jobs)
    refuse_overwriting(output, data.table.path.unique())
    model = train_expression(data, options, confidence=confidence)
    if "out_of_bag_accuracy" in model.made:
        scope = "" if data.table.has_subject.all() else " (too high if one person has several pictures and no subject)"
        tell(f"Out-of-bag accuracy: {model.made['out_of_bag_accuracy']:.1%}{scope}. `mien evaluate` gives the rest.")
    elif options.method != "conv":
        tell(
            "The probabilities are not calibrated: that takes two subjects in every class, and --subject-share below 1."
        )
    _save(model, file)


def run_action_units(
    paths: Sequence[Path],
    output: Path,
    options: ActionUnitOptions,
    *,
    cropped: bool,
    split: list[str] | None,
    force: bool,
) -> None:
    file = model_output(output, paths, [options.autoencoder, *options.leps], force=force)
    confidence, experts = (
        _copied_confidence(options),
        lep_experts(options) if options.method.startswith("lep-") else None,
    )
    data = load_for_training(paths, "action_units", cropped=cropped, split=split, jobs=options.jobs)
    refuse_overwriting(output, data.table.path.unique())
    for unit, reason in trainable_units(data.table)[1].items():
        tell(f"Skipped {unit}: it has {reason}.")
    _save(train_action_units(data, options, experts=experts, confidence=confidence), file)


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
    file = model_output(output, paths, [model], force=force)
    base = load_model(model)
    start = base.confidence if tune and isinstance(base.confidence, Autoencoder) else None
    if tune and start is None:
        raise UsageError(f"--tune: {model} has no autoencoder; give --model forest, or a forest that you trained")
    data = align_labels(pd.concat([_unlabelled(path, cropped) for path in paths]), jobs=options.jobs)
    refuse_overwriting(output, data.table.path.unique())
    tell(f"{len(data):,} faces; {len(data.missed):,} pictures gave none.")
    made = {"tuned": tune, **options.described(), "data": described_data(data.table)}
    confidence = train_autoencoder(data, options, start=start)
    _save(replace(base, confidence=confidence, made={**base.made, "autoencoder": made}), file)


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


def _copied_confidence(options: ForestOptions) -> Confidence | None:
    """Read before the faces are aligned, so that a wrong name costs no time."""
    copies = options.autoencoder != "retrain" and getattr(options, "method", None) != "conv"
    return load_model(options.autoencoder).confidence if copies else None


def model_output(path: Path, data: Sequence[Path] = (), models: Sequence[str] = (), *, force: bool) -> OutputFile:
    if str(path) in (*BUNDLED, "retrain"):
        raise UsageError(f"{path}: would be taken for mien's own name; give {path}.mien")
    return OutputFile(path, "model", inputs=[*label_files(data), *map(model_path, models)], force=force)


def _save(model: Model, output: OutputFile) -> None:
    with output.written() as partial:
        save_model(model, partial)
    path = output.path
    tell(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). Use it with `mien analyze --model {path}`.")
