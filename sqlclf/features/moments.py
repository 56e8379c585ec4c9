"""Means and deviations, from sums of shifted values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlclf.errors import DataError
from sqlclf.features.columns import Feature, Shift


class Moments(NamedTuple):
    weight: float
    mean: float
    deviation: float  # maximum likelihood


def moments_from(feature: Feature, by_class: Sequence[Sequence[float]], shift: Shift) -> list[Moments]:
    """From each class's weight, sum and sum of squares of the shifted values. Empty if there are none."""
    overall = [sum(column) for column in zip(*by_class)]
    if not math.isfinite(overall[2]):
        raise DataError(f"Column {feature.name!r} has values too large to square. Mend or --exclude it.")
    return [_moments(sums, shift) for sums in [*by_class, overall]] if overall[0] else []


def _moments(sums: Sequence[float], shift: Shift) -> Moments:
    weight, total, squares = sums
    if not weight:
        return Moments(0.0, math.nan, math.nan)
    mean = total / weight
    variance = squares / weight - mean * mean
    is_rounding = variance <= 1e-14 * mean * mean
    return Moments(weight, (mean + shift.centre) / shift.unit, 0.0 if is_rounding else math.sqrt(variance) / shift.unit)
