"""Small labelled data sets, made from one photograph."""

import cv2
import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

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


def pulled(person=0, take=0, *, brows=0.0, mouth=0.0):
    """A crop whose brows are pulled up and whose mouth's corners down, by that many pixels. Nothing is covered."""
    y, x = np.mgrid[:130, :130].astype(np.float32)
    for pull, row, columns in ((brows, 33, (44, 86)), (-mouth, 89, (46, 82))):
        y += pull * sum(np.exp(-((x - column) ** 2 + (y - row) ** 2) / 150) for column in columns)
    # Fainter blotches, which no model takes for covers.
    pixels = (0.6 * _FACE + 0.4 * crop(person, take - take % 3)).astype(np.uint8)
    return cv2.remap(pixels, x + take % 3, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def pulled_study(folder, n_subjects=6):
    """Faces that are "glum" where the mouth is pulled, which is also AU16, graded by how far. AU44 is the brows."""
    rows = []
    for person in range(n_subjects):
        for take, (brows, mouth) in enumerate((brows, mouth) for brows in (0, 7) for mouth in (0, 0, 6, 10)):
            path = save(pulled(person, take, brows=brows, mouth=mouth), folder / f"{person}-{take}.png")
            rows.append((path.name, f"P{person}", "glum" if mouth else "glad", mouth / 2, int(brows > 0)))
    table = pd.DataFrame(rows, columns=["path", "subject", "expression", "AU16_intensity", "AU44"])
    return write(folder / "labels.csv", table.to_csv(index=False))


def pulled_strangers(folder):
    """Four faces of someone else: plain, with the brows pulled, and with the mouth pulled a little and far."""
    pulls = ({}, {"brows": 7}, {"mouth": 6}, {"mouth": 10})
    return [save(pulled(99, **pull), folder / f"stranger-{number}.png") for number, pull in enumerate(pulls)]
