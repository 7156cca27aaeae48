"""Growing one randomised tree on a table of bytes, for one task or for several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.papers.features.kernel import kernel

# A larger node chooses its split on this many of its faces, and then applies it to all of them.
FACES_PER_CHOICE = 1024


class Candidates(NamedTuple):
    """A kind of feature: the table's columns that a tree may use, and how many of them each node tries."""

    columns: Array
    draws: int


class Tree(NamedTuple):
    """Nodes in the order of their making, the root first. A value above the threshold goes to the second child."""

    child: Array  # (n_nodes,): the first child, with the second after it; 0 at a leaf
    feature: Array  # (n_nodes,) uint16
    threshold: Array  # (n_nodes,) uint8
    shares: Array  # (n_nodes, n_tasks, n_classes) uint8: each class's share of the node, out of 255


def grow_tree(
    values: Array,
    labels: Array,
    rows: Array,
    candidates: Sequence[Candidates],
    rng: np.random.Generator,
    *,
    n_classes: int,
    n_thresholds: int = 25,
    min_split: int = 2,
    root_task: int = 0,
) -> Tree:
    """Split `rows` of the (n, n_features) uint8 `values` by Shannon entropy, until the leaves are pure.

    `labels` is (n, n_tasks) class numbers or UNKNOWN. Each node but the root splits for a task drawn at random.
    """
    kinds = [kind for kind in candidates if len(kind.columns) and kind.draws] or [Candidates(np.zeros(1, int), 0)]
    columns = np.concatenate([kind.columns for kind in kinds])
    sizes, draws = np.array([len(kind.columns) for kind in kinds]), [kind.draws for kind in kinds]
    rows = rng.permutation(rows)
    targets = np.ascontiguousarray(labels[rows], np.int16)
    if values.dtype != np.uint8 or not 0 <= columns.min() <= columns.max() < min(values.shape[1], 2**16):
        raise ValueError(f"values must be uint8 and hold every candidate column, got {values.dtype} {values.shape}")
    if len(labels) != len(values) or rows.min(initial=0) < 0 or targets.max(initial=0) >= n_classes:
        raise ValueError(f"rows must be rows of the table, with labels below {n_classes}")
    if not (0 < n_thresholds < 256 and 0 <= root_task < labels.shape[1]):
        raise ValueError(f"cannot try {n_thresholds} thresholds on task {root_task} of {labels.shape[1]}")
    spans = np.array([np.repeat(sizes.cumsum() - sizes, draws), np.repeat(sizes, draws)], np.uint64)
    state = rng.integers(2**64, size=1, dtype=np.uint64)
    settings = int(n_classes), int(n_thresholds), int(min_split), int(root_task)
    return Tree(*_grow(values, rows.astype(np.uint32), targets, columns.astype(np.uint16), spans, state, *settings))


@kernel
def _random(state: Array) -> np.uint64:
    """Return 64 random bits, by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@kernel
def _below(state: Array, limit: int) -> int:
    return int(np.int64(_random(state) >> np.uint64(33))) * limit >> 31


@kernel
def _x_log_x(x: np.float32) -> np.float32:
    """x log2 x, from the float's exponent and a polynomial within 2e-5 on its mantissa: `log` would not vectorise."""
    bits = np.float32(x).view(np.int32)
    m = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    tail = np.float32(0.41525756) + m * (np.float32(-0.19352934) + m * np.float32(0.04527516))
    fraction = m * (np.float32(1.44188) + m * (np.float32(-0.70887) + m * tail))
    return np.float32(x * (np.float32(np.int32((bits >> 23) - 127)) + fraction))


@kernel
def _grow(
    values: Array,
    rows: Array,
    labels: Array,
    columns: Array,
    spans: Array,
    state: Array,
    n_classes: int,
    n_thresholds: int,
    min_split: int,
    root_task: int,
) -> tuple[Array, Array, Array, Array]:
    n, n_tasks, n_candidates = len(rows), labels.shape[1], spans.shape[1]
    most = 2 * n + 1
    child, feature, threshold = np.zeros(most, np.int32), np.zeros(most, np.uint16), np.zeros(most, np.uint8)
    shares = np.empty((most, n_tasks, n_classes), np.uint8)
    shares[0] = 255 // n_classes
    order, spare = np.arange(n).astype(np.uint32), np.empty(n, np.uint32)
    counts, mixed = np.empty((n_tasks, n_classes), np.int32), np.empty(n_tasks, np.int64)
    drawn, offsets = np.empty(n_candidates, np.uint16), np.empty(n_candidates, np.uint8)
    histograms = np.zeros((n_classes, n_thresholds + 1, n_candidates), np.uint16)
    totals = np.empty(n_classes, np.int32)
    scratch = np.empty((n_classes + 4, n_candidates), np.float32)

    # Depth first, so that a subtree's faces stay in the cache.
    pending, n_nodes = [(0, 0, n)], 1
    while pending:
        node, start, stop = pending.pop()
        members = order[start:stop]
        n_mixed = _summarise(labels, members, counts, shares[node], mixed)
        if n_mixed == 0 or len(members) < min_split or n_candidates == 0:
            continue
        task = root_task if node == 0 else mixed[_below(state, n_mixed)]
        for i in range(n_candidates):
            bits = _random(state)
            drawn[i] = columns[spans[0, i] + ((bits >> np.uint64(32)) * spans[1, i] >> np.uint64(32))]
            offsets[i] = bits & np.uint64(255)
        _fill_histograms(values, rows, labels, task, members, drawn, offsets, histograms, totals)
        best, cut = _best_split(histograms, totals, scratch, _below(state, n_candidates))
        limit = ((cut + 1) * 256 - 1 - int(np.int64(offsets[best]))) // n_thresholds
        n_first, middle = _partition(values, rows, members, spare, drawn[best], limit)
        if 0 < n_first < len(members):
            child[node], feature[node], threshold[node] = n_nodes, drawn[best], middle
            for task in range(n_tasks):
                for label in range(n_classes):
                    shares[n_nodes, task, label] = shares[n_nodes + 1, task, label] = shares[node, task, label]
            pending.append((n_nodes + 1, start + n_first, stop))
            pending.append((n_nodes, start, start + n_first))
            n_nodes += 2
    return child[:n_nodes].copy(), feature[:n_nodes].copy(), threshold[:n_nodes].copy(), shares[:n_nodes].copy()


