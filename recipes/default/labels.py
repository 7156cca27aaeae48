"""Turn the label tables into training targets, and define the outputs that each network has."""

import numpy as np
import pandas as pd

from mien.facs import EXPRESSIONS, SIDES
from mien.models.action_units import N_GRADES
from mien.training.conv.layouts import Group, Layout
from recipes.default.photos import Photos
from recipes.labels import all_passes
from recipes.pose import head_pose

UPPER_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU09")
LOWER_UNITS = ("AU10", "AU12", "AU14", "AU15", "AU17", "AU18", "AU20", "AU23", "AU24", "AU25", "AU26", "AU28")
# Where AU12 is among the lower half's outputs, which begin with the units.
SMILE_GRADES = slice(N_GRADES * LOWER_UNITS.index("AU12"), N_GRADES * (LOWER_UNITS.index("AU12") + 1))
# A network gives these in units of one step, so that all its outputs are about as large.
GAZE_STEP = 20  # degrees
OPENING_STEP = 0.1  # of the eye's width
POINT_STEP = 0.1  # of the patch's side

# The teachers' outputs, for the whole face and for each side of a half. A group is a name, size, loss and weight.
# "affect" is valence and arousal, "contact" is eye contact, and "visible" has one output for each landmark of a patch.
LOOK = Layout([Group("classes", len(EXPRESSIONS), "classes", 1), Group("affect", 2, "distance", 1)])
UPPER = Layout(
    [
        Group("units", N_GRADES * len(UPPER_UNITS), "odds", 0.5),
        Group("lids", 2, "odds", 1),  # shut, and lowered
        Group("contact", 1, "odds", 1),
        Group("gaze", 2, "distance", 0.5),
        Group("visible", 15, "odds", 0.15),
    ]
)
LOWER = Layout([Group("units", N_GRADES * len(LOWER_UNITS), "odds", 0.5), Group("visible", 15, "odds", 0.15)])
_OPENING = Group("opening", 1, "distance", 0.5)
# A student has little capacity, so the losses of its main outputs weigh more than they do for a teacher.
_STUDENT_WEIGHTS = {"units": 2, "lids": 2, "contact": 1.5, "points": 1.25}


def _reweighted(*groups: Group) -> list[Group]:
    return [group._replace(weight=group.weight * _STUDENT_WEIGHTS.get(group.name, 1)) for group in groups]


# The students' outputs, for one patch. They begin with the teacher's, in the same order.
EYE = Layout(_reweighted(*UPPER.groups, _OPENING, Group("points", 22, "distance", 0.1), *LOOK.groups), steadiness=2.4)
MOUTH = Layout(_reweighted(*LOWER.groups, Group("points", 30, "distance", 0.1), *LOOK.groups), steadiness=1.5)
# Gaze is the eye's angle in the head, plus the head network's yaw and pitch times these. It reads a tilt short.
HEAD_FACTORS = (1.0, 1.4)
# The mesh's `look_right` and `look_up` for eyes that look straight ahead, and the degrees in one unit of each. With
# these, the gaze is 0 on training faces that are labelled as looking into the camera, however the head is turned.
_LOOK_AHEAD, _LOOK_DEGREES = (0.1, -0.17), (35, 45)
_PLAINLY_UNHAPPY = 0.6
_CONTACT_WITHIN, _AWAY_FROM = 3, 10  # degrees, for a gaze that is known exactly
# Beyond this yaw in degrees, a label for the whole mouth or both eyes says nothing of the far side.
_FAR_SIDE_YAW = 45
# Where the whole face was in view, the labels of these units were swayed by the mouth, so they are not used.
_LEAKY_UNITS = ("AU06", "AU07")


def labelled(photos: Photos, which_pass: str = "first") -> pd.DataFrame:
    """Return `photos.table` with the half-face labels of the "first" or "last" pass.

    Where a column of the photos' own has the same name, such as `AU12` or `expression`, it gets the suffix `_whole`.
    """
    passes = all_passes().groupby("path").agg(which_pass)
    return photos.table.merge(passes, how="left", left_on="image", right_index=True, suffixes=("_whole", ""))


def half_targets(half: str, photos: Photos) -> np.ndarray:
    """Return (n, 2, size) targets of placed photos in the layout `UPPER` or `LOWER`: the mean of two passes."""
    targets_of = _upper_targets if half == "upper" else _lower_targets
    first, last = (targets_of(photos, labelled(photos, which)) for which in ("first", "last"))
    return (np.fmin(first, last) + np.fmax(first, last)) / 2


