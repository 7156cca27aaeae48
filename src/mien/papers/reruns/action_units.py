"""Sections 4.4 and 6.4 of the first paper, on any faces with action units.

As there, both layers are read out of bag: no tree that votes on a face saw its subject.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien.datasets import LabelledFaces, load_faces, read_labels
from mien.datasets.labelled import NO_FACE
from mien.datasets.listing import align_and_list, check_trainable, labelled_rows, tell
from mien.datasets.reading import Paths
from mien.errors import DataError, UsageError
from mien.geometry.mesh import triangle_confidence
from mien.models import fusion
from mien.models.stages import Confidence, Expert
from mien.occlusion.covers import Occluder
from mien.occlusion.kinds import PAPER_OCCLUSIONS
from mien.occlusion.refit import occlude
from mien.papers.models.lep_units import LepUnits
from mien.papers.out_of_bag import calibrated_unit_votes
from mien.papers.reruns.unit_comparison import compare, load_coded_faces
from mien.papers.training.action_units import grow_units, lep_experts
from mien.papers.training.autoencoder import chosen_confidence
from mien.papers.training.expression import grow_expert
from mien.results.schema import HIDDEN_BELOW
from mien.training.options import ActionUnitOptions, ExpressionOptions
from mien.training.running import batches

MERGED, SIDE_BY_SIDE = "M1", "M2"
CLEAR = "none"
_MOST_FACES_TO_COVER = 500


def rerun_action_units(
    data: Paths,
    options: ActionUnitOptions,
    *,
    expression_data: Sequence[Path] = (),
    lep_trees: int = ExpressionOptions.trees,
    covered_data: Paths | None = None,
    cropped: bool = False,
) -> dict[str, Any]:
    """Run the first paper's experiments on action units, and return the results as the JSON holds them.

    The first layers are grown on `expression_data`, or else are those of `options.leps`.
    """
    options = replace(options, local=False)
    first_layer = ExpressionOptions(method="ls-rf", trees=lep_trees, seed=options.seed, jobs=options.jobs)
    tables = [labelled_rows(read_labels(path, cropped=cropped), "expression") for path in expression_data]
    names = [table.dataset.iloc[0] for table in tables] or [Path(name).stem for name in options.leps]
    if len({*names, MERGED, SIDE_BY_SIDE}) < len(names) + 2:
        raise UsageError(f"each source of LEPs needs its own name, and not M1 or M2; these are {', '.join(names)}")
    for table in tables:
        check_trainable(table, "expression")
    given = [] if tables else lep_experts(options)
    coded, results = load_coded_faces(data, cropped=cropped, jobs=options.jobs)
    to_cover = coded if covered_data is None else load_faces(covered_data, cropped=cropped, jobs=options.jobs)
    if not len(to_cover):
        raise DataError("--covered-data: no face was found; if the images are face crops, give --cropped")
    confidence = chosen_confidence(coded, options)

    def grow_first_layer(name: str, table: pd.DataFrame) -> Expert:
        tell(f"Growing {lep_trees} trees on the expressions of {name}")
        faces = align_and_list(table, "expression", jobs=options.jobs)
        results["unreadable_expressions"] += int((faces.missed.problem != NO_FACE).sum()) * (name != MERGED)
        return grow_expert(faces, first_layer)

    results["unreadable_expressions"] = 0
    experts = given or list(map(grow_first_layer, names, tables))
    sources = {name: [expert] for name, expert in zip(names, experts, strict=True)}
    if len(tables) > 1:
        sources[MERGED] = [grow_first_layer(MERGED, read_labels(expression_data, cropped=cropped))]
    if len(experts) > 1:
        sources[SIDE_BY_SIDE] = experts
    fullest = list(sources)[-1]

    def grow_second_layer(method: str, source: str) -> tuple[LepUnits, list[Any]]:
        tell(f"Growing {options.trees} trees for each unit: {method}, LEPs from {source}")
        head, votes = grow_units(coded, replace(options, method=method), sources[source])
        return head, [calibrated_unit_votes(coded, head.units, votes, options.seed).scores.to_numpy()]

    single = {source: grow_second_layer("lep-so", source)[1] for source in sources}
    head, multiple = grow_second_layer("lep-mo", fullest)
    tell("Covering faces")
    covered = _confidence_under_covers(head, confidence, to_cover, options)
    tell("Scoring")
    pairs = [(both, name) for both in (MERGED, SIDE_BY_SIDE) if both in sources for name in names]
    pairs += [(SIDE_BY_SIDE, MERGED)] if MERGED in sources else []
    outputs = {"SO": single[fullest], "MO": multiple}
    return results | {
        "options": options.described() | {"leps": names},
        "lep_trees": lep_trees if tables else None,
        "fullest_source": fullest,
        "sources": compare(coded.table, head.units, single, ["roc_auc"], pairs, options.seed),
        "outputs": compare(
            coded.table, head.units, outputs, ["roc_auc", "f1", "f1_norm"], [("MO", "SO")], options.seed
        ),
        "roots": roots_by_expression(head),
        "covered_data": to_cover.table.dataset.unique().tolist(),
        "confidence": covered,
    }


def roots_by_expression(head: LepUnits) -> dict[str, dict[str, list[float]]]:
    """For each unit and expression, how many roots split on each triangle: the N of figure 4, over all the experts."""
    classes = np.array([name for expert in head.experts for name in expert.classes])
    return {
        unit: {name: counts[:, classes == name].sum(axis=1).tolist() for name in dict.fromkeys(classes.tolist())}
        for unit, counts in zip(head.units, head.root_counts, strict=True)
    }


def _confidence_under_covers(
    head: LepUnits, confidence: Confidence, data: LabelledFaces, options: ActionUnitOptions
) -> dict[str, Any]:
    """Figure 10: each unit's mean confidence by Eq. 7 under each cover, and the share of faces that it is hidden on."""
    clear = data[np.sort(np.random.default_rng(options.seed).permutation(len(data))[:_MOST_FACES_TO_COVER])]
    results = {}
    for kind in (CLEAR, *PAPER_OCCLUSIONS):
        shown = clear
        if kind != CLEAR:
            shown = occlude(clear, Occluder.named(kind, None), seed=options.seed, jobs=options.jobs)
        if len(shown):
            batched = (shown[rows].faces for rows in batches(len(shown)))
            points = np.concatenate([confidence.point_confidence(faces) * faces.in_view for faces in batched])
            values = fusion.action_unit_confidence(triangle_confidence(points), head.relevance)
            results[kind] = {
                "faces": len(shown),
                "mean": dict(zip(head.units, values.mean(axis=0).tolist(), strict=True)),
                "hidden": dict(zip(head.units, (values < HIDDEN_BELOW).mean(axis=0).tolist(), strict=True)),
            }
    return results
