"""Chooses the cells of a k-d tree from a sample. They only speed up the search: any choice gives the same answer."""

import sys
from typing import NamedTuple

import numpy as np

PROBES = 16
FEW_AXES = 4  # up to which a point's own cell bounds its search well, and few others are near
NEVER = sys.float_info.max  # the threshold of a node that cannot split: everything goes left


class Split(NamedTuple):
    """Node n's children are 2n + 1 and 2n + 2. Every level is full, and the last level's children are the cells."""

    axis: int
    threshold: float


class Cells(NamedTuple):
    splits: list[Split]
    visited: float  # an estimate of the share of cells that a search has to visit


def choose_cells(sample: np.ndarray, depth: int, fewest: int, categorical: np.ndarray) -> Cells:
    """Halves each node along a wide axis, leaving at least `fewest` of the sample's points on both sides."""
    splits: list[Split] = []
    longest = np.where(categorical, 1.0, np.inf)  # gap along each axis
    node = np.zeros(len(sample), dtype=int)  # stays sorted
    for level in range(depth):
        present, starts, sizes = np.unique(node, return_index=True, return_counts=True)
        group = np.repeat(np.arange(len(present)), sizes)
        gaps = sample - (np.add.reduceat(sample, starts) / sizes[:, None])[group]
        spreads = np.add.reduceat(np.minimum(np.abs(gaps), longest / 2), starts)
        above = np.add.reduceat(gaps > 0, starts)
        axes = (spreads * above * (sizes[:, None] - above)).argmax(axis=1)  # a lopsided cut would waste a level
        values = sample[np.arange(len(sample)), axes[group]]
        order = values.argsort()
        order = order[node[order].astype(np.uint16).argsort(kind="stable")]  # several times faster than lexsort
        sample, values = sample.take(order, axis=0), values[order]

        # Cut after the median's ties or before them, whichever is more even.
        medians = values[starts + (sizes - 1) // 2][group]
        through, before = np.add.reduceat(values <= medians, starts), np.add.reduceat(values < medians, starts)
        lefts = np.where(np.abs(2 * through - sizes) <= np.abs(2 * before - sizes), through, before)
        can_split = (lefts >= fewest) & (sizes - lefts >= fewest)
        thresholds = np.where(can_split, values[starts + np.maximum(lefts, 1) - 1], NEVER)
        found = dict(zip(present.tolist(), map(Split, axes.tolist(), thresholds.tolist())))
        splits += [found.get(at, Split(0, NEVER)) for at in range(2**level)]
        node = 2 * node + (values > thresholds[group])
    return Cells(splits, _visited(sample, node, longest) if len(longest) > FEW_AXES else 0.0)


def _visited(sample: np.ndarray, cell: np.ndarray, longest: np.ndarray) -> float:
    """The share of the cells' boxes that are nearer to a point than its nearest other point, in Euclidean terms."""
    starts = np.unique(cell, return_index=True)[1]
    lows, highs = np.minimum.reduceat(sample, starts), np.maximum.reduceat(sample, starts)

    def squares(gaps: np.ndarray) -> np.ndarray:
        gaps = np.minimum(np.abs(gaps), longest)
        return np.einsum("ij,ij->i", gaps, gaps)

    def share(point: np.ndarray) -> float:
        boxes = squares(point.clip(lows, highs) - point)
        return float(np.mean(boxes < np.partition(squares(sample - point), 1)[1]))

    return float(np.mean([share(point) for point in sample[:: 1 + len(sample) // PROBES]]))