def far_side(photos: Photos) -> np.ndarray:
    """Return whether each side of each face is turned well away from the camera, as (n, 2)."""
    yaw = head_pose(photos.landmarks)[:, 0]
    return np.column_stack([yaw < -_FAR_SIDE_YAW, yaw > _FAR_SIDE_YAW])


def look_targets(table: pd.DataFrame) -> np.ndarray:
    """Return (n, size) targets in the layout `LOOK`: a probability for each expression, then valence and arousal.

    For FER+ they are the shares of the votes, sharpened so that a lone vote counts for less. For other faces they come
    from the labelled expression and its second choice. Few rated faces are unhappy, so FER+'s faces get the mean
    valence of the expressions that they were voted. The same for arousal made it less accurate.
    """
    votes = table[[f"votes_{name}" for name in EXPRESSIONS]].to_numpy(float)
    votes = np.where(votes.sum(axis=1, keepdims=True) >= 6, votes**1.5, np.nan)
    first = table.expression.fillna(table.expression_whole.where(table.dataset == "london"))
    rated = sum(
        weight * np.column_stack([names == name for name in EXPRESSIONS])
        for names, weight in ((first, 1), (table.second_expression, 0.4))
    )
    votes = np.where(table.dataset.eq("ferplus").to_numpy()[:, None], votes, rated)
    with np.errstate(invalid="ignore"):
        classes = votes / votes.sum(axis=1, keepdims=True)
    by_votes = classes @ table.valence.groupby(table.expression).mean().reindex(EXPRESSIONS).to_numpy()
    valence = np.where(table.dataset == "ferplus", by_votes, table.valence)
    return np.column_stack([classes, valence, table.arousal]).astype(np.float32)


def unhappiness(looks: np.ndarray) -> np.ndarray:
    """Turn (n, size) targets in the layout `LOOK` into each face's chance of sadness, anger, disgust or fear."""
    return looks[:, [EXPRESSIONS.index(name) for name in ("sadness", "anger", "disgust", "fear")]].sum(axis=1)


def class_weights(classes: np.ndarray, balance: float) -> np.ndarray:
    """Return a weight for each of (n, classes) targets. A `balance` of 0 leaves classes as they are; 1 evens them."""
    return classes @ np.maximum(classes.sum(axis=0), 1) ** -balance


def _upper_targets(photos: Photos, table: pd.DataFrame) -> np.ndarray:
    """Return (n, 2, UPPER.size) targets from one pass of labels."""
    targets, at = UPPER.unknown(len(table), 2), UPPER.at
    state = table[[f"{side}_eye" for side in SIDES]].to_numpy(str)
    is_seen, is_hidden = np.isin(state, ("open", "lowered", "shut")), state == "hidden"
    is_unknown = is_hidden | (far_side(photos) & ~is_seen)
    targets[..., at["units"]] = unit_targets(table, UPPER_UNITS, table.upper_one_sided)
    targets[..., at["lids"]] = np.where(is_seen[..., None], state[..., None] == ["shut", "lowered"], np.nan)
    targets[..., at["contact"]] = table.gaze.eq("camera").where(table.gaze.notna()).to_numpy(float)[:, None, None]
    gaze = _known_gaze(table)
    off_camera = np.hypot(*np.nan_to_num(gaze).T)
    targets[(off_camera < _CONTACT_WITHIN) & ~np.isnan(gaze).any(axis=1), :, at["contact"]] = 1
    targets[off_camera > _AWAY_FROM, :, at["contact"]] = 0
    # The left patch is mirrored, and so is its yaw.
    targets[..., at["gaze"]] = _eye_angles(photos, table, gaze)[:, None] * [[1, 1], [-1, 1]] / GAZE_STEP
    targets[..., at["gaze"]][state == "shut"] = np.nan
    targets[is_unknown] = np.nan
    visible = targets[..., at["visible"]]
    is_clear = table.eyes_hidden.eq(0) | table.dataset.isin(("london", "grid", "renders"))
    visible[is_seen | (is_clear.to_numpy()[:, None] & ~is_unknown)] = 1
    visible[is_hidden, :6] = 0  # the eye's own landmarks; the brow's five follow
    # Brows that could not be coded above an eye that could are under hair or a hat.
    visible[is_seen & (table.AU01.isna() & table.AU02.isna()).to_numpy()[:, None], 6:11] = 0.15
    return targets


