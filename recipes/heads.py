"""Render faces whose action units have a known strength and side: MakeHuman's head with FACSHuman's shapes."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from mien.faces.aligned import AlignedFaces
from mien.faces.crops import PART_PATCHES
from mien.media.picture import ArrayPicture
from mien.models.face_mesh.crop import MESH_FACE
from mien.models.storage import load_model
from mien.pipeline.finding import FaceFinder
from recipes import raster

PICTURE_SIZE = 256

# The ways of making each unit at full strength, as weights of symmetric shapes. Each head has its own blend of them.
SHAPES = {
    "AU01": [{"1": 0.9}, {"1_a": 1.3}, {"browInnerUp": 1.2}],
    "AU02": [{"2": 1.0}, {"2_a": 1.4}],
    "AU04": [{"4": 1.2}, {"4": 0.7, "4_a": 0.7}, {"4": 0.6, "4_b": 0.8}],
    "AU05": [{"5": 1.0}, {"eyeWideLeft": 0.9, "eyeWideRight": 0.9}],
    "AU06": [{shape: 1.2, "7": 0.35} for shape in ("6", "6_a", "6_b")],
    "AU07": [{"7": 1.0}, {"eyeSquintLeft": 1.0, "eyeSquintRight": 1.0}],
    "AU09": [{"9": 1.1}, {"9_a": 1.0}],
    "AU10": [{"10": 1.1}, {"10": 0.7, "mouthUpperUpLeft": 0.5, "mouthUpperUpRight": 0.5}],
    "AU12": [{"12": 1.2}, {"12_a": 1.2}, {"12_b": 1.2}, {"mouthSmileLeft": 0.9, "mouthSmileRight": 0.9}],
    "AU14": [{"14": 1.2}, {"14": 0.8, "mouthDimpleLeft": 0.6, "mouthDimpleRight": 0.6}],
    "AU15": [{"15": 1.0}, {"mouthFrownLeft": 1.1, "mouthFrownRight": 1.1}],
    "AU17": [{"17": 1.1}, {"17": 0.6, "17_a": 0.6}, {"17": 0.6, "mouthShrugLower": 0.6}],
    "AU20": [{"20": 0.9}, {"20": 0.5, "mouthStretchLeft": 0.6, "mouthStretchRight": 0.6}],
    "AU23": [{"23": 1.1}],
    "AU25": [{"25": 1.0}, {"25_a": 1.0}],
    "AU26": [{"26": 0.65}, {"26_a": 0.65}],
    "AU43": [{"43": 1.0}, {"eyeBlinkLeft": 1.0, "eyeBlinkRight": 1.0}],
}
UNITS = list(SHAPES)
MIDLINE_UNITS = ("AU17", "AU23", "AU25", "AU26")
# At most one unit of each of these is drawn on a face: their shapes do not add up.
RIVALS = [
    {"AU05", "AU07", "AU43"}, {"AU05", "AU06"}, {"AU02", "AU04"}, {"AU09", "AU10"}, {"AU12", "AU14", "AU15", "AU20"},
    {"AU17", "AU25"}, {"AU17", "AU26"}, {"AU23", "AU25"}, {"AU23", "AU26"}, {"AU23", "AU20"}, {"AU23", "AU12"},
]  # fmt: skip
# The units that a coder might also see in each unit's shape.
LOOKS_LIKE = {
    "AU06": ["AU07", "AU12", "AU25"], "AU07": ["AU06", "AU43"], "AU09": ["AU04", "AU06", "AU07", "AU10", "AU25"],
    "AU10": ["AU25"], "AU12": ["AU06"], "AU17": ["AU15"], "AU26": ["AU25"], "AU43": ["AU07"],
}  # fmt: skip
# How often each unit is drawn, relative to the others.
_FREQUENCY = np.array([{"AU43": 3.5, "AU12": 2.0, "AU25": 1.5, "AU02": 1.3}.get(unit, 1.0) for unit in UNITS])
_ONE_SIDED_SHARE = 0.4
# These shapes are scaled to each head's eyes, so that a full closure is neither short nor overdone.
_LID_UNITS = ("AU07", "AU43")

# The model is in decimetres; +x is the subject's left, +y is up and +z is out of the face.
_MIDLINE_FADE = 0.12
_PIXELS_PER_DECIMETRE = 112
# From the centre of an eyeball to the front of its cornea, in its radii.
_CORNEA_REACH = 1.05


def rendered_faces(data_folder: Path | str, n: int, seed: int = 0) -> tuple[AlignedFaces, np.ndarray]:
    """Return `n` aligned faces, each of another head, and their units' (n, 17, 2) strengths: 0 to 1, right then left.

    NaN marks a unit that another's shape puts in doubt. AU43's strength is how far the lids are closed.
    """
    heads, rng = Heads(data_folder), np.random.default_rng(seed)
    faces, strengths = [], []
    while len(faces) < n:
        strength = random_strength(rng)
        if (face := heads.aligned(strength, int(rng.integers(2**62)))) is not None:
            faces.append(face)
            strengths.append(with_doubts(strength))
    return AlignedFaces.concatenate(faces), np.array(strengths, np.float32).reshape(n, len(UNITS), 2)


def strength_of(**units: float | tuple[float, float]) -> np.ndarray:
    """Return (17, 2) strengths from `AU12=0.5, AU43=(1, 0)`: one value for both sides, or right and left."""
    strength = np.zeros((len(UNITS), 2), np.float32)
    for unit, value in units.items():
        strength[UNITS.index(unit)] = value
    return strength


def random_strength(rng: np.random.Generator) -> np.ndarray:
    """Return (17, 2) strengths in which up to three compatible units are active."""
    chosen: dict[str, np.ndarray] = {}
    count = rng.choice(4, p=[0.06, 0.24, 0.35, 0.35])
    while len(chosen) < count:
        unit = str(rng.choice(UNITS, p=_FREQUENCY / _FREQUENCY.sum()))
        if any(unit in rivals and rivals & chosen.keys() for rivals in RIVALS):
            continue
        # Lids spend most of a blink, and all of a wink, fully shut.
        chosen[unit] = np.full(2, min(rng.uniform(0.05, 1.4 if unit == "AU43" else 1), 1))
        if unit not in MIDLINE_UNITS and rng.random() < _ONE_SIDED_SHARE:
            chosen[unit][rng.integers(2)] = 0
    return strength_of(**chosen)


def with_doubts(strength: np.ndarray) -> np.ndarray:
    """Return (17, 2) strengths as labels, with NaN for each unit that a stronger unit's shape also looks like."""
    labels = strength.copy()
    for cause, units in LOOKS_LIKE.items():
        caused = strength[UNITS.index(cause)]
        for unit in units:
            row = UNITS.index(unit)
            # A dropped jaw parts the lips further than AU25's own shape does, whatever that shape's weight.
            outdone = (caused.max() if unit in MIDLINE_UNITS else caused) > strength[row] * (cause != "AU26")
            labels[row] = np.where(outdone, np.nan, labels[row])
    return labels


