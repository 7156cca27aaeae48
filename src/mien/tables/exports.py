"""Converting a table to the columns, units and signs of OpenFace or py-feat. What mien does not measure is null."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from mien.arrays import Array
from mien.geometry.mesh import MEAN_SHAPE_3D
from mien.results.schema import BOX, EYES_SHUT, GAZE, LANDMARKS, PART_COLUMNS, POSE, PRESENT_FROM


def _numbered(prefixes: Iterable[str], count: int) -> list[str]:
    return [f"{prefix}_{number}" for prefix in prefixes for number in range(count)]


_OPENFACE_UNITS = [f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)]
OPENFACE_COLUMNS = (
    *("frame", "face_id", "timestamp", "confidence", "success"),
    *(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"),
    *("gaze_angle_x", "gaze_angle_y"),
    *_numbered((f"eye_lmk_{axis}" for axis in "xyXYZ"), 56),
    *(f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"),
    *_numbered("xyXYZ", 68),
    *("p_scale", "p_rx", "p_ry", "p_rz", "p_tx", "p_ty"),
    *_numbered("p", 34),
    *(f"{unit}_r" for unit in _OPENFACE_UNITS if unit != "AU28"),
    *(f"{unit}_c" for unit in _OPENFACE_UNITS),
)
_FEAT_BOX = ("FaceRectX", "FaceRectY", "FaceRectWidth", "FaceRectHeight")
_FEAT_SCORES = (
    *(f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, 17, 20, 23, 24, 25, 26, 28, 43)),
    *("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral"),
)
FEAT_COLUMNS = (
    *(*_FEAT_BOX, "FaceScore"),
    *LANDMARKS.members,
    *("Pitch", "Roll", "Yaw", "X", "Y", "Z"),
    *_FEAT_SCORES,
    *("gaze_pitch", "gaze_yaw", "gaze_angle"),
    *("Identity", "input", "frame", "approx_time"),
)


# The root mean square distance of the 68 landmarks from their centre, as OpenFace's own 3D landmarks have it.
_HEAD_MILLIMETRES = 60.3

Sizes = Mapping[str, tuple[int | None, int | None]]


def convert(
    table: pa.Table, format: str, *, several_sources: bool = False, sizes: Sizes | None = None, mirrored: bool = False
) -> pa.Table:
    """Convert one of mien's tables, which must have landmarks, to one of `FORMATS`.

    OpenFace's table has no column for the input, so with `several_sources` one is added last. `sizes` gives each
    source's width and height, without which the head has no position. `mirrored` says that the pixels are those of a
    mirror image, while the table's angles are already the real scene's.
    """
    if format == "openface":
        converted = _to_openface(table, sizes or {}, mirrored=mirrored)
        return converted.append_column("source", table["source"]) if several_sources else converted
    return _to_feat(table) if format == "py-feat" else table


def openface_rotation(pose: Array, position: Array | None = None) -> Array:
    """Convert (n, 3) yaw, pitch and roll in degrees to OpenFace's Rx, Ry and Rz in radians.

    Its pitch and yaw are positive the other way, and it composes Rx Ry Rz where mien composes Rz Ry Rx. mien's angles
    are from the line between the camera and the head. Given the heads' (n, 3) positions, the result is from the
    camera's axis, as OpenFace's is.
    """
    y, x, z = np.radians(pose * [-1, -1, 1]).T
    rotation = _rotation_about(2, z) @ _rotation_about(1, y) @ _rotation_about(0, x)
    if position is not None:
        rotation = _line_of_sight(position) @ rotation
    return np.column_stack(
        [
            np.arctan2(-rotation[:, 1, 2], rotation[:, 2, 2]),
            np.arcsin(rotation[:, 0, 2].clip(-1, 1)),
            np.arctan2(-rotation[:, 0, 1], rotation[:, 0, 0]),
        ]
    )


def openface_position(points: Array, rotation: Array, sizes: Array) -> Array:
    """Return the (n, 3) positions of heads, in millimetres from the camera.

    `points` are (n, 68, 2) landmarks, `rotation` is `openface_rotation` from the line of sight, and `sizes` are the
    pictures' (n, 2) widths and heights.

    As in OpenFace, the lens is guessed from the picture's size, and every head is taken to be of one size.
    """
    (sin_x, sin_y, _), (cos_x, cos_y, _) = np.sin(rotation.T), np.cos(rotation.T)
    # The camera's axis as the head sees it: across and down as one complex number, which the roll turns.
    aside = (-cos_x * sin_y + 1j * sin_x) * np.exp(-1j * rotation[:, 2])
    depth = np.column_stack([aside.real, aside.imag, cos_x * cos_y])
    shape = np.cov(MEAN_SHAPE_3D.T, bias=True)
    share_in_view = 1 - ((depth @ shape) * depth).sum(axis=1) / shape.trace()
    millimetres_a_pixel = _HEAD_MILLIMETRES * np.sqrt(share_in_view / points.var(axis=1).sum(axis=1))
    focal_length = (500 * sizes / [640, 480]).mean(axis=1)
    return np.asarray(np.column_stack([points.mean(axis=1) - sizes / 2, focal_length]) * millimetres_a_pixel[:, None])


def _rotation_about(axis: int, radians: Array) -> Array:
    """Return (n, 3, 3) rotations about the x, y or z axis."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.tile(np.eye(3), (len(radians), 1, 1))
    rotation[:, first, first] = rotation[:, second, second] = np.cos(radians)
    rotation[:, second, first], rotation[:, first, second] = np.sin(radians), -np.sin(radians)
    return rotation


