"""How the report and the live page list a schema's scores: one row, or *lane*, for each, in titled groups."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from mien.drawing.colours import class_colours
from mien.drawing.labels import PART_LABELS, unit_label
from mien.facs import SIDES
from mien.results.schema import PRESENT_FROM, Output, Schema

_TITLES = {"action": "Action units", "visibility": "In view", "level": "Levels"}
_OWN_TITLE = "Your measures"
_COLOURS = {"action": "#6aa5e8", "visibility": "#a5d0c3", "level": "#56637a"}
# The words for an angle's negative and positive values. Sides are the person's own.
_ACROSS, _UPWARD = SIDES, ("down", "up")
_DIRECTIONS = {"yaw": _ACROSS, "gaze_yaw": _ACROSS, "roll": _ACROSS, "pitch": _UPWARD, "gaze_pitch": _UPWARD}


class Lane(NamedTuple):
    """One score, and how to show it."""

    column: str
    label: str
    kind: str  # the kind of its `Output`
    colour: str
    range: tuple[float, float] | None
    decimals: int  # how many are shown
    present_from: float | None = None  # the score from which it counts as present
    intensity: str | None = None  # the column of an action unit's intensity
    sides: tuple[str, ...] = ()  # the columns of its right and left sides
    directions: tuple[str, ...] = ()  # for an angle in degrees, the words for its negative and positive values


def lane_groups(schema: Schema) -> dict[str, list[Lane]]:
    """Return the lanes by the titles of their groups. Each output of classes is a group of its own."""
    groups: dict[str, list[Lane]] = {}
    for kind in ("classes", "visibility", "action", "level"):
        for output in schema.of_kind(kind):
            groups.setdefault(_TITLES.get(kind) or words_for(output.name).capitalize(), []).extend(_lanes(output))
    return groups


def lanes_of(schema: Schema) -> list[Lane]:
    """Return every lane, in the order of the groups."""
    return [lane for lanes in lane_groups(schema).values() for lane in lanes]


def lanes_as_json(schema: Schema, own_measures: Mapping[str, float] | None = None) -> list[dict[str, Any]]:
    """Return the groups as the pages take them, each with a `title` and its `lanes`.

    `own_measures` are the outputs that the user defined, each with the value from which it is present. They come first.
    """
    own_measures = own_measures or {}
    own = [_lanes(schema.by_name[name])[0]._replace(present_from=value) for name, value in own_measures.items()]
    others = Schema(tuple(output for output in schema.outputs if output.name not in own_measures))
    groups = {_OWN_TITLE: own, **lane_groups(others)}.items()
    return [{"title": title, "lanes": [lane._asdict() for lane in lanes]} for title, lanes in groups if lanes]


def words_for(name: str) -> str:
    """Turn a column's name into words, as in "gaze yaw"."""
    return name.replace("_", " ")


def decimals_for(largest: float) -> int:
    """Return the decimals that divide values up to `largest` into about a hundred steps.

    That is 2 for probabilities, 0 for degrees, and a negative number for thousands.
    """
    return 2 - math.floor(math.log10(2 * largest)) if largest > 5 or 0 < largest < 0.5 else 2


def shown_decimals(output: Output) -> int:
    """Return how many decimals of an output are worth showing to a reader."""
    return max(decimals_for(max(map(abs, output.range))), 0) if output.range else output.decimals


def _lanes(output: Output) -> list[Lane]:
    colour = _COLOURS.get(output.kind, "")
    lane = Lane(output.name, words_for(output.name), output.kind, colour, output.range, shown_decimals(output))
    if output.kind == "classes":
        members = zip(output.members, class_colours(output.members), strict=True)
        return [lane._replace(column=name, label=name, colour=own, present_from=PRESENT_FROM) for name, own in members]
    if output.kind == "visibility":
        return [lane._replace(column=name, label=part) for name, part in zip(output.members, PART_LABELS, strict=True)]
    if output.kind == "action":
        sides = tuple(output.roles[f"_{side}"] for side in SIDES if output.sided)
        roles = {"intensity": output.roles.get("_intensity"), "sides": sides}
        return [lane._replace(label=unit_label(output.name), present_from=PRESENT_FROM, **roles)]  # type: ignore[arg-type]
    return [lane._replace(directions=_DIRECTIONS.get(output.name, ()))]
