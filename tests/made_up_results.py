"""Results with known values, for the tests of the views."""

import numpy as np

from mien.facs import ACTION_UNITS, EXPRESSIONS
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import MEAN_SHAPE
from mien.models.fusion import part_confidence
from mien.results.faces import Faces
from mien.tables.layout import Layout
from mien.tables.reading import to_pandas

UNITS = tuple(ACTION_UNITS)
MOUTH_UNITS = UNITS[UNITS.index("AU10") : UNITS.index("AU43")]


def made_up_faces(places, *, expression="happiness", active=("AU06", "AU12"), covered=False, classes=EXPRESSIONS):
    """A face of the mean shape at each (x, y, width). `covered` hides the mouth, of all or of each."""
    places = np.array(places, float).reshape(-1, 3)
    count, shape = len(places), (MEAN_SHAPE - MEAN_SHAPE.min(axis=0)) / np.ptp(MEAN_SHAPE[:, 0])
    covered = np.broadcast_to(covered, count)[:, None]
    confidence = np.where(covered & np.isin(np.arange(49), PARTS["mouth"]), 0.1, 0.95)
    probabilities = np.tile(np.where(np.array(classes) == expression, 0.94, 0.06 / (len(classes) - 1)), (count, 1))
    unit_confidence = np.where(covered & np.isin(UNITS, MOUTH_UNITS), 0.1, 0.95)
    scores = np.where(unit_confidence < 0.5, np.nan, np.where(np.isin(UNITS, active), 0.9, 0.05))
    return Faces(
        ids=np.arange(count),
        boxes=np.hstack([places[:, :2], places[:, 2:] * np.ptp(shape, axis=0)]),
        landmarks=places[:, None, :2] + places[:, None, 2:] * shape,
        pose=np.zeros((count, 3)),
        point_confidence=confidence,
        part_confidence=part_confidence(confidence),
        classes=classes,
        probabilities=probabilities,
        expression_confidence=np.full(count, 0.9),
        leps=np.repeat(probabilities[:, None], 79, axis=1),
        units=UNITS,
        au_probability=scores,
        au_confidence=unit_confidence,
        au_intensity=3 * scores,
        au_sides=np.stack([scores, scores], axis=2),
    )


def made_up_table(source, script, *, rate=25, width=100, classes=EXPRESSIONS):
    """A letter for each frame: n is neutral, s smiling, c smiling with the mouth covered, 2 two faces, and . none."""
    place, layout = (200, 80, width), Layout(classes, UNITS, UNITS, (), landmarks=False)
    faces = {
        "n": made_up_faces([place], expression=classes[0], active=(), classes=classes),
        "s": made_up_faces([place], expression=classes[1], classes=classes),
        "c": made_up_faces([place], expression=classes[1], covered=True, classes=classes),
        "2": made_up_faces([place, (400, 80, width)], expression=classes[1], classes=classes),
        ".": made_up_faces([], classes=classes),
    }
    rows = [layout.rows(source, [(at, at / rate, len(faces[x]))], faces[x]) for at, x in enumerate(script)]
    return to_pandas(layout.to_arrow(rows or [layout.unreadable(source)]))
