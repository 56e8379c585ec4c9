"""The features as numbered columns of numbers, for the algorithms that learn weights.

Column 0 is the constant 1. Then come the numeric features, standardised, with a missing value at the mean; one column
for each category, all 0 where the value is missing or unseen; and one for each word, as TF-IDF.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from sqlclf.features.columns import Feature, Shift, Value
from sqlclf.features.dataset import Dataset


class Scale(NamedTuple):
    feature: int
    mean: float
    deviation: float

    @property
    def shift(self) -> Shift:
        return Shift.around(self.mean, self.deviation)

    @property
    def factor(self) -> float:
        """Standardises the shifted value."""
        return 1 / (self.deviation * self.shift.unit)


def fit_scales(data: Dataset) -> list[Scale]:
    """Of the numeric features that vary. Class weights do not move them."""
    moments = replace(data, class_weights={}).moments()
    return [Scale(id, overall.mean, overall.deviation) for id, (*_, overall) in moments.items() if overall.deviation]


@dataclass(frozen=True)
class Design:
    all_features: Sequence[Feature]
    scales: Sequence[Scale]
    values: Mapping[int, Sequence[Value]]  # the categories or words of a feature
    rarities: Mapping[int, Sequence[float]] = field(default_factory=dict)  # of each text feature's words

    @cached_property
    def numeric(self) -> list[tuple[Feature, Scale]]:
        return [(self.all_features[scale.feature], scale) for scale in self.scales]

    @cached_property
    def categorical(self) -> list[Feature]:
        return [f for f in self.all_features if f.kind == "categorical" and self.values[f.id]]

    @cached_property
    def texts(self) -> list[Feature]:
        return [f for f in self.all_features if f.kind == "text" and self.values[f.id]]

    @property
    def features(self) -> list[Feature]:
        return [*(feature for feature, _ in self.numeric), *self.categorical, *self.texts]

    @cached_property
    def spans(self) -> dict[int, range]:
        """Each feature's columns."""
        sizes = [len(self.values[f.id]) if f.kind != "numeric" else 1 for f in self.features]
        starts = accumulate(sizes, initial=1)
        return {f.id: range(start, start + size) for f, start, size in zip(self.features, starts, sizes)}

    @property
    def width(self) -> int:
        return 1 + sum(map(len, self.spans.values()))

    @property
    def sizes(self) -> dict[int, float]:
        return {scale.feature: abs(scale.mean) + scale.deviation for scale in self.scales}

    def names(self) -> list[tuple[int | None, int | None]]:
        """The feature and the code of each column."""
        coded = [(f.id, code) for f in (*self.categorical, *self.texts) for code in range(len(self.values[f.id]))]
        return [(None, None), *((scale.feature, None) for scale in self.scales), *coded]