def _line_of_sight(position: Array) -> Array:
    """Return the (n, 3, 3) rotations that turn the camera's axis to these positions. An unknown one is on the axis."""
    x, y, z = np.nan_to_num(position).T
    around, away = np.arctan2(y, x), np.arctan2(np.hypot(x, y), z)
    return np.asarray(_rotation_about(2, around) @ _rotation_about(1, away) @ _rotation_about(2, -around))


def _openface_gaze(table: pa.Table, position: Array) -> dict[str, tuple[Array, int]]:
    """Return OpenFace's gaze columns, each with its decimals. They are from the camera's axis, with y down."""
    yaw, pitch = _gaze(table)
    from_line_of_sight = np.column_stack([np.sin(yaw) * np.cos(pitch), -np.sin(pitch), -np.cos(yaw) * np.cos(pitch)])
    x, y, z = np.einsum("nij,nj->in", _line_of_sight(position), from_line_of_sight)
    vectors = {f"gaze_{eye}_{axis}": (values, 6) for eye in "01" for axis, values in zip("xyz", (x, y, z), strict=True)}
    return vectors | {"gaze_angle_x": (np.arctan2(x, -z), 3), "gaze_angle_y": (np.arctan2(y, -z), 3)}


def _gaze(table: pa.Table) -> Array:
    return np.radians([_numbers(table, angle.name) for angle in GAZE[:2]])


