"""The linear classifiers: they differ in their loss, and in how a margin becomes a probability."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sqlclf.algorithms.base import Learned, Scores, Scoring, WordSums
from sqlclf.algorithms.linear.objective import Loss
from sqlclf.algorithms.linear.solver import Solution, Solve, minimise
from sqlclf.algorithms.settings import POSITIVE, choice, setting, whole
from sqlclf.algorithms.text import TakesText
from sqlclf.display import Block, Table
from sqlclf.errors import DataError
from sqlclf.features.dataset import Dataset
from sqlclf.features.design import Design, Scale, fit_scales
from sqlclf.fitted import Fitted
from sqlclf.render import Sql

WARM_UP_ROWS = 100_000  # a larger table starts from the solution on a sample of this size
MOST_WEIGHTS, MOST_NUMERIC_WEIGHTS = 2_000_000, 50_000
SEPARATED = 1e-8  # a mean loss that only perfect separation reaches
MOST_ROWS_SHOWN = 40


class Coefficient(NamedTuple):
    class_id: int  # with two classes there is one set, the second's
    feature: int | None  # None for the intercept
    code: int | None  # of a category or word
    coefficient: float  # of the standardised value


class Rarity(NamedTuple):
    feature: int
    code: int
    idf: float


class Calibration(NamedTuple):
    class_id: int
    slope: float
    intercept: float


@dataclass(frozen=True, kw_only=True)
class Linear(TakesText):
    tables: ClassVar = {"scales": Scale, "coefficients": Coefficient, "rarities": Rarity, "calibration": Calibration}
    most_features = 1500

    C: float = setting(1.0, POSITIVE, "the inverse strength of the L2 penalty")
    penalty: str = setting("l2", choice("l2", "none"), "l2 or none")
    max_iter: int = setting(300, whole(1), "the most steps of the solver")
    tol: float = setting(1e-6, POSITIVE, "the solver's precision; it widens in step with the rows above 5,000")

    def loss(self, classes: int) -> str:
        raise NotImplementedError

    def calibrate(self, loss: Loss, point: np.ndarray) -> list[Calibration]:
        return []

    def fit(self, data: Dataset) -> Learned:
        vocabularies = {feature.id: self.vocabulary(data, feature, by_class=False) for feature in data.of_kind("text")}
        words = {id: found.words for id, found in vocabularies.items()}
        rarities = {id: found.rarities(data.count) for id, found in vocabularies.items()}
        design = Design(data.features, fit_scales(data), {**data.categories, **words}, rarities)
        targets = [1] if len(data.classes) == 2 else [label.id for label in data.classes]
        if len(targets) * design.width > MOST_WEIGHTS or len(targets) * len(design.features) > MOST_NUMERIC_WEIGHTS:
            raise DataError(
                f"{self.name} takes at most {MOST_WEIGHTS:,} coefficients, and {MOST_NUMERIC_WEIGHTS:,} features times "
                "classes. Use fewer --features, a lower max_features, or --algo nb."
            )
        with data.engine.scratch():
            loss, solution = self._solve(data, design, targets)
            calibration = self.calibrate(loss, solution.point)
        if self.penalty == "none" and solution.value < SEPARATED:
            data.engine.note("The classes are separable, so without a penalty the coefficients' size is arbitrary.")
        elif not solution.converged:
            data.engine.note(f"The solver did not converge in {solution.steps} steps. Raise max_iter, or lower C.")

        weights, names = solution.point.reshape(len(targets), -1), design.names()
        tables = {
            "scales": list(design.scales),
            "coefficients": [
                Coefficient(y, *name, w) for y, row in zip(targets, weights.tolist()) for name, w in zip(names, row)
            ],
            "rarities": [Rarity(id, code, idf) for id, found in rarities.items() for code, idf in enumerate(found)],
            "calibration": calibration,
        }
        facts = {"steps": solution.steps, "converged": solution.converged}
        return Learned(tables, _importance(data, design, weights), facts, words)

    def _solve(self, data: Dataset, design: Design, targets: list[int]) -> tuple[Loss, Solution]:
        """Also returns the loss over the rows, or over the sample of a large table."""
        engine, sql = data.engine, data.engine.sql
        data = data.with_steady_ids() if design.texts else data
        dense = [feature for feature in design.features if feature.kind != "text"]

        def encode(rows: Sql, identified: bool, stage: bool) -> Sql:
            query = sql.render("features/encode", rows=rows, design=design, identified=identified)
            return engine.stage(query) if stage and len(dense) <= engine.widest_row else Sql(f"({query})")

        words = None
        if design.texts:
            words = engine.stage(
                sql.render("linear/words", rows=data.rows(design.texts, identified=True), design=design)
            )
        penalty = 1 / (self.C * sum(label.weight for label in data.classes)) if self.penalty == "l2" else 0.0
        is_large = data.count > 3 * WARM_UP_ROWS and not design.texts
        size = WARM_UP_ROWS if is_large else data.count
        rows = encode(data.sample(dense, size, identified=True), identified=True, stage=True)
        loss = Loss(data, design, rows, size, words, self.loss(len(data.classes)), targets, penalty * data.count / size)
        tolerance = self.tol * max(0.3, data.count / 15_000)
        solution = minimise(loss, np.zeros(len(targets) * design.width), 1e-3 if is_large else tolerance, self.max_iter)
        if not is_large:
            return loss, solution
        # Scanning a local file again is cheaper than copying it; the curvature stays the sample's.
        whole = loss.over(encode(data.rows(dense), identified=False, stage=not engine.is_local), penalty)
        return loss, minimise(whole, solution.point, tolerance, self.max_iter, whole.curvature(solution.point))

    def _unpack(self, fitted: Fitted) -> tuple[Design, list[list[float]]]:
        rarities: dict[int, list[float]] = {}
        for row in fitted.parameters["rarities"]:
            rarities.setdefault(row.feature, []).append(row.idf)
        design = Design(fitted.features, fitted.parameters["scales"], fitted.categories, rarities)
        flat = [row.coefficient for row in fitted.parameters["coefficients"]]
        return design, [flat[start : start + design.width] for start in range(0, len(flat), design.width)]

    def score(self, scoring: Scoring) -> Scores:
        fitted = scoring.fitted
        (design, weights), calibration = self._unpack(fitted), fitted.parameters["calibration"]
        query = scoring.render(
            "linear/score",
            design=design,
            weights=weights,
            positive=1,
            one_vs_rest=self.loss(len(fitted.classes)) == "logistic",
            slopes=[row.slope for row in calibration],
            offsets=[row.intercept for row in calibration],
        )
        spans = [(feature, design.spans[feature.id]) for feature in design.texts]
        words = [
            WordSums(f, [row[span.start : span.stop] for row in weights], design.rarities[f.id]) for f, span in spans
        ]
        return Scores(query, "log", design.features, design.sizes, words=words)

    def describe(self, fitted: Fitted) -> list[Block]:
        design, weights = self._unpack(fitted)
        sign = -1 if fitted.positive == 0 else 1
        scales = {scale.feature: scale for scale in design.scales}
        rows: list[tuple[Any, ...]] = []
        for (id, code), column in zip(design.names(), zip(*weights)):
            feature = None if id is None else fitted.features[id]
            name = "(intercept)" if feature is None else feature.name
            if feature and code is not None:
                name += (
                    f"{' has' if feature.kind == 'text' else ' ='} {feature.spell(fitted.categories[feature.id][code])}"
                )
            scale = scales[id][1:] if id in scales else (None, None)
            rows.append((name, *(sign * weight for weight in column), *scale))
        title = "Coefficients, of standardised numbers" if scales else "Coefficients"
        if len(rows) > MOST_ROWS_SHOWN:
            title += f" (the {MOST_ROWS_SHOWN} largest of {len(rows):,}; --json has all)"
            rows = sorted(rows, key=lambda row: -max(map(abs, row[1:-2])))[:MOST_ROWS_SHOWN]
        labels = fitted.labels if fitted.positive is None else [fitted.labels[fitted.positive]]
        header = ["term", *labels, *(["mean", "deviation"] if scales else [])]
        return [Table(title, header, [row[: len(header)] for row in rows])]


def _importance(data: Dataset, design: Design, weights: np.ndarray) -> dict[int, float]:
    """The spread of each feature's contribution to the margins."""
    found = {}
    for feature in design.features:
        own = weights[:, design.spans[feature.id]]
        if feature.kind == "categorical":
            shares = (
                np.array([sum(t.rows for t in classes.values()) for classes in data.tallies[feature.id].values()])
                / data.count
            )
            variance = own**2 @ shares - (own @ shares) ** 2
        elif feature.kind == "text":  # a row's words have length 1 together, and common words weigh most
            shares = np.exp(-np.array(design.rarities[feature.id]))
            variance = own**2 @ shares / shares.sum()
        else:
            variance = own[:, 0] ** 2
        found[feature.id] = math.sqrt(max(0.0, variance.mean()))
    return found


