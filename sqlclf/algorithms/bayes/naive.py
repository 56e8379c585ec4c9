"""Naive Bayes: count tables for categories and words, and a Gaussian or bins for numbers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from sqlclf.algorithms.base import IMPOSSIBLE, Learned, Probe, Reasons, Scores, Scoring, WordSums
from sqlclf.algorithms.bayes.generative import Count, Gaussian, Generative, Prior, by_feature, gaussians_of, sizes_of
from sqlclf.algorithms.settings import choice, setting, whole
from sqlclf.algorithms.text import TakesText
from sqlclf.display import Block, Figure, Table, cell
from sqlclf.features.bins import equal_frequency
from sqlclf.features.columns import Feature, Shift
from sqlclf.features.dataset import MOST_GROUPING_SETS, Dataset, chunks
from sqlclf.features.information import Weights, category_weights, information
from sqlclf.fitted import Fitted

BIN_SAMPLE = 50_000
MOST_CLASSES_EXPLAINED = 6


class Edge(NamedTuple):
    feature: int
    edge: float  # the greatest value of a bin


class Parabola(NamedTuple):
    """A log density as (a * d + b) * d + c, where d is the shifted value."""

    feature: Feature
    shift: Shift
    a: float
    b: float
    c: float


@dataclass(frozen=True, kw_only=True)
class NaiveBayes(TakesText, Generative):
    name = "nb"
    title = "naive Bayes"
    tables: ClassVar = {"priors": Prior, "counts": Count, "gaussians": Gaussian, "edges": Edge}

    numeric_model: str = setting("gaussian", choice("gaussian", "bins"), "how numeric columns are modelled")
    n_bins: int = setting(10, whole(2, 1000), "bins of equal frequency, with numeric_model=bins")

    def fit(self, data: Dataset) -> Learned:
        moments = data.moments() if self.numeric_model == "gaussian" else {}
        edges, binned = self._count_bins(data) if self.numeric_model == "bins" else ([], {})
        words = {feature.id: self.vocabulary(data, feature, by_class=True) for feature in data.of_kind("text")}
        weights = category_weights(data) | binned | {id: found.weights for id, found in words.items()}
        tables = {
            "priors": self.fit_priors(data),
            "counts": self.fit_counts(data, weights),
            "gaussians": gaussians_of(moments),
            "edges": edges,
        }
        return Learned(tables, information(weights, moments), words={id: found.words for id, found in words.items()})

    def _count_bins(self, data: Dataset) -> tuple[list[Edge], dict[int, Weights]]:
        cuts = equal_frequency(data, data.of_kind("numeric"), self.n_bins, BIN_SAMPLE)
        edges = {id: [cut.edge for cut in found] for id, found in cuts.items() if found}
        weights: dict[int, Any] = {id: [{} for _ in range(len(found) + 1)] for id, found in edges.items()}
        for some in chunks([feature for feature in data.features if feature.id in edges], MOST_GROUPING_SETS):
            for (label, id, _, bin), (_, weight) in data.sums("nb/bins", some, keys=3, exact=True, edges=edges).items():
                y, factor = data.class_of[label]
                if bin is not None:
                    weights[id][int(bin)][y] = weight * factor
        return [Edge(id, edge) for id, found in edges.items() for edge in found], weights

    def score(self, scoring: Scoring) -> Scores:
        return self._scores(scoring, explaining=False)

    def _scores(self, scoring: Scoring, explaining: bool) -> Scores:
        fitted = scoring.fitted
        terms = self.lookups(fitted)
        words = [
            WordSums(same[0].feature, [term.logs for term in same])
            for same in zip(*terms)
            if same[0].feature.kind == "text"
        ]
        for id, gaussians in by_feature(fitted.parameters["gaussians"]).items():
            # Dividing a feature's densities by the widest of them changes no probability, and saves a term.
            widest = None if explaining else max(gaussians, key=lambda gaussian: gaussian.deviation)
            for gaussian in gaussians:
                if gaussian is not widest:
                    terms[gaussian.class_id].append(_parabola(fitted.features[id], gaussian, widest))
        if explaining:
            query = scoring.render("nb/explain", terms=terms, edges=_edges(fitted))
        else:
            query = self.sum_terms(scoring, terms, edges=_edges(fitted))
        return Scores(query, "log", fitted.features, sizes_of(fitted), words=words)

    def explain(self, probe: Probe) -> dict[int, Reasons] | None:
        fitted = probe.scoring.fitted
        if not fitted.parameters["counts"] and not fitted.parameters["gaussians"]:
            return None
        logs: dict[int, dict[int, dict[int, float | None]]] = defaultdict(lambda: defaultdict(dict))
        for row, feature, y, log in probe.fetch(self._scores(probe.scoring, explaining=True)):
            logs[row][feature][y] = log
        return {row: _reasons(fitted, probe, row, dict(sorted(factors.items()))) for row, factors in logs.items()}

    def describe(self, fitted: Fitted) -> list[Block]:
        blocks = self.describe_counts(fitted, {id: _bin_names(edges) for id, edges in _edges(fitted).items()})
        if gaussians := fitted.parameters["gaussians"]:
            rows = [
                (
                    fitted.features[g.feature].name,
                    fitted.labels[g.class_id],
                    g.mean,
                    g.deviation * g.deviation,
                    g.deviation,
                )
                for g in gaussians
            ]
            blocks.append(Table("Numeric features", ["feature", "class", "mean", "variance", "deviation"], rows))
        return blocks


def _parabola(feature: Feature, own: Gaussian, divisor: Gaussian | None) -> Parabola:
    """Centred on the class's own mean, where a narrow Gaussian needs all the digits."""
    shift = Shift.around(own.mean, own.deviation)
    a = -0.5 / (own.deviation * shift.unit) ** 2
    if divisor is None:
        return Parabola(feature, shift, a, 0.0, -math.log(own.deviation) - math.log(2 * math.pi) / 2)
    half_precision, gap = 0.5 / (divisor.deviation * shift.unit) ** 2, shift.centre - divisor.mean * shift.unit
    c = math.log(divisor.deviation / own.deviation) + gap * gap * half_precision
    return Parabola(feature, shift, a + half_precision, 2 * gap * half_precision, c)


