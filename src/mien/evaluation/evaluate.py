"""Scoring a model, or a training method under a protocol, on labelled data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import pandas as pd

from mien import __version__
from mien.arrays import Array
from mien.datasets import LabelledFaces, read_labels
from mien.datasets.labelled import NO_FACE, rows_of_split
from mien.datasets.listing import Task, Tell, align_and_list, check_trainable, labelled_rows, tell
from mien.datasets.merging import agreed, face_numbers
from mien.datasets.names import HELD_OUT_SPLITS, units_among
from mien.datasets.reading import Paths
from mien.errors import DataError, UsageError
from mien.evaluation import predictions, protocols
from mien.evaluation.agreement import compare_coders, methods_sentence
from mien.evaluation.disagreements import worst_disagreements
from mien.evaluation.predictions import ROW, Predictions, numbered
from mien.evaluation.protocols import Fold
from mien.evaluation.report import Report
from mien.evaluation.scoring import frame_weights, score_expressions, score_units
from mien.evaluation.videos import against_rest, video_rows
from mien.files import AnyPath
from mien.models.model import Model
from mien.models.model_set import ModelSet, load_models
from mien.models.storage import load_model
from mien.occlusion.covers import Occluder
from mien.occlusion.refit import occlude
from mien.pipeline.analyzer import Analyzer
from mien.rest.choice import AUTO, NONE, checked_baseline
from mien.training.methods import method_of, train_model
from mien.training.options import Options, PaperOptions

PROTOCOLS = ("oob", "kfold", "loso", "split")


def evaluate_model(
    data: Paths,
    model: AnyPath | Model = "default",
    *,
    task: Task | None = None,
    cropped: bool = False,
    split: list[str] | None = None,
    occluder: Occluder | None = None,
    baseline: str | None = AUTO,
    seed: int = 0,
    jobs: int | None = None,
    tell: Tell = tell,
) -> Report:
    """Score whatever the model gives and the data has labels for, on `split` or else on the held-out rows.

    With the `baseline` "auto", a frame of a video gets the scores that `mien.analyze` gives it, against each person's
    rest. With "none" or None, and under an `occluder`, each frame is scored alone, as photos and crops always are.
    """
    if str(baseline).lower() not in (AUTO, NONE):
        raise UsageError(f"an evaluation's baseline must be auto or none, not {baseline!r}")
    name = "given" if isinstance(model, Model) else Path(model).name
    models = load_models(model)
    run = _Run({"model": name}, models, occluder, seed, jobs, tell)
    coded = read_labels(data, cropped=cropped, by_coder=True)
    table, by_task = _labels_to_score(numbered(agreed(coded)), models.chosen, task, split, run)

    shown = run.shown(run.align(table, next(iter(by_task))))
    scores = predictions.own_scores(models.chosen, shown)
    in_videos = video_rows(table.drop(run.unreadable))
    if checked_baseline(baseline) and occluder is None and len(in_videos):
        scores = against_rest(scores, in_videos, Analyzer(models.chosen, keep_hidden=True, threads=jobs or 0))
        run.baseline = AUTO
    predicted = predictions.predictions_from(scores, models.chosen)

    report = run.report({kind: (labels, [predicted[kind]]) for kind, labels in by_task.items()})
    if "coder" not in table or table.coder.isna().all():
        return report
    coded = _in_splits_of(table, coded.assign(**{ROW: face_numbers(coded)}).dropna(subset="coder"))
    read = {kind: (labels.index.difference(run.unreadable), predicted[kind]) for kind, labels in by_task.items()}
    report.figures["data"] = list(dict.fromkeys([*report.figures["data"], *coded.dataset]))
    report.figures["agreement"] = compare_coders(coded, read, seed)
    report.figures["methods"] = methods_sentence(report.figures)
    if "action_units" in by_task:
        report = replace(report, disagreements=worst_disagreements(shown, predicted["action_units"]))
    return report


def _labels_to_score(
    labelled: pd.DataFrame, model: Model, task: Task | None, split: list[str] | None, run: _Run
) -> tuple[pd.DataFrame, dict[Task, pd.DataFrame]]:
    """Choose the rows that the model is scored on, and note what is left out. Return them, and each task's."""
    rows = _scorable_rows(labelled, model, task)
    table = labelled[np.any(list(rows.values()), axis=0) | (labelled.expression.notna() & ("expression" in rows))]
    table = table[protocols.held_out_rows(table, split)]
    for line in _left_out(_in_splits_of(table, labelled), model, task, list(rows)):
        run.note(line)
    chosen = {kind: table[mask[table.index]] for kind, mask in rows.items() if mask[table.index].any()}
    if not chosen:
        raise DataError(f"{table.dataset.iloc[0]}: the chosen rows have no label that the model gives")
    table = table[np.any([rows[kind][table.index] for kind in chosen], axis=0)]
    for dataset in _trained_on(model, table):
        run.note(f"The model was trained on data named {dataset}. If these are its subjects, the figures are too high.")
    return table, chosen


