"""Labelled faces: tables and databases to one table, and its pictures to aligned faces."""

from mien.datasets.labelled import LabelledFaces, align_labels, load_faces
from mien.datasets.listing import load_for_training
from mien.datasets.reading import read_labels

__all__ = ["LabelledFaces", "align_labels", "load_faces", "load_for_training", "read_labels"]
