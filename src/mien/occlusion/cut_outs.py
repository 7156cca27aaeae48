"""Masks and hands with a transparent background, from a folder that the user names."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mien.arrays import Array
from mien.errors import DataError

_LONGEST_SIDE = 384


def load_cut_outs(folder: Path, word: str) -> tuple[Array, ...]:
    """Read the files that have `word` in their path, as (height, width, 4) RGBA arrays trimmed to what is opaque.

    A file is a PNG, or an .npz with an `rgba` stack. Side views, named `*_left` or `*_right`, are passed over.
    """
    folder = folder.resolve()
    files = [
        file
        for file in sorted(folder.rglob("[!.]*"))
        if file.suffix.lower() in (".png", ".npz") and not file.stem.lower().endswith(("_left", "_right"))
    ]
    # The folder's own name counts only if nothing inside says what it is: it may be "masks and hands".
    named = [file for file in files if word in str(file.relative_to(folder)).lower()]
    chosen = named or (files if word in folder.name.lower() else [])
    if not chosen:
        raise DataError(f"{folder}: holds no PNG or .npz cut-out with {word!r} in its file or folder name")
    return tuple(_trimmed(file, rgba) for file in chosen for rgba in _read(file))


def _read(file: Path) -> Array:
    try:
        if file.suffix.lower() == ".npz":
            with np.load(file) as archive:
                stack: Array = archive["rgba"]
        else:
            with Image.open(file) as image:
                image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                stack = np.asarray(image.convert("RGBA"))[None]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, Image.DecompressionBombError) as error:
        raise DataError(f"{file}: not a readable cut-out ({error})") from error
    if stack.ndim != 4 or stack.shape[3] != 4 or stack.dtype != np.uint8 or not stack.size:
        raise DataError(f"{file}: `rgba` must be uint8 of shape (n, height, width, 4), got {stack.dtype} {stack.shape}")
    return stack


def _trimmed(file: Path, rgba: Array) -> Array:
    x, y, width, height = cv2.boundingRect((rgba[..., 3] > 127).astype(np.uint8))
    if not width:
        raise DataError(f"{file}: the cut-out is wholly transparent")
    return np.ascontiguousarray(rgba[y : y + height, x : x + width])
