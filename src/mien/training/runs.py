"""What `mien train` does, from paths to a model file."""

from collections.abc import Sequence
from pathlib import Path

from mien.datasets import load_for_training
from mien.datasets.listing import tell
from mien.datasets.reading import label_files
from mien.errors import UsageError
from mien.files import refuse_overwriting
from mien.models.model import Model
from mien.models.storage import BUNDLED, load_model, model_path, save_model
from mien.outputs import OutputFile
from mien.training.labels import trainable_units
from mien.training.methods import method_of, train_model
from mien.training.options import Options

_KINDS = {"expression": "expression model", "action_units": "action-unit model", "autoencoder": "autoencoder model"}


def run_training(
    paths: Sequence[Path], output: Path, options: Options, *, cropped: bool, split: list[str] | None, force: bool
) -> None:
    """Read and check the labelled data, train on it, and write the model, telling the user of each step."""
    file = model_output(output, options.task, paths, options.borrowed_models(), force=force)
    for name in options.borrowed_models():  # before the faces are aligned, so that a wrong name costs no time
        load_model(name)
    data = load_for_training(paths, options.task, cropped=cropped, split=split, jobs=options.jobs)
    refuse_overwriting(output, data.table.path.unique())
    skipped = trainable_units(data.table)[1] if options.task == "action_units" else {}
    _tell_skipped(skipped)
    model = train_model(data, options)
    _tell_skipped({unit: reason for unit, reason in model.made.get("skipped", {}).items() if unit not in skipped})
    if "out_of_bag_accuracy" in model.made:
        scope = "" if data.table.has_subject.all() else " (too high if one person has several pictures and no subject)"
        tell(f"Out-of-bag accuracy: {model.made['out_of_bag_accuracy']:.1%}{scope}. `mien evaluate` gives the rest.")
    elif options.task == "expression" and method_of(options).out_of_bag:
        tell(
            "The probabilities are not calibrated: that takes two subjects in every class, and --subject-share below 1."
        )
    write_model(model, file)


def _tell_skipped(reasons: dict[str, str]) -> None:
    for unit, reason in reasons.items():
        tell(f"Skipped {unit}: it has {reason}.")


def model_output(
    path: Path, trained_for: str, data: Sequence[Path] = (), models: Sequence[str] = (), *, force: bool
) -> OutputFile:
    """Check that a model may be written to `path`. `trained_for` is a task or "autoencoder".

    It replaces only a model that was trained for the same, and never the `data` or `models` that it is made from.
    """
    if str(path) in (*BUNDLED, "retrain"):
        raise UsageError(f"{path}: would be taken for mien's own name; give {path}.mien")
    return OutputFile(path, _KINDS[trained_for], inputs=[*label_files(data), *map(model_path, models)], force=force)


def write_model(model: Model, output: OutputFile) -> None:
    with output.written() as partial:
        save_model(model, partial)
    path = output.path
    tell(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). Use it with `mien analyze --model {path}`.")
