"""Training examples for the head network, which reads rough landmarks, pose and presence from a badly placed patch."""

import numpy as np

from mien.geometry.landmarks import MIRROR, POINTS
from mien.geometry.patches import within
from mien.training.conv.examples import jittered, sample_rows
from mien.training.conv.layouts import Group, Layout
from recipes.default.augmenter import Augmenter
from recipes.default.labels import POINT_STEP
from recipes.default.photos import Photos
from recipes.pose import head_pose

ANGLE_STEP = 20  # degrees
HEAD = Layout(
    [
        Group("points", 136, "distance", 0.12),
        Group("pose", 3, "distance", 1),  # yaw, pitch, and roll from the patch's own
        Group("turn", 2, "distance", 2),  # the direction from the face's right to its left, in the patch
        Group("presence", 1, "odds", 3),
    ]
)
# The mesh underestimates yaw. These are its median yaws at the angles stated for Pointing'04's training people, and the
# yaws taken as true: past 60 degrees, those people turned their heads less than stated.
_MESH_YAW, _STATED_YAW, _TRUE_YAW = (
    (0, 28, 39, 49.5, 57, 63, 80),
    (0, 30, 45, 60, 75, 90, 120),
    (0, 30, 45, 60, 67, 73, 85),
)
_DATASET_SHARES = {"fairface": 0.65, "ferplus": 0.11, "genki": 0.11, "pointing": 0.09, "grid": 0.025, "london": 0.015}
# How a patch is placed: closely, as when tracking; roughly, as by the detector; at any angle; or astray, which is
# beside the face or far off in size.
_CLOSE, _ROUGH, _TURNED, _ASTRAY = range(4)
_PLACING_SHARES = (0.5, 0.3, 0.07, 0.13)


def true_pose(photos: Photos) -> np.ndarray:
    """Return (n, 3) yaw, pitch and roll in degrees: the mesh's pose, with its yaw corrected."""
    pose, table = head_pose(photos.landmarks), photos.table
    stated = table.stated_yaw.where(table.stated_pitch.abs() <= 30).to_numpy()
    by_mesh, by_name = (
        np.sign(yaw) * np.interp(abs(yaw), knots, _TRUE_YAW)
        for yaw, knots in ((pose[:, 0], _MESH_YAW), (stated, _STATED_YAW))
    )
    pose[:, 0] = np.where(np.isnan(stated), by_mesh, by_name)
    return pose


class HeadExamples:
    """Draws batches from the well-fitted training photos, and favours turned and tilted heads."""

    def __init__(self, photos: Photos, augmenter: Augmenter) -> None:
        self._augmenter, self._pose, table = augmenter, true_pose(photos), photos.table
        is_sound = photos.is_fitted & ~((table.stated_yaw - head_pose(photos.landmarks)[:, 0]).abs() > 40)
        shares = (is_sound & table.split.eq("train")) * (
            1 + np.abs(self._pose[:, 0]) / 45 + np.abs(self._pose[:, 1]) / 30
        )
        self._cumulative_weights = np.cumsum(
            shares / shares.groupby(table.dataset).transform("sum") * table.dataset.map(_DATASET_SHARES).fillna(0)
        ).to_numpy()

    def batch(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return (count, 1, 64, 64) inputs, and (count, size) targets in the layout `HEAD`."""
        rows, placing = sample_rows(self._cumulative_weights, count, rng), rng.choice(4, count, p=_PLACING_SHARES)
        true = self._augmenter.heads[rows]
        patches = jittered(true, rng, np.where(placing == _CLOSE, 0.025, 0.075))
        turns = np.choose(placing, [0, rng.normal(0, 0.2, count), *rng.uniform(-np.pi, np.pi, (2, count))])
        patches[:, 1:] *= np.exp(1j * turns)[:, None]
        patches[placing == _ASTRAY] = _astray(patches[placing == _ASTRAY], rng)
        angle = np.degrees(np.angle(patches[:, 1]))
        direction = true[:, 1] / patches[:, 1]
        landmarks, pose = self._augmenter.landmarks[rows], self._pose[rows] - angle[:, None] * [0, 0, 1]
        pose[:, 2] = (pose[:, 2] + 180) % 360 - 180
        # Every other one is mirrored.
        patches[::2, 1] *= -1
        landmarks[::2], pose[::2], direction[::2] = (
            landmarks[::2, MIRROR],
            pose[::2] * [-1, 1, -1],
            direction[::2].conj(),
        )
        inputs, covered = self._augmenter.augmented(rows, patches, None, rng)
        is_face = (placing != _ASTRAY) & (covered[:, POINTS].mean(axis=1) < 0.9)
        direction /= abs(direction)
        points = within(patches, landmarks).reshape(count, -1) / POINT_STEP
        targets = np.column_stack([points, pose / ANGLE_STEP, direction.real, direction.imag, is_face]).astype(
            np.float32
        )
        # A face that lies far from upright in its patch only teaches which way to turn the patch.
        targets[direction.real < 0.6, : HEAD.at["turn"].start] = np.nan
        targets[~is_face, : HEAD.at["presence"].start] = np.nan
        return inputs, targets


def _astray(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move patches so that they hold no face: only a scrap of it, what is beside it, or a far wider scene."""
    zoom = np.exp(rng.uniform(-1.6, 0, len(patches)))
    away = np.where(zoom < 0.35, rng.uniform(0, 0.7, len(patches)), rng.uniform(0.3, 0.7, len(patches)) + zoom / 2.5)
    zoom[::6] = rng.uniform(3, 5, len(zoom[::6]))
    centres = patches[:, 0] + away * patches[:, 1] * np.exp(2j * np.pi * rng.random(len(patches)))
    return np.column_stack([centres, patches[:, 1:] * zoom[:, None]])
