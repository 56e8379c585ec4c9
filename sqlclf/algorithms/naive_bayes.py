"""Naive Bayes: count tables for categories, and a Gaussian or bins for numbers."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from sqlclf.algorithms.base import IMPOSSIBLE, Learned, Scores, Scoring
from sqlclf.algorithms.generative import VARIANCE_FLOOR, Generative, Prior
from sqlclf.algorithms.settings import choice, number, setting, whole
from sqlclf.display import Block, Table, cell, fixed
from sqlclf.engines.base import columns_of
from sqlclf.features.bins import equal_frequency
from sqlclf.features.columns import Feature, Shift
from sqlclf.features.dataset import MOST_GROUPING_SETS, Dataset, chunks
from sqlclf.fitted import Fitted

BIN_SAMPLE = 50_000
MOST_VALUES_SHOWN = 40


class Count(NamedTuple):
    feature: int
    code: int  # of the category, or the bin
    class_id: int
    weight: float
    ratio: float | None
    smoothed: float


class Gaussian(NamedTuple):
    feature: int
    class_id: int
    mean: float
    deviation: float


class Edge(NamedTuple):
    feature: int
    edge: float  # the greatest value of a bin


class Lookup(NamedTuple):
    """A log factor by code."""

    feature: Feature
    logs: list[float]


class Parabola(NamedTuple):
    """A log density as (a * d + b) * d + c, where d is the shifted value."""

    feature: Feature
    shift: Shift
    a: float
    b: float
    c: float


def by_feature(rows: Iterable[Any]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.feature].append(row)
    return dict(grouped)


@dataclass(frozen=True, kw_only=True)
class NaiveBayes(Generative):
    name = "nb"
    title = "naive Bayes"
    tables: ClassVar = {"priors": Prior, "counts": Count, "gaussians": Gaussian, "edges": Edge}

    alpha: float = setting(1.0, number(0), "Laplace smoothing: added to every count")
    numeric_model: str = setting("gaussian", choice("gaussian", "bins"), "how numeric columns are modelled")
    n_bins: int = setting(10, whole(2, 1000), "bins of equal frequency, with numeric_model=bins")

    def fit(self, data: Dataset) -> Learned:
        weights = {
            id: [{y: tally.weight for y, tally in classes.items()} for classes in values.values()]
            for id, values in data.tallies.items()
        }
        gaussians: list[Gaussian] = []
        edges: list[Edge] = []
        importance: dict[int, float] = {}
        if self.numeric_model == "bins":
            edges, binned = self._count_bins(data)
            weights |= binned
        else:
            gaussians, importance = _fit_gaussians(data)
        counts = self._ratios(data, weights)
        importance |= {id: _mutual_information(rows) for id, rows in by_feature(counts).items()}
        tables = {"priors": self.fit_priors(data), "counts": counts, "gaussians": gaussians, "edges": edges}
        return Learned(tables, importance)

    def _count_bins(self, data: Dataset) -> tuple[list[Edge], dict[int, list[dict[int, float]]]]:
        cuts = equal_frequency(data, data.of_kind("numeric"), self.n_bins, BIN_SAMPLE)
        edges = {id: [cut.edge for cut in found] for id, found in cuts.items() if found}
        weights: dict[int, list[dict[int, float]]] = {id: [{} for _ in range(len(e) + 1)] for id, e in edges.items()}
        for some in chunks([feature for feature in data.features if feature.id in edges], MOST_GROUPING_SETS):
            for (label, id, _, bin), (_, weight) in data.sums("nb/bins", some, keys=3, edges=edges).items():
                y, factor = data.class_of[label]
                if bin is not None:
                    weights[id][int(bin)][y] = weight * factor
        return [Edge(id, edge) for id, found in edges.items() for edge in found], weights

    def _ratios(self, data: Dataset, weights: dict[int, list[dict[int, float]]]) -> list[Count]:
        rows = [
            (id, code, label.id, by_class.get(label.id, 0.0))
            for id, values in weights.items()
            for code, by_class in enumerate(values)
            for label in data.classes
        ]
        if not rows:
            return []
        counts = data.engine.upload(columns_of(Count)[:4], rows)
        return sorted(map(Count._make, data.engine.rows("nb/ratios", counts=counts, alpha=self.alpha)))

    def score(self, scoring: Scoring) -> Scores:
        fitted = scoring.fitted
        terms = self.terms(fitted, relative=True)
        has_zero = any(not count.smoothed for count in fitted.parameters["counts"])
        query = scoring.render(
            "nb/score",
            terms=terms,
            log_priors=[math.log(row.prior) for row in fitted.parameters["priors"]],
            edges=_edges(fitted),
            impossible=IMPOSSIBLE / 2 if has_zero else None,
        )
        sizes = {id: max(abs(g.mean) + g.deviation for g in rows) for id, rows in by_feature(fitted.parameters["gaussians"]).items()}
        return Scores(query, "log", fitted.features, {id: min(size * 1e100, sys.float_info.max) for id, size in sizes.items()})

    def terms(self, fitted: Fitted, relative: bool) -> list[list[Lookup | Parabola]]:
        """Each class's log factors. `relative` divides a feature's densities by the widest, which saves a term."""
        terms: list[list[Lookup | Parabola]] = [[] for _ in fitted.classes]
        for id, counts in by_feature(fitted.parameters["counts"]).items():
            for y, of_class in enumerate(terms):
                logs = [math.log(count.smoothed) if count.smoothed else IMPOSSIBLE for count in counts[y :: len(terms)]]
                of_class.append(Lookup(fitted.features[id], logs))
        for id, gaussians in by_feature(fitted.parameters["gaussians"]).items():
            widest = max(gaussians, key=lambda gaussian: gaussian.deviation) if relative else None
            for gaussian in gaussians:
                if gaussian is not widest:
                    terms[gaussian.class_id].append(_parabola(fitted.features[id], gaussian, widest))
        return terms

    def describe(self, fitted: Fitted) -> list[Block]:
        blocks: list[Block] = [self.describe_priors(fitted)]
        edges, labels = _edges(fitted), fitted.labels
        for id, counts in by_feature(fitted.parameters["counts"]).items():
            feature = fitted.features[id]
            values = _bin_names(edges[id]) if id in edges else [feature.spell(value) for value in fitted.categories[id]]
            blocks.append(self._count_table(feature.name, values, list(chunks(counts, len(labels))), labels))
        if gaussians := fitted.parameters["gaussians"]:
            rows = [
                (fitted.features[g.feature].name, labels[g.class_id], g.mean, g.deviation * g.deviation, g.deviation)
                for g in gaussians
            ]
            blocks.append(Table("Numeric features", ["feature", "class", "mean", "variance", "deviation"], rows))
        return blocks

    def _count_table(self, name: str, values: list[str], counts: list[Sequence[Count]], labels: list[str]) -> Table:
        title, lines = name, list(zip(values, counts))
        if len(lines) > MOST_VALUES_SHOWN:
            title += f" (the {MOST_VALUES_SHOWN} commonest of {len(lines):,} values; --json has all)"
            lines = sorted(lines, key=lambda line: -sum(count.weight for count in line[1]))[:MOST_VALUES_SHOWN]
        parts = {"count": lambda c: c.weight, "raw ratio": lambda c: fixed(c.ratio, 3)}
        if self.alpha:
            parts["smoothed"] = lambda c: fixed(c.smoothed, 3)
        header = ["value", *(f"{part} {label}" for part in parts for label in labels)]
        return Table(title, header, [[value, *(of(c) for of in parts.values() for c in row)] for value, row in lines])


def _fit_gaussians(data: Dataset) -> tuple[list[Gaussian], dict[int, float]]:
    """The Gaussians, and each feature's information about the class if they were true, in bits."""
    gaussians, importance = [], {}
    for id, (*by_class, overall) in data.moments().items():
        if not overall.deviation:
            continue
        floor = overall.deviation * math.sqrt(VARIANCE_FLOOR)
        for y, moments in enumerate(by_class):
            known = moments if moments.weight else overall
            gaussians.append(Gaussian(id, y, known.mean, max(known.deviation, floor)))
        within = sum(m.weight * (m.deviation / overall.deviation) ** 2 for m in by_class if m.weight) / overall.weight
        entropy = -sum(m.weight * math.log2(m.weight / overall.weight) for m in by_class if m.weight) / overall.weight
        importance[id] = max(0.0, min(entropy, -math.log2(max(within, VARIANCE_FLOOR)) / 2))
    return gaussians, importance


