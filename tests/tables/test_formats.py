import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from media_files import head, scene
from pytest import approx
from results_tables import absent, at_rest, during
from scipy.spatial.transform import Rotation

import mien
from mien.geometry.mesh import MEAN_SHAPE_3D
from mien.results.schema import LANDMARKS
from mien.tables.exports import OPENFACE_COLUMNS, convert, openface_position, openface_rotation
from mien.tables.writing import TableWriter
from recipes.pose import head_pose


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


def test_a_head_keeps_its_openface_rotation_wherever_it_is_in_the_picture():
    rng = np.random.default_rng(0)
    angles, places = rng.uniform(-0.5, 0.5, (20, 3)), rng.uniform([-400, -200, 600], [400, 200, 1500], (20, 3))
    # mien sees each head as a camera that is turned to look straight at it would.
    turns = Rotation.concatenate([Rotation.align_vectors([0, 0, 1], place)[0] for place in places])
    as_seen = MEAN_SHAPE_3D @ (turns * Rotation.from_euler("XYZ", angles)).as_matrix().mT
    assert openface_rotation(head_pose(as_seen), places) == approx(angles, abs=1e-4)


def faces_at(centres, **columns):
    shape = MEAN_SHAPE_3D[:, :2] - MEAN_SHAPE_3D[:, :2].mean(axis=0)
    points = pd.DataFrame([(50 * shape / shape.std() + centre).T.ravel() for centre in centres])
    return at_rest(len(centres), 1).assign(**columns).join(points.set_axis(LANDMARKS.members, axis=1))


def test_a_head_that_faces_the_lens_from_aside_is_turned_as_its_gaze_is():
    table = faces_at([(70, 240), (320, 240), (570, 240)], yaw=0, pitch=0, roll=0, gaze_yaw=0, gaze_pitch=0)
    openface = convert(pa.Table.from_pandas(table), "openface", sizes={"clip.mp4": (640, 480)}).to_pandas()
    assert list(openface.pose_Ry) == approx(np.arctan([-0.5, 0, 0.5]), abs=1e-3) == list(-openface.gaze_angle_x)


@pytest.mark.parametrize("format", ["openface", "py-feat"])
def test_a_mirrored_copy_gives_every_column_of_the_original_but_the_pixels(format):
    rng = np.random.default_rng(0)
    angles = {name: rng.uniform(-30, 30, 20) for name in ("yaw", "pitch", "roll", "gaze_yaw", "gaze_pitch")}
    original = faces_at(rng.uniform(100, 400, (20, 2)), **angles)
    copy = original.assign(**{name: 639 - original[name] for name in LANDMARKS.members[:68]})
    expected, converted = (
        convert(pa.Table.from_pandas(table), format, sizes={"clip.mp4": (640, 480)}, mirrored=table is copy)
        .to_pandas()
        .drop(columns=list(LANDMARKS.members))
        for table in (original, copy)
    )
    pd.testing.assert_frame_equal(converted, expected)


def test_a_mirrored_photo_of_a_face_aside_gives_the_originals_openface_row():
    photo = scene((head(0), 380, 40))
    original = mien.analyze(photo, format="openface")
    copy = mien.analyze(photo[:, ::-1], format="openface", mirrored=True)
    assert original.pose_Tx[0] > 100
    rows = (row.drop(columns=list(LANDMARKS.members)) for row in (copy, original))
    # The position is in hundreds of millimetres, which a rounding of the landmarks moves by tenths.
    pd.testing.assert_frame_equal(*rows, atol=0.011, rtol=0.001)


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


def test_the_heads_position_is_that_which_it_was_drawn_at():
    rng = np.random.default_rng(0)
    angles, places = rng.uniform(-0.8, 0.8, (20, 3)), rng.uniform([-200, -100, 400], [200, 100, 1500], (20, 3))
    shape = MEAN_SHAPE_3D - MEAN_SHAPE_3D.mean(axis=0)
    heads = shape * 60.3 / np.sqrt(shape.var(axis=0).sum()) @ Rotation.from_euler("XYZ", angles).as_matrix().mT
    points = 500 * (heads + places[:, None])[..., :2] / places[:, None, 2:] + [320, 240]
    assert openface_position(points, angles, np.tile([640, 480], (20, 1))) == approx(places, rel=1e-3)


@pytest.mark.shared
def test_the_heads_position_agrees_with_a_real_openface_table(data):
    real = pd.read_csv(data / "formats" / "OpenFace_Test.csv", skipinitialspace=True)
    points = np.stack([real[[f"{axis}_{n}" for n in range(68)]] for axis in "xy"], axis=-1)
    ours = openface_position(points, real.filter(like="pose_R").to_numpy(), np.tile([640, 360], (len(real), 1)))
    assert ours == approx(real.filter(like="pose_T").to_numpy(), abs=3, rel=0.05)


def test_gaze_and_the_lip_units_fill_the_other_tools_columns():
    points = (MEAN_SHAPE_3D[:, :2] - MEAN_SHAPE_3D[:, :2].mean(axis=0)).T.ravel() + np.repeat([320, 240], 68)
    table = at_rest(2, 1).assign(gaze_yaw=[20, 0], gaze_pitch=[0, 10], AU24=0.25, AU28=0.75, yaw=0, pitch=0)
    table = pa.Table.from_pandas(table.join(pd.DataFrame([points] * 2, columns=LANDMARKS.members)))
    openface = convert(table, "openface", sizes={"clip.mp4": (640, 480)}).to_pandas()
    assert openface.filter(like="gaze_angle").to_numpy() == approx(np.radians([[20, 0], [0, -10]]), abs=1e-3)
    assert list(openface.filter(like="gaze_1").iloc[0]) == approx([0.342, 0, -0.940], abs=1e-3)
    assert list(openface.loc[0, ["pose_Tx", "pose_Ty", "AU28_c"]]) == [0, 0, 1]
    # Off the camera's axis, a look into the lens points back along the line to it.
    aside = convert(table, "openface", sizes={"clip.mp4": (1280, 480)}).to_pandas()
    assert aside.gaze_angle_x[1] == approx(np.arctan(320 / 750), abs=1e-3)
    feat = convert(table, "py-feat").to_pandas()
    assert feat.filter(like="gaze").to_numpy() == approx(np.radians([[0, 20, 20], [10, 0, 10]]), abs=1e-4)
    assert (feat.AU24[0], feat.AU28[0]) == (0.25, 0.75)
    assert len(convert(table[:0], "openface")) == 0
