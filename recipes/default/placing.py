"""Run the head network on every photo, so that the other networks learn from crops that are placed as in use."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mien.faces.aligned import AlignedFaces
from mien.faces.crops import LocatedFaces
from mien.faces.fits import head_square, settled
from mien.geometry.patches import as_places
from mien.media.picture import ArrayPicture
from mien.models.storage import load_model
from recipes.default.photos import Photos

HEAD_FILE, PLACES_FILE = "head.mien", "places.npz"


def place(work: Path) -> None:
    """Save the rough landmarks and the angles that the head network in `work` gives each photo."""
    photos, locator = Photos.load(work), load_model(work / HEAD_FILE).locator
    starts = zip(photos.pictures, as_places(photos.landmarks), strict=True)
    fits = [settled(locator, ArrayPicture(picture), head_square(places)) for picture, places in starts]
    landmarks, angles = np.float32([fit.landmarks for fit in fits]), np.float32([fit.pose[:2] for fit in fits])
    np.savez(work / PLACES_FILE, landmarks=landmarks, angles=angles)


def placed(work: Path, *more: str) -> Photos:
    """Return `Photos.load(work, *more)` with what `place` saved. Blends keep their landmarks, and have no angles."""
    photos = Photos.load(work, *more)
    rough, angles = as_places(photos.landmarks), np.full((len(photos.table), 2), np.nan, np.float32)
    with np.load(work / PLACES_FILE) as saved:
        count = len(saved["angles"])
        rough[:count], angles[:count] = as_places(saved["landmarks"]), saved["angles"]
    return replace(photos, rough_landmarks=rough, head_angles=angles)


def aligned(photos: Photos, rows: np.ndarray) -> AlignedFaces:
    """Return these rows of placed photos as a model takes them."""
    pictures, places = [ArrayPicture(photos.pictures[row]) for row in rows], photos.rough_landmarks[rows]
    located = LocatedFaces(pictures, np.stack([places.real, places.imag], axis=2), detections=[None] * len(rows))
    return AlignedFaces.from_pictures(located, photos.head_angles[rows])
