"""What naive Bayes and the Gaussian discriminants share: priors, count tables and each class's Gaussians."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlclf.algorithms.base import IMPOSSIBLE, Algorithm, Scoring
from sqlclf.algorithms.settings import class_numbers, number, per_class, setting
from sqlclf.display import Block, Table, fixed
from sqlclf.engines.base import columns_of
from sqlclf.features.columns import Feature
from sqlclf.features.dataset import Dataset, chunks
from sqlclf.features.information import Weights
from sqlclf.features.moments import Moments
from sqlclf.fitted import Fitted
from sqlclf.render import Sql

VARIANCE_FLOOR = 1e-9  # of a class, as a share of the feature's own variance over all classes
MOST_VALUES_SHOWN = 40


class Prior(NamedTuple):
    class_id: int
    prior: float


class Count(NamedTuple):
    feature: int
    code: int  # of the category, bin or word
    class_id: int
    weight: float
    ratio: float | None
    smoothed: float


class Gaussian(NamedTuple):
    feature: int
    class_id: int
    mean: float
    deviation: float


class Lookup(NamedTuple):
    """A log factor by code."""

    feature: Feature
    logs: list[float]


def by_feature(rows: Iterable[Any]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.feature].append(row)
    return dict(grouped)


def gaussians_of(moments: Mapping[int, Sequence[Moments]]) -> list[Gaussian]:
    """A class that never has a feature takes its overall Gaussian. A feature that never varies gets none."""
    gaussians = []
    for id, (*by_class, overall) in moments.items():
        for y, own in enumerate(by_class if overall.deviation else ()):
            known = own if own.weight else overall
            gaussians.append(
                Gaussian(id, y, known.mean, max(known.deviation, overall.deviation * math.sqrt(VARIANCE_FLOOR)))
            )
    return gaussians


def _evidence(counts: Sequence[Count]) -> float:
    """How often a value occurs, and how unevenly among the classes."""
    mean = sum(count.smoothed for count in counts) / len(counts)
    return sum(count.smoothed * math.log(count.smoothed / mean) for count in counts if count.smoothed)


def sizes_of(fitted: Fitted) -> dict[int, float]:
    return {
        id: max(abs(g.mean) + g.deviation for g in rows)
        for id, rows in by_feature(fitted.parameters["gaussians"]).items()
    }


@dataclass(frozen=True, kw_only=True)
class Generative(Algorithm):
    fits_from_sums = True

    priors: Any = setting(None, class_numbers("uniform"), "class probabilities; none learns them")
    alpha: float = setting(1.0, number(0), "Laplace smoothing: added to every count of a category")

    def fit_priors(self, data: Dataset) -> list[Prior]:
        if self.priors is None:
            weights = [label.weight for label in data.classes]
        elif self.priors == "uniform":
            weights = [1.0] * len(data.classes)
        else:
            weights = per_class(self.priors, data.classes, "priors")
        return [Prior(id, weight / sum(weights)) for id, weight in enumerate(weights)]

    def fit_counts(self, data: Dataset, weights: Mapping[int, Weights]) -> list[Count]:
        rows = [
            (id, code, label.id, by_class.get(label.id, 0.0))
            for id, values in weights.items()
            for code, by_class in enumerate(values)
            for label in data.classes
        ]
        if not rows:
            return []
        engine = data.engine.embedded
        counts = engine.upload(columns_of(Count)[:4], rows)
        return sorted(map(Count._make, engine.rows("nb/ratios", counts=counts, alpha=self.alpha)))

    @staticmethod
    def lookups(fitted: Fitted) -> list[list[Any]]:
        """Each class's log factors from the count tables."""
        terms: list[list[Any]] = [[] for _ in fitted.classes]
        for id, counts in by_feature(fitted.parameters["counts"]).items():
            for y, of_class in enumerate(terms):
                logs = [math.log(count.smoothed) if count.smoothed else IMPOSSIBLE for count in counts[y :: len(terms)]]
                of_class.append(Lookup(fitted.features[id], logs))
        return terms

    @staticmethod
    def sum_terms(scoring: Scoring, terms: list[list[Any]], **values: Any) -> Sql:
        parameters = scoring.fitted.parameters
        return scoring.render(
            "nb/score",
            terms=terms,
            log_priors=[math.log(row.prior) for row in parameters["priors"]],
            impossible=IMPOSSIBLE / 2 if any(not count.smoothed for count in parameters["counts"]) else None,
            **{"edges": {}, "densities": None, **values},
        )

    def describe_counts(self, fitted: Fitted, names: Mapping[int, list[str]]) -> list[Block]:
        """The priors and the count tables. `names` has the values of features that have no categories."""
        priors = [(c.label, c.rows, fixed(p.prior)) for c, p in zip(fitted.classes, fitted.parameters["priors"])]
        blocks: list[Block] = [Table("Priors", ["class", "rows", "prior"], priors)]
        for id, counts in by_feature(fitted.parameters["counts"]).items():
            feature = fitted.features[id]
            values = names.get(id) or [feature.spell(value) for value in fitted.categories[id]]
            blocks.append(
                self._count_table(feature.name, values, list(chunks(counts, len(fitted.classes))), fitted.labels)
            )
        return blocks

    def _count_table(self, name: str, values: list[str], counts: list[Sequence[Count]], labels: list[str]) -> Table:
        title, lines = name, list(zip(values, counts))
        if len(lines) > MOST_VALUES_SHOWN:
            title += f" (the {MOST_VALUES_SHOWN} most telling of {len(lines):,} values; --json has all)"
            lines = sorted(lines, key=lambda line: -_evidence(line[1]))[:MOST_VALUES_SHOWN]
        digits = 3 if len(values) <= MOST_VALUES_SHOWN else 5
        parts = {"count": lambda c: c.weight, "raw ratio": lambda c: fixed(c.ratio, digits)}
        if self.alpha:
            parts["smoothed"] = lambda c: fixed(c.smoothed, digits)
        header = ["value", *(f"{part} {label}" for part in parts for label in labels)]
        return Table(title, header, [[value, *(of(c) for of in parts.values() for c in row)] for value, row in lines])
