"""Text columns as counts of words, for the algorithms that take them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sqlclf import limits
from sqlclf.algorithms.base import Algorithm
from sqlclf.algorithms.settings import setting, whole
from sqlclf.features.columns import Feature
from sqlclf.features.dataset import Dataset
from sqlclf.features.information import Weights


class Vocabulary(NamedTuple):
    words: list[str]  # in order; a word's place is its code
    weights: Weights  # of its occurrences, by class
    documents: list[int]  # the rows that have it

    def rarities(self, rows: int) -> list[float]:
        """Smoothed inverse document frequencies."""
        return [math.log((1 + rows) / (1 + documents)) + 1 for documents in self.documents]


@dataclass(frozen=True, kw_only=True)
class TakesText(Algorithm):
    takes_text = True

    min_df: int = setting(1, whole(1), "the fewest rows in which a word of a text column must occur")
    max_features: int = setting(50_000, whole(1, 1_000_000), "the most words of a text column; the commonest are kept")

    def vocabulary(self, data: Dataset, feature: Feature, by_class: bool) -> Vocabulary:
        """With weights if `by_class`, and otherwise with documents, which cost more to count."""
        found = data.engine.rows(
            "text/vocabulary",
            rows=data.rows([feature]),
            feature=feature,
            weighted=data.weighted,
            by_class=by_class,
            by_document=self.min_df > 1 or not by_class,
            min_df=self.min_df,
            most=min(self.max_features, limits.CATEGORY_CLASS_PAIRS // len(data.classes)),
        )
        weights: dict[str, dict[int, float]] = {}
        documents: dict[str, int] = {}
        for word, y, weight, rows in sorted(found):
            weights.setdefault(word, {})[y] = float(weight)
            documents[word] = int(rows)
        return Vocabulary(list(weights), list(weights.values()), list(documents.values()))