def _known_gaze(table: pd.DataFrame) -> np.ndarray:
    """Return the (n, 2) yaw and pitch of the gaze in degrees, where a label or the recording tells, or else NaN."""
    gaze = table[["true_gaze_yaw", "true_gaze_pitch"]].to_numpy(float, copy=True)
    gaze[(table.gaze == "camera") | (table.dataset == "london")] = 0
    # Pointing'04's people faced a mark and looked at it. They fell short of the far marks, and of those above or below.
    is_near = (table.stated_yaw.abs() <= 60) & (table.stated_pitch.abs() <= 30)
    gaze[is_near] = np.column_stack([table.stated_yaw, table.stated_pitch.where(table.stated_pitch == 0)])[is_near]
    return gaze


def _eye_angles(photos: Photos, table: pd.DataFrame, gaze: np.ndarray) -> np.ndarray:
    """Return the (n, 2) yaw and pitch of the eyes in the head, from the known `gaze` or else from the mesh."""
    by_mesh = (table[["look_right", "look_up"]].to_numpy() - _LOOK_AHEAD) * _LOOK_DEGREES
    # FER+'s eyes are too small for the mesh.
    is_trusted = (table.presence > 0) & table.dataset.isin(("fairface", "genki", "grid", "pointing"))
    by_mesh[~is_trusted.to_numpy()] = np.nan
    return np.where(np.isnan(gaze), by_mesh, gaze - photos.head_angles * HEAD_FACTORS)


def _lower_targets(photos: Photos, table: pd.DataFrame) -> np.ndarray:
    """Return (n, 2, LOWER.size) targets from one pass of labels."""
    targets, at = LOWER.unknown(len(table), 2), LOWER.at
    targets[..., at["units"]] = unit_targets(table, LOWER_UNITS, table.lower_one_sided)
    # Some data sets say by themselves whether there is a smile. `smile` is a view into `targets`.
    smile = targets[..., SMILE_GRADES]
    is_genki = table.smile.notna().to_numpy() & np.isnan(smile[:, 0, 0])
    smile[is_genki, :, 0] = table.smile.to_numpy()[is_genki, None]
    smile[table.dataset == "grid"] = 0
    # With the eyes cut away, a fifth of the crying mouths were labelled as smiles; with them in view, 1 in 100.
    smile[(table.dataset == "ferplus") & (unhappiness(look_targets(table)) > _PLAINLY_UNHAPPY)] = 0
    smile[(table.dataset == "london") & (table.expression_whole == "happiness"), :, 0] = 1
    seen = table.mouth_cover.map({0: 1, 1: 0.75, 2: 0.05, 3: 0}).fillna(table.mouth_hidden.map({0: 1, 1: 0}))
    seen = seen.mask(table.dataset.isin(("london", "grid", "pointing")), 1).to_numpy()
    targets[..., at["visible"]] = seen[:, None, None]
    targets[..., at["visible"]][seen < 1, :, 12:] = np.nan  # the label speaks of the lips, not the nose
    targets[far_side(photos)] = np.nan
    return targets


def unit_targets(table: pd.DataFrame, units: tuple[str, ...], one_sided: pd.Series) -> np.ndarray:
    """Return the grades of `units` on each side, as (n, 2, 3 * len(units)), from the columns of `labelled`.

    `one_sided` is the column that names one-sided units, such as "AU12_left". Posed resting faces show no unit, but
    their lips may be parted.
    """
    grades = np.empty((len(table), 2, len(units), N_GRADES), np.float32)
    is_at_rest = (table.dataset == "pointing") | ((table.dataset == "london") & (table.expression_whole == "neutral"))
    for number, unit in enumerate(units):
        own = _grades_of(table[f"{unit}_intensity"].to_numpy(float))
        if f"{unit}_whole" in table and unit not in _LEAKY_UNITS:
            whole = table[f"{unit}_whole"].where(table[unit].isna())
            own[whole == 0], own[whole == 1, 0] = 0, 1
        if unit != "AU25":
            own[is_at_rest] = 0
        for side, other in enumerate(SIDES[::-1]):
            # "Plainly stronger on the other side" leaves room for a little on this one.
            grades[:, side, number] = (
                own * np.where(one_sided.fillna("").str.contains(f"{unit}_{other}"), 0.1, 1)[:, None]
            )
    return grades.reshape(len(table), 2, -1)


def _grades_of(intensity: np.ndarray) -> np.ndarray:
    """Turn (...) intensities into (..., 3) ordinal targets, which reach 1 at 1.5 (slight), 3 (clear) and 4.5."""
    return (intensity[..., None] / 1.5 - np.arange(N_GRADES)).clip(0, 1)
