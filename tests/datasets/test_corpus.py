import numpy as np
import pandas as pd
import pytest

from recipes import labels
from recipes.corpus import corpus_table, read_split, scored_london_people, split_by_lot


@pytest.mark.shared
def test_the_corpus_holds_only_what_may_be_bundled(data):
    table = corpus_table(data)
    assert table.dataset.value_counts().to_dict() == {"ferplus": 28_539, "genki": 2000, "london": 136}
    votes = pd.read_csv(data / "ferplus/fer2013new.csv")
    assert set(votes.Usage[table.frame[table.dataset == "ferplus"]]) == {"Training"}
    assert len(table[table.has_action_units].drop_duplicates(["dataset", "image"])) == 3071


@pytest.mark.shared
def test_no_photo_of_a_scored_london_person_is_trained_on(data):
    people, split = scored_london_people(data), read_split().set_index("image").split
    assert len(people) == 23
    assert {split[f"images/{person}_{pose}.jpg"] for person in people for pose in ("03", "08")} == {"test"}


def test_the_stored_split_is_what_the_rule_gives():
    table = read_split()
    for own in (labels.whole_face_units().assign(has_action_units=True), labels.hidden_parts()):
        table = table.merge(own.rename(columns={"source": "dataset"}), how="left")
    assert split_by_lot(table.assign(has_action_units=table.has_action_units.notna())).tolist() == table.split.tolist()


def test_a_group_has_one_split_and_keeps_it_when_others_go():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": rng.integers(2000, size=3000).astype(str), "dataset": "ferplus"})
    table = table.assign(mouth_hidden=rng.choice([0, 0, 0, 0, 1], 3000), eyes_hidden=np.nan, has_action_units=False)
    splits = split_by_lot(table)
    assert (splits.groupby(table.subject).nunique() == 1).all()
    assert (splits == "tune").mean() == pytest.approx(0.07, abs=0.02)
    kept = ~table.subject.str.endswith("7")
    assert (split_by_lot(table[kept].reset_index()).to_numpy() == splits[kept].to_numpy()).mean() > 0.99


def test_no_label_table_names_a_fairface_photo_that_is_scored_on():
    paths = labels.all_passes().path
    assert paths.str.fullmatch(r"fairface/train/\d+\.jpg|ferplus/fer\d+\.png").all()
    assert paths.str.extract(r"train/(\d+)")[0].astype(float).max() <= 35_000
