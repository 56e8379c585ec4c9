"""Chooses the cells of a k-d tree from a sample. They only speed up the search: any choice gives the same answer."""

import sys
from typing import NamedTuple

import numpy as np

NEVER = sys.float_info.max  # the threshold of a node that cannot split: everything goes left


class Split(NamedTuple):
    """Node n's children are 2n + 1 and 2n + 2. Every level is full, and the last level's children are the cells."""

    axis: int
    threshold: float


def choose_splits(sample: np.ndarray, depth: int, fewest: int, categorical: np.ndarray) -> list[Split]:
    """Halves each node along its widest axis, leaving at least `fewest` of the sample's points on both sides."""
    splits: list[Split] = []
    node = np.zeros(len(sample), dtype=int)  # stays sorted
    for level in range(depth):
        present, starts, sizes = np.unique(node, return_index=True, return_counts=True)
        group = np.repeat(np.arange(len(present)), sizes)
        gaps = sample - (np.add.reduceat(sample, starts) / sizes[:, None])[group]
        spreads = np.add.reduceat(np.where(categorical, np.minimum(np.abs(gaps), 0.5), np.abs(gaps)), starts)
        axes = spreads.argmax(axis=1)
        values = sample[np.arange(len(sample)), axes[group]]
        order = np.lexsort((values, node))
        sample, values = sample[order], values[order]

        # Cut after the median's ties or before them, whichever is more even.
        medians = values[starts + (sizes - 1) // 2][group]
        through, before = np.add.reduceat(values <= medians, starts), np.add.reduceat(values < medians, starts)
        lefts = np.where(np.abs(2 * through - sizes) <= np.abs(2 * before - sizes), through, before)
        can_split = (lefts >= fewest) & (sizes - lefts >= fewest)
        thresholds = np.where(can_split, values[starts + np.maximum(lefts, 1) - 1], NEVER)
        found = dict(zip(present.tolist(), map(Split, axes.tolist(), thresholds.tolist())))
        splits += [found.get(at, Split(0, NEVER)) for at in range(2**level)]
        node = 2 * node + (values > thresholds[group])
    return splits
