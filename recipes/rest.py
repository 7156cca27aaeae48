"""Fit the two numbers that say what 0.5 means on video for each output of a bundled model, and save them in its file.

    python -m recipes.rest DATA CLIPS [MODEL]

They are fitted on the model-labelled frames of DATA/people, whose clips are in CLIPS under the names in its
`clips.csv`. Run it again whenever a model's networks change. `benchmarks/people.py` scores people left out in turn.
"""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit, softmax
from sklearn.linear_model import LogisticRegression

import mien
from mien.facs import EXPRESSIONS
from mien.models.storage import BUNDLED, load_model, save_model
from mien.rest.calm import CalmFrames
from mien.rest.shifting import HIGHEST_REST, USUAL_REST, Shifter, shift_for
from mien.tables.columns import schema_of

# The units with twenty or more labelled frames. The others keep the rule that needs no fitting.
FITTED_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU10", "AU12", "AU17", "AU24")
# A higher weight would let a small error in the rest move a moment's intensity too far.
_HIGHEST_WEIGHT = 0.5
# F1 is highest where a unit is called present from a chance of half that F1. This much more keeps calm frames clear.
_STRICTER = 0.05
# The thresholds that are tried for the look, and by how much log-odds its decisions are blurred, so that no single
# frame decides among them.
_LOOK_THRESHOLDS, _BLUR = np.arange(0, 2.01, 0.05), 0.2
# What a share of the neutral frames counts beside the same share of the others. Looks are what studies are about.
_NEUTRAL_WORTH = 0.6


@dataclass(frozen=True, eq=False)
class LabelledClips:
    """The labelled frames with their own scores, and their people's automatic rests. Each clip shows one person."""

    labels: pd.DataFrame
    shifter: Shifter
    values: np.ndarray  # (n, columns) each frame's own scores; NaN where the face was missed
    rests: np.ndarray  # (n, len(shifter.names))

    @classmethod
    def analysed(cls, data: Path, clips: Path, model: str = "default") -> "LabelledClips":
        labels, values, rests = read_labels(data), [], []
        for clip, own in labels.groupby("clip", sort=False):
            table = mien.analyze(clips / clip, model, baseline=None, progress=False)
            shifter, rows = Shifter(schema := schema_of(table)), labelled_rows(table, own)
            values.append(rows[list(schema.columns)].to_numpy(float))
            by_face = {}
            for face, frames in table[table.face.isin(rows.face.dropna())].groupby("face"):
                calm = CalmFrames(len(shifter.units))
                calm.add(frames.time.to_numpy(), shifter.levels(frames[list(schema.columns)].to_numpy(float)))
                by_face[face] = calm.rest()
            rests += [by_face.get(face, np.full(len(shifter.names), np.nan)) for face in rows.face.fillna(-1)]
        return cls(labels, shifter, np.vstack(values), np.array(rests))

    @cached_property
    def is_calm(self) -> np.ndarray:
        return (self.labels.filter(regex=r"^AU\d\d$") == 0).all(axis=1).to_numpy()

    @cached_property
    def _levels_and_rests(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        rests = np.nan_to_num(self.rests, nan=USUAL_REST).clip(max=HIGHEST_REST)
        return dict(zip(self.shifter.names, zip(self.shifter.levels(self.values).T, rests.T, strict=True), strict=True))

    def fitted(self, used: np.ndarray) -> dict[str, list[float]]:
        """Return each output's threshold and weight, fitted on the frames of the mask `used`."""
        numbers = {unit: self._fitted_unit(unit, used) for unit in FITTED_UNITS}
        numbers["expression"] = self._look_threshold(used), 0
        # Eye contact has no rest. Its 0.5 is where it is as likely as not, if looks away are as common as contact.
        levels, truth = self._levels_and_rests["eye_contact"][0], self.labels.eye_contact.to_numpy()
        known = used & ~np.isnan(levels + truth)
        regression = LogisticRegression(class_weight="balanced").fit(levels[known, None], truth[known])
        numbers["eye_contact"] = _level_of(0.5, regression), 0
        return {name: [round(float(number), 2) for number in pair] for name, pair in numbers.items()}

    def _fitted_unit(self, unit: str, used: np.ndarray) -> tuple[float, float]:
        (levels, rests), truth = self._levels_and_rests[unit], self.labels[unit].to_numpy()
        known = used & ~np.isnan(levels + truth)
        levels, rests, truth = levels[known], rests[known] - USUAL_REST, truth[known]
        of_level, of_rest = LogisticRegression().fit(np.column_stack([levels, rests]), truth).coef_[0]
        weight = np.clip(-of_rest / of_level, 0, _HIGHEST_WEIGHT)
        relative = (levels - weight * rests)[:, None]
        regression = LogisticRegression().fit(relative, truth)
        ranked = np.sort(regression.predict_proba(relative)[:, 1])[::-1]
        best_f1 = (2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())).max()
        return _level_of(best_f1 / 2 + _STRICTER, regression), weight

    def _look_threshold(self, used: np.ndarray) -> float:
        """Return how far every other class must lead neutral. A weight for the rest gained nothing."""
        truth = pd.Index(EXPRESSIONS).get_indexer(self.labels.expression)
        levels, rests = np.array([self._levels_and_rests[name] for name in EXPRESSIONS[1:]]).transpose(1, 2, 0)
        known = used & (truth >= 0) & ~np.isnan(levels[:, 0])

        def merit(threshold: float) -> float:
            leads = np.column_stack([np.zeros(len(truth)), levels - shift_for(rests, threshold, 0)])[known]
            right = softmax(leads / _BLUR, axis=1)[np.arange(len(leads)), truth[known]]
            return _NEUTRAL_WORTH * right[truth[known] == 0].mean() + right[truth[known] > 0].mean()

        return max(_LOOK_THRESHOLDS, key=merit)


def _level_of(chance: float, regression: LogisticRegression) -> float:
    """Return the value of a regression's one feature at which it gives this chance."""
    return (logit(chance) - regression.intercept_[0]) / regression.coef_[0, 0]


def read_labels(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / "people/labels.csv").sort_values(["clip", "frame"], ignore_index=True)


def labelled_rows(table: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the row of the face that is at each label's `x` and `y`, or an empty row if there is none."""
    pairs = labels[["frame", "x", "y"]].merge(table, on="frame")
    away = np.hypot(pairs.box_x + pairs.box_width / 2 - pairs.x, pairs.box_y + pairs.box_height / 2 - pairs.y)
    nearest = pairs.assign(away=away)[away < pairs.box_width].sort_values("away").drop_duplicates("frame")
    return nearest.set_index("frame").reindex(labels.frame)


def main(data: str, clips: str, name: str = "default") -> None:
    people, model = LabelledClips.analysed(Path(data), Path(clips), name), load_model(name)
    fits = people.fitted(np.ones(len(people.labels), bool))
    # What a model borrows comes with the lender's numbers.
    numbers = {output.name: fits[output.name] for output in model.outputs if output.name in fits}
    print(numbers)
    save_model(replace(model, video_calibration=numbers), BUNDLED[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
