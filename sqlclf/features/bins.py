"""Cuts numeric features into bins of equal frequency."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlclf.features.columns import Feature
from sqlclf.features.dataset import Dataset


class Cut(NamedTuple):
    edge: float  # values up to it are below the cut
    share: float  # of the rows that are below it
    below: float  # the values on its two sides
    above: float


def between(low: float, high: float) -> float:
    """A threshold that keeps low on one side and high on the other, even if they are adjacent doubles."""
    middle = low / 2 + high / 2
    return next(cut for cut in (float(f"{middle:.14g}"), middle, low) if low < cut < high or cut is low)


def equal_frequency(data: Dataset, features: Sequence[Feature], bins: int, sample: int) -> dict[int, list[Cut]]:
    """Each feature's cuts in order, found in a sample of that many rows."""
    cuts: dict[int, list[Cut]] = {feature.id: [] for feature in features}
    if features:
        found = data.engine.rows("features/quantiles", rows=data.sample(features, sample), features=features, bins=bins)
        for feature, last, following, share in sorted(found):
            cuts[feature].append(Cut(between(last, following), share, last, following))
    return cuts