def evaluate_method(
    data: Paths,
    options: Options,
    *,
    protocol: str | None = None,
    folds: int = 10,
    repeats: int = 1,
    train_faces: int | None = None,
    cropped: bool = False,
    split: list[str] | None = None,
    occluder: Occluder | None = None,
    tell: Tell = tell,
) -> Report:
    """Train on clear faces and score on other subjects, `repeats` times from successive seeds.

    The default protocol is the data's own splits if it has any, else "oob" for a forest, else "kfold".
    """
    task = options.task
    table = labelled_rows(numbered(read_labels(data, cropped=cropped)), task)
    protocol = _checked_protocol(protocol, options, table, occluder, train_faces)
    run = _Run(
        {"method": options.method, "protocol": protocol}, load_models(), occluder, options.seed, options.jobs, tell
    )
    own = protocols.own_folds(table, split) if protocol == "split" else []
    if own:
        used = np.any([fold.train | fold.test for fold in own], axis=0)
        own, table = [Fold(fold.train[used], fold.test[used]) for fold in own], table[used]
    elif split:
        table = rows_of_split(table, split)
    check_trainable(table, task)
    options = _with_unseen_autoencoder(options, table[own[0].test] if len(own) == 1 else table, run)
    scored = np.any([fold.test for fold in own], axis=0) if own else np.ones(len(table), bool)

    faces = run.align(table, task)
    found = table.index.isin(faces.table[ROW])
    if not faces.table.has_subject.all():
        run.note("Where no subject is named, only near copies are kept together, so one person may be on both sides.")
        faces = protocols.with_copies_joined(faces, scored[found])
        table = table.assign(subject=faces.table.set_index(ROW).subject.combine_first(table.subject))
    subjects = faces.table.subject.to_numpy(object)
    plan = [Fold(fold.train[found], fold.test[found]) for fold in own] or protocols.subject_folds(
        subjects, None if protocol == "loso" else folds, seed=options.seed
    )
    plan = [] if protocol == "oob" else [_trainable(fold, faces.table, task, train_faces, run) for fold in plan]
    shown = run.shown(faces if scored.all() else faces[scored[found]])
    runs = [
        _predict_once(faces, shown, plan, replace(options, seed=(options.seed + repeat) % 2**32), tell)
        for repeat in range(repeats)
    ]
    run.about |= {"folds": len(plan) or None, "repeats": repeats, "options": options.described()}
    return run.report({task: (table[scored], runs)})


