"""Training the second paper's region network, and its fully connected and voting baselines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from mien.arrays import Array, sigmoid
from mien.datasets import LabelledFaces
from mien.errors import DataError, UsageError
from mien.faces.aligned import AlignedFaces
from mien.geometry.regions import N_REGIONS, REGION_MIRROR
from mien.models.model import Model
from mien.papers.features.lbp import BIN_MIRROR, N_BINS, region_histograms, root_shares
from mien.papers.models.region_net import RegionHead, RegionLayers
from mien.papers.training import scg
from mien.papers.training.autoencoder import chosen_confidence
from mien.training.calibration import fit_platt
from mien.training.labels import subjects_of, with_units
from mien.training.options import RegionOptions
from mien.training.running import in_threads

# Each method's L2 penalty, against the squared error summed over the examples.
PENALTIES = {"region-net": 1.0, "dense-net": 6.0, "region-vote": 10.0}
# With fewer examples than this the penalty shrinks in proportion, or it would pull every weight to zero.
_EXAMPLES_FOR_FULL_PENALTY = 600
_ITERATIONS = 40
# Brings the inputs to a spread at which one penalty suits both layers.
_INPUT_GAIN = 6.0
# Weighing several examples of the common class against each rare one does better than dropping all but one.
_MOST_CLASS_RATIO = 4
_MOST_EXAMPLES_OF_A_CLASS = 5000
_INNER_FOLDS = 3


@dataclass(frozen=True)
class Architecture:
    method: str = "region-net"
    tied: bool = False
    n_hidden: int = N_REGIONS  # only dense-net can have another number

    def __post_init__(self) -> None:
        if self.tied and self.method != "region-net":
            raise UsageError(f"--tied goes with --method region-net, not {self.method}")


def train_region_model(data: LabelledFaces, options: RegionOptions) -> Model:
    """Train on every face that has a label, whatever its split. `made["skipped"]` names the units left out."""
    labelled, units, made = with_units(data, options)
    confidence = chosen_confidence(data, options)
    labels, subjects = labelled.table[list(units)].to_numpy(float), subjects_of(labelled)
    head = train_region_head(
        labelled.faces,
        labels,
        units,
        subjects,
        method=options.method,
        tied=options.tied,
        seed=options.seed,
        jobs=options.jobs,
    )
    return Model(confidence, action_units=head, made=made)


def train_region_head(
    faces: AlignedFaces,
    labels: Array,
    units: Sequence[str],
    subjects: Array,
    *,
    method: str = "region-net",
    tied: bool = False,
    seed: int = 0,
    jobs: int = 0,
) -> RegionHead:
    """Train a calibrated network for each column of the (n, n_units) labels. NaN and exactly 0.5 are unknown."""
    architecture = Architecture(method, tied)
    for unit, column in zip(units, labels.T, strict=True):
        if not ((column > 0.5).any() and (column < 0.5).any()):
            raise DataError(f"{unit} needs faces with it and faces without it")
    counts, streams = region_histograms(faces), np.random.default_rng(seed).spawn(len(units))

    def train(unit: int) -> tuple[RegionLayers, Array]:
        known = np.abs(labels[:, unit] - 0.5) > 0
        examples = Examples(counts[known], labels[known, unit] > 0.5, subjects[known])
        network = fit_network(examples, architecture, streams[unit], calibrated=True)
        return network, region_importance(network, examples.balanced(streams[unit]))

    networks, importance = zip(*in_threads(train, range(len(units)), task="Training networks", jobs=jobs), strict=True)
    return RegionHead(tuple(units), RegionLayers.concatenate(networks), np.array(importance, np.float32), tied)


@dataclass(frozen=True, eq=False)
class Examples:
    """The faces whose state is known for one unit."""

    counts: Array  # (n, 27, 59), from `region_histograms`
    present: Array  # (n,) bool
    subjects: Array  # (n,)

    def __getitem__(self, rows: Array) -> Examples:
        return Examples(self.counts[rows], self.present[rows], self.subjects[rows])

    @property
    def has_both_states(self) -> bool:
        return bool(self.present.any() and not self.present.all())

    @property
    def weights(self) -> Array:
        """(n,), with mean 1 and the same total for both states."""
        states = self.present.astype(int)
        return np.asarray(len(states) / 2 / np.bincount(states)[states], np.float32)

    def balanced(self, rng: np.random.Generator) -> Examples:
        classes = [rng.permutation(np.flatnonzero(self.present == state)) for state in (True, False)]
        size = min(_MOST_CLASS_RATIO * min(map(len, classes)), _MOST_EXAMPLES_OF_A_CLASS)
        return self[np.concatenate([rows[:size] for rows in classes])]


def fit_network(
    examples: Examples, architecture: Architecture, rng: np.random.Generator, *, calibrated: bool = False
) -> RegionLayers:
    """Train one unit's network. Unless it is `calibrated`, its scores are good only for ranking faces."""
    network = _minimise(examples.balanced(rng), architecture, rng)
    votes = architecture.method == "region-vote"
    if not (calibrated or votes):
        return network
    # Both the votes' weights and the calibration need scores of subjects that the networks never saw.
    folds = _inner_folds(examples, architecture, rng) or [(network, examples)]
    present = np.concatenate([held_out.present for _, held_out in folds])
    if votes:
        hidden = np.concatenate([inner.hidden(root_shares(held_out.counts)) for inner, held_out in folds])
        skill = np.maximum(_areas_under_roc(hidden, present) - 0.5, 1e-6)
        output = (skill / skill.sum()).astype(np.float32)
        network = replace(network, output=output, bias=np.full(1, -0.5, np.float32))
        scores = (hidden * output).sum(axis=1)[:, 0] - 0.5
    else:
        scores = np.concatenate([unit_scores(inner, held_out.counts, architecture.tied) for inner, held_out in folds])
    if not calibrated:
        return network
    slope, offset = fit_platt(scores.astype(np.float64), present)
    return replace(network, output=network.output * slope, bias=network.bias * slope + offset)


