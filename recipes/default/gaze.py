"""Make the stage that measures the eyes, and fit its eye contact on the tuning faces."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mien.facs import EXPRESSIONS
from mien.geometry.patches import EYES
from mien.models.action_units import N_GRADES
from mien.models.embedding import Dense
from mien.models.model import Model
from mien.models.patch_fusion import EyeMeasures, gaze_misses
from mien.training.conv.export import last_layer
from mien.training.conv.network import PatchNetwork
from recipes.default import labels
from recipes.default.labels import EYE
from recipes.default.photos import Photos
from recipes.default.placing import aligned

_CONTACT = 3  # its place among the outputs of `EyeMeasures.layer`
# People in video often look just beside the camera, which few in photos do, so a sideways miss counts this many times
# as much as a fit on photos has it. The tuning faces are ranked about as well either way.
_SIDEWAYS_EMPHASIS = 4


def eye_measures(eye: PatchNetwork, tuned: Model, photos: Photos) -> EyeMeasures:
    """Return the stage, from the trained eye network and the model whose visibility and units have their thresholds.

    The network's own eye contact is corrected in two ways. It falls as the gaze misses the camera, since an eye's patch
    sees little of a turned head. And it loses what it owes to a smile: people mostly smile when they pose for a photo.
    """
    layers = tuned.action_units.layers
    # The last two outputs are "shut" and "lowered". Only the first is kept, and it gets the tuned threshold of AU43.
    outputs = last_layer(eye, EYE, ("opening", labels.OPENING_STEP), ("gaze", labels.GAZE_STEP), "contact", "lids")
    weights, bias = outputs.weights[:, :-1].copy(), np.append(outputs.bias[:-2], layers.eye.bias[-N_GRADES])
    uncorrected = EyeMeasures(layers.embedder, Dense(weights, bias), labels.HEAD_FACTORS)

    table = labels.labelled(photos)
    rows = np.flatnonzero(table.split.eq("tune") & table.gaze.notna())
    faces = aligned(photos, rows)
    measured = pd.DataFrame(uncorrected.measure(faces, tuned.visibility(faces)))
    classes = last_layer(eye, EYE, "classes").weights
    smiling = classes[:, EXPRESSIONS.index("happiness")] - classes[:, EXPRESSIONS.index("neutral")]
    directions = np.column_stack([weights[:, _CONTACT], smiling])
    misses = gaze_misses(measured[["gaze_yaw", "gaze_pitch"]].to_numpy(), faces.head_angles)
    features = np.hstack([layers.embedder(faces)[:, EYES].mean(axis=1) @ directions, misses])
    is_open = np.isfinite(features).all(axis=1)
    is_contact = table.gaze.eq("camera").to_numpy()[rows]
    if len(set(is_contact[is_open])) < 2:  # as among the few faces of a trial
        return uncorrected
    features, is_contact = features[is_open], is_contact[is_open]
    factors = fit_contact(features, is_contact)[0] * [1, 1, _SIDEWAYS_EMPHASIS, 1]
    # A second fit makes their sum a probability again, and one that owes nothing to the smile.
    (scale, of_smile), bias[_CONTACT] = fit_contact(np.column_stack([features @ factors, features[:, 1]]), is_contact)
    factors = scale * factors + [0, of_smile, 0, 0]
    weights[:, _CONTACT] = directions @ factors[:2]
    print(f"Eye contact: factors of {factors.round(4)} on the network's, on the smile, and on the two misses")
    falloffs = tuple(np.maximum(-factors[2:], 0).tolist())
    return EyeMeasures(layers.embedder, Dense(weights, bias), labels.HEAD_FACTORS, falloffs)


def fit_contact(features: np.ndarray, is_contact: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the factors and the bias of a logistic regression on (n, k) features, of which the second is a smile.

    Contact and looks away are weighted alike in each quarter of the smile's range, so a smile is no evidence.
    """
    groups = pd.Series(2 * pd.qcut(features[:, 1], 4, labels=False, duplicates="drop") + is_contact)
    weights = len(groups) / 8 / groups.map(groups.value_counts())
    fitted = LogisticRegression(solver="newton-cholesky").fit(features, is_contact, sample_weight=weights)
    return fitted.coef_[0], fitted.intercept_[0]
