"""A bundled model on candid, model-labelled FairFace faces: python -m benchmarks.candid DATA LARGE [MODEL]

No model was trained on them. LARGE holds `fairface/fairface_label_*.csv`, for the groups.
A missed face or an empty score is an error.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

import mien
from mien.facs import SIDES
from mien.results.schema import HIDDEN_BELOW, PRESENT_FROM

ENOUGH_POSITIVES = 10
# A spreadsheet turned two of FairFace's age bands into dates.
_AGES = {
    "0 to 9": ("0-2", "03-Sep"),
    "10 to 29": ("Oct-19", "20-29"),
    "30 to 49": ("30-39", "40-49"),
    "50 or more": ("50-59", "60-69", "more than 70"),
}


def unit_figures(labels: pd.DataFrame, read: pd.DataFrame) -> pd.DataFrame:
    figures = {}
    for unit in labels.columns[labels.columns.str.fullmatch(r"AU\d\d")]:
        known = labels[unit].notna()
        present, scores = labels[unit][known] == 1, read.reindex(columns=[unit, f"{unit}_intensity"])[known]
        if present.sum() >= ENOUGH_POSITIVES:
            probability = scores[unit].fillna(1.0 - present)
            figures[unit] = {
                "positives": present.sum(),
                "F1": f1_score(present, probability >= PRESENT_FROM),
                "AUC": roc_auc_score(present, probability),
                "r": labels[f"{unit}_intensity"][known].corr(scores[f"{unit}_intensity"].fillna(0)),
            }
    return pd.DataFrame(figures).T


def hidden_parts(labels: pd.DataFrame, read: pd.DataFrame) -> dict[str, tuple[pd.Series, pd.Series]]:
    """For the mouth and for each eye: whether those that are covered were found, and those that are clear were not."""
    states = pd.concat([labels[f"{side}_eye"] for side in SIDES], ignore_index=True)
    eyes = pd.concat([read[f"confidence_{side}_eye"] for side in SIDES], ignore_index=True)
    kinds = {
        "mouth": (read.confidence_mouth, labels.mouth_cover >= 2, labels.mouth_cover == 0),
        "eyes": (eyes, states == "hidden", states.isin(("open", "lowered", "shut"))),
    }
    return {
        name: (seen[is_covered] < HIDDEN_BELOW, ~(seen[is_clear] >= HIDDEN_BELOW))
        for name, (seen, is_covered, is_clear) in kinds.items()
    }


def eyes_and_affect(labels: pd.DataFrame, read: pd.DataFrame) -> None:
    states = pd.concat([labels[f"{side}_eye"] for side in SIDES], ignore_index=True)
    shut = pd.concat([read[f"AU43_{side}"] for side in SIDES], ignore_index=True) >= PRESENT_FROM
    closing = states.isin(("shut", "lowered"))
    print(f"Shut against lowered, {closing.sum()} eyes: F1 {f1_score(states[closing] == 'shut', shut[closing]):.2f}")
    gaze = labels.gaze.dropna()
    contact = read.eye_contact[gaze.index].fillna(1.0 - (gaze == "camera"))
    print(f"Eye contact, {len(gaze)} faces: AUC {roc_auc_score(gaze == 'camera', contact):.3f}")
    for column, positive, negative in (("gaze_yaw", "right", "left"), ("gaze_pitch", "up", "down")):
        sign = gaze.str.contains(positive) * 1 - gaze.str.contains(negative)
        is_right = (np.sign(read[column][gaze.index]) == sign)[sign != 0]
        print(f"Gaze {negative} or {positive}, {len(is_right)} faces: {is_right.mean():.1%}")
    for column in ("valence", "arousal"):
        print(f"{column}, {labels[column].count()} faces: r {labels[column].corr(read[column].fillna(0)):.2f}")


def by_group(labels: pd.DataFrame, read: pd.DataFrame, people: pd.DataFrame, units: list[str]) -> pd.DataFrame:
    """Groups are too small for a figure of each AU, so their cells are pooled."""
    rows = {}
    for column in ("race", "gender", "age"):
        for group, own in labels.groupby(people[column]):
            present, scores = own[units].to_numpy(float), read.loc[own.index, units].to_numpy(float)
            known, parts = ~np.isnan(present), hidden_parts(own, read.loc[own.index])
            found = np.where(np.isnan(scores), 1 - present, scores >= PRESENT_FROM)[known]
            rows[group] = {
                "faces": len(own),
                "F1": f1_score(present[known], found),
                "false AUs %": 100 * found[present[known] == 0].mean(),
                **{f"clear {name} called hidden %": 100 * alarms.mean() for name, (_, alarms) in parts.items()},
            }
    return pd.DataFrame(rows).T


def main(data: Path, large: Path, model: str = "default") -> None:
    labels = pd.read_csv(data / "parts/validation.csv")
    read = mien.analyze([data / "parts" / path for path in labels.path], model, cropped=True, keep_hidden=True)
    print(f"{read.face.isna().sum()} of {len(read)} faces were missed")
    units = unit_figures(labels, read)
    print(units.T.round(2).to_string(), units.mean().round(3).to_dict(), sep="\n")
    for name, (found, alarms) in hidden_parts(labels, read).items():
        print(f"Hidden {name}: {found.mean():.1%} of {len(found)} found; {alarms.mean():.1%} of {len(alarms)} wrongly")
    eyes_and_affect(labels, read)
    people = pd.concat(pd.read_csv(file, index_col="file") for file in large.glob("fairface/fairface_label_*.csv"))
    people = people.reindex(labels.path.str.removeprefix("fairface/")).reset_index()
    people["age"] = people.age.map({band: age for age, bands in _AGES.items() for band in bands})
    print(by_group(labels, read, people, list(units.index)).round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