def unit_scores(network: RegionLayers, counts: Array, either_side: bool = False) -> Array:
    """Return (n,) log odds from one unit's network: of the whole face, or of whichever half shows the unit more."""
    features = root_shares(counts)
    return (network.side_logits(features).max(axis=1) if either_side else network.logits(features))[:, 0]


def region_importance(network: RegionLayers, examples: Examples) -> Array:
    """(27,), summing to 1: how much less the faces with and without the unit differ when a region is made average.

    The paper draws the output weights, which say this only if every hidden unit separates the faces equally well.
    """
    features, weights = root_shares(examples.counts), examples.weights
    contrast = np.where(examples.present, weights, -weights)
    if network.weights.ndim == 3:
        losses = (contrast @ network.hidden(features)[..., 0]) * network.output[:, 0]
    else:
        changes = (np.average(features, 0, weights) - features).swapaxes(0, 1) @ network.weights[..., 0]
        sums = np.tensordot(features, network.weights[..., 0], 2) + network.hidden_bias[:, 0]
        losses = contrast @ (sigmoid(sums) - sigmoid(sums + changes)) @ network.output[:, 0]
    losses = np.maximum(losses, 1e-9)
    return np.asarray(losses / losses.sum())


def _inner_folds(
    examples: Examples, architecture: Architecture, rng: np.random.Generator
) -> list[tuple[RegionLayers, Examples]]:
    """Networks, each with the subjects that it was not shown. Empty if too few subjects show a state."""
    subject = np.unique(examples.subjects.astype(str), return_inverse=True)[1]
    # Subjects are dealt in order of how often they show the unit, so that every fold gets its share.
    order = np.argsort(np.bincount(subject, examples.present) + rng.random(subject.max() + 1))
    fold = np.argsort(order)[subject] % _INNER_FOLDS
    usable = [number for number in np.unique(fold) if examples[fold != number].has_both_states]
    if not examples[np.isin(fold, usable)].has_both_states:
        return []
    return [(_minimise(examples[fold != k].balanced(rng), architecture, rng), examples[fold == k]) for k in usable]


def _areas_under_roc(scores: Array, present: Array) -> Array:
    """Return the area under the ROC curve of every column at once, from the mean rank of the positives."""
    return np.asarray((rankdata(scores, axis=0)[present].mean(axis=0) - (present.sum() + 1) / 2) / (~present).sum())


def _minimise(examples: Examples, architecture: Architecture, rng: np.random.Generator) -> RegionLayers:
    loss = SquaredError(examples, architecture)
    return loss.network(scg.minimise(loss, loss.start(rng), iterations=_ITERATIONS, tolerance=1e-3))


