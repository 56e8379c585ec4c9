"""Gaussian discriminants: one covariance for all classes (LDA), or one for each (QDA).

Categorical features add naive Bayes factors. A covariance is kept as deviations and correlations, which have no unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sqlclf.algorithms.base import Learned, Scores, Scoring
from sqlclf.algorithms.bayes.generative import Count, Gaussian, Generative, Prior, by_feature, gaussians_of, sizes_of
from sqlclf.algorithms.settings import number, setting
from sqlclf.display import Block, Lines, Table, cell
from sqlclf.engines.base import MOST_AGGREGATES
from sqlclf.errors import DataError, listed
from sqlclf.features.columns import Feature, Shift
from sqlclf.features.covariance import class_covariances
from sqlclf.features.dataset import Dataset, chunks
from sqlclf.features.information import category_weights, information
from sqlclf.fitted import Fitted

MOST_NUMERIC, MOST_TERMS = 200, 100_000
SINGULAR = 1e-7  # a correlation matrix's least eigenvalue
SHRINK_COLLINEAR, SHRINK_FEW_ROWS = 1e-3, 0.2
MOST_FEATURES_SHOWN = 12


class Correlation(NamedTuple):
    class_id: int  # 0 in LDA, where the classes share one matrix
    feature: int
    other: int
    correlation: float


class Shape(NamedTuple):
    """A model's Gaussians as arrays over `features`, most often present first."""

    features: list[Feature]
    means: np.ndarray  # class, feature
    deviations: np.ndarray
    correlations: np.ndarray  # class, feature, feature


