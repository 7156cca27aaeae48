"""Small labelled data sets, made from one photograph."""

import cv2
import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

from mien.faces.aligned import AlignedFaces

_FACE = skimage.data.astronaut()[55:185, 160:290]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))


def crop(person=0, take=0, *, striped=False):
    """A 130x130 face crop. Each person has blotches of their own, and `striped` marks the brows and both cheeks."""
    blotches = cv2.resize(np.random.default_rng(person).normal(0, 22, (14, 14)), (130, 130))
    pixels = _FACE + blotches[..., None] + np.random.default_rng(take).normal(0, 2, _FACE.shape)
    if striped:
        pixels[20:105:6, 25:105] -= 70
    return np.roll(pixels, take % 3, axis=1).clip(0, 255).astype(np.uint8)


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def striped_study(folder, n_subjects=4, takes=3):
    """A labels table of "plain" and "striped" faces, on which AU12 is present exactly when striped."""
    rows = []
    for person in range(n_subjects):
        for striped in (False, True):
            name = "striped" if striped else "plain"
            for take in range(takes):
                path = save(crop(person, take, striped=striped), folder / f"{person}-{name}-{take}.png")
                rows.append((path.name, f"P{person}", name, f"{person}-{name}", int(striped), 0))
    pd.DataFrame(rows, columns=["path", "subject", "expression", "clip", "AU12", "AU01"]).to_csv(
        folder / "labels.csv", index=False
    )
    return folder / "labels.csv"


def whole_faces(images, landmarks):
    """Aligned faces that are wholly in view, for the models that read no patches."""
    return AlignedFaces(images, landmarks, np.ones((len(images), 49), bool), np.empty((len(images), 4, 0, 0), np.uint8))
