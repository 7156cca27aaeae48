"""Training an expression model: Algorithm 1 of the first paper, then calibration on the out-of-bag votes."""

from functools import partial

import numpy as np

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.geometry.mesh import triangle_confidence
from mien.models import fusion
from mien.models.face_mesh.crop import MESH_FACE
from mien.models.model import ExpressionHead, Model
from mien.models.stages import Confidence
from mien.papers.features.templates import FeaturePool
from mien.papers.forest.grower import Candidates
from mien.papers.forest.predictor import Forest
from mien.papers.forest.sampling import random_masks
from mien.papers.models.forest_expert import ForestExpert
from mien.papers.training.autoencoder import chosen_confidence
from mien.papers.training.growing import TreePlan, grow_trees
from mien.training.calibration import fit_calibration
from mien.training.labels import class_numbers, expression_classes, subjects_of, with_expressions
from mien.training.options import ExpressionOptions
from mien.training.running import batches, in_threads

_FACES_FOR_BOUNDS = 600
_FACES_FOR_CALIBRATION = 10_000


def train_expression(
    data: LabelledFaces, options: ExpressionOptions | None = None, *, confidence: Confidence | None = None
) -> Model:
    """Train on every face that has an expression, whatever its split. `confidence` replaces `options.autoencoder`."""
    options = options or ExpressionOptions()
    labelled, classes, made = with_expressions(data, options)
    confidence = confidence or chosen_confidence(data, options)
    expert, weighted = grow_expert(labelled, options), options.method == "wls-rf"
    rows = np.sort(np.random.default_rng(options.seed).permutation(len(labelled))[:_FACES_FOR_CALIBRATION])
    votes = out_of_bag_votes(expert, labelled[rows], confidence if weighted else None, jobs=options.jobs)
    labels, voted = class_numbers(labelled.table, classes)[rows], ~np.isnan(votes[:, 0])
    # A class that one subject alone shows is never seen out of bag, and calibration would learn to rule it out.
    calibrated = voted.any() and labelled.table.groupby("expression").subject.nunique().min() > 1
    calibration = None
    if calibrated:
        subjects = subjects_of(labelled[rows[voted]])
        calibration = fit_calibration(votes[voted], labels[voted], subjects, balance=options.balance)
        made["out_of_bag_accuracy"] = float(np.mean(calibration(votes[voted]).argmax(axis=1) == labels[voted]))
    return Model(confidence, ExpressionHead(expert, weighted, calibration), made=made)


def grow_expert(data: LabelledFaces, options: ExpressionOptions, shared: FeaturePool | None = None) -> ForestExpert:
    """Grow the forest, with no calibration.

    For rs-rf, every tree's mask is the whole face. Forests that are given one `shared` pool measure it only once.
    """
    classes = expression_classes(data.table)
    data = data[data.table.expression.notna().to_numpy()]
    rng = np.random.default_rng(options.seed)
    masks = random_masks(options.trees, np.inf if options.method == "rs-rf" else options.locality, rng)
    pool = shared or FeaturePool.draw(masks, data[np.sort(rng.permutation(len(data))[:_FACES_FOR_BOUNDS])].faces, rng)

    def candidates(mask: Array) -> list[Candidates]:
        return list(map(Candidates, pool.within(mask), (options.distances, options.angles, options.histograms)))

    trees, bags = grow_trees(
        data,
        class_numbers(data.table, classes)[:, None],
        [TreePlan(partial(candidates, mask), slice(1)) for mask in masks],
        lambda faces, _: pool.values(faces),
        n_features=len(pool),
        n_classes=len(classes),
        options=options,
        rng=rng,
    )
    return ForestExpert(classes, pool, Forest.from_trees(trees, len(pool)), masks, bags)


def out_of_bag_votes(
    expert: ForestExpert, data: LabelledFaces, confidence: Confidence | None = None, *, jobs: int = 0
) -> Array:
    """Return (n, n_classes) votes by Eq. 6, or by Eq. 4 with no `confidence`. NaN where every tree saw the subject."""
    subjects = subjects_of(data)
    data.prepare(MESH_FACE)

    def vote(rows: slice) -> Array:
        faces = data[rows].faces
        local, triangles = expert.out_of_bag(faces, subjects[rows]), None
        if confidence is not None:
            triangles = triangle_confidence(confidence.point_confidence(faces) * faces.in_view)
        with np.errstate(invalid="ignore"):
            return fusion.fuse(local, triangles)

    return np.concatenate(in_threads(vote, batches(len(data)), task="Voting out of bag", jobs=jobs))
