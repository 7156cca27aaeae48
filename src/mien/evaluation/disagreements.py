"""The faces on which the model and the coders are furthest apart, and a sheet of them to look at."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mien.datasets import LabelledFaces
from mien.datasets.names import units_among
from mien.datasets.pictures import face_boxes, is_still, map_pictures
from mien.drawing.raster import face_picture
from mien.errors import InputError
from mien.evaluation.predictions import ROW, Predictions
from mien.results.schema import BOX, HIDDEN_BELOW

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST, _MOST_OF_A_UNIT, _ACROSS, _PIXELS, _LETTERS = 24, 6, 6, 320, 30
_GRADES = ("absent", *"ABCDE")


def worst_disagreements(faces: LabelledFaces, read: Predictions) -> pd.DataFrame:
    """Return the model's surest errors, worst first: each face once, and only a few for any one unit."""
    points = faces.picture_landmarks
    boxes = np.hstack([points.min(axis=1), np.ptp(points, axis=1)]).round()
    table = faces.table.assign(**dict(zip(BOX.members, boxes.T, strict=True))).set_index(ROW)
    errors = pd.concat(
        table[["path", "frame", *BOX.members]].assign(
            unit=unit,
            coded=table[unit],
            coded_intensity=table.get(f"{unit}_intensity", np.nan),
            score=read.scores[unit],
            confidence=read.confidence[unit],
        )
        for unit in units_among(table.columns.intersection(read.scores.columns))
    ).reset_index()
    gaps = (errors.coded.round() - errors.score).abs().mask(errors.coded == 0.5)
    worst = errors.loc[gaps[gaps > 0.5].sort_values(ascending=False, kind="stable").index].drop_duplicates(ROW)
    return worst.groupby("unit").head(_MOST_OF_A_UNIT).head(_MOST).drop(columns=ROW).reset_index(drop=True)


def disagreement_figure(worst: pd.DataFrame) -> Figure:
    """Draw the faces of `worst_disagreements`, each with its code and the model's score."""
    # Imported here, because Matplotlib is slow to load, and most evaluations draw nothing.
    from matplotlib.figure import Figure

    from mien.drawing.axes import literal
    from mien.drawing.labels import unit_label

    boxes, across = face_boxes(worst), min(len(worst), _ACROSS)
    down = math.ceil(len(worst) / across)
    figure = Figure((1.9 * across, 2.55 * down), layout="constrained")
    axes = figure.subplots(down, across, squeeze=False).ravel()
    for ax in axes:
        ax.set_axis_off()
    cuts = map_pictures(worst, lambda row, picture: face_picture(picture, boxes[row], _PIXELS), task="Cutting faces")
    for row, pixels in cuts:
        error, ax = worst.iloc[row], axes[row]
        if not isinstance(pixels, InputError):
            ax.imshow(pixels)
        ax.set_title(f"{unit_label(error.unit)}\n{_verdicts(error)}", size=8)
        name = "/".join(Path(error.path).parts[-2:]) + ("" if is_still(error.path) else f", {error.frame:.0f}")
        name = name if len(name) <= _LETTERS else "\N{HORIZONTAL ELLIPSIS}" + name[-_LETTERS:]
        ax.text(0.5, -0.03, literal(name), size=7, ha="center", va="top", transform=ax.transAxes)
    return figure


def _verdicts(error: Any) -> str:
    coded = "absent" if error.coded < 0.5 else "present"
    if error.coded > 0.5 and error.coded_intensity >= 1:
        coded = _GRADES[round(error.coded_intensity)]
    return f"coded {coded}; mien {error.score:.2f}" + ", hidden" * bool(error.confidence < HIDDEN_BELOW)
