"""The training methods, by name.

A method's code is imported only when it is used. So `--help` stays quick, only `conv` needs PyTorch, and the papers'
methods can live in their own package.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from mien.errors import UsageError
from mien.training.options import (
    ActionUnitConvOptions,
    ActionUnitHeadOptions,
    ActionUnitOptions,
    ExpressionConvOptions,
    ExpressionHeadOptions,
    ExpressionOptions,
    Options,
    RegionOptions,
    Task,
    flag,
)

if TYPE_CHECKING:
    from mien.datasets import LabelledFaces
    from mien.models.model import Model


class Method(NamedTuple):
    """A class of options, and the functions that take it, as "module:name"."""

    options: type[Options]
    train: str  # (faces, options) -> Model
    # Only forests have this: (clear faces, the faces to score, options) -> evaluation's Predictions.
    out_of_bag: str | None = None


# In the order of preference: see `options_for`.
_METHODS = (
    Method(ExpressionHeadOptions, "mien.training.heads.expression:train_expression"),
    Method(ExpressionOptions, "mien.papers.training.expression:train_expression", "mien.papers.out_of_bag:expressions"),
    Method(ExpressionConvOptions, "mien.training.conv.fine_tune:tune_expression"),
    Method(ActionUnitHeadOptions, "mien.training.heads.units:train_action_units"),
    Method(
        ActionUnitOptions, "mien.papers.training.action_units:train_action_units", "mien.papers.out_of_bag:action_units"
    ),
    Method(RegionOptions, "mien.papers.training.regions:train_region_model"),
    Method(ActionUnitConvOptions, "mien.training.conv.fine_tune:tune_action_units"),
)
# By task, and then by the name that `--method` takes.
METHODS = {
    task: {name: method for method in _METHODS if method.options.task == task for name in method.options.methods}
    for task in ("expression", "action_units")
}
OPTION_CLASSES = tuple(method.options for method in _METHODS)


def options_for(task: Task, method: str | None = None, **given: Any) -> Options:
    """Build the options of a method from its name. Without a name, take the first method that has all those given.

    So no option at all means `heads`, and `trees` means the first forest.
    """
    methods = METHODS[task]
    if method is None:
        method = min(methods, key=lambda name: len(_not_taken(methods[name].options, given)))
    if method not in methods:
        raise UsageError(f"--method must be one of {', '.join(methods)}, not {method!r}")
    if foreign := _not_taken(methods[method].options, given):
        raise UsageError(f"{flag(foreign[0])} does not go with --method {method}")
    return methods[method].options(method=method, **given)


def method_of(options: Options) -> Method:
    return METHODS[options.task][options.method]


def train_model(data: LabelledFaces, options: Options) -> Model:
    """Train on every face that has a label, whatever its split."""
    return cast("Model", resolve_name(method_of(options).train)(data, options))


def _not_taken(kind: type[Options], given: Mapping[str, Any]) -> list[str]:
    return sorted(given.keys() - {field.name for field in fields(kind)})
