"""The training methods, by name. A method's code is imported only when it is used, so it may live in any package."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from mien.datasets import LabelledFaces
    from mien.models.model import Model
    from mien.training.options import Options


class Method(NamedTuple):
    """Its functions, as "module:name"."""

    train: str  # (faces, options) -> Model
    # Only forests have this: (clear faces, the faces to score, options) -> evaluation's Predictions.
    out_of_bag: str | None = None


_FOREST = Method("mien.papers.training.expression:train_expression", "mien.papers.out_of_bag:expressions")
_LEP_FOREST = Method("mien.papers.training.action_units:train_action_units", "mien.papers.out_of_bag:action_units")

METHODS = {
    "expression": {
        "heads": Method("mien.training.heads.expression:train_expression"),
        **dict.fromkeys(("wls-rf", "ls-rf", "rs-rf"), _FOREST),
        "conv": Method("mien.training.conv.fine_tune:tune_expression"),
    },
    "action_units": {
        "heads": Method("mien.training.heads.units:train_action_units"),
        **dict.fromkeys(("lep-mo", "lep-so"), _LEP_FOREST),
        **dict.fromkeys(("region-net", "dense-net", "region-vote"), Method(_LEP_FOREST.train)),
        "conv": Method("mien.training.conv.fine_tune:tune_action_units"),
    },
}


def method_of(options: Options) -> Method:
    return METHODS[options.task][options.method]


def train_model(data: LabelledFaces, options: Options) -> Model:
    """Train on every face that has a label, whatever its split."""
    return cast("Model", resolve_name(method_of(options).train)(data, options))
