import numpy as np
import pandas as pd
import pytest

from recipes.corpus import _labels, _splits


@pytest.mark.shared
def test_the_corpus_holds_only_what_may_be_bundled(data):
    table = _labels(data)
    assert table.dataset.value_counts().to_dict() == {"ferplus": 28_681, "genki": 2000, "london": 136}
    assert set(table.split.dropna()) == {"train"}
    assert len(table[table.has_action_units].drop_duplicates(["dataset", "image"])) == 3071


def test_a_group_has_one_split_and_keeps_it_when_others_go():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": rng.integers(2000, size=3000).astype(str), "dataset": "ferplus"})
    table = table.assign(mouth_hidden=rng.choice([0, 0, 0, 0, 1], 3000), eyes_hidden=np.nan, has_action_units=False)
    splits = _splits(table)
    assert (splits.groupby(table.subject).nunique() == 1).all()
    assert (splits == "tune").mean() == pytest.approx(0.07, abs=0.02)
    kept = ~table.subject.str.endswith("7")
    assert (_splits(table[kept].reset_index()).to_numpy() == splits[kept].to_numpy()).mean() > 0.99
