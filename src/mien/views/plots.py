"""Results on Matplotlib axes. Each function draws on `ax`, or on a new figure, and returns the axes."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mien.arrays import Array
from mien.drawing.axes import axes_or_new, literal
from mien.drawing.labels import PART_LABELS, unit_label
from mien.drawing.mesh import draw_lep_map, draw_mesh_values, draw_point_confidence
from mien.drawing.timelines import draw_lanes, draw_timeline
from mien.errors import UsageError
from mien.files import AnyPath
from mien.geometry.mesh import MEAN_POINTS
from mien.models.storage import load_model
from mien.overlays.overlay import Overlay
from mien.results.faces import Faces, FrameResult
from mien.results.schema import HIDDEN_BELOW, PART_COLUMNS
from mien.series.coverage import count_frames, measured_units
from mien.series.recordings import Person, recordings_from


def plot_overlay(result: FrameResult, ax: Axes | None = None) -> Axes:
    """Draw what `mien render` draws, for one of `Analyzer.stream`'s results."""
    ax = axes_or_new(ax, (8, 6))
    ax.imshow(Overlay()(result.picture, result.faces))
    ax.set_axis_off()
    return ax


def plot_lep_map(result: Faces | FrameResult, ax: Axes | None = None, *, face: int | None = None) -> Axes:
    """Draw each triangle's own expression: over the picture of a `FrameResult`, or on the mean shape for `Faces`.

    `face` is an id; the default is the first face.
    """
    faces, points, image = _one_face(result, face)
    return draw_lep_map(faces.leps[0], faces.classes, ax, hidden=faces.hidden_triangles[0], points=points, image=image)


def plot_confidence(result: Faces | FrameResult, ax: Axes | None = None, *, face: int | None = None) -> Axes:
    """Draw how well each of the 49 points was seen, with the hidden ones crossed. It takes what `plot_lep_map` does."""
    faces, points, image = _one_face(result, face)
    confidence = faces.point_confidence[0]
    return draw_point_confidence(confidence, ax, hidden=confidence < HIDDEN_BELOW, points=points, image=image)


def plot_relevance(unit: str, ax: Axes | None = None, *, model: AnyPath = "default") -> Axes:
    """Draw the share of an action unit's evidence that comes from each triangle."""
    head = load_model(model).action_units
    if head is None or unit not in head.units:
        raise UsageError(f"{model}: does not score {unit}; it scores {', '.join(head.units) if head else 'no AUs'}")
    relevance = head.relevance[head.units.index(unit)]
    ax = draw_mesh_values(relevance / relevance.sum(), ax, colorbar="share of the evidence")
    ax.set_title(literal(unit_label(unit)))
    return ax


def plot_expressions(
    table: pd.DataFrame, ax: Axes | None = None, *, source: AnyPath | None = None, face: int | None = None
) -> Axes:
    """Draw one person's expression probabilities over time, shaded where a part, or the face, was not seen.

    `source` chooses among the table's videos, and `face` is an id; the default is whoever is seen most.
    """
    person = _one_person(table, source, face)
    hidden = np.isnan(_parts(person).sum(axis=1))
    expression = person.schema.expression
    ax = draw_timeline(person.start, person.probabilities(expression), expression.members, ax, hidden=hidden)
    ax.set(ylim=(-0.02, 1.02), ylabel="probability")
    return ax


def plot_action_units(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    units: Sequence[str] | None = None,
    intensity: bool = False,
    source: AnyPath | None = None,
    face: int | None = None,
) -> Axes:
    """Draw a lane for each of one person's action units: its probability, or its `intensity` from 0 to 5."""
    person, suffix = _one_person(table, source, face), "_intensity" if intensity else ""
    known = [unit for unit in measured_units(person) if unit + suffix in table]
    units = _chosen("units", units, known)
    values = np.column_stack([person.seen(unit + suffix) for unit in units])
    return draw_lanes(person.start, values, list(map(unit_label, units)), ax, top=5 if intensity else 1)


def plot_levels(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    levels: Sequence[str] | None = None,
    source: AnyPath | None = None,
    face: int | None = None,
) -> Axes:
    """Draw a line for each of one person's levels, such as yaw. They share an axis, so choose similar ones."""
    person = _one_person(table, source, face)
    levels = _chosen("levels", levels, [level.name for level in person.schema.of_kind("level")])
    return draw_timeline(person.start, np.column_stack([person.seen(name) for name in levels]), levels, ax)


def plot_visibility(
    table: pd.DataFrame, ax: Axes | None = None, *, source: AnyPath | None = None, face: int | None = None
) -> Axes:
    """Draw a lane for each part of one person's face: its confidence, shaded where it is hidden."""
    person = _one_person(table, source, face)
    return draw_lanes(person.start, _parts(person), PART_LABELS, ax)


def _chosen(what: str, names: Sequence[str] | None, known: Sequence[str]) -> Sequence[str]:
    """Return the `names` that were given for the argument `what`, or all the `known` ones. Others are refused."""
    names = known if names is None else [names] if isinstance(names, str) else names
    if not names or not set(names) <= set(known):
        raise UsageError(f"{what} must be among the table's ({', '.join(known) or 'it has none'}), got {list(names)}")
    return names


def _one_face(result: Faces | FrameResult, face: int | None) -> tuple[Faces, Array, Array | None]:
    """Return the chosen face, the (49, 2) points to draw it at, and the picture to draw it over, if any."""
    faces = result if isinstance(result, Faces) else result.faces
    chosen = faces[:1] if face is None else faces[faces.ids == face]
    if not len(chosen):
        raise UsageError(f"face must be one of {faces.ids.tolist()}, got {face}" if len(faces) else "there is no face")
    return (
        (chosen, MEAN_POINTS, None) if isinstance(result, Faces) else (chosen, chosen.points[0], result.picture.rgb())
    )


def _one_person(table: pd.DataFrame, source: AnyPath | None, face: int | None) -> Person:
    """Return the chosen person. The default is whoever is seen most in the table's only video."""
    videos = {recording.source: recording for recording in recordings_from([table])}
    if not videos:
        raise UsageError("the table holds no video, and photos have no time")
    name = next(iter(videos)) if source is None and len(videos) == 1 else os.fspath(source or "")
    if name not in videos:
        raise UsageError(f"source must name one of the table's videos, such as {next(iter(videos))!r}, got {source!r}")
    people = {person.face: person for person in videos[name].people}
    if not people:
        raise UsageError(f"{name}: has no face")
    if face is not None and face not in people:
        raise UsageError(f"face must be one of {list(people)}, got {face}")
    return max(people.values(), key=count_frames) if face is None else people[face]


def _parts(person: Person) -> Array:
    """Return the (n, 4) confidences of the parts of the face, with NaN where one is hidden."""
    values = np.column_stack([person[name] for name in PART_COLUMNS])
    return np.where(values >= HIDDEN_BELOW, values, np.nan)