class Heads:
    """Renders the heads in `data_folder`/heads."""

    def __init__(self, data_folder: Path | str) -> None:
        folder = Path(data_folder) / "heads"
        self._model = model = dict(np.load(folder / "makehuman/makehuman_head.npz"))
        facshuman = np.load(folder / "facshuman/facshuman_targets.npz")
        self._shapes = {
            **dict(zip(facshuman["names"], facshuman["deltas"].astype(np.float32), strict=True)),
            **dict(zip(model["unit_names"], model["unit_deltas"].astype(np.float32), strict=True)),
            **dict(zip(model["arkit_names"], model["arkit_deltas"].astype(np.float32), strict=True)),
        }
        # Identities are symmetric, so that any asymmetry is an action's. Corners of the mouth that turn up or down
        # and brows that slant would be actions themselves.
        details = dict(zip(model["detail_names"], model["detail_deltas"].astype(np.float32), strict=True))
        left_out = ("r-", "mouth-angles", "mouth-dimples", "eyebrows-angle", "head-trans", "head-angle", "chin-jaw")
        self._details = np.array(
            [
                delta + details[f"r-{name[2:]}"] if name.startswith("l-") else delta
                for name, delta in details.items()
                if not name.startswith(left_out) and not name.endswith(("trans-in", "trans-out"))
            ]
        )
        self._textures = {
            path.stem: np.array(Image.open(path).convert("RGBA")) for path in folder.glob("makehuman/textures/*.png")
        }
        self._skins = sorted(name for name in self._textures if "skinned" in name)
        self._vertices_of = {
            name: slice(*span) for name, span in zip(model["part_names"], model["part_vertex_range"], strict=True)
        }
        self._triangles_of = {}
        for number, name in enumerate(model["part_names"]):
            rows = model["triangle_part"] == number
            self._triangles_of[name] = model["triangles"][rows], model["uvs"][model["triangle_uvs"][rows]]
        left = np.clip(model["neutral"][:, :1] / (2 * _MIDLINE_FADE) + 0.5, 0, 1)
        self._left_share = left * left * (3 - 2 * left)
        # The skin vertex that closing the eyes lowers most, and the one on the lower lid that it comes to meet.
        skin, closing = (points[self._vertices_of["skin"]] for points in (model["neutral"], self._shapes["43"]))
        upper = closing[:, 1].argmin()
        distance = np.linalg.norm(skin - (skin + closing)[upper], axis=1)
        self._lids = upper, np.where(closing[:, 1] > 0.2 * closing[upper, 1], distance, np.inf).argmin()

    @cached_property
    def _finder(self) -> FaceFinder:
        return FaceFinder(load_model())

    def render(self, strength: np.ndarray, seed: int = 0, *, frontal: bool = False) -> np.ndarray:
        """Return a (256, 256, 3) RGB picture of (17, 2) strengths. The seed fixes the head, pose, light and scene."""
        identity, manner, scene = np.random.default_rng(seed).spawn(3)
        head, skin = self._acting(strength, identity, manner)
        head += self._shapes[manner.choice(["61", "62"])] * manner.uniform(0, 0.5)  # the gaze
        head += self._shapes[manner.choice(["63", "64"])] * manner.uniform(0, 0.12)
        angles = np.clip(scene.normal(0, [12, 7, 4]), -25, 25) * (not frontal)
        return self._picture_of(head, skin, Rotation.from_euler("yxz", angles, degrees=True), scene)

    def render_gaze(
        self, strength: np.ndarray, seed: int, head_angles: Sequence[float], gaze: Sequence[float]
    ) -> np.ndarray:
        """Return a picture like `render`'s, with the head and the gaze each at a yaw and pitch in mien's degrees."""
        identity, manner, scene = np.random.default_rng(seed).spawn(3)
        head, skin = self._acting(strength, identity, manner)
        head_turn, gaze_turn = (
            Rotation.from_euler("xy", [-pitch, yaw], degrees=True) for yaw, pitch in (head_angles, gaze)
        )
        eye_turn = head_turn.inv() * gaze_turn
        # The upper lids follow the eyes up and down.
        up = eye_turn.apply([0, 0, 1])[1]
        head += self._shapes["5" if up > 0 else "43"] * np.float32(abs(up) * manner.uniform(0.6, 1.1))
        eyes = head[self._vertices_of["eyes"]]
        for is_own in (eyes[:, 0] < 0, eyes[:, 0] > 0):
            low, high = eyes[is_own].min(axis=0), eyes[is_own].max(axis=0)
            centre = np.append((low + high)[:2] / 2, high[2] - _CORNEA_REACH * (high[0] - low[0]) / 2)
            eyes[is_own] = centre + eye_turn.apply(eyes[is_own] - centre)
        return self._picture_of(head, skin, head_turn, scene)

    def _acting(
        self, strength: np.ndarray, identity: np.random.Generator, manner: np.random.Generator
    ) -> tuple[np.ndarray, str]:
        """Return the vertices of a random head that shows these units, and the name of its skin texture."""
        head, skin = self._identity(identity)
        opening = self._eye_opening(head) / self._eye_opening(self._model["neutral"])
        for unit, (right, left) in zip(UNITS, strength, strict=True):
            blend = manner.dirichlet([0.5] * len(SHAPES[unit])) * (opening if unit in _LID_UNITS else 1)
            if right or left:
                ways = zip(blend.tolist(), SHAPES[unit], strict=True)
                shape = sum(share * weight * self._shapes[name] for share, way in ways for name, weight in way.items())
                head += shape * (right + (left - right) * self._left_share)
        return head, skin

    def aligned(self, strength: np.ndarray, seed: int = 0, *, frontal: bool = False) -> AlignedFaces | None:
        """Render a face as `render` does, and find and align it. Return None if it is not found."""
        picture = ArrayPicture(self.render(strength, seed, frontal=frontal))
        if (found := self._finder.main_face(picture)) is None:
            return None
        # The crops are cut now, so that thousands of faces need not keep their pictures in memory.
        crops = {crop: found.faces.cut(crop) for crop in (MESH_FACE, PART_PATCHES)}
        return AlignedFaces.from_arrays(crops, found.faces.in_view)

    def _eye_opening(self, head: np.ndarray) -> float:
        upper, lower = self._lids
        return float(head[upper, 1] - head[lower, 1])

    def _identity(self, rng: np.random.Generator) -> tuple[np.ndarray, str]:
        """Return the vertices of a random head at rest, centred behind the nose, and the name of its skin texture."""
        ancestry, male = rng.dirichlet([0.4] * 3), rng.beta(0.4, 0.4)
        child, old, young = rng.dirichlet([0.15, 0.5, 1.0])
        macro = np.einsum("i,j,k->ijk", ancestry, [1 - male, male], [child, old, young]).astype(np.float32)
        head = self._model["neutral"] + np.tensordot(macro.ravel(), self._model["macro_deltas"], 1)
        for detail in rng.choice(len(self._details), 30, replace=False):
            head += self._details[detail] * np.float32(rng.uniform(0, 0.5))
        eyes = head[self._vertices_of["eyes"]]
        # Every head gets the neutral one's span of the eyes, which the action shapes were made for.
        head = (head - eyes.mean(axis=0)) * (0.88 / np.ptp(eyes[:, 0])) + np.float32([0, 0.22, 0.3])
        tone = "dark" if rng.random() < 0.1 + 0.85 * ancestry[0] else "light"
        return head, rng.choice([s for s in self._skins if f"{tone}skinned_{'male' if male > 0.5 else 'female'}" in s])

    def _picture_of(self, head: np.ndarray, skin: str, turn: Rotation, rng: np.random.Generator) -> np.ndarray:
        """Pose a head, project it and draw it, as an RGB picture."""
        head = head @ turn.as_matrix().T.astype(np.float32)
        screen = head.copy()
        perspective = 1 / (1 - head[:, 2:] / np.float32(rng.uniform(6, 20)))
        screen[:, :2] = head[:, :2] * perspective * (_PIXELS_PER_DECIMETRE, -_PIXELS_PER_DECIMETRE) + PICTURE_SIZE / 2
        normals = raster.vertex_normals(head, self._model["triangles"])

        canvas, tints = raster.new_canvas(PICTURE_SIZE), self._tints(skin, rng)
        brows = f"eyebrow{rng.integers(1, 13):03d}"
        # Some shapes sink the brows into the skin, and push the gums through it.
        for part, nearer in ((brows, 0.03), ("teeth", -0.1), ("tongue", -0.1)):
            screen[self._vertices_of[part], 2] += nearer
        parts = {"skin": skin, "eyes": "brown_eye", "teeth": "teeth", "tongue": "tongue01_diffuse"}
        for part, texture in {**parts, "eyelashes01": "eyelashes01", brows: brows}.items():
            is_hair = part not in parts
            raster.draw(canvas, screen, normals, tints, *self._triangles_of[part], self._textures[texture], is_hair)
        return _lit_picture(canvas, rng)

    def _tints(self, skin: str, rng: np.random.Generator) -> np.ndarray:
        """Return a factor for each vertex's colour: skin tone, blotches, hair, stubble, and the dark of the mouth."""
        x, y, z = self._model["neutral"].T
        tints = np.ones((len(x), 3), np.float32)
        scalp = np.clip((y - rng.uniform(7.8, 8.2) + 1.1 * np.clip(1.1 - z, 0, 1)) * 8, 0, 1) * (rng.random() < 0.85)
        stubble = np.clip((6.85 + 0.3 * np.abs(x) - y) * 8, 0, 1) * np.clip((y - 5.9) * 5, 0, 1)
        stubble *= np.clip(np.hypot(x / 0.27, (y - 6.6) / 0.11) * 3 - 2.7, 0, 1) * ("_male" in skin)
        shade = (1 - scalp * rng.uniform(0.4, 0.95)) * (1 - stubble * max(rng.uniform(-0.5, 0.6), 0))
        shade *= rng.uniform(0.75, 1.1) * rng.normal(1, rng.uniform(0, 0.05), len(x))
        part = self._vertices_of["skin"]
        tints[part] = shade[part, None] * rng.normal(1, 0.03, 3)
        tints[self._vertices_of["eyes"]] = rng.uniform(0.7, 1.1)
        for name, brightness in (("teeth", rng.uniform(1.1, 1.7)), ("tongue", 0.7)):
            part = self._vertices_of[name]
            tints[part] = brightness * np.clip((z[part, None] - 0.9) / 0.55, 0.1, 1)
        return tints


