"""Score a bundled model on real video of 87 people: python -m benchmarks.people DATA CLIPS [MODEL]

CLIPS holds the clips under the names in DATA/people/clips.csv. The frames are model-labelled. The numbers that say what
0.5 means on video were fitted on these people, so the figures that count come from fitting them again without each
person in turn. An empty score counts as absent.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import mien
from mien.facs import EXPRESSIONS
from mien.rest.shifting import Shifter
from mien.results.schema import PRESENT_FROM, Schema
from recipes.rest import FITTED_UNITS, LabelledClips, labelled_rows

CORRELATED_UNITS = ("AU01", "AU04", "AU12")


def figures(people: LabelledClips, values: np.ndarray) -> dict[str, float]:
    """`values` are the labelled frames' scores."""
    labels, schema = people.labels, people.shifter.schema
    scores = pd.DataFrame(values, columns=schema.columns)
    present = scores[[*FITTED_UNITS, "eye_contact"]] >= PRESENT_FROM
    f1 = {unit: f1_score(labels[unit].dropna(), present[unit][labels[unit].notna()]) for unit in FITTED_UNITS}
    look = np.array([*schema.classes, None])[schema.top_classes(schema.expression, values)]
    is_right = labels.expression == look
    found = {
        "mean F1": np.mean(list(f1.values())),
        **{f"F1 of {unit}": score for unit, score in f1.items()},
        "smile frames that are labelled so": labels.AU12[present.AU12].mean(),
        "labelled smile frames that are found": present.AU12[labels.AU12 == 1].mean(),
        "calm frames with an AU": present[list(FITTED_UNITS)].any(axis=1)[people.is_calm].mean(),
        "neutral frames right": is_right[labels.expression == "neutral"].mean(),
        "other looks right": is_right[labels.expression.isin(EXPRESSIONS[1:])].mean(),
        "eye contact found": present.eye_contact[labels.eye_contact == 1].mean(),
        "looks away called eye contact": present.eye_contact[labels.eye_contact == 0].mean(),
    }
    for unit in CORRELATED_UNITS:
        shares = pd.DataFrame({"labels": labels[unit], "scores": present[unit]}).dropna().groupby(labels["clip"]).mean()
        found[f"r of people's shares of {unit}"] = shares.labels.corr(shares.scores)
    return found


def left_out_in_turn(people: LabelledClips) -> np.ndarray:
    """Return each person's scores by numbers that were fitted on all the others."""
    values = people.values.copy()
    for rows in pd.get_dummies(people.labels["clip"]).to_numpy().T:
        fits = people.fitted(~rows)
        outputs = [
            replace(output, video_threshold=fits[output.name][0], rest_weight=fits[output.name][1])
            if output.name in fits
            else output
            for output in people.shifter.schema.outputs
        ]
        shifter = Shifter(Schema(tuple(outputs)))
        for row in np.flatnonzero(rows):
            values[row] = shifter.shifted(people.values[row, None], shifter.shifts(people.rests[row]))[0]
    return values


def as_shipped(people: LabelledClips, clips: Path, model: str) -> np.ndarray:
    """Return the scores that a user gets with no options."""
    tables = [
        labelled_rows(mien.analyze(clips / clip, model, progress=False), own)
        for clip, own in people.labels.groupby("clip", sort=False)
    ]
    return pd.concat(tables)[list(people.shifter.schema.columns)].to_numpy(float)


def main(data: str, clips: str, model: str = "default") -> None:
    people = LabelledClips.analysed(Path(data), Path(clips), model)
    columns = {
        "--baseline none": people.values,
        "left out in turn": left_out_in_turn(people),
        "as shipped": as_shipped(people, Path(clips), model),
    }
    print(pd.DataFrame({name: figures(people, values) for name, values in columns.items()}).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
