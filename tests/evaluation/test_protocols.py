import numpy as np
import pandas as pd
import pytest

from mien.errors import DataError, UsageError
from mien.evaluation.protocols import held_out_rows, own_folds, subject_folds


@pytest.mark.parametrize("n_folds", [2, 5, 99, None])
def test_each_face_is_scored_once_and_never_with_its_subject_in_training(n_folds):
    subjects = np.random.default_rng(n_folds or 0).integers(12, size=200).astype(str)
    folds = subject_folds(subjects, n_folds)
    assert len(folds) == min(n_folds or 12, 12)
    assert (np.sum([fold.test for fold in folds], axis=0) == 1).all()
    assert not any(set(subjects[fold.train]) & set(subjects[fold.test]) for fold in folds)


def test_one_subject_cannot_be_split():
    with pytest.raises(DataError, match="one subject"):
        subject_folds(np.array(["a", "a"]), 2)


def sides(split=None, **columns):
    folds = own_folds(pd.DataFrame({"dataset": "d", "split": columns.pop("splits"), **columns}), split)
    return [tuple(np.flatnonzero(mask).tolist() for mask in fold) for fold in folds]


def test_the_datas_own_splits():
    three = ["train", "validation", "test"]
    assert sides(splits=three) == [([0], [2])]
    assert sides(["PublicTest"], splits=three) == [([0], [1])]
    assert sides(splits=["train", "test", None], dataset=["d", "d", "extra"]) == [([0, 2], [1])]
    assert sides(splits=["set1", "set2"]) == [([1], [0]), ([0], [1])]
    assert sides(splits=three[:2], fold=three[:2]) == [([1], [0]), ([0], [1])]
    assert sides(["val"], splits=three[:2], fold=three[:2]) == [([0], [1])]
    with pytest.raises(UsageError, match="needs a 'split'"):
        sides(splits=[None, None])


def test_a_model_is_scored_on_each_data_sets_most_held_out_rows():
    splits = ["train", "validation", "test", "train", "validation", None]
    table = pd.DataFrame({"dataset": [*"aaabbc"], "split": splits})
    assert np.flatnonzero(held_out_rows(table)).tolist() == [2, 4, 5]
