"""Near copies of one photograph, which must stay on one side of a split when nothing says who is in them."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.models.face_mesh.crop import mesh_images

# On FER2013, pairs above this are copies, and those a little below it are mostly different people.
MIN_CORRELATION = 0.85
_INNER_FACE = np.s_[16:112, 24:104]
_THUMBNAIL = (20, 24)
_BLOCK = 1024


def near_copy_groups(faces: AlignedFaces, *, of_first: int | None = None) -> Array:
    """Return (n,) group numbers, equal for copies, which may be mirrored, rescaled, recropped or differently exposed.

    With `of_first`, only copies of that many faces are looked for. The faces are compared as the mesh aligns them,
    which is what `MIN_CORRELATION` was chosen on.
    """
    details = np.array([_detail(image) for image in mesh_images(faces)], np.float32).reshape(-1, *_THUMBNAIL[::-1])
    # A mirror keeps the even part and negates the odd part, so one product of each serves both ways round.
    half = _THUMBNAIL[0] // 2
    left, right = details[:, :, :half], details[:, :, : half - 1 : -1]
    even, odd = (part.reshape(len(faces), half * _THUMBNAIL[1]) * 0.5**0.5 for part in (left + right, left - right))
    pairs = [np.empty((0, 2), int)]
    for top in range(0, len(faces) if of_first is None else of_first, _BLOCK):
        rows = slice(top, top + _BLOCK)
        for start in range(top, len(faces), _BLOCK):
            columns = slice(start, start + _BLOCK)
            correlation = even[rows] @ even[columns].T + np.abs(odd[rows] @ odd[columns].T)
            pairs.append(np.argwhere(correlation > MIN_CORRELATION) + np.array([top, start]))
    links = np.concatenate(pairs)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(faces), len(faces)))
    return np.asarray(connected_components(graph, directed=False)[1])


def _detail(image: Array) -> Array:
    """Return a thumbnail of the inner face without its lighting, as a vector of length 1."""
    small = cv2.resize(image[_INNER_FACE], _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2)
    return np.asarray(detail / max(float(np.linalg.norm(detail)), 1.0))
