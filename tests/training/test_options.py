from dataclasses import fields

import pytest
from sklearn.base import clone

from mien.errors import UsageError
from mien.training.estimators import ActionUnitClassifier, ExpressionClassifier
from mien.training.methods import METHODS, options_for
from mien.training.options import ExpressionOptions

ESTIMATORS = {"expression": ExpressionClassifier, "action_units": ActionUnitClassifier}


@pytest.mark.parametrize(
    ("task", "given", "method"),
    [
        ("expression", {"seed": 1, "jobs": 1}, "heads"),
        ("expression", {"balance": 1}, "heads"),
        ("expression", {"trees": 1000}, "wls-rf"),
        ("expression", {"trees": 5, "balance": 1}, "wls-rf"),
        ("expression", {"autoencoder": "retrain"}, "wls-rf"),
        ("action_units", {}, "heads"),
        ("action_units", {"leps": "forest"}, "lep-mo"),
        ("action_units", {"autoencoder": "default"}, "lep-mo"),
        ("action_units", {"tied": True}, "region-net"),
    ],
)
def test_with_no_method_the_first_that_has_the_given_options_is_taken(task, given, method):
    assert options_for(task, **given).method == method
    assert clone(ESTIMATORS[task](**given))._options().method == method


@pytest.mark.parametrize(
    ("task", "given"),
    [
        ("expression", {"method": "heads", "trees": 5}),
        ("expression", {"method": "wls-rf", "epochs": 2}),
        ("action_units", {"method": "region-net", "trees": 5}),
        ("action_units", {"tied": True, "trees": 5}),
    ],
)
def test_an_option_that_the_method_would_ignore_is_refused(task, given):
    with pytest.raises(UsageError, match="does not go with --method"):
        options_for(task, **given)


def test_the_forests_options_are_for_the_forests():
    assert ExpressionOptions(trees=200).method == "wls-rf"
    with pytest.raises(UsageError, match="options_for"):
        ExpressionOptions(method="heads")


def test_a_model_records_only_the_options_of_its_method():
    assert options_for("expression", jobs=2).described() == {"seed": 0, "method": "heads", "balance": 0.5}


@pytest.mark.parametrize("task", ESTIMATORS)
def test_an_estimator_takes_every_option_of_its_task(task):
    options = {field.name for method in METHODS[task].values() for field in fields(method.options)}
    assert set(ESTIMATORS[task]().get_params()) - {"cropped", "units"} == options
