"""sqlclf's algorithms as scikit-learn estimators, for pipelines and searches. Needs the `sklearn` extra."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

import sqlclf
from sqlclf import algorithms
from sqlclf.sources.frames import to_arrow

TARGET, WEIGHT = "sqlclf_y", "sqlclf_w"


@contextmanager
def _without_notes() -> Iterator[None]:
    """A search fits hundreds of times. The notes stay in `model_.notes`."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logging.getLogger("sqlclf").addFilter(drop)
    try:
        yield
    finally:
        logging.getLogger("sqlclf").removeFilter(drop)


class _Estimator(BaseEstimator):
    """`settings` are the algorithm's. `set_params`, and so a search's grid, also takes them by name."""

    def __init__(
        self, algo: str = algorithms.DEFAULT, settings: Mapping[str, Any] | None = None, *, seed: int = 0
    ) -> None:
        self.algo, self.settings, self.seed = algo, settings, seed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **(self.settings if deep and isinstance(self.settings, Mapping) else {})}

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in ("algo", "seed", "settings") if name in params}
        super().set_params(**own)
        if changed := {
            name: value for name, value in params.items() if (self.settings or {}).get(name, ...) is not value
        }:
            self.settings = {**(self.settings or {}), **changed}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, reset: bool) -> pa.Table:
        """A frame keeps its columns' types, so text and dates need no encoding."""
        if hasattr(X, "columns"):
            table = to_arrow(validate_data(self, X, reset=reset, skip_check_array=True))
        else:
            array = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
            table = pa.table(list(array.T), names=[""] * array.shape[1])
        return table.rename_columns(
            list(getattr(self, "feature_names_in_", [f"x{at:04}" for at in range(table.num_columns)]))
        )

    def _fit(self, table: pa.Table, y: np.ndarray, sample_weight: Any, **options: Any) -> Self:
        check_consistent_length(table, y)
        features = table.column_names
        if sample_weight is not None:
            table = table.append_column(WEIGHT, [_check_sample_weight(sample_weight, y, dtype=np.float64)])
            options["weight"] = WEIGHT
        with _without_notes():
            rows = table.append_column(TARGET, [y])
            self.model_ = sqlclf.fit(rows, target=TARGET, features=features, algo=self.algo, seed=self.seed, **options)
        importance = dict.fromkeys(features, 0.0)
        for feature in self.model_.features:
            importance[feature.column] += feature.importance
        self.feature_importances_ = np.array(list(importance.values()))
        return self

    def _target(self, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return column_or_1d(y, warn=True)

    def _score(self, X: Any, **options: Any) -> pa.Table:
        check_is_fitted(self)
        with _without_notes():
            return self.model_.predict(self._table(X, reset=False), keep=[], **options).to_arrow()


class SQLClassifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table, y = self._table(X, reset=True), self._target(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        number = {label: at for at, label in enumerate(self.classes_.tolist())}
        settings = {
            name: {number.get(label, label): amount for label, amount in value.items()}
            if isinstance(value, Mapping)
            else value
            for name, value in (self.settings or {}).items()
        }
        return self._fit(table, codes, sample_weight, categorical=[TARGET], **settings)

    def predict(self, X: Any) -> np.ndarray:
        codes = self._score(X)["prediction"].to_numpy()
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        scored = self._score(X, proba=True)
        shares = np.zeros((len(scored), len(self.classes_)))  # a class whose rows all weigh 0 is not in the model
        for label, column in zip(self.model_.classes, scored.columns[2:]):
            shares[:, int(label)] = column.to_numpy()
        return shares


class SQLRegressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table, y = self._table(X, reset=True), self._target(y).astype(np.float64)
        if not np.isfinite(y).all():
            raise ValueError("Input y contains NaN or infinity.")
        return self._fit(table, y, sample_weight, regress=True, **(self.settings or {}))

    def predict(self, X: Any) -> np.ndarray:
        return self._score(X)["prediction"].to_numpy().copy()
