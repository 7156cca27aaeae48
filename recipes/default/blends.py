"""Morph pairs of training faces into new ones, the *blends*, for the teachers to label.

A student memorises its teacher's outputs on the photos long before it generalises as the teacher does. Blends give it
more examples, and what the photos lack: strong expressions on sharp or lined faces, upper and lower halves that
disagree, and sides that differ.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mien.geometry.landmarks import MIRROR
from mien.geometry.patches import as_places, head_patch, within
from mien.training.conv.descent import made_ahead
from mien.training.conv.examples import NO_COLOUR, sample_rows
from recipes.default import labels
from recipes.default.photos import Photos, save
from recipes.pose import head_pose
from recipes.workers import n_workers

SIZE = 160  # pixels a side
_BATCH = 200
_ZOOM = 1.1  # of the head patch
_MAX_YAW = 45  # degrees
_SHARP_SHARE = 0.62  # of the first faces, which are from FairFace; the others are from FER+
# The shares of blends whose mixture differs between the upper and lower halves, and between the sides.
_BY_HALVES_SHARE, _BY_SIDES_SHARE = 0.3, 0.15
# The warp is computed on this coarse grid, which runs from -0.5 to 0.5, and is held still at the corners.
_STEPS = (np.arange(40) + 0.5) / 40 - 0.5
_GRID = (_STEPS + 1j * _STEPS[:, None]).astype(np.complex64)
_CORNERS = np.array([-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j]) * 0.7


def blend_photos(work: Path, count: int) -> dict:
    """Save `count` blends of the photos in `work`, as the source "blends"."""
    photos, rng = Photos.load(work), np.random.default_rng(0)
    table, yaw = labels.labelled(photos), head_pose(photos.landmarks)[:, 0]
    is_usable = table.split.eq("train").to_numpy() & photos.is_fitted & (abs(yaw) < _MAX_YAW)
    is_fairface, rarity = table.dataset.eq("fairface").to_numpy() & is_usable, _rarity(table) * is_usable
    # The first face of a pair tends to show something rare. The second is sharp, and is turned about as far.
    sharp, blurred = rarity * is_fairface, rarity * table.dataset.eq("ferplus").to_numpy()
    shares = _SHARP_SHARE * sharp / sharp.sum() + (1 - _SHARP_SHARE) * blurred / blurred.sum()
    firsts = sample_rows(np.cumsum(shares), count, rng)
    seconds = sample_rows(np.cumsum(is_fairface * (1 + 1.5 * photos.is_older) * np.sqrt(rarity)), count, rng)
    seconds = seconds[np.argsort(abs(yaw[seconds]), kind="stable")]
    wanted_yaw = abs(abs(yaw[firsts]) + rng.normal(0, 5, count))
    wanted_yaw = _MAX_YAW - abs(_MAX_YAW - wanted_yaw)  # reflected at the limit, so that none pile up there
    pairs = np.column_stack([firsts, seconds[np.searchsorted(abs(yaw[seconds]), wanted_yaw).clip(max=count - 1)]])

    def blended(numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        own_rng = np.random.default_rng([1, numbers[0]])
        faces = (
            [(photos.pictures[row], photos.landmarks[row], yaw[row] < 0) for row in pair] for pair in pairs[numbers]
        )
        return tuple(map(np.array, zip(*(blend(*pair, own_rng) for pair in faces), strict=True)))

    batches = made_ahead(blended, np.array_split(np.arange(count), count // _BATCH + 1), n_workers())
    made = (one for pictures, landmarks in batches for one in zip(pictures.numpy(), landmarks.numpy(), strict=True))
    rows = ({"image": f"blends/{number}", "split": "train", "presence": 1} for number in range(count))
    return save("blends", work, ((row, *one) for row, one in zip(rows, made, strict=True)))


def _rarity(table: pd.DataFrame) -> np.ndarray:
    """Return a sampling weight for each face, which grows with the rarest unit, lid state or class that it shows."""
    eyes = [table.right_eye.eq(state) for state in ("shut", "lowered")]
    classes = labels.look_targets(table)[:, labels.LOOK.at["classes"]]
    shown = np.nan_to_num(np.column_stack([table[[*labels.UPPER_UNITS, *labels.LOWER_UNITS]], *eyes, classes]))
    return 1 + (shown * np.maximum(shown.mean(axis=0), 0.005) ** -0.6).max(axis=1)


def blend(first: tuple, second: tuple, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Warp two faces onto one shape and mix them. Return the RGB picture and its (68, 3) landmarks.

    Each face is given as its RGB picture, its (68, 3) landmarks, and whether to mirror it.
    """
    (patches, places, depths) = map(np.array, zip(_upright(*first[1:]), _upright(*second[1:]), strict=True))
    # The second face's share is one value on one side of a line through the nose, and another beyond it.
    kind, (near, far), nose = rng.random(), rng.uniform(0.05, 0.85, 2), places[:, 30].mean()
    if kind < _BY_SIDES_SHARE:
        near, far = rng.permutation([near / 3, 1 - far / 3])
    elif kind > _BY_SIDES_SHARE + _BY_HALVES_SHARE:
        far = near

    def share_at(where: np.ndarray) -> np.ndarray:
        beyond = (where - nose).real if kind < _BY_SIDES_SHARE else (where - nose).imag
        return near + (far - near) * (beyond / 0.14 + 0.5).clip(0, 1)

    shares = share_at(places.mean(axis=0))
    shape, depth = (own[0] + (own[1] - own[0]) * shares for own in (places, depths))
    anchors = np.append(shape, _CORNERS).astype(np.complex64)
    moves = np.pad(places - shape, ((0, 0), (0, len(_CORNERS)))).T
    # Radial basis functions of plain distance do not ripple between the lips, where landmarks nearly coincide.
    weights = np.linalg.solve(abs(anchors - anchors[:, None]) - 0.004 * np.eye(len(anchors)), moves)
    moved = _GRID[..., None] + abs(_GRID[..., None] - anchors) @ weights.astype(np.complex64)
    one, other = (_warped(face[0], patches[n], moved[..., n]) for n, face in enumerate((first, second)))
    landmarks = np.column_stack([shape.real + 0.5, shape.imag + 0.5, depth]) * SIZE - [0.5, 0.5, 0]
    if not one[1:].any():
        one[1:] = _lent_colour(other[1:], landmarks)
    share = _full_size(share_at(_GRID) + rng.normal(0, 0.15)).clip(0, 1)
    difference = other - one
    # Up to all of the fine detail comes from the second face, which is the sharp one.
    detail = difference[0] - cv2.GaussianBlur(difference[0], (0, 0), 1.6)
    levels = one + share * difference
    levels[0] += (1 - share) * rng.random() * detail
    levels[0] *= 42
    planes = (128 + levels).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(cv2.merge(list(planes)), cv2.COLOR_YCrCb2RGB), landmarks


