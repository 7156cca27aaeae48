"""What the default model is taught: the corpus's labels, rendered faces' known strengths, and a teacher's scores."""

import numpy as np
import pandas as pd
from scipy.special import expit

from mien.faces.aligned import AlignedFaces
from mien.facs import ACTION_UNITS, EXPRESSIONS
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import MEAN_POINTS
from mien.models.conv import STRONG_LOG_ODDS, ConvExpert
from mien.models.fusion import part_confidence
from mien.training.conv.examples import Labels
from mien.training.running import batches

UNITS = list(ACTION_UNITS)
# The labels never call these strong, so their silence says nothing.
UNGRADED = ("AU14", "AU43")
RENDERED_WEIGHT = 0.4
TEACHER_WEIGHT = 0.3
UPPER_FACE = MEAN_POINTS[:, 1] < 50


def vote_shares(table: pd.DataFrame) -> np.ndarray:
    """FER+'s votes as shares, NaN where most went to contempt, unknown or not-a-face. Lone votes count for less."""
    votes = table[[f"votes_{name}" for name in EXPRESSIONS]].to_numpy(float)
    sharpened = np.where(votes.sum(axis=1, keepdims=True) >= 6, votes**1.5, np.nan)
    return sharpened / sharpened.sum(axis=1, keepdims=True)


def corpus_labels(table: pd.DataFrame, faces: AlignedFaces) -> Labels:
    labels = Labels.unknown(faces, len(EXPRESSIONS), len(UNITS))
    labels.expression[:] = vote_shares(table)
    is_london = (table.dataset == "london").to_numpy()
    labels.expression[is_london] = table.expression[is_london].to_numpy()[:, None] == np.array(EXPRESSIONS)

    present = table[UNITS].copy()
    present["AU12"] = present.AU12.where(table.has_action_units, table.smile)
    present.loc[is_london & (table.expression == "neutral")] = 0.0
    present.loc[is_london & (table.expression == "happiness"), "AU12"] = 1.0
    strong = pd.DataFrame({unit: table.strong.str.contains(unit).astype(float) for unit in UNITS})
    is_graded = table[UNITS].notna() & ~np.isin(UNITS, UNGRADED)
    labels.present[:] = present.to_numpy(float)[..., None]
    labels.strong[:] = strong.where(is_graded | (present == 0)).to_numpy()[..., None]

    # A label speaks of the mouth or the eyes. Whatever hides them may or may not hide their neighbours.
    mouth, eyes = table.mouth_hidden.to_numpy(float), table.eyes_hidden.to_numpy(float)
    labels.visible[np.ix_(mouth > 0, ~UPPER_FACE)] = np.nan
    labels.visible[np.ix_(mouth == 1, PARTS["mouth"])] = 0
    labels.visible[np.ix_(eyes > 0, UPPER_FACE)] = np.nan
    labels.an_eye_hidden[:] = eyes == 1
    return labels


def rendered_labels(faces: AlignedFaces, strength: np.ndarray) -> Labels:
    """Log odds are taught to rise in step with a shape's weight. An eye counts as closed from 70% of the way."""
    is_closure = (np.array(UNITS) == "AU43")[:, None]
    log_odds = np.where(is_closure, (strength - 0.7) * 20, (strength - 0.25) * 10)
    labels = Labels.unknown(faces, len(EXPRESSIONS), len(UNITS))
    labels.present[:] = expit(log_odds) * (strength > 0)
    labels.strong[:] = expit(log_odds - STRONG_LOG_ODDS) * (strength > 0)
    labels.unit_weight[:] = np.where(is_closure, 1, RENDERED_WEIGHT)
    return labels


def taught_by(teacher: ConvExpert, faces: AlignedFaces, labels: Labels, is_checked: np.ndarray) -> Labels:
    """Fill in unknown AUs with the teacher's scores, the mean over each face and its mirror image.

    Where the teacher sees a cover on a face that nobody checked for one, visibility becomes unknown.
    """
    log_odds, hidden = [], []
    for rows in batches(len(faces)):
        batch = faces[rows]
        log_odds.append((teacher.side_log_odds(batch) + teacher.side_log_odds(batch.mirrored())[..., ::-1]) / 2)
        hidden.append(part_confidence(teacher.point_confidence(batch)).min(axis=1) < 0.3)
    scores, is_unknown = np.concatenate(log_odds), np.isnan(labels.present)
    return labels._replace(
        present=np.where(is_unknown, expit(scores), labels.present),
        strong=np.where(is_unknown, expit(scores - STRONG_LOG_ODDS), labels.strong),
        unit_weight=np.where(is_unknown, TEACHER_WEIGHT, labels.unit_weight),
        visible=np.where((np.concatenate(hidden) & ~is_checked)[:, None], np.nan, labels.visible),
    )