@dataclass(frozen=True, kw_only=True)
class Discriminant(Generative):
    tables: ClassVar = {"priors": Prior, "counts": Count, "gaussians": Gaussian, "correlations": Correlation}
    pooled: ClassVar[bool]

    reg_param: float = setting(0.0, number(0, 1), "shrinks the covariance towards its diagonal; 1 is naive Bayes")

    def fit(self, data: Dataset) -> Learned:
        width, matrices = len(data.of_kind("numeric")), 1 if self.pooled else len(data.classes)
        if width > MOST_NUMERIC or matrices * width * width / 2 + len(data.classes) * width > MOST_TERMS:
            raise DataError(
                f"{self.name} takes at most {MOST_NUMERIC} numeric features and {MOST_TERMS:,} coefficients, and "
                f"{width:,} features are too many. Choose some with --features, or use --algo nb or logistic."
            )
        found, weights = class_covariances(data, self.pooled), category_weights(data)
        gaussians = gaussians_of(found.moments)
        ids = list(by_feature(gaussians))
        correlations, shrunk = [], []
        for y, matrix in enumerate(found.correlations(ids)):
            rows = data.count - len(data.classes) if self.pooled else data.classes[y].rows - 1
            shrink = self.reg_param
            if ids and (1 - shrink) * np.linalg.eigvalsh(matrix)[0] + shrink < SINGULAR:
                shrink = SHRINK_FEW_ROWS if rows < len(ids) else SHRINK_COLLINEAR
            if shrink != self.reg_param or any(found.moments[id][y].deviation == 0 for id in ids):
                shrunk.append(data.classes[y].label)
            pairs = ((i, j) for i in range(len(ids)) for j in range(i))
            correlations += [Correlation(y, ids[i], ids[j], float(matrix[i, j] * (1 - shrink))) for i, j in pairs]
        if shrunk:
            whose = "The pooled covariance" if self.pooled else f"The covariance of {listed(shrunk)}"
            data.engine.note(
                f"{whose} is singular (collinear or constant columns, or too few rows), so it was regularised."
            )
        tables = {
            "priors": self.fit_priors(data),
            "counts": self.fit_counts(data, weights),
            "gaussians": gaussians,
            "correlations": correlations,
        }
        return Learned(tables, information(weights, found.moments), {"gaps": found.gaps})

    def shape(self, fitted: Fitted) -> Shape:
        gaussians = by_feature(fitted.parameters["gaussians"])
        missing = fitted.facts["gaps"]
        features = [
            fitted.features[id] for id in sorted(gaussians, key=lambda id: missing.index(id) if id in missing else -1)
        ]
        place, classes = {feature.id: at for at, feature in enumerate(features)}, len(fitted.classes)
        correlations = np.tile(np.eye(len(features)), (classes, 1, 1))
        for y, feature, other, correlation in fitted.parameters["correlations"]:
            ys = slice(None) if self.pooled else y
            correlations[ys, place[feature], place[other]] = correlations[ys, place[other], place[feature]] = (
                correlation
            )
        pairs = np.array([[(g.mean, g.deviation) for g in gaussians[f.id]] for f in features]).reshape(-1, classes, 2)
        return Shape(features, pairs[..., 0].T, pairs[..., 1].T, correlations)

    def score(self, scoring: Scoring) -> Scores:
        fitted = scoring.fitted
        shape = self.shape(fitted)
        densities = self._densities(scoring, shape) if shape.features else None
        return Scores(
            self.sum_terms(scoring, self.lookups(fitted), densities=densities), "log", fitted.features, sizes_of(fitted)
        )

    def _densities(self, scoring: Scoring, shape: Shape) -> Any:
        """Row i of the inverse Cholesky factor gives feature i's residual, given the features before it."""
        shifts = [
            Shift.around(float(m), float(d))
            for m, d in zip((shape.means / len(shape.means)).sum(0), shape.deviations.max(0))
        ]
        units = np.array([shift.unit for shift in shifts])
        means, deviations = shape.means * units - [shift.centre for shift in shifts], shape.deviations * units
        whiteners = np.linalg.inv(np.linalg.cholesky(shape.correlations)) / deviations[:, None, :]
        centres = np.einsum("kij,kj->ki", whiteners, means)
        values = {
            "features": shape.features,
            "shifts": shifts,
            "whiteners": whiteners.tolist(),
            "centres": centres.tolist(),
            "means": means.tolist(),
            "precisions": (1 / deviations).tolist(),
        }
        if self.pooled:
            slopes, offsets = (centres - centres[0]) @ whiteners[0], (centres[0] ** 2 - centres**2).sum(axis=1) / 2
            return scoring.render("gaussian/linear", slopes=slopes.tolist(), offsets=offsets.tolist(), **values)
        groups = list(chunks(scoring.fitted.classes, max(1, MOST_AGGREGATES // 2 // len(shape.features))))
        logs = {
            "log_given": np.log(np.einsum("kii->ki", whiteners)).tolist(),
            "log_alone": (-np.log(deviations)).tolist(),
        }
        return scoring.render(
            "gaussian/quadratic", groups=groups, all_features=scoring.fitted.features, **logs, **values
        )

    def describe(self, fitted: Fitted) -> list[Block]:
        shape, blocks = self.shape(fitted), self.describe_counts(fitted, {})
        if not shape.features:
            return blocks
        names = [feature.name for feature in shape.features]
        blocks.append(Table("Means", ["feature", *fitted.labels], list(zip(names, *shape.means.tolist()))))
        covariances = shape.correlations * shape.deviations[:, :, None] * shape.deviations[:, None, :]
        most = MOST_FEATURES_SHOWN
        cut = f" (the first {most} features; --json has all)" if len(names) > most else ""
        for label, matrix in zip(["all classes"] if self.pooled else fitted.labels, covariances):
            rows = [(name, *row) for name, row in zip(names[:most], matrix[:most, :most].tolist())]
            blocks.append(Table(f"Covariance of {label}{cut}", ["", *names[:most]], rows))
        if fitted.positive is not None and np.isfinite(covariances).all() and covariances.any():
            blocks += _describe_log_odds(fitted, shape, names, self.pooled)
        return blocks


def _describe_log_odds(fitted: Fitted, shape: Shape, names: Sequence[str], pooled: bool) -> list[Block]:
    """The log-odds of the positive class as a polynomial in the features."""
    positive = fitted.positive or 0
    signs = np.where(np.arange(2) == positive, 1, -1)
    precisions = np.linalg.inv(shape.correlations) / shape.deviations[:, :, None] / shape.deviations[:, None, :]
    pulls = np.einsum("kij,kj->ki", precisions, shape.means)
    log_dets = np.linalg.slogdet(shape.correlations)[1] + 2 * np.log(shape.deviations).sum(axis=1)
    log_priors = np.log([row.prior for row in fitted.parameters["priors"]])
    constant = float(signs @ (log_priors - (pulls * shape.means).sum(axis=1) / 2 - log_dets / 2))
    linear, square = signs @ pulls, -np.tensordot(signs, precisions, 1) / 2
    terms = [("(constant)", constant), *zip(names, linear.tolist())]
    if not pooled and len(names) <= MOST_FEATURES_SHOWN:
        pairs = ((i, j) for i in range(len(names)) for j in range(i + 1))
        terms += [(f"{names[j]} × {names[i]}", float(square[i, j] * (1 if i == j else 2))) for i, j in pairs]
    rest = ", before the products of features" if not pooled and len(names) > MOST_FEATURES_SHOWN else ""
    rest += ", before the categories' factors" if fitted.parameters["counts"] else ""
    title = f"Discriminant: the log-odds of {fitted.labels[positive]}, which is predicted above 0{rest}"
    blocks: list[Block] = [Table(title, ["term", "coefficient"], terms)]
    if len(fitted.features) == 1:
        is_curved = abs(square[0, 0]) > 1e-12 * precisions.max()
        roots = np.roots([square[0, 0] if is_curved else 0, linear[0], constant])
        points = " and ".join(cell(float(root)) for root in np.sort(roots[np.isreal(roots)].real))
        blocks.append(
            Lines(
                [f"The prediction switches at {names[0]} = {points}." if points else "The prediction never switches."]
            )
        )
    return blocks


@dataclass(frozen=True, kw_only=True)
class Lda(Discriminant):
    name = "lda"
    title = "linear discriminant"
    pooled = True


@dataclass(frozen=True, kw_only=True)
class Qda(Discriminant):
    name = "qda"
    title = "quadratic discriminant"
    pooled = False
