import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from results_tables import absent, at_rest, during
from scipy.spatial.transform import Rotation

from mien.faces.pose import head_pose
from mien.geometry.mesh import MEAN_SHAPE_3D
from mien.results.schema import LANDMARKS
from mien.tables.exports import OPENFACE_COLUMNS, convert, openface_rotation
from mien.tables.writing import TableWriter


def printed(format, **options):
    """Three frames: a smile with closed eyes, a near smile, and no face."""
    table = during(at_rest(3, 1), 0, 1, AU12=0.5, AU12_intensity=1, AU43=0.9, yaw=10, pitch=0, roll=0)
    during(table, 1, 2, AU12=0.4999, AU12_intensity=0.9999, AU04=np.nan, AU04_intensity=np.nan, pitch=10, roll=20)
    points = pd.DataFrame([np.arange(136.0)] * 2 + [[np.nan] * 136], columns=LANDMARKS.members)
    text = io.BytesIO()
    TableWriter(text).write(convert(pa.Table.from_pandas(absent(table, 2, 3).join(points)), format, **options))
    return text.getvalue().decode()


def test_openface_has_its_714_columns_in_their_places():
    places = {"gaze_0_x": 6, "eye_lmk_x_0": 14, "eye_lmk_X_0": 126, "pose_Tx": 294, "x_0": 300, "X_0": 436}
    places |= {"p_scale": 640, "p_0": 646, "AU01_r": 680, "AU01_c": 697, "AU45_c": 714}
    header = printed("openface").splitlines()[0].split(",")
    assert {name: header.index(name) + 1 for name in places} == places
    assert len(header) == 714
    assert printed("openface", several_sources=True).splitlines()[0].split(",") == [*header, "source"]


def test_openface_values_have_its_numbering_decimals_and_units():
    table = pd.read_csv(io.StringIO(printed("openface")), dtype=str, keep_default_na=False, quoting=3)
    expected = {
        "frame": ["1", "2", "3"],
        "face_id": ["0", "0", "0"],
        "timestamp": ["0.000", "1.000", "2.000"],
        "confidence": ["1.00", "1.00", "0.00"],
        "success": ["1", "1", "0"],
        "y_0": ["68.0", "68.0", ""],
        "AU12_c": ["1.00", "0.00", ""],
        "AU12_r": ["1.00", "0.99", ""],
        "AU04_c": ["0.00", "", ""],
        "AU45_c": ["1.00", "0.00", ""],
        "AU28_c": ["", "", ""],
        "gaze_0_x": ["", "", ""],
    }
    assert table[list(expected)].to_dict("list") == expected
    assert list(table.loc[0, ["pose_Rx", "pose_Ry", "pose_Rz"]]) == ["0.000", "-0.175", "0.000"]


def test_openface_angles_compose_to_the_heads_rotation():
    angles = np.random.default_rng(0).uniform(-0.8, 0.8, (20, 3))
    heads = MEAN_SHAPE_3D @ Rotation.from_euler("XYZ", angles).as_matrix().transpose(0, 2, 1)
    assert openface_rotation(head_pose(heads)) == approx(angles, abs=1e-4)


@pytest.mark.shared
def test_columns_and_signs_agree_with_a_real_openface_table(data):
    real = pd.read_csv(data / "formats" / "OpenFace_Test.csv", skipinitialspace=True)
    assert [name for name in OPENFACE_COLUMNS if name in real] == list(real)
    heads = np.stack([real[[f"{axis}_{n}" for n in range(68)]] for axis in "XYZ"], axis=-1)
    for ours, name in zip(openface_rotation(head_pose(heads)).T, ("pose_Rx", "pose_Ry", "pose_Rz"), strict=True):
        assert np.corrcoef(ours, real[name])[0, 1] > 0.7


def test_py_feat_has_its_names_and_signs_and_no_other_column_names_an_au():
    table = pd.read_csv(io.StringIO(printed("py-feat")))
    assert len([name for name in table if "AU" in name]) == 20
    assert table.AU11.isna().all()
    assert (table.Yaw[0], table.Pitch[1], table.Roll[1]) == approx(np.radians([-10, 10, -20]), abs=1e-4)
    assert list(table.loc[1, ["input", "frame", "approx_time", "Identity"]]) == ["clip.mp4", 1, "00:01", "Person_0"]
    assert table.loc[2, ["FaceRectX", "FaceScore", "AU12", "happiness"]].isna().all()