class SquaredError:
    """The penalised error of one network, and its gradient, as a function of one vector of all its weights.

    Inputs and hidden units are centred, which speeds the search; `network` folds the centres back into the biases.
    """

    def __init__(self, examples: Examples, architecture: Architecture) -> None:
        self._method, self._tied, self._n_hidden = architecture.method, architecture.tied, architecture.n_hidden
        self._dense = architecture.method == "dense-net"
        self._targets, self._shares = examples.present.astype(np.float32), examples.weights
        self.penalty = PENALTIES[self._method] * min(len(self._targets) / _EXAMPLES_FOR_FULL_PENALTY, 1)
        features = root_shares(examples.counts)
        centre = np.tensordot(self._shares, features, 1) / len(features)
        self._centre = _symmetric(centre) if self._tied else centre
        features = (features - self._centre) * _INPUT_GAIN
        # Each block of inputs feeds its own hidden units: one block for all of them, or a block for each region.
        self._inputs = features.reshape(1, len(features), -1) if self._dense else features.swapaxes(0, 1).copy()
        self._shape = (1, self._n_hidden, N_REGIONS * N_BINS) if self._dense else (N_REGIONS, 1, N_BINS)

    def start(self, rng: np.random.Generator) -> Array:
        vector = rng.standard_normal(int(np.prod(self._shape)) + 2 * self._n_hidden + 1, np.float32)
        weights, hidden_bias, output, bias = self._parts(vector)
        weights *= 0.1 / self._shape[2] ** 0.5
        output /= self._n_hidden**0.5
        hidden_bias[:], bias[:] = 0, 0
        return self._tie(vector)

    def __call__(self, vector: Array) -> tuple[float, Array]:
        weights, hidden_bias, output, bias = self._parts(vector)
        gradient = vector * self.penalty
        to_weights, to_hidden_bias, to_output, to_bias = self._parts(gradient)
        to_bias[:] = 0
        penalty = float(gradient @ vector) / 2
        hidden = sigmoid((weights @ self._inputs.swapaxes(1, 2)).reshape(self._n_hidden, -1) + hidden_bias[:, None])
        # Voters each answer for themselves.
        answers = hidden if self._method == "region-vote" else sigmoid(output @ (hidden - 0.5) + bias)
        errors = answers - self._targets
        slopes = self._shares * errors * answers * (1 - answers)
        if self._method != "region-vote":
            to_output += (hidden - 0.5) @ slopes
            to_bias += slopes.sum()
            slopes = output[:, None] * slopes * hidden * (1 - hidden)
        to_hidden_bias += slopes.sum(axis=1)
        to_weights += slopes.reshape(*self._shape[:2], -1) @ self._inputs
        return penalty + float((self._shares * errors**2).sum(dtype=np.float64)) / 2, self._tie(gradient)

    def network(self, vector: Array) -> RegionLayers:
        weights, hidden_bias, output, bias = self._parts(vector)
        weights = weights * _INPUT_GAIN
        hidden_bias = hidden_bias - (weights @ self._centre.reshape(len(weights), -1, 1)).ravel()
        weights = weights[0].T.reshape(N_REGIONS, N_BINS, -1) if self._dense else weights[:, 0]
        return RegionLayers(weights[..., None], hidden_bias[:, None], output[:, None], bias - output.sum() / 2)

    def _parts(self, vector: Array) -> tuple[Array, Array, Array, Array]:
        """Views of the hidden weights, the hidden biases, the output weights and the output bias."""
        n = self._n_hidden
        return vector[: -2 * n - 1].reshape(self._shape), vector[-2 * n - 1 : -n - 1], vector[-n - 1 : -1], vector[-1:]

    def _tie(self, vector: Array) -> Array:
        """Make a vector symmetric. A search that starts symmetric and follows symmetric gradients stays so."""
        if self._tied:
            weights, hidden_bias, output, _ = self._parts(vector)
            weights[:, 0] = _symmetric(weights[:, 0])
            for values in (hidden_bias, output):
                values[:] = (values + values[REGION_MIRROR]) / 2
        return vector


def _symmetric(values: Array) -> Array:
    """The mean of (27, 59) values and their mirror image."""
    return np.asarray((values + values[REGION_MIRROR][:, BIN_MIRROR]) / 2)
