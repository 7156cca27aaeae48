"""Tables of `default`'s outputs for a face at rest and in action, before and after the automatic rest."""

import json

import numpy as np
from results_tables import at_rest
from scipy.special import expit

from mien import load_model
from mien.rest.scales import intensity_at
from mien.results import schema
from mien.results.schema import Schema
from mien.series.baseline import TableBaseline
from mien.tables.columns import as_attrs
from mien.tables.rests import REST_KEY

DEFAULT = {output.name: output for output in load_model().outputs}
UNITS = ("AU01", "AU04", "AU12", "AU17")
SCHEMA = Schema(
    (
        schema.BOX,
        *schema.POSE,
        DEFAULT["expression"],
        schema.VISIBILITY,
        *map(DEFAULT.get, UNITS),
        DEFAULT["eye_contact"],
    )
)
RESTING = {"AU01": -2.0, "AU04": 0.3, "AU12": -3.0, "AU17": -4.0}
SMILING = {"AU01": -3.0, "AU04": -5.0, "AU12": 6.0, "AU17": -9.0}  # a smile pushes the others below their rest
FROWNING = {"AU01": -5.0, "AU04": 5.0, "AU12": -7.0, "AU17": -2.0}


def recording(*parts, fps=10, noise=0.3, seed=0):
    """A table of `default`'s outputs. Each part is its seconds, and its units' log-odds: one, or the right and left."""
    table = at_rest(sum(seconds for seconds, _ in parts), fps).assign(eye_contact=0.8)
    for number, unit in enumerate(UNITS):
        sides = np.vstack([np.full((round(seconds * fps), 2), levels[unit]) for seconds, levels in parts])
        sides = sides + np.random.default_rng([seed, number]).normal(0, noise, (len(sides), 1))
        for suffix, level in ("", sides.max(axis=1)), ("_right", sides[:, 0]), ("_left", sides[:, 1]):
            table[unit + suffix], table[f"{unit}_intensity{suffix}"] = (
                expit(level).round(4),
                intensity_at(level).round(4),
            )
        table[f"{unit}_confidence"] = 1.0
    table = table[["source", "frame", "time", "face", "status", "expression", *SCHEMA.columns]]
    table.attrs = as_attrs(SCHEMA)
    return table


def automatic(table):
    """What `mien.analyze` gives, from what it gives with no baseline."""
    baseline = TableBaseline(SCHEMA, "auto", [table])
    table = baseline.apply(table)
    table.attrs[REST_KEY] = json.dumps({"baseline": "auto", "by_source": baseline.rests()})
    return table