@dataclass(frozen=True, kw_only=True)
class Logistic(Linear):
    name = "logistic"
    title = "logistic regression"

    multiclass: str = setting("multinomial", choice("multinomial", "ovr"), "one softmax, or one class against the rest")

    def loss(self, classes: int) -> str:
        return "softmax" if classes > 2 and self.multiclass == "multinomial" else "logistic"


@dataclass(frozen=True, kw_only=True)
class Svm(Linear):
    name = "svm"
    title = "linear support vector machine"

    multiclass: str = setting("ovr", choice("ovr"), "one class against the rest")

    def loss(self, classes: int) -> str:
        return "hinge"

    def calibrate(self, loss: Loss, point: np.ndarray) -> list[Calibration]:
        scaling = _Scaling(replace(loss, kind="softmax" if len(loss.targets) > 1 else "logistic", penalty=0.0), point)
        slope, *intercepts = minimise(scaling, np.r_[2.0, np.zeros(len(loss.targets))], 1e-7, 100).point.tolist()
        return [Calibration(y, slope, intercept) for y, intercept in zip(loss.targets, intercepts)]


class _Scaling:
    """The log loss of fixed margins under one slope and an intercept for each: Platt's scaling, for any classes."""

    patience = 1000

    def __init__(self, loss: Loss, point: np.ndarray) -> None:
        self.loss, self.weights = loss, point.reshape(len(loss.targets), -1)
        self.restraint = 0.1 / loss.count  # keeps the slope finite where the margins separate the classes

    def evaluate(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        slope, scaled = point[0], point[0] * self.weights
        scaled[:, 0] += point[1:]
        value, gradient = self.loss.evaluate(scaled.ravel())
        by_slope = gradient @ self.weights.ravel() + self.restraint * slope
        return value + self.restraint * slope**2 / 2, np.r_[by_slope, gradient.reshape(scaled.shape)[:, 0]]

    def curvature(self, point: np.ndarray) -> Solve:
        return lambda vector: 10 * vector
