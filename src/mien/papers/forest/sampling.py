"""What each tree may see: a mask of the face, a share of the subjects, and balanced classes (Algorithm 1)."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mien.arrays import Array
from mien.geometry.mesh import N_TRIANGLES, NEIGHBOURS, TRIANGLE_AREAS
from mien.papers.features.checks import check_array

# No class is downsampled below this, or one class with a handful of faces would starve every tree.
MIN_FACES_PER_CLASS = 30


def random_masks(n_masks: int, area: float, rng: np.random.Generator) -> Array:
    """Draw (n_masks, 79) bool masks.

    Each grows from one triangle, by random neighbours, until it covers the share `area` of the face.
    """
    masks = np.eye(N_TRIANGLES, dtype=bool)[rng.integers(N_TRIANGLES, size=n_masks)]
    while len(growing := np.flatnonzero(((masks * TRIANGLE_AREAS).sum(axis=1) < area) & ~masks.all(axis=1))):
        border = (masks[growing].astype(np.float32) @ NEIGHBOURS > 0) & ~masks[growing]
        masks[growing, (rng.random(border.shape) + border).argmax(axis=1)] = True
    return masks


def balanced(rows: Array, labels: Array, ratio: float, rng: np.random.Generator) -> Array:
    """Drop rows at random until no class has more than `ratio` times the rarest one's, and return the rest."""
    classes = [rows[labels[rows] == label] for label in np.unique(labels[rows])]
    most = max(int(min(ratio * min(map(len, classes), default=0), len(rows))), MIN_FACES_PER_CLASS)
    return np.concatenate([rows[:0], *(rng.permutation(members)[:most] for members in classes)])


def subject_keys(subjects: Iterable[object]) -> Array:
    """Hash the subjects' names to (n,) uint64, which is all that a model keeps of them."""
    digests = b"".join(
        hashlib.blake2b(str(subject).encode(errors="replace"), digest_size=8).digest() for subject in subjects
    )
    return np.frombuffer(digests, "<u8").astype(np.uint64)


@dataclass(frozen=True, eq=False)
class Bags:
    """Each tree's subjects: those whose key, scrambled with the tree's salt, is at most the tree's limit."""

    subjects: Array  # (n_subjects,) uint64 keys, sorted
    salts: Array  # (n_trees,) uint64
    limits: Array  # (n_trees,) uint64

    def __post_init__(self) -> None:
        check_array("subjects", self.subjects, np.uint64, (None,))
        check_array("salts", self.salts, np.uint64, (None,))
        check_array("limits", self.limits, np.uint64, self.salts.shape)
        if not len(self.subjects):
            raise ValueError("the trees have no subjects")

    @classmethod
    def draw(cls, keys: Array, n_trees: int, share: float, rng: np.random.Generator) -> Bags:
        subjects, salts = np.unique(keys), rng.integers(2**64, size=n_trees, dtype=np.uint64)
        size = max(round(share * len(subjects)), 1)
        if share < 1 and size == len(subjects) > 1:
            size -= 1
        limits = [np.partition(_scramble(subjects ^ salt), size - 1)[size - 1] for salt in salts]
        return cls(subjects, salts, np.array(limits, np.uint64))

    def in_bag(self, keys: Array, tree: int) -> Array:
        """Return (n,) bool: whether each subject is in one tree's bootstrap. The keys are those it was drawn from."""
        return np.asarray(_scramble(keys ^ self.salts[tree]) <= self.limits[tree])

    def out_of_bag(self, keys: Array) -> Array:
        """Return (n, n_trees) bool: whether each tree never saw each subject. A stranger is out of every bag."""
        known = self.subjects[np.searchsorted(self.subjects, keys) % len(self.subjects)] == keys
        return np.asarray(~known[:, None] | (_scramble(keys[:, None] ^ self.salts) > self.limits))


def _scramble(keys: Array) -> Array:
    """MurmurHash3's last step, which is one to one."""
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        keys = (keys ^ (keys >> np.uint64(33))) * np.uint64(factor)
    return np.asarray(keys ^ (keys >> np.uint64(33)))
