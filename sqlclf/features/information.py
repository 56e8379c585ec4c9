"""What each feature tells about the target by itself, from statistics that a fit already has. In bits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sqlclf.features.dataset import Dataset
from sqlclf.features.moments import Moments

Weights = Sequence[Mapping[int, float]]  # for each value of a feature, its weight by class


def category_weights(data: Dataset) -> dict[int, Weights]:
    return {
        id: [{y: tally.weight for y, tally in classes.items()} for classes in values.values()]
        for id, values in data.tallies.items()
    }


def information(weights: Mapping[int, Weights], moments: Mapping[int, Sequence[Moments]]) -> dict[int, float]:
    return {id: _of_counts(table) for id, table in weights.items()} | {id: _of_moments(*m) for id, m in moments.items()}


def entropy(weights: Iterable[float]) -> float:
    present = [weight for weight in weights if weight > 0]
    total = sum(present)
    return sum(weight / total * math.log2(total / weight) for weight in present)


def _of_counts(table: Weights) -> float:
    by_class: dict[int, float] = defaultdict(float)
    for classes in table:
        for y, weight in classes.items():
            by_class[y] += weight
    joint = entropy(weight for classes in table for weight in classes.values())
    return max(0.0, entropy(by_class.values()) + entropy(sum(classes.values()) for classes in table) - joint)


def _of_moments(*moments: Moments) -> float:
    """As if the feature were Gaussian within each class and overall."""
    *by_class, overall = moments
    if not overall.deviation:
        return 0.0
    within = sum(m.weight * (m.deviation / overall.deviation) ** 2 for m in by_class if m.weight) / overall.weight
    return max(0.0, min(entropy(m.weight for m in by_class), -math.log2(max(within, 1e-12)) / 2))