def _reasons(fitted: Fitted, probe: Probe, row: int, logs: dict[int, dict[int, float | None]]) -> Reasons:
    priors = [prior.prior for prior in fitted.parameters["priors"]]
    totals = [math.log(prior) + sum(factors[y] or 0.0 for factors in logs.values()) for y, prior in enumerate(priors)]
    shown = sorted(sorted(range(len(priors)), key=lambda y: -totals[y])[:MOST_CLASSES_EXPLAINED])
    lines = [("prior", "", *(priors[y] for y in shown))]
    known = {id: of for id, of in logs.items() if not probe.lacks(row, id)}
    lines += [
        (fitted.features[id].name, probe.spell(row, id), *(_factor(of[y]) for y in shown)) for id, of in known.items()
    ]
    lines.append(("product", "", *(_factor(totals[y]) for y in shown)))

    def by_label(values: Any) -> dict[str, Any]:
        return {
            label: None if values[y] is None else math.exp(min(values[y], 700)) for y, label in enumerate(fitted.labels)
        }

    data = {
        "prior": dict(zip(fitted.labels, priors)),
        "factors": {fitted.features[id].name: by_label(of) for id, of in logs.items()},
        "product": by_label(totals),
    }
    return Reasons([Table("", ["", "value", *(fitted.labels[y] for y in shown)], lines)], data, with_shares=True)


def _factor(log: float | None) -> Figure:
    """From its logarithm, since a product of many may be too small for a double."""
    if log is None or log < IMPOSSIBLE / 2:
        return Figure("left out" if log is None else "0")
    if abs(log) < 600:
        return Figure(cell(math.exp(log)))
    exponent, fraction = divmod(log / math.log(10), 1)
    return Figure(f"{10**fraction:.4f}e{exponent:+.0f}")


def _edges(fitted: Fitted) -> dict[int, list[float]]:
    return {id: [row.edge for row in rows] for id, rows in by_feature(fitted.parameters["edges"]).items()}


def _bin_names(edges: list[float]) -> list[str]:
    inner = [f"{cell(low)} to {cell(high)}" for low, high in pairwise(edges)]
    return [f"up to {cell(edges[0])}", *inner, f"above {cell(edges[-1])}"]
