"""Landmarks fitted again after covering, as in the first paper. The fit is told nothing of the clean face."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.labelled import LabelledFaces, align_labels
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import MEAN_SHAPE
from mien.media.picture import ArrayPicture, Picture
from mien.occlusion.covers import Cover, Occluder, paint


def occlude(data: LabelledFaces, occluder: Occluder, *, seed: int = 0, jobs: int | None = None) -> LabelledFaces:
    """Cover each face in its own picture, then search for it again. Those that are lost are added to `missed`."""
    landmarks = data.picture_landmarks

    def cover(position: int, picture: Picture) -> Picture:
        return ArrayPicture(paint(picture.rgb(), _cover_of(landmarks[position], occluder, seed)))

    sample = occluder.cover(MEAN_SHAPE, np.random.default_rng(0))
    looks = _number(b"".join(part.tobytes() for part in (*occluder.cut_outs, sample.rgba, sample.matrix.round(2))), 0)
    ids = [f"{occluder.kind} {looks} {_seed_of(points, seed)}" for points in landmarks]
    covered = align_labels(data.table, models=data.models, jobs=jobs, alter=cover, alteration_ids=ids)
    return replace(covered, missed=pd.concat([data.missed, covered.missed]))


def covered_points(clear: LabelledFaces, refitted: Array, occluder: Occluder, *, seed: int = 0) -> Array:
    """Return (n, 49): how opaque the cover that `occlude` puts on each of the `clear` faces is at each point.

    `refitted` holds the (n, 68, 2) landmarks that were fitted to the covered pictures, row for row with `clear`.
    """
    pairs = zip(clear.picture_landmarks, refitted, strict=True)
    opacity = [_cover_of(before, occluder, seed).opacity_at(after[POINTS]) for before, after in pairs]
    return np.reshape(opacity, (len(refitted), len(POINTS)))


def _cover_of(landmarks: Array, occluder: Occluder, seed: int) -> Cover:
    return occluder.cover(landmarks, np.random.default_rng(_seed_of(landmarks, seed)))


def _seed_of(landmarks: Array, seed: int) -> int:
    """A face's cover depends on the face alone, so that choosing other rows, or moving the files, changes nothing."""
    return _number(np.rint(landmarks).tobytes(), seed)


def _number(content: bytes, seed: int) -> int:
    return int.from_bytes(hashlib.blake2b(content + str(seed).encode(), digest_size=8).digest())
