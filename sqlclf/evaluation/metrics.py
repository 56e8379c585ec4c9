"""Metrics from a confusion matrix or from sums of errors. One that is undefined is None."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sqlclf.display import Block, Lines, Shown, Table, fixed

Rate = float | None
LOWER_IS_BETTER = ("error", "log_loss", "cost", "rmse", "mae")
CLASS_METRICS = (
    *("accuracy", "error", "balanced_accuracy", "precision", "recall", "specificity", "f1", "fbeta"),
    *("mcc", "log_loss", "auc", "average_precision", "cost"),
)
NUMBER_METRICS = ("rmse", "mae", "r2")
HEADLINE_METRICS = ("accuracy", *NUMBER_METRICS, "baseline", "balanced_accuracy", "auc", "log_loss", "cost")
MOST_CLASSES_SHOWN = 30


class Point(NamedTuple):
    threshold: float
    false_positive_rate: float
    recall: float
    precision: float


class Curve(NamedTuple):
    """One class against the rest. The areas are exact; the points are thinned above a thousand rows."""

    auc: float
    average_precision: float
    points: Sequence[Point]


def ratio(part: float, whole: float) -> Rate:
    return part / whole if whole > 0 else None


def average(rates: Sequence[Rate], weights: Sequence[float]) -> Rate:
    """Over the rates that are defined."""
    pairs = [(rate, weight) for rate, weight in zip(rates, weights) if rate is not None]
    return ratio(sum(rate * weight for rate, weight in pairs), sum(weight for _, weight in pairs))


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(Shown):
    """How a model did on labelled rows. Each key of `metrics` is also an attribute."""

    rows: int
    notes: list[str] = field(default_factory=list)

    @property
    def metrics(self) -> dict[str, Rate]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name in (*CLASS_METRICS, *NUMBER_METRICS, "baseline"):
            return self.metrics.get(name)
        raise AttributeError(name)


@dataclass(frozen=True, repr=False, kw_only=True)
class NumberEvaluation(Evaluation):
    weight: float
    squared_error: float
    absolute_error: float
    spread: float  # the squared error of always answering the mean

    @cached_property
    def metrics(self) -> dict[str, Rate]:
        unexplained = ratio(self.squared_error, self.spread)
        return {
            "rmse": math.sqrt(self.squared_error / self.weight),
            "mae": self.absolute_error / self.weight,
            "r2": None if unexplained is None else 1 - unexplained,
            "baseline": math.sqrt(self.spread / self.weight),
        }

    def to_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, **self.metrics, "notes": self.notes}

    def blocks(self) -> list[Block]:
        remarks = {"rmse": f"always answering the mean gives {fixed(self.baseline)}"}
        rows = [(name, fixed(self.metrics[name]), remarks.get(name, "")) for name in NUMBER_METRICS]
        return [Table(f"{self.rows:,} rows", ["metric", "value", ""], rows)]


@dataclass(frozen=True, repr=False, kw_only=True)
class ClassEvaluation(Evaluation):
    labels: Sequence[str]  # the model's, then any that only these rows have
    matrix: Sequence[Sequence[float]]  # weight by actual class, then by predicted class
    loss: float
    positive: int | None = None
    curves: Mapping[str, Curve] = field(default_factory=dict)
    costs: Mapping[tuple[str, str], float] | None = None
    beta: float = 1.0

    @property
    def confusion(self) -> dict[str, dict[str, float]]:
        return {actual: dict(zip(self.labels, row)) for actual, row in zip(self.labels, self.matrix)}

    @cached_property
    def _totals(self) -> tuple[list[float], list[float]]:
        """Of each actual class, and of each predicted one."""
        return [sum(row) for row in self.matrix], [sum(column) for column in zip(*self.matrix)]

    @cached_property
    def per_class(self) -> dict[str, dict[str, Any]]:
        total, beta2, found = sum(self._totals[0]), self.beta**2, {}
        for at, (label, actual, predicted) in enumerate(zip(self.labels, *self._totals)):
            hits, curve = self.matrix[at][at], self.curves.get(label)
            found[label] = {
                "precision": ratio(hits, predicted),
                "recall": ratio(hits, actual),
                "specificity": ratio(total - actual - predicted + hits, total - actual),
                "f1": ratio(2 * hits, actual + predicted),
                "fbeta": ratio((1 + beta2) * hits, beta2 * actual + predicted),
                "auc": curve.auc if curve else None,
                "average_precision": curve.average_precision if curve else None,
                "support": actual,
            }
        return found

    def _averaged(self, weights: Sequence[float]) -> dict[str, Rate]:
        classes = list(self.per_class.values())
        return {name: average([rates[name] for rates in classes], weights) for name in classes[0] if name != "support"}

    @property
    def macro(self) -> dict[str, Rate]:
        return self._averaged([float(actual + predicted > 0) for actual, predicted in zip(*self._totals)])

    @property
    def weighted(self) -> dict[str, Rate]:
        return self._averaged(self._totals[0])

    @cached_property
    def metrics(self) -> dict[str, Rate]:
        """Precision and its kin are the positive class's where there is one, and macro averages otherwise."""
        actual, predicted = self._totals
        total, hits = sum(actual), sum(row[at] for at, row in enumerate(self.matrix))
        spreads = [total**2 - sum(count**2 for count in counts) for counts in (actual, predicted)]
        covariance = hits * total - sum(a * p for a, p in zip(actual, predicted))
        rates = self.macro if self.positive is None else self.per_class[self.labels[self.positive]]
        metrics = {
            "accuracy": hits / total,
            "baseline": max(actual) / total,
            "error": (total - hits) / total,
            "balanced_accuracy": self.macro["recall"],
            **{name: rate for name, rate in rates.items() if name != "support"},
            "mcc": ratio(covariance, math.sqrt(spreads[0] * spreads[1])) if min(spreads) > 1e-12 * total**2 else None,
            "log_loss": self.loss / total,
        }
        if self.costs is not None:
            cells = ((a, p, weight) for a, row in self.confusion.items() for p, weight in row.items())
            metrics["cost"] = sum(weight * self.costs.get((a, p), a != p) for a, p, weight in cells) / total
        return metrics

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            **self.metrics,
            "positive": None if self.positive is None else self.labels[self.positive],
            "beta": self.beta,
            "confusion": self.confusion,
            "per_class": self.per_class,
            "macro": self.macro,
            "weighted": self.weighted,
            "notes": self.notes,
        }

    def blocks(self) -> list[Block]:
        metrics, f_score = self.metrics, "f1" if self.beta == 1 else "fbeta"
        commonest = self.labels[self._totals[0].index(max(self._totals[0]))]
        scope = "macro average" if self.positive is None else f"for {self.labels[self.positive]}"
        remarks = {"accuracy": f"always answering {commonest} gives {fixed(self.baseline)}"}
        remarks |= dict.fromkeys(["auc", "average_precision"], scope) | {"cost": "mean per row"}
        names = ["accuracy", "error", "balanced_accuracy", "mcc", "log_loss", "auc", "average_precision", "cost"]
        summary = [
            (name.replace("_", " "), fixed(metrics[name]), remarks.get(name, "")) for name in names if name in metrics
        ]
        columns = ["precision", "recall", "specificity", f_score]
        rates = {**self.per_class, "(macro)": self.macro, "(weighted)": self.weighted}
        by_class = [(label, *(fixed(of[name]) for name in columns), of.get("support")) for label, of in rates.items()]
        confusion: Block = Lines(["The confusion matrix is too wide to print; --json has it."])
        if len(self.labels) <= MOST_CLASSES_SHOWN:
            rows = [(label, *row) for label, row in zip(self.labels, self.matrix)]
            confusion = Table("Confusion matrix", ["actual \\ predicted", *self.labels], rows)
        return [
            Table(f"{self.rows:,} rows", ["metric", "value", ""], summary),
            confusion,
            Table("By class", ["class", *columns[:3], f"F{self.beta:g}", "support"], by_class),
        ]