@kernel
def _summarise(labels: Array, members: Array, counts: Array, shares: Array, mixed: Array) -> int:
    """Set the node's shares, and list the tasks that are still mixed. A task with no label keeps its parent's."""
    n_tasks, n_classes = counts.shape
    counts[:] = 0
    for member in members:
        for task in range(n_tasks):
            if labels[member, task] >= 0:
                counts[task, np.uint64(labels[member, task])] += 1
    n_mixed = 0
    for task in range(n_tasks):
        total, largest = 0, 0
        for label in range(n_classes):
            total, largest = total + counts[task, label], max(largest, counts[task, label])
        if total:
            for label in range(n_classes):
                shares[task, label] = int(255 * counts[task, label] / total + 0.5)
        if largest < total:
            mixed[n_mixed] = task
            n_mixed += 1
    return n_mixed


@kernel
def _fill_histograms(
    values: Array,
    rows: Array,
    labels: Array,
    task: int,
    members: Array,
    drawn: Array,
    offsets: Array,
    histograms: Array,
    totals: Array,
) -> None:
    """Count each class between each candidate's thresholds, in one pass for all of them.

    The thresholds are evenly spaced from a random offset: each is uniform, and a value's bin takes no search.
    """
    n_thresholds = np.uint64(histograms.shape[1] - 1)
    totals[:] = 0
    n_counted = 0
    # The rows were shuffled and partitions keep their order, so the first members are a random sample.
    for member in members:
        label = labels[member, task]
        if label < 0:
            continue
        row, histogram = values[rows[member]], histograms[label]
        if totals[label] == 0:
            flat = histogram.reshape(-1)
            for i in range(len(flat)):
                flat[i] = 0
        totals[label] += 1
        for i in range(len(drawn)):
            histogram[(np.uint64(row[drawn[i]]) * n_thresholds + np.uint64(offsets[i])) >> np.uint64(8), i] += 1
        n_counted += 1
        if n_counted == FACES_PER_CHOICE:
            break


@kernel
def _best_split(histograms: Array, totals: Array, scratch: Array, first: int) -> tuple[int, int]:
    """Find the candidate and the threshold that leave the least entropy.

    A tie goes to the next candidate after `first`.
    """
    n_classes, n_bins, n_candidates = histograms.shape
    n_first, entropy, least, cuts = scratch[-1], scratch[-2], scratch[-3], scratch[-4]
    total = np.float32(totals.sum())
    for label in range(n_classes):
        if totals[label]:
            for i in range(n_candidates):
                scratch[label, i] = 0
    for i in range(n_candidates):
        n_first[i], entropy[i], least[i], cuts[i] = 0, 0, np.inf, 0
    for cut in range(n_bins - 1):
        for label in range(n_classes):
            if totals[label]:
                in_class = np.float32(totals[label])
                for i in range(n_candidates):
                    count = np.float32(histograms[label, cut, i])
                    below = scratch[label, i] + count
                    scratch[label, i] = below
                    n_first[i] += count
                    entropy[i] -= _x_log_x(below) + _x_log_x(in_class - below)
        for i in range(n_candidates):
            left = entropy[i] + _x_log_x(n_first[i]) + _x_log_x(total - n_first[i])
            better = (left < least[i]) & (n_first[i] > 0) & (n_first[i] < total)
            cuts[i] = np.float32(cut) if better else cuts[i]
            least[i] = left if better else least[i]
            entropy[i] = 0
    best = first
    for step in range(first, first + n_candidates):
        i = step if step < n_candidates else step - n_candidates
        if least[i] < least[best]:
            best = i
    return best, int(cuts[best])


@kernel
def _partition(values: Array, rows: Array, members: Array, spare: Array, column: int, limit: int) -> tuple[int, int]:
    """Move the members at or below `limit` to the front. Gives their number, and the middle of the gap after them."""
    n_first, n_second, highest, lowest = 0, 0, 0, 255
    for member in members:
        value = int(np.int64(values[rows[member], column]))
        goes_first = value <= limit
        members[n_first], spare[n_second] = member, member
        n_first, n_second = n_first + goes_first, n_second + (not goes_first)
        highest, lowest = max(highest, value if goes_first else 0), min(lowest, 255 if goes_first else value)
    for i in range(n_second):
        members[n_first + i] = spare[i]
    return n_first, (highest + lowest) // 2