def _lit_picture(canvas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Light a drawn head, put a background behind it, and add a camera's blur and noise."""
    size = (PICTURE_SIZE, PICTURE_SIZE)
    patches = rng.uniform(0, 0.7, 3) + rng.normal(0, rng.uniform(0, 0.25), (*rng.integers(2, 9, 2), 1))
    picture = cv2.resize(patches.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    # What lies deeper than its surroundings gets less light: a cheap stand-in for shadows.
    depth = np.maximum(canvas[..., raster.DEPTH], -0.6)
    sunk = 14 * np.maximum(cv2.blur(depth, (7, 7)) - depth, 0) + 2.5 * np.maximum(cv2.blur(depth, (29, 29)) - depth, 0)
    hollow = 1 - np.exp(sunk * -rng.uniform(0.6, 1.5))
    light = np.float32([rng.normal(0, 0.55), rng.normal(0.45, 0.35), 1])
    raster.shade(picture, canvas, hollow, light / np.linalg.norm(light), rng.uniform(0.2, 0.7), rng.uniform(0, 0.2))
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.1))
    # As a camera does, expose partly for the face.
    middle = picture[PICTURE_SIZE // 3 : -PICTURE_SIZE // 3, PICTURE_SIZE // 3 : -PICTURE_SIZE // 3].mean()
    picture *= 255 * rng.uniform(0.85, 1.25) * (0.5 / middle) ** rng.uniform(0.2, 0.7)
    picture += rng.standard_normal((*size, 1), np.float32) * rng.uniform(0, 5)
    return np.clip(picture, 0, 255).astype(np.uint8)