@dataclass
class _Run:
    """What scoring a model and scoring a method have in common."""

    about: dict[str, Any]  # what is scored, for the report
    models: ModelSet
    occluder: Occluder | None
    seed: int
    jobs: int | None
    tell: Tell
    baseline: str | None = None  # "auto" if frames of videos were scored against each person's rest
    notes: list[str] = field(default_factory=list)
    unreadable: list[int] = field(default_factory=list)

    def note(self, line: str) -> None:
        """Tell the user something once, and keep it for the report."""
        if line not in self.notes:
            self.notes.append(line)
            self.tell(line)

    def align(self, table: pd.DataFrame, task: Task) -> LabelledFaces:
        """Find the faces of the table's rows, and note the rows whose picture cannot be read."""
        if frame_weights(table) is None and "weight" in table:
            self.note("The column 'weight' is not used: it weights the figures only beside a column 'coder'.")
        faces = align_and_list(table, task, models=self.models, jobs=self.jobs, tell=self.tell)
        self.unreadable = faces.missed[ROW][faces.missed.problem != NO_FACE].tolist()
        if self.unreadable:
            self.note(f"Left out: {len(self.unreadable):,} rows whose picture is missing or unreadable.")
        return faces

    def shown(self, faces: LabelledFaces) -> LabelledFaces:
        """Return the faces as the model is to see them: covered, if that was asked for."""
        return faces if self.occluder is None else occlude(faces, self.occluder, seed=self.seed, jobs=self.jobs)

    def report(self, results: dict[Task, tuple[pd.DataFrame, Sequence[Predictions]]]) -> Report:
        """Compute the figures. `results` holds, for each task, its labels and the predictions of each repeat."""
        tables = {task: table.drop(self.unreadable, errors="ignore") for task, (table, _) in results.items()}
        if any(table.empty for table in tables.values()):
            raise DataError("none of the pictures to be scored could be read")
        labels = pd.concat(tables.values()).drop_duplicates(ROW).sort_index()
        figures = {
            "mien": __version__,
            "data": labels.dataset.unique().tolist(),
            "splits": sorted(labels.split.dropna().unique()),
            "subjects": int(labels.subject.nunique()),
            **self.about,
            "occlusion": self.occluder and self.occluder.kind,
            "baseline": self.baseline,
            "weighted": frame_weights(labels) is not None,
            "seed": self.seed,
            "unreadable": len(self.unreadable),
            "notes": self.notes,
        }
        faces = labels[["path", "frame", "dataset", "subject"]].assign(
            frame=pd.to_numeric(labels.frame, errors="coerce")
        )
        if figures["weighted"]:
            faces["weight"] = labels.weight
        for task, (_, runs) in results.items():
            score = score_expressions if task == "expression" else score_units
            figures[task] = score(tables[task], runs, self.seed)
            given = ["expression"] if task == "expression" else units_among(labels.columns)
            intensity = runs[0].intensity.dropna(axis=1, how="all").add_suffix("_intensity")
            scores = runs[0].scores.rename(columns={name: f"{name}_score" for name in faces.columns})
            faces = faces.join([labels[given].add_prefix("true_"), scores, intensity])
        return Report(figures, faces.reset_index(drop=True))