def _mutual_information(counts: Sequence[Count]) -> float:
    by_code: dict[int, float] = defaultdict(float)
    by_class: dict[int, float] = defaultdict(float)
    for count in counts:
        by_code[count.code] += count.weight
        by_class[count.class_id] += count.weight
    total = sum(by_class.values())
    shares = ((c.weight / total, by_code[c.code] / total * by_class[c.class_id] / total) for c in counts if c.weight)
    return max(0.0, sum(joint * math.log2(joint / apart) for joint, apart in shares))


def _parabola(feature: Feature, own: Gaussian, divisor: Gaussian | None) -> Parabola:
    """Centred on the class's own mean, where a narrow Gaussian needs all the digits."""
    shift = Shift.around(own.mean, own.deviation)
    a = -0.5 / (own.deviation * shift.unit) ** 2
    if divisor is None:
        return Parabola(feature, shift, a, 0.0, -math.log(own.deviation) - math.log(2 * math.pi) / 2)
    precision, gap = (divisor.deviation * shift.unit) ** -2, shift.centre - divisor.mean * shift.unit
    c = math.log(divisor.deviation / own.deviation) + gap * gap * precision / 2
    return Parabola(feature, shift, a + 0.5 / (divisor.deviation * shift.unit) ** 2, gap * precision, c)


def _edges(fitted: Fitted) -> dict[int, list[float]]:
    return {id: [row.edge for row in rows] for id, rows in by_feature(fitted.parameters["edges"]).items()}


def _bin_names(edges: list[float]) -> list[str]:
    inner = [f"{cell(low)} to {cell(high)}" for low, high in pairwise(edges)]
    return [f"up to {cell(edges[0])}", *inner, f"above {cell(edges[-1])}"]
