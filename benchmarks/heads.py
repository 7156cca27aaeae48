"""`default`, new heads and a forest, on RAVDESS actors left out: python -m benchmarks.heads DATA_FOLDER [--every N]

The heads and the forest learn from the same people, with their usual options. Times are CPU time on one thread, from
aligned faces. A picture in which no face is found is an error.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mien.datasets import align_labels, read_labels
from mien.evaluation.predictions import Predictions, numbered, predict
from mien.evaluation.protocols import subject_folds
from mien.evaluation.scoring import score_expressions
from mien.models.storage import load_model
from mien.training.methods import options_for, train_model
from mien.training.options import ExpressionOptions

FOLDS = 4


def main(folder: Path, every: int, trees: int, methods: list[str]) -> None:
    table = numbered(read_labels(folder / "ravdess", cropped=True)).iloc[::every]
    data = align_labels(table)
    folds = subject_folds(data.table.subject.to_numpy(object), FOLDS)
    print(f"{len(table):,} pictures of {table.subject.nunique()} actors, {len(data.missed)} with no face")
    report("default", table, predict(load_model(), data)["expression"])
    for method in methods:
        given = {"trees": trees} if method in ExpressionOptions.methods else {}
        options, parts, seconds = options_for("expression", method, jobs=1, **given), [], []
        for fold in folds:
            start = time.process_time()
            model = train_model(data[fold.train], options)
            seconds.append(time.process_time() - start)
            parts.append(predict(model, data[fold.test])["expression"])
        report(method, table, Predictions.joined(parts), f"; {np.median(seconds):.1f} s to train a fold")


def report(name: str, table: pd.DataFrame, predictions: Predictions, more: str = "") -> None:
    figures = score_expressions(table, [predictions])
    frames, clips = figures["accuracy"], figures["per_clip"]["accuracy"]
    print(
        f"{name}: {frames.value:.1%} of faces ({frames.low:.1%} to {frames.high:.1%}), "
        f"{clips.value:.1%} of clips, calibration error {figures['calibration_error'].value:.3f}{more}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take one picture in this many, for a quick check")
    parser.add_argument("--trees", type=int, default=ExpressionOptions.trees)
    parser.add_argument("--methods", nargs="+", default=["heads", "wls-rf"])
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