def _lent_colour(colours: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return another face's colour planes for a grey face, paler between the lips, where the other may have no teeth.

    Nearly all strong expressions are in FER+, which is grey. A network must not learn that colour means a mild one.
    """
    inside = cv2.fillPoly(np.zeros((SIZE, SIZE), np.float32), [np.rint(landmarks[60:68, :2]).astype(np.int32)], 0.6)
    return colours * (1 - cv2.blur(inside, (3, 3)))


def _upright(landmarks: np.ndarray, is_mirrored: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the patch to cut a face by, and its landmarks' places and depths as shares of that patch's side."""
    patch = head_patch(as_places(landmarks)) * [1, -_ZOOM if is_mirrored else _ZOOM, _ZOOM]
    landmarks = landmarks[MIRROR] if is_mirrored else landmarks
    return patch, as_places(within(patch, as_places(landmarks))), landmarks[:, 2] / abs(patch[1])


def _warped(picture: np.ndarray, patch: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Sample a picture at these places of a patch, as three planes: grey, and two colour differences about 0.

    The grey is scaled so that the middle of the face has mean 0 and a spread of about 1.
    """
    source = patch[0] + places.real * patch[1] + places.imag * patch[2]
    x, y = _full_size(source.real), _full_size(source.imag)
    pixels = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    levels = np.array(cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)), np.float32)
    mean, spread = cv2.meanStdDev(levels[0, SIZE // 4 : -SIZE // 5, SIZE // 4 : -SIZE // 4])
    levels[0] = (levels[0] - mean.item()) / (spread.item() + 5)
    levels[1:] -= NO_COLOUR
    return levels


def _full_size(grid: np.ndarray) -> np.ndarray:
    return cv2.resize(grid.astype(np.float32), (SIZE, SIZE))
