"""What earlier releases stored still opens, and gives what it gave then. Release 0.1.0's files are at the top."""

import io
import shutil
from pathlib import Path

import cv2
import pandas as pd
import pytest
from commands import mien

from mien import read_table

HERE = Path(__file__).parent
# What each model was trained for. The rest it borrows from `default`, which may change.
OWN_OUTPUTS = {
    "forest": ["plain", "striped"],
    "conv": ["plain", "striped"],
    "forest-units": ["AU12", "AU24"],
    "region-net": ["AU12", "AU24"],
    "conv-units": ["AU12", "AU12_intensity", "AU24"],
    "0.2.0/heads": ["glad", "glum"],
    "0.2.0/heads-units": ["AU16", "AU16_intensity", "AU44", "AU44_right", "AU44_left"],
}
TABLES = [
    *("clip.csv", "clip.parquet", "own-classes.csv"),
    *("0.2.0/clip.csv", "0.2.0/baseline.csv", "0.2.0/baseline.parquet", "0.2.0/own-classes.csv"),
]
MEAN_CHANGE = 0.02


def printed(*arguments):
    status, output, errors = mien(*arguments)
    assert status == 0, errors
    return pd.read_csv(io.StringIO(output))


@pytest.mark.parametrize("name", OWN_OUTPUTS)
def test_a_model_gives_its_own_outputs_as_it_did(name):
    model = HERE / f"{name}.mien"
    options = "--cropped", "--keep-hidden", "--jobs", 1, "--model", model
    # OpenCV 5.0 samples a little differently from later ones, which moved these scores in their own releases too.
    is_apart = name in ("conv-units", "0.2.0/heads-units") and cv2.__version__.startswith("5.0.")
    expected = model.parent / ("expected/opencv-5.0" if is_apart else "expected") / f"{model.stem}.csv"
    now, then = printed("analyze", model.parent / "faces", *options), pd.read_csv(expected)
    now, then = now[OWN_OUTPUTS[name]], then[OWN_OUTPUTS[name]]
    assert (then.std() > MEAN_CHANGE).all()  # saturated scores would hide a change
    assert ((now - then).abs().mean(skipna=False) < MEAN_CHANGE).all()


@pytest.mark.parametrize("name", TABLES)
def test_a_table_opens_with_every_value(name):
    stored = (pd.read_parquet if name.endswith(".parquet") else pd.read_csv)(HERE / name)
    table = read_table(HERE / name)
    numbers = stored.select_dtypes("number").columns
    pd.testing.assert_frame_equal(table[numbers].astype(float), stored[numbers].astype(float), atol=1e-4)
    for column in stored.columns.difference(numbers):
        assert table[column].astype(object).fillna("").tolist() == stored[column].astype(object).fillna("").tolist()


@pytest.mark.parametrize("with_record", [True, False])
@pytest.mark.parametrize("command", ["events", "summary"])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_events_and_the_summary_that_it_gave(name, command, with_record, tmp_path):
    stored = HERE / name
    now = printed(command, stored if with_record else shutil.copy(stored, tmp_path))
    # Only the record says how sure a partly hidden face's class must be, which decides one stretch of this table.
    folder = "expected/without-record" if name == "0.2.0/baseline.csv" and not with_record else "expected"
    then = pd.read_csv(stored.parent / folder / f"{stored.name}.{command}.csv")
    if command == "events":  # later releases find more kinds
        now = now[now.kind.isin(then.kind)].reset_index(drop=True)
    # Later releases give an asymmetry only for a clear action. Where they give one, it is the same.
    for column in then.filter(regex="asymmetry$"):
        then[column] = then[column].where(now[column].notna())
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, atol=1e-3)


@pytest.mark.parametrize("command", ["events", "summary"])
def test_a_clear_action_still_has_an_asymmetry_to_compare(command):
    assert printed(command, HERE / "0.2.0/clip.csv").filter(regex="asymmetry$").notna().any(axis=None)
