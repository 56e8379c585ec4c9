"""Each class's means and covariances, from one pass of sums of products.

A missing value counts as its class's mean. To allow that in one pass, the products also cover an indicator of
presence for each feature that has gaps. On a large table the rows are grouped by the first few indicators instead,
which spares their products.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlclf.engines.base import MOST_AGGREGATES
from sqlclf.features.columns import Feature
from sqlclf.features.dataset import Dataset
from sqlclf.features.moments import Moments, moments_from

ROWS_PER_GROUP, MOST_GROUPED = 10_000, 6


@dataclass(frozen=True)
class Covariances:
    moments: dict[int, list[Moments]]  # as `Dataset.moments`; if pooled, every class has the pooled deviation
    scatter: np.ndarray  # class, feature, feature: sums of products around the class's means
    features: Sequence[Feature]
    gaps: list[int]  # the features with missing values, those with fewest first

    def correlations(self, ids: Sequence[int]) -> np.ndarray:
        """Among these features. One that is constant in a class is uncorrelated there."""
        at = [place for place, feature in enumerate(self.features) if feature.id in ids]
        scatter = self.scatter[:, at][:, :, at]
        varies = np.array([[self.moments[id][y].deviation > 0 for id in ids] for y in range(len(scatter))], dtype=bool)
        norms = np.where(varies, np.sqrt(np.abs(np.einsum("kii->ki", scatter))), np.inf)
        matrices = scatter / norms[:, :, None] / norms[:, None, :]
        matrices[:, range(len(at)), range(len(at))] = 1
        return matrices


def class_covariances(data: Dataset, pooled: bool) -> Covariances:
    features = data.of_kind("numeric")
    width = len(features)
    gappy = [at for at, feature in enumerate(features) if feature.missing]
    products, present = _products(data, features, gappy)
    found = np.flatnonzero((present < products[:, :1, 0] * (1 - 1e-12)).any(axis=0)).tolist()
    if not {*found} <= {*gappy}:
        gappy = found  # the sample had missed some gaps
        products, present = _products(data, features, gappy)

    own = np.arange(1, width + 1)
    indicator = np.zeros(width, dtype=int)  # a complete feature's is the constant 1
    indicator[gappy] = np.arange(len(gappy)) + width + 1
    totals, squares = products[:, own, 0], products[:, own, own]
    means = totals / np.where(present > 0, present, 1)
    mixed = products[:, own][:, :, indicator] * means[:, None, :]
    both = products[:, indicator][:, :, indicator] * means[:, :, None] * means[:, None, :]
    scatter = products[:, own][:, :, own] - mixed - mixed.transpose(0, 2, 1) + both

    sums = np.stack([present, totals, squares], axis=2)
    moments = {
        f.id: m for at, f in enumerate(features) if (m := moments_from(f, sums[:, at].tolist(), data.shifts[f.id]))
    }
    if pooled:
        scatter = scatter.sum(axis=0, keepdims=True)
        moments = {id: _pooled(*found) for id, found in moments.items()}
    gaps = [features[at].id for at in sorted(found, key=lambda at: -round(present[:, at].sum(), 6))]
    return Covariances(moments, scatter, features, gaps)


def _pooled(*moments: Moments) -> list[Moments]:
    *by_class, overall = moments
    share = sum(m.weight * (m.deviation / (overall.deviation or 1)) ** 2 for m in by_class if m.weight) / overall.weight
    known = [m if m.weight else overall._replace(weight=1e-300) for m in by_class]
    return [*(m._replace(deviation=overall.deviation * share**0.5) for m in known), overall]


def _products(data: Dataset, features: Sequence[Feature], gappy: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """For each class: the sums of products of (1, the features, the indicators), and each feature's weight."""
    grouped = min(len(gappy), MOST_GROUPED, (data.count // len(data.classes) // ROWS_PER_GROUP).bit_length())
    width, size = len(features), 1 + len(features) + len(gappy)
    summed = [*range(1 + width), *range(1 + width + grouped, size)]
    pairs = [(i, j) for i in summed for j in summed if j <= i]
    by_term = len(pairs) > MOST_AGGREGATES
    values: dict[str, Any] = {"gappy": gappy, "grouped": grouped, "summed": summed, "pairs": None if by_term else pairs}
    found = data.sums("gaussian/products", features, grouped + by_term, shifts=data.shifts, **values)

    groups: dict[Any, np.ndarray] = defaultdict(lambda: np.zeros((size, size)))
    present, (rows, columns) = np.zeros((len(data.classes), size)), zip(*pairs)
    for key, numbers in found.items():
        y, factor = data.class_of[key[0]]
        sums, own = groups[key[: 1 + grouped]], np.array(numbers) * factor
        if by_term:
            sums[key[-1], summed] = own[:-1]
            present[y, key[-1]] += own[-1]
        else:
            sums[rows, columns] = sums[columns, rows] = own[: len(pairs)]
            present[y, 1 : 1 + width] += own[len(pairs) :]
    products = np.zeros((len(data.classes), size, size))
    for (label, *indicators), sums in sorted(groups.items()):
        expand = np.eye(size)
        expand[1 + width : 1 + width + grouped, 0] = indicators  # within the group, each is 0 or the constant 1
        products[data.class_of[label][0]] += expand @ sums @ expand.T
    return products, present[:, 1 : 1 + width]
