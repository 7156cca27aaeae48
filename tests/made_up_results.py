"""Results with known values, for the tests of the views."""

import numpy as np

from mien.facs import ACTION_UNITS, EXPRESSIONS
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import MEAN_SHAPE
from mien.results import schema
from mien.results.faces import Faces, FrameResult
from mien.tables.building import TableBuilder
from mien.tables.reading import to_pandas

UNITS = tuple(ACTION_UNITS)
MOUTH_UNITS = tuple(unit for unit in UNITS if "AU10" <= unit < "AU43")


def made_up_faces(
    places, *, expression="happiness", active=("AU06", "AU12"), covered=False, classes=EXPRESSIONS, more=(), **values
):
    """A face of the mean shape at each (x, y, width). `covered` hides the mouth, of all or of each.

    `more` are further outputs, and `values` set columns.
    """
    places = np.array(places, float).reshape(-1, 3)
    count, shape = len(places), (MEAN_SHAPE - MEAN_SHAPE.min(axis=0)) / np.ptp(MEAN_SHAPE[:, 0])
    covered = np.broadcast_to(covered, count)
    actions = [schema.action_unit(unit, graded=True, sided=True) for unit in UNITS]
    outputs = schema.Schema((schema.BOX, *schema.POSE, schema.expression(classes), schema.VISIBILITY, *actions, *more))
    probabilities = np.where(np.array(classes) == expression, 0.94, 0.06 / (len(classes) - 1))
    boxes = np.hstack([places[:, :2], places[:, 2:] * np.ptp(shape, axis=0)])
    columns = dict(zip((*schema.BOX.members, *classes), (*boxes.T, *probabilities), strict=True))
    columns |= dict.fromkeys(schema.PART_COLUMNS, 0.95)
    columns |= {"confidence_mouth": np.where(covered, 0.1, 0.95), "expression_confidence": 0.9}
    for action in actions:
        is_hidden = covered & (action.name in MOUTH_UNITS)
        score = np.where(is_hidden, np.nan, 0.90001 if action.name in active else 0.05)
        own = {"_intensity": 3 * score, "_confidence": np.where(is_hidden, 0.1, 0.95)}
        columns |= {name: own.get(role, score) for role, name in action.roles.items()}
    columns |= values
    return Faces(
        schema=outputs,
        ids=np.arange(count),
        values=np.column_stack([np.full(count, columns.get(name, 0), np.float32) for name in outputs.columns]),
        top_classes=np.full(count, probabilities.argmax()),
        landmarks=places[:, None, :2] + places[:, None, 2:] * shape,
        point_confidence=np.where(covered[:, None] & np.isin(np.arange(49), PARTS["mouth"]), 0.1, 0.95),
        leps=np.tile(probabilities, (count, 79, 1)),
    )


def made_up_rows(source, script, *, rate=25, width=100, classes=EXPRESSIONS, **others):
    """A letter for each frame: n is neutral, s smiling, c smiling with the mouth covered, 2 two faces, and . none."""
    place, smiling = (200, 80, width), {"expression": classes[1], "classes": classes, **others}
    faces = {
        "n": made_up_faces([place], expression=classes[0], active=(), classes=classes, **others),
        "s": made_up_faces([place], **smiling),
        "c": made_up_faces([place], covered=True, **smiling),
        "2": made_up_faces([place, (400, 80, width)], **smiling),
        ".": made_up_faces([], **smiling),
    }
    rows = TableBuilder(faces["."].schema)
    for at, letter in enumerate(script):
        rows.add(FrameResult(source, at, at / rate, faces[letter], None))
    if not script:
        rows.add_unreadable(source)
    return rows.take()


def made_up_table(source, script, **options):
    return to_pandas(made_up_rows(source, script, **options))
