"""`mien evaluate`. It imports its work only when it runs, so that `mien --help` is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli.options import Force
from mien.cli.train import Cropped, Data
from mien.cli.training_options import given_options, with_training_options
from mien.errors import UsageError
from mien.occlusion.kinds import OCCLUSIONS
from mien.training.methods import METHODS, OPTION_CLASSES, options_for
from mien.training.options import Options, flag

_METHODS = tuple(dict.fromkeys(name for methods in METHODS.values() for name in methods))


class Labels(StrEnum):
    expression = "expression"
    action_units = "action-units"


class Rest(StrEnum):
    auto = "auto"
    none = "none"


def _method_option(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Method", **settings)


@with_training_options(*OPTION_CLASSES)
def evaluate(
    data: Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder, or a .json file, for the report and its figures.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The model to score: default, large, forest or a file.", show_default="default")
    ] = None,
    task: Annotated[Labels | None, typer.Option(help="Score only these labels.")] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(help="Score this split; repeatable.", show_default="test, else validation, else all"),
    ] = None,
    cropped: Cropped = False,
    baseline: Annotated[
        Rest,
        typer.Option(
            help="auto scores a video's frames against each person's rest, as `mien analyze` does. "
            "none scores each frame alone, as --cropped, --occlusion and --method always do."
        ),
    ] = Rest.auto,
    occlusion: Annotated[str | None, typer.Option(help=f"Cover the scored faces: {' | '.join(OCCLUSIONS)}")] = None,
    occluders: Annotated[Path | None, typer.Option(help="A folder of mask and hand cut-outs.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
    force: Force = False,
    method: Annotated[str | None, _method_option(f"Train and score a method: {' | '.join(_METHODS)}")] = None,
    protocol: Annotated[
        str | None,
        _method_option("oob | kfold | loso | split", show_default="split if there is one, else oob or kfold"),
    ] = None,
    folds: Annotated[int | None, _method_option("Folds, for kfold.", min=2, show_default="10")] = None,
    repeats: Annotated[int | None, _method_option("Report the median over this many seeds.", min=1)] = None,
    train_faces: Annotated[int | None, _method_option("Train each fold on at most this many faces.", min=4)] = None,
    **typed: Any,
) -> None:
    """Score a model, or a training method on subjects that it never saw."""
    plan: dict[str, Any] = {"protocol": protocol, "folds": folds, "repeats": repeats, "train_faces": train_faces}
    plan = {name: value for name, value in plan.items() if value is not None}
    if folds is not None and plan.setdefault("protocol", "kfold") != "kfold":
        raise UsageError("--folds goes with --protocol kfold")
    if occluders is not None and occlusion is None:
        raise UsageError("--occluders goes with --occlusion")
    options = _options(method, model, task, plan, typed)

    from mien.datasets.reading import label_files
    from mien.evaluation.evaluate import evaluate_method, evaluate_model
    from mien.evaluation.report import report_files
    from mien.occlusion.covers import Occluder

    files = output and report_files(output, inputs=[*label_files(data), model or "default"], force=force)
    occluder = None if occlusion is None else Occluder.named(occlusion, occluders)
    common: dict[str, Any] = {"cropped": cropped, "split": split, "occluder": occluder}
    if method is None:
        common |= {"task": task and task.name, "baseline": baseline.value, "seed": options.seed, "jobs": options.jobs}
        report = evaluate_model(data, model or "default", **common)
    else:
        report = evaluate_method(data, options, **plan, **common)
    # The files come first, so that they are saved whatever becomes of the printing. If they fail, it is still printed.
    try:
        saved = report.save(files) if files else []
    finally:
        print(report.to_json() if as_json else report)
    if saved:
        typer.echo(f"Wrote {', '.join(map(str, saved))}", err=True)
    raise typer.Exit(1 if report.figures["unreadable"] else 0)


def _options(
    method: str | None, model: str | None, task: Labels | None, plan: dict[str, Any], typed: dict[str, Any]
) -> Options:
    """Return the training options that were typed, or raise a `UsageError` for those that do not go together."""
    if method is None:
        for name, value in (plan | typed).items():
            if value is not None and name not in ("seed", "jobs"):
                raise UsageError(f"{flag(name)} goes with --method; a given model is scored as it is")
        return options_for("expression", **given_options(typed))
    if model is not None:
        raise UsageError("give --model or --method, not both")
    if method not in _METHODS:
        raise UsageError(f"--method must be one of {', '.join(_METHODS)}, not {method!r}")
    if task is Labels.action_units or (task is None and method not in METHODS["expression"]):
        return options_for("action_units", method, **given_options(typed))
    return options_for("expression", method, **given_options(typed))