def _to_openface(table: pa.Table, sizes: Sizes, *, mirrored: bool) -> pa.Table:
    face = _numbers(table, "face")
    counts = {"frame": np.nan_to_num(_numbers(table, "frame")) + 1, "face_id": np.nan_to_num(face)}
    columns = {name: pa.array(values.astype(np.int64)) for name, values in {**counts, "success": face >= 0}.items()}
    pose = np.column_stack([_numbers(table, angle.name) for angle in POSE])
    points = np.array([_numbers(table, name) for name in LANDMARKS.members]).reshape(2, 68, len(table)).T
    pictures = np.array([sizes.get(name, (None, None)) for name in table["source"].to_pylist()], float).reshape(-1, 2)
    if mirrored:
        points[..., 0] = pictures[:, :1] - 1 - points[..., 0]
    position = openface_position(points, openface_rotation(pose), pictures)
    rotation = openface_rotation(pose, position)
    measured = {
        **_openface_gaze(table, position),
        **{f"pose_T{axis}": (values, 1) for axis, values in zip("xyz", position.T, strict=True)},
        "timestamp": (np.nan_to_num(_numbers(table, "time")), 3),
        "confidence": (np.nan_to_num(_mean_confidence(table)), 2),
        **{f"pose_R{axis}": (angles, 3) for axis, angles in zip("xyz", rotation.T, strict=True)},
        **{name: (_numbers(table, name), 1) for name in LANDMARKS.members},
    }
    for unit in _OPENFACE_UNITS:
        # A blink, frame by frame, is closed eyes.
        ours = EYES_SHUT if unit == "AU45" and unit not in table.column_names else unit
        measured[f"{unit}_c"] = (np.heaviside(_numbers(table, ours) - PRESENT_FROM, 1), 2)
        # Rounding must not lift an absent unit to 1.00.
        intensity = _numbers(table, f"{ours}_intensity")
        measured[f"{unit}_r"] = (np.where(intensity < 1, np.minimum(intensity, 0.99), intensity), 2)
    columns |= {name: _column(values.round(decimals)) for name, (values, decimals) in measured.items()}
    converted = _with_nulls(columns, OPENFACE_COLUMNS, len(table))
    # The CSV writer prints this many decimals, as OpenFace does.
    fields = [
        f.with_metadata({"decimals": str(measured[f.name][1])}) if f.name in measured else f for f in converted.schema
    ]
    return pa.Table.from_arrays(converted.columns, schema=pa.schema(fields))


def _to_feat(table: pa.Table) -> pa.Table:
    same = [name for name in (*LANDMARKS.members, *_FEAT_SCORES, "frame") if name in table.column_names]
    columns = {theirs: table[ours] for theirs, ours in zip((*_FEAT_BOX, *same), (*BOX.members, *same), strict=True)}
    # py-feat's yaw and roll are positive towards the subject's right.
    for name, sign in (("pitch", 1), ("roll", -1), ("yaw", -1)):
        columns[name.title()] = _column(np.radians(sign * _numbers(table, name)).round(4))
    yaw, pitch = _gaze(table)  # unlike the head's, these have mien's signs
    gaze = {"gaze_yaw": yaw, "gaze_pitch": pitch, "gaze_angle": np.arccos(np.cos(yaw) * np.cos(pitch))}
    columns |= {name: _column(values.round(4)) for name, values in gaze.items()}
    faces, times = table["face"].to_pylist(), table["time"].to_pylist()
    clock = [None if time is None else "{:02}:{:02}".format(*divmod(max(int(time), 0), 60)) for time in times]
    columns |= {
        "FaceScore": _column(_mean_confidence(table).round(4)),
        "Identity": pa.array([None if face is None else f"Person_{face}" for face in faces], pa.string()),
        "input": table["source"],
        "approx_time": pa.array(clock, pa.string()),
    }
    return _with_nulls(columns, FEAT_COLUMNS, len(table))


def _mean_confidence(table: pa.Table) -> Array:
    """Return the mean confidence of the face's four parts, which stands in for the other tools' face score."""
    return np.asarray(np.mean([_numbers(table, name) for name in PART_COLUMNS], axis=0))


def _numbers(table: pa.Table, name: str) -> Array:
    """Return a column as floats, with NaN for nulls, and all NaN if the table lacks it."""
    if table.schema.get_field_index(name) < 0:
        return np.full(len(table), np.nan)
    return np.asarray(table[name].to_numpy(), np.float64)


def _column(values: Array) -> pa.Array:
    return pa.array(values + 0.0, mask=np.isnan(values))  # adding turns -0 into 0


def _with_nulls(columns: Mapping[str, pa.Array], names: Iterable[str], length: int) -> pa.Table:
    empty = pa.nulls(length, pa.float64())
    return pa.table({name: columns.get(name, empty) for name in names})
