"""`--method conv`: from labelled faces to the arrays that the network is tuned on."""

from dataclasses import replace

from mien.datasets import LabelledFaces
from mien.models.model import Model
from mien.training.conv.fine_tune import fine_tune_action_units, fine_tune_expression
from mien.training.labels import subjects_of, with_expressions, with_units
from mien.training.options import ActionUnitOptions, ExpressionOptions


def tune_expression(data: LabelledFaces, options: ExpressionOptions) -> Model:
    data, _, made = with_expressions(data, options)
    names = data.table.expression.to_numpy(str)
    model = fine_tune_expression(data.faces, names, subjects_of(data), epochs=options.epochs, seed=options.seed)
    return replace(model, made=made)


def tune_action_units(data: LabelledFaces, options: ActionUnitOptions) -> Model:
    data, units, made = with_units(data, options)
    labels = data.table[list(units)].to_numpy(float)
    grades = data.table.reindex(columns=[f"{unit}_intensity" for unit in units]).to_numpy(float)
    model = fine_tune_action_units(
        data.faces, labels, units, intensity=grades, epochs=options.epochs, seed=options.seed
    )
    return replace(model, made=made)
