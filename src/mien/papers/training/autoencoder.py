"""Training the autoencoder on clear faces, and calibrating its errors on subjects that it never saw."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.errors import DataError
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import FACE_SIZE
from mien.models.face_mesh.crop import MESH_FACE, faces_from_images, mesh_images, mesh_landmarks
from mien.models.model_set import load_models
from mien.models.stages import Confidence
from mien.papers.features.channels import point_descriptors
from mien.papers.models.autoencoder import GROUPS, Autoencoder, TiedLayer, excess
from mien.papers.training.denoising import LayerFit
from mien.progress import with_progress
from mien.training.labels import subjects_of
from mien.training.options import AutoencoderOptions, PaperOptions

MIN_FACES = 10
_BATCH = 64
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.2, 1500
_SMALLEST_SCALE = 0.3
# In units of log error: a few faces can be far more alike than the next ones will be.
_MIN_SPREAD = 0.25
_LOG_ODDS_PER_SPREAD = 3.0


def chosen_confidence(data: LabelledFaces, options: PaperOptions) -> Confidence:
    """Return the confidence stage that `options.autoencoder` asks for: another model's, or one trained on `data`."""
    if options.autoencoder == "retrain":
        return train_autoencoder(data, options)
    return load_models(options.autoencoder).confidence


def train_autoencoder(
    data: LabelledFaces, options: AutoencoderOptions | None = None, *, start: Autoencoder | None = None
) -> Autoencoder:
    """Learn what these faces look like, from nothing or from `start`. They must be uncovered, and need no labels."""
    options = options or AutoencoderOptions()
    if len(data) < MIN_FACES:
        raise DataError(f"the autoencoder needs at least {MIN_FACES} clear faces, and the data has {len(data)}")
    data.prepare(MESH_FACE)
    rng = np.random.default_rng(options.seed)
    held_out = _held_out(data, rng)
    # One thread, because a threaded matrix product may round differently.
    with threadpool_limits(1):
        autoencoder = _fit(data[~held_out], options, start, rng)
    return _calibrated(autoencoder, data[held_out], options.false_alarms, rng)


def _calibrated(
    autoencoder: Autoencoder, clear: LabelledFaces, false_alarms: float, rng: np.random.Generator
) -> Autoencoder:
    errors = np.concatenate([autoencoder.log_errors(faces) for faces in _examples(clear, _MAX_HELD_OUT, rng)])
    usual = errors.mean(axis=0)
    excesses = excess(errors - usual)
    spread = np.maximum(excesses.std(axis=0), _MIN_SPREAD)
    # Few subjects may all happen to be easy ones, so the limit is raised by two standard errors of their mean.
    limits = np.quantile(excesses, 1 - false_alarms, axis=0) + 2 * spread / len(set(subjects_of(clear))) ** 0.5
    return replace(autoencoder, usual=usual, limits=limits.astype(np.float32), slopes=_LOG_ODDS_PER_SPREAD / spread)


def _held_out(data: LabelledFaces, rng: np.random.Generator) -> Array:
    """Mark the faces to calibrate on, as (n,) bool: those of some subjects, or the last faces of the only one."""
    names, subjects = np.unique(subjects_of(data), return_inverse=True)
    if len(names) == 1:
        return np.arange(len(data)) >= (1 - _HELD_OUT_SHARE) * len(data)
    return np.isin(subjects, rng.permutation(len(names))[: min(math.ceil(_HELD_OUT_SHARE * len(names)), _MAX_HELD_OUT)])


def _fit(
    data: LabelledFaces, options: AutoencoderOptions, start: Autoencoder | None, rng: np.random.Generator
) -> Autoencoder:
    window = options.window if start is None else start.window

    def fit_layers(task: str, inputs: Callable[[Array], list[Array]], starts: list[int | TiedLayer]) -> list[TiedLayer]:
        fits: list[LayerFit] = []
        n_steps = math.ceil(options.autoencoder_examples / _BATCH)
        for step, faces in enumerate(with_progress(_examples(data, options.autoencoder_examples, rng), task, n_steps)):
            batches = inputs(point_descriptors(faces, window))
            fits = fits or [LayerFit(*pair, options, rng) for pair in zip(batches, starts, strict=True)]
            for fit, batch in zip(fits, batches, strict=True):
                fit.step(batch, 1 - step / n_steps)
        return [fit.layer() for fit in fits]

    def codes_by_part(descriptors: Array) -> list[Array]:
        codes = points.encode(descriptors)
        return [codes[:, group].reshape(len(codes), 1, -1) for group in GROUPS]

    (points,) = fit_layers("Learning points", lambda seen: [seen], [start.points if start else options.point_units])
    part_starts = start.parts if start else [options.part_units * len(group) for group in GROUPS]
    parts = fit_layers("Learning parts", codes_by_part, list(part_starts))
    return Autoencoder(window, points, tuple(parts), *np.zeros((3, len(POINTS)), np.float32))


def _examples(data: LabelledFaces, n_examples: int, rng: np.random.Generator) -> Iterator[AlignedFaces]:
    """Yield batches of faces in which each data set, and each expression within it, is equally likely."""
    kinds = data.table[["dataset", "expression"]].astype(object).fillna("")
    by_dataset = kinds.groupby("dataset").expression
    weights = 1 / (by_dataset.transform("nunique") * kinds.groupby(list(kinds)).expression.transform("size")).to_numpy()
    rows = rng.choice(len(data), n_examples, p=weights / weights.sum())
    for number, first in enumerate(range(0, n_examples, _BATCH)):
        faces = data.stored[rows[first : first + _BATCH]].aligned()
        faces = faces_from_images(
            np.array([_degraded(image, rng) for image in mesh_images(faces)]), mesh_landmarks(faces)
        )
        yield faces.mirrored() if number % 2 else faces


def _degraded(image: Array, rng: np.random.Generator) -> Array:
    """Half the time, make a face smaller, duller and noisier, so that such faces are not taken for hidden."""
    if rng.random() < 0.5:
        return image
    side = round(FACE_SIZE * rng.uniform(_SMALLEST_SCALE, 1))
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) * np.float32(rng.uniform(0.5, 1))
    small += rng.standard_normal(small.shape, np.float32) * np.float32(rng.uniform(0, 2))
    return np.asarray(cv2.resize(small, (FACE_SIZE, FACE_SIZE)).clip(0, 255).round().astype(np.uint8))