def _in_splits_of(scored: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return table[table.split.fillna("").isin(scored.split.fillna(""))]


def _outputs(model: Model, task: Task | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the model's own classes and units that are to be scored for this task."""
    classes = () if model.expression is None or task == "action_units" else model.expression.expert.classes
    units = () if model.action_units is None or task == "expression" else model.action_units.units
    unmeasured = () if model.action_units is None else model.action_units.unmeasured_units
    # A unit whose columns the model leaves empty is one that it lacks.
    return classes, tuple(unit for unit in units if unit not in unmeasured)


def _left_out(table: pd.DataFrame, model: Model, task: Task | None, scored: list[Task]) -> Iterator[str]:
    """Yield a note on the labels that the model has no output for.

    Where some units are scored, the report lists the rest.
    """
    classes, _ = _outputs(model, task)
    if task != "action_units" and len(foreign := table.expression[~table.expression.isin(classes)].dropna()):
        yield (
            f"Left out: {len(foreign):,} faces of {', '.join(foreign.unique()[:12])}, which the model has no class "
            f"for. It has {', '.join(classes) or 'none'}."
        )
    units = units_among(table.dropna(axis=1, how="all").columns)
    if task is None and units and "action_units" not in scored:
        yield f"Left out: {', '.join(units)}, which the model was not trained for."


def _scorable_rows(table: pd.DataFrame, model: Model, task: Task | None) -> dict[Task, pd.Series]:
    """Return, for each task, a mask of the rows that have a label which the model can give."""
    classes, units = _outputs(model, task)
    rows: dict[Task, pd.Series] = {
        "expression": table.expression.isin(classes),
        "action_units": table.reindex(columns=units).notna().any(axis=1),
    }
    if not (rows := {kind: mask for kind, mask in rows.items() if mask.any()}):
        labels = [*table.expression.dropna().unique()[:12], *units_among(table.columns)]
        raise DataError(
            f"{table.dataset.iloc[0]}: has {', '.join(labels) or 'no expression or AU labels'}, "
            f"and the model gives {', '.join([*classes, *units]) or 'nothing for this --task'}"
        )
    return rows


def _trained_on(model: Model, table: pd.DataFrame) -> list[str]:
    """Return the table's data sets that the model was trained on. A model file names data sets, but no subjects."""
    described = model.made.get("data", ())
    names = described.get("faces", {}) if isinstance(described, dict) else described
    return [name for name in table.dataset[~table.split.isin(HELD_OUT_SPLITS)].unique() if name in names]


def _with_unseen_autoencoder(options: Options, scored: pd.DataFrame, run: _Run) -> Options:
    """Return options that retrain the autoencoder, if the one they name may have seen the scored faces."""
    if isinstance(options, PaperOptions) and options.method == "wls-rf" and options.autoencoder != "retrain":
        for dataset in _trained_on(load_model(options.autoencoder), scored)[:1]:
            run.note(f"The autoencoder is retrained, since that of {options.autoencoder} may have seen {dataset}.")
            return replace(options, autoencoder="retrain")
    return options


def _checked_protocol(
    protocol: str | None, options: Options, table: pd.DataFrame, occluder: Occluder | None, train_faces: int | None
) -> str:
    """Return the protocol that was asked for, or else the default one, if it suits the method and the data."""
    no_bags = None
    if not method_of(options).out_of_bag:
        no_bags = f"--method {options.method}, which is no forest"
    elif occluder is not None and options.task == "action_units":
        no_bags = "--occlusion for action units"
    elif train_faces:
        no_bags = "--train-faces"
    protocol = protocol or ("split" if protocols.has_own_folds(table) else "kfold" if no_bags else "oob")
    if protocol not in PROTOCOLS:
        raise UsageError(f"--protocol must be one of {', '.join(PROTOCOLS)}, not {protocol!r}")
    if protocol == "oob" and no_bags:
        raise UsageError(f"--protocol oob does not go with {no_bags}; use kfold")
    if protocol == "loso" and not table.has_subject.all():
        raise DataError(f"{table.origin[~table.has_subject].iloc[0]}: names no subject, which --protocol loso needs")
    return protocol


def _trainable(fold: Fold, table: pd.DataFrame, task: Task, most: int | None, run: _Run) -> Fold:
    """Return the fold without the faces that cannot train it. Every fold is checked before the first is trained."""
    train: Array = protocols.without_shared_subjects(fold, table.subject.to_numpy(object)).train
    if shared := int(fold.train.sum() - train.sum()):
        run.note(f"Left out of training: {shared:,} faces whose subject, or a near copy, is also scored.")
    if most:
        train[np.random.default_rng(run.seed).permutation(np.flatnonzero(train))[most:]] = False
    if task == "expression":
        train &= (table.expression.map(table.expression[train].value_counts()) > 1).to_numpy()
        for name in sorted(set(table.expression[fold.test]) - set(table.expression[train])):
            run.note(f"Too few subjects show {name}: a fold cannot learn it, and its faces there count as errors.")
    if not train.any():
        raise DataError(f"{table.dataset.iloc[0]}: too few faces of other subjects are left to train on")
    check_trainable(table[train], task)
    return Fold(train, fold.test)


def _predict_once(
    faces: LabelledFaces, shown: LabelledFaces, plan: list[Fold], options: Options, tell: Tell
) -> Predictions:
    """Train on each fold of `plan`, and score its `shown` faces. With no folds, score one forest out of bag."""
    if not plan and (out_of_bag := method_of(options).out_of_bag):
        return cast(Predictions, resolve_name(out_of_bag)(faces, shown, options))
    parts = []
    for number, fold in enumerate(plan, start=1):
        tell(f"Fold {number} of {len(plan)}: training on {fold.train.sum():,} faces, scoring {fold.test.sum():,}")
        test = shown[shown.table[ROW].isin(faces.table[ROW][fold.test])]
        parts.append(predictions.predict(train_model(faces[fold.train], options), test)[options.task])
    return Predictions.joined(parts)
