"""Results tables made by hand, for the tests of what is built on them."""

import warnings

import numpy as np
import pandas as pd

from mien.facs import EXPRESSIONS
from mien.results import schema
from mien.series.baseline import TableBaseline
from mien.tables.columns import schema_of, table_columns

UNITS = ("AU04", "AU12", "AU43")
_ACTIONS = [schema.action_unit(unit, graded=unit != "AU43", sided=unit != "AU04") for unit in UNITS]
SCHEMA = schema.Schema((schema.BOX, *schema.POSE, schema.expression(EXPRESSIONS), schema.VISIBILITY, *_ACTIONS))


def at_rest(seconds=10, fps=30, *, source="clip.mp4", face=0):
    """One neutral face in full view."""
    frames = np.arange(round(seconds * fps))
    values = dict.fromkeys(SCHEMA.columns, 0.02) | {name: 1.0 for name in SCHEMA.columns if "confidence" in name}
    values |= {"neutral": 0.88, "expression": "neutral", "AU04_intensity": 0.0, "AU12_intensity": 0.0}
    keys = {"source": source, "frame": frames, "time": (frames / fps).round(6), "face": face, "status": "ok"}
    return pd.DataFrame(keys | values)[table_columns(SCHEMA)].astype({"frame": "Int64", "face": "Int64"})


def during(table, start, end, **values):
    """Set columns from `start` up to `end` seconds. An AU's sides and intensity follow it unless they are given."""
    for unit in set(UNITS) & set(values):
        implied = {f"{unit}_left": values[unit], f"{unit}_right": values[unit], f"{unit}_intensity": 2 * values[unit]}
        values = {name: value for name, value in implied.items() if name in table} | values
    for name, value in values.items():
        table.loc[(table.time >= start - 1e-6) & (table.time < end - 1e-6), name] = value
    return table


def showing(table, start, end, expression, probability=0.88):
    others = dict.fromkeys(EXPRESSIONS, 0.02) | {"neutral": 0.9 - probability}
    return during(table, start, end, **others | {expression: probability}, expression=expression)


def absent(table, start, end):
    return during(
        table, start, end, **dict.fromkeys(SCHEMA.columns, np.nan), face=pd.NA, expression=None, status="no_face"
    )


def mouth_hidden(table, start, end):
    return during(table, start, end, confidence_mouth=0.1, AU12=np.nan, AU12_confidence=0.1)


def together(*tables):
    return pd.concat(tables).sort_values(["source", "frame"], kind="stable").reset_index(drop=True)


def apply_baseline(table, stretch):
    """What `mien analyze --baseline` gives, from a table that was made without it."""
    baseline = TableBaseline(schema_of(table), stretch, [table])
    table = baseline.apply(table)
    for message in baseline.warnings():
        warnings.warn(message, stacklevel=2)
    return table


def with_eyes(table, opening=0.3):
    """Also what a model gives that measures the lids, the lips' gap and the gaze: all at rest, facing the camera."""
    eyes = {"eye_opening_right": opening, "eye_opening_left": opening, "gaze_yaw": 0.0, "gaze_pitch": 0.0}
    return table.assign(**eyes, eye_contact=0.9, mouth_opening=0.01)


def waving(table, column, start, end, hertz, size):
    """Add whole or part waves that leave from rest, and go `size` away from it."""
    inside = table.time.between(start, end)
    table.loc[inside, column] += size * (1 - np.cos(2 * np.pi * hertz * (table.time[inside] - start))) / 2
    return table


def jittered(table, seed=0, **deviations):
    rng = np.random.default_rng(seed)
    return table.assign(**{name: table[name] + rng.normal(0, size, len(table)) for name, size in deviations.items()})
