"""Train the network that tells the people of one video apart: python -m recipes.likeness DATA WORK

WORK is the work folder of `recipes.default`, once its photos have been placed. The network learns from FairFace alone,
which has one photo of each person. So it is shown two altered copies of each photo, and learns to pair them.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from mien.arrays import Array
from mien.faces.appearance import FILE, N_DIRECTION, SIZE
from mien.faces.fits import head_square
from mien.geometry.patches import as_places, head_patch
from mien.media.picture import ArrayPicture
from mien.occlusion.cut_outs import load_cut_outs
from mien.training.conv.descent import train_network
from mien.training.conv.examples import filmed, jittered, standardised_planes
from mien.training.conv.export import to_graph
from mien.training.conv.network import PatchNetwork
from recipes.default.photos import eye_opening
from recipes.default.placing import placed
from recipes.progress import loss_printer

_STEPS, _PAIRS = 4000, 192
_TEMPERATURE = 0.07
_HEAD, _SIDE = 60, 72  # pixels: a stored face's head square, and its whole picture
_GRID = 12  # a warp is worked out at this many points along each side
_BROWS, _JAW, _MOUTH_CORNERS = np.r_[17:27], np.r_[5:12, 55:60, 65:68], np.r_[48, 54, 60, 64]
# The ellipses that are taken from another face: their anchors, their offset from those, and their half axes.
_MOUTH, _EYES = [([51], 3j, 13, 8)], [([36, 39], 0, 5.5, 3), ([42, 45], 0, 5.5, 3)]
_PIXELS = np.add.outer(1j * np.arange(_SIDE), np.arange(_SIDE)).astype(np.complex64)


@dataclass(frozen=True, eq=False)
class Stock:
    """The upright faces that the network learns from."""

    pixels: Array  # (n, 72, 72, 3) RGB
    landmarks: Array  # (n, 68, 3) in those pixels, with depth
    states: Array  # (n, 6): how far the head is turned and tilted, and the state of the mouth, eyes and brows
    yaws: Array  # (n,) in degrees, rising
    covers: list[Array]  # RGBA hands and masks

    @classmethod
    def load(cls, data: Path, work: Path) -> "Stock":
        """Cut out the FairFace photos that were prepared in `work`."""
        photos = placed(work)
        rows = np.flatnonzero((photos.table.dataset == "fairface") & photos.is_fitted)
        rows = rows[photos.head_angles[rows, 0].argsort()]
        pixels, landmarks = [], []
        for row in rows:
            square = head_square(as_places(points := photos.landmarks[row]))
            onto = square._replace(side=square.side * _SIDE / _HEAD).onto(_SIDE)
            pixels.append(ArrayPicture(photos.pictures[row]).sample_colour(onto.matrix, _SIDE))
            landmarks.append(np.column_stack([onto.apply(points[:, :2]), points[:, 2] * abs(onto.factor)]))
        points, (yaws, pitches) = np.float32(landmarks), photos.head_angles[rows].T
        lengths = [np.linalg.norm(points[:, a] - points[:, b], axis=1) for a, b in ((48, 54), (62, 66), (19, 37))]
        states = np.column_stack([abs(yaws), pitches, *lengths, eye_opening(points).mean(axis=1)])
        states = (states - states.mean(axis=0)) / states.std(axis=0) * (2.5, 1.5, 1, 1, 0.5, 0.7)
        hands, masks = (load_cut_outs(data / "occluders", word) for word in ("hand", "mask"))
        covers = [cv2.resize(one, (32, 32), interpolation=cv2.INTER_AREA) for one in (*hands[::8], *masks, *masks)]
        return cls(np.array(pixels), points, states, yaws, covers)

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        """Return two copies of each of some faces, and the place of each copy's twin.

        The faces are alike in pose and expression, so that those are of no use in telling them apart.
        """
        apart = np.square(self.states - self.states[rng.integers(len(self.states))]).sum(axis=1)
        rows = np.tile(rng.choice(np.argpartition(apart, 8 * _PAIRS)[: 8 * _PAIRS], _PAIRS, replace=False), 2)
        maps = _warps(self.landmarks[rows], rng)
        planes = [_filmed(self._altered(row, rng), warp, rng) for row, warp in zip(rows, maps, strict=True)]
        return standardised_planes(np.array(planes)), np.roll(np.arange(2 * _PAIRS), _PAIRS)

    def _altered(self, row: int, rng: Generator) -> Array:
        """Return a face's pixels, at times with another's mouth, eyes or background, or with a cover."""
        pixels, places = self.pixels[row].astype(np.float32), as_places(self.landmarks[row])
        mouth, eyes, background, cover = rng.random(4)
        other = (row + rng.integers(-300, 300)) % len(self.yaws)  # whose head is turned about as far
        donor, donors_places = self.pixels[other].astype(np.float32), as_places(self.landmarks[other])
        for anchors, offset, half_width, half_height in _MOUTH * int(mouth < 0.45) + _EYES * int(eyes < 0.2):
            shift = (places[anchors] - donors_places[anchors]).mean()
            matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
            moved = cv2.warpAffine(donor, matrix, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
            share = _ellipse(places[anchors].mean() + offset, half_width, half_height)
            gain = np.tensordot(share, pixels + 4, 2) / np.tensordot(share, moved + 4, 2)
            pixels = cv2.blendLinear(moved * gain, pixels, share, 1 - share)
        if background < 0.4:
            share = _head_mask(self.landmarks[row, :, :2])
            scenery = np.roll(self.pixels[rng.integers(len(self.yaws))], _SIDE // 2, axis=1).astype(np.float32)
            pixels = cv2.blendLinear(pixels, scenery, share, 1 - share)
        if cover < 0.2:
            centre = places[66] + complex(*rng.normal(0, 3 if cover < 0.1 else 14, 2))
            matrix = cv2.getRotationMatrix2D((16, 16), rng.normal(0, 10 if cover < 0.1 else 60), rng.uniform(1, 1.5))
            matrix[:, 2] += centre.real - 16, centre.imag - 16
            rgba = cv2.warpAffine(self.covers[rng.integers(len(self.covers))], matrix, (_SIDE, _SIDE))
            share = rgba[..., 3] / np.float32(255)
            pixels = cv2.blendLinear(rgba[..., :3] * np.float32(rng.uniform(0.3, 1.1)), pixels, share, 1 - share)
        return pixels


def _head_mask(landmarks: Array) -> Array:
    """Return a mask that is 1 on the face with these (68, 2) landmarks and above it, and fades to 0 around it."""
    hull = cv2.convexHull(np.int32(np.vstack([landmarks, landmarks[:27] - (0, 30)])))
    return cv2.blur(cv2.dilate(cv2.fillConvexPoly(np.zeros((_SIDE, _SIDE), np.float32), hull, 1), None), (5, 5))


def _ellipse(centre: complex, half_width: float, half_height: float) -> Array:
    """Return a mask that is 1 within an ellipse, and fades to 0 around it."""
    offsets = _PIXELS - np.complex64(centre)
    return (2.5 - 2 * np.hypot(offsets.real / half_width, offsets.imag / half_height)).clip(0, 1)


def _warps(landmarks: Array, rng: Generator) -> Array:
    """Return (n, 12, 12) places in the stored pictures, which show each face turned, tilted and with moved features."""
    count = len(landmarks)
    # Eight more points stand for the forehead.
    points = np.concatenate([landmarks, landmarks[:, [0, 17, 19, 21, 22, 24, 26, 16]] + (0, -14, 4)], axis=1)
    moved = points.copy()
    moved[:, _BROWS, 1] += rng.normal(0, 0.9, (count, 1))
    moved[:, _JAW, 1] += rng.normal(0, 1.3, (count, 1))
    moved[:, _MOUTH_CORNERS, :2] += rng.normal(0, 0.9, (count, 1, 1)) * np.array([[-1, -0.7], [1, -0.7]] * 2)
    turns = Rotation.from_euler("yx", rng.normal(0, 1, (count, 2)).clip(-2, 2) * (19, 14), degrees=True)
    sources, targets = as_places(points), as_places(moved @ turns.as_matrix())
    centre, across, down = jittered(head_patch(targets[:, :68]), rng, 0.022).T[..., None]
    steps = (np.arange(_GRID) + 0.5) / _GRID - 0.5
    across = across * rng.choice([-1, 1], (count, 1))
    grid = (centre + across * np.tile(steps, _GRID) + down * np.repeat(steps, _GRID)).astype(np.complex64)
    # Each point of the grid moves as the landmarks near it do.
    weights = (np.abs(grid[..., None] - targets.astype(np.complex64)[:, None]) ** 2 + 12) ** -3
    shifts = (weights @ (sources - targets).astype(np.complex64)[..., None])[..., 0] / weights.sum(axis=2)
    return (grid + shifts).reshape(count, _GRID, _GRID)


def _filmed(pixels: Array, warp: Array, rng: Generator) -> Array:
    """Warp a face, and return its YCrCb planes in another light, and at times blurred by movement."""
    places = cv2.resize(warp[..., None].view(np.float32), (SIZE, SIZE))
    face = cv2.remap(pixels, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.15:
        x, y = rng.integers(-3, 4, 2).tolist()
        streak = cv2.line(np.zeros((9, 9), np.float32), (4 - x, 4 - y), (4 + x, 4 + y), 1)
        face = cv2.filter2D(face, -1, streak / streak.sum())
    face = cv2.convertScaleAbs(cv2.transform(face, np.diag(np.exp(rng.normal(0, 0.08, 3)))))
    return filmed(cv2.cvtColor(face, cv2.COLOR_RGB2YCrCb).transpose(2, 0, 1).copy(), rng)


class Pairing:
    """The loss: each copy must pick its twin out of the batch. The last output learns how alike twins turn out."""

    def loss(self, outputs: Tensor, twins: Tensor) -> Tensor:
        directions, clarity = nn.functional.normalize(outputs[:, :-1]), outputs[:, -1].sigmoid()
        alike = directions @ directions.T
        picking = nn.functional.cross_entropy((alike - 9 * torch.eye(len(alike))) / _TEMPERATURE, twins)
        to_twin = alike[torch.arange(len(alike)), twins].detach()
        return picking + 3 * nn.functional.mse_loss(clarity * clarity[twins], to_twin)


class Outputs(nn.Module):
    """The network as it is exported."""

    def __init__(self, network: PatchNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor) -> dict[str, Tensor]:
        outputs = self.network.last(self.network.embedding(planes))
        return {"direction": outputs[:, :-1], "clarity": outputs[:, -1].sigmoid()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--steps", type=int, default=_STEPS, help="the default takes 20 minutes of one core")
    parser.add_argument("--checkpoint", type=Path, help="a file to save the training in, and to go on from")
    parser.add_argument("-o", "--output", type=Path, default=FILE, help="by default, the bundled network is replaced")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    stock, network = Stock.load(given.data, given.work), PatchNetwork(SIZE, N_DIRECTION + 1, n_planes=3)
    train_network(
        network,
        Pairing(),
        stock.batch,
        steps=given.steps,
        learning_rate=4e-3,
        orthogonal=True,
        checkpoint=given.checkpoint,
        watch=loss_printer("likeness", 100),
    )
    typical = [face[None] for seed in range(20) for face in stock.batch(np.random.default_rng(seed))[0][:10]]
    given.output.write_bytes(to_graph(Outputs(network), typical).content)


if __name__ == "__main__":
    main()
