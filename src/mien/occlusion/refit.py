"""Landmarks fitted again after covering, as in the first paper. The fit is told nothing of the clean face."""

import hashlib

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.labelled import LabelledFaces, align_labels
from mien.faces.aligned import AlignedFaces, align
from mien.faces.finder import FaceFinder
from mien.geometry.mesh import MEAN_SHAPE
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture, Picture
from mien.occlusion.covers import Occluder, paint


def refit(finder: FaceFinder, image: Array) -> tuple[AlignedFaces, Similarity]:
    """Fit and align a painted aligned face afresh. The transform takes `image`'s pixels to the new face's."""
    picture = ArrayPicture(image)
    landmarks = finder.fit_crop(picture).landmarks
    face = align(picture, landmarks)
    return face, Similarity.fit(landmarks[:, :2], face.landmarks[0])


def occlude(data: LabelledFaces, occluder: Occluder, *, seed: int = 0, jobs: int | None = None) -> LabelledFaces:
    """Cover each face in its own picture, then search for it again. Those that are lost are added to `missed`."""
    landmarks = data.picture_landmarks
    # A face's cover depends on the face alone, so that choosing other rows, or moving the files, changes nothing.
    seeds = [_number(np.rint(points).tobytes(), seed) for points in landmarks]

    def cover(position: int, picture: Picture) -> Picture:
        rng = np.random.default_rng(seeds[position])
        return ArrayPicture(paint(picture.rgb(), occluder.cover(landmarks[position], rng)))

    sample = occluder.cover(MEAN_SHAPE, np.random.default_rng(0))
    looks = _number(b"".join(part.tobytes() for part in (*occluder.cut_outs, sample.rgba, sample.matrix.round(2))), 0)
    ids = [f"{occluder.kind} {looks} {face_seed}" for face_seed in seeds]
    covered = align_labels(data.table, jobs=jobs, alter=cover, alteration_ids=ids)
    return LabelledFaces(covered.table, pd.concat([data.missed, covered.missed]), covered.stored)


def _number(content: bytes, seed: int) -> int:
    return int.from_bytes(hashlib.blake2b(content + str(seed).encode(), digest_size=8).digest())
