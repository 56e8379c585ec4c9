"""The labelled rows that an algorithm fits, and the statistics of them that several algorithms use."""

from __future__ import annotations

import hashlib
import math
import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from sqlclf import limits
from sqlclf.engines import Engine, Field
from sqlclf.engines.base import MOST_AGGREGATES
from sqlclf.errors import DataError
from sqlclf.features.columns import (
    INTEGER_TYPES,
    Column,
    Feature,
    Label,
    Shift,
    Target,
    Value,
    read,
    read_roughly,
    without_markers,
)
from sqlclf.features.moments import Moments, moments_from
from sqlclf.features.target import LABEL, PART, WEIGHT, is_usable
from sqlclf.render import Dialect, Sql
from sqlclf.sources import Source
from sqlclf.sources.source import ROW_ID

T = TypeVar("T")
DRAWS = 2**31 - 1  # the macro `draw` is below this
MOST_GROUPING_SETS = 30  # PostgreSQL's limit is 31


class Tally(NamedTuple):
    rows: int
    weight: float


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@dataclass
class Dataset:
    source: Source  # has LABEL, and WEIGHT if `has_weight`
    target: Target
    has_weight: bool = False
    key: str | None = None
    seed: int = 0
    columns: Sequence[Column] = ()
    features: Sequence[Feature] = ()
    shifts: Mapping[int, Shift] = field(default_factory=dict)
    class_weights: Mapping[Value, float] = field(default_factory=dict)
    held_out: int | None = None  # the value of PART whose rows are not for training
    _results: dict[Sql, list[tuple[Any, ...]]] = field(default_factory=dict)  # shared with its variants

    @property
    def engine(self) -> Engine:
        return self.source.engine

    @property
    def weighted(self) -> bool:
        return self.has_weight or bool(self.class_weights)

    def of_kind(self, kind: str) -> list[Feature]:
        return [feature for feature in self.features if feature.kind == kind]

    def salts(self, *purpose: object) -> list[int]:
        """For the macro `draw`: each purpose gets numbers of its own from the seed."""
        digest = hashlib.sha256(repr((self.seed, *purpose)).encode()).digest()
        return [int.from_bytes(digest[at : at + 4]) >> 4 for at in (0, 4, 8)]

    def identified(self) -> tuple[Source, Sql]:
        """The source, and a whole number that tells its rows apart: from the key, else the row's place."""
        sql = self.engine.sql
        if self.key is None:
            return self.source.numbered(), Sql(ROW_ID)
        return self.source, whole_number(sql, self.source.field(self.key))

    def with_steady_ids(self) -> Dataset:
        """With ids that hold from one pass to the next. On a server, rows have no order until they are copied."""
        if self.key is not None or self.source.position == ROW_ID:
            return self
        numbered = self.source.numbered()
        return replace(self, source=numbered if self.engine.is_local else numbered.staged())

    def rows(
        self,
        features: Sequence[Feature],
        identified: bool = False,
        all_parts: bool = False,
        share: float = 1,
        rough: Collection[int] = (),
    ) -> Sql:
        """A relation of: label; y, its class number or the number to predict; w; the features; and id if asked.

        The features whose ids are in `rough` may be read by `read_roughly`.
        """
        sql = self.engine.sql
        source, identity = self.identified() if identified or share < 1 else (self.source, None)
        weight = WEIGHT if self.has_weight else sql.literal(1.0)
        leading = [sql.format("{} AS label", 0 if self.target.regress else LABEL)]
        conditions = [is_usable(source, self.target, self.has_weight)] if any(self.left_out.values()) else []
        if all_parts:
            leading += [sql.format("{} AS part", PART)] if self.held_out is not None else []
        else:
            labels = [self.target.value(label.label) for label in self.classes]
            y = LABEL if self.target.regress else sql.code(LABEL, labels)
            leading.append(sql.format("{} AS y", y))
            conditions += [sql.format("{} <> {}", PART, self.held_out)] if self.held_out is not None else []
            if self.class_weights:
                weight = sql.format("{} * {}", weight, sql.pick([self.class_weights[label] for label in labels], y))
        leading.append(sql.format("{} AS w", weight))
        leading += [sql.format("{} AS id", identity)] if identified else []
        if share < 1:
            conditions.append(sql.format("{} < {}", sql.draw(identity, self.salts("sample")), int(DRAWS * share)))
        values = [(feature, self._read(feature, feature.id in rough)) for feature in features]
        condition = sql.join(conditions, " AND ")
        query = sql.render(
            "features/select", relation=source.relation, leading=leading, features=values, condition=condition
        )
        return Sql(f"({query})")

    def _read(self, feature: Feature, roughly: bool) -> Sql:
        sql, markers = self.engine.sql, self.source.options.na
        column = feature.column, feature.reading, self.source.field(feature.column).type
        if roughly and not markers:
            return read_roughly(sql, *column)
        return without_markers(sql, read(sql, *column, training=True), feature.reading, markers)

    def sample(self, features: Sequence[Feature], size: int, identified: bool = False) -> Sql:
        """About `size` of the rows, chosen by the seed; all of them if there are no more."""
        return self.rows(features, identified, share=size / self.count)

    def sums(
        self, template: str, features: Sequence[Feature], keys: int = 0, exact: bool = False, **values: Any
    ) -> dict[Any, list[float]]:
        """Statistics that add up, by label and `keys` more columns. Class weights are not applied.

        The query groups by part too and is remembered, so that all the folds of a cross-validation share one pass.
        Text keeps its outer spaces. Numbers that seem complete go unchecked unless that spoils a sum, so a query
        that does not sum them must ask to be `exact`.
        """
        values |= {"features": features, "parts": self.held_out is not None, "weighted": self.has_weight}
        texts = {f.id for f in features if f.reading == "text"}
        complete = {f.id for f in features if f.kind == "numeric" and not f.missing and not exact}
        for rough in (texts | complete, texts):
            query = self.engine.sql.render(template, rows=self.rows(features, all_parts=True, rough=rough), **values)
            totals = self._add_parts(query, 1 + keys, values.get("limit"))
            if all(math.isfinite(sum(numbers)) for numbers in totals.values()):
                break
        return totals

    def _add_parts(self, query: Sql, keys: int, limit: int | None) -> dict[Any, list[float]]:
        if query not in self._results:
            self._results[query] = self.engine.fetch(query)
        if len(self._results[query]) == limit:
            raise TooMany
        totals: dict[Any, list[float]] = {}
        for part, *row in self._results[query]:
            if part != self.held_out:
                key, numbers = tuple(row[:keys]), [float(number or 0) for number in row[keys:]]
                totals[key] = list(map(operator.add, totals[key], numbers)) if key in totals else numbers
        return totals

    @cached_property
    def _labels(self) -> dict[Any, list[float]]:
        sql, parts = self.engine.sql, self.held_out is not None
        label = sql.format("CASE WHEN {} IS NOT NULL THEN 0 END", LABEL) if self.target.regress else LABEL
        limit = 3 * (limits.CLASSES + 2) * (limits.FOLDS if parts else 1)
        values = {"label": label, "has_weight": self.has_weight, "parts": parts, "limit": limit}
        try:
            totals = self._add_parts(sql.render("features/classes", relation=self.source.relation, **values), 2, limit)
            if len({label for label, _ in totals if label not in (None, "")}) > limits.CLASSES:
                raise TooMany
        except TooMany:
            raise DataError(
                f"The target {self.target.name!r} has more than {limits.CLASSES:,} classes, which is the limit. "
                "To predict a number, fit with --regress; or group its values with --target-sql."
            ) from None
        if any(sign < 0 and label not in (None, "") for label, sign in totals):
            raise DataError("Some weights are negative. Mend them, or leave those rows out with --query.")
        return totals

    @cached_property
    def left_out(self) -> dict[str, int]:
        """The number of rows that cannot be used, by what they lack."""
        counts = {"label": 0, "weight": 0}
        for (label, sign), (rows, _) in self._labels.items():
            if label in (None, "") or not sign:
                counts["label" if label in (None, "") else "weight"] += int(rows)
        return counts

    @cached_property
    def count(self) -> int:
        return int(sum(rows for rows, _ in self._labels.values())) - sum(self.left_out.values())

    @cached_property
    def classes(self) -> list[Label]:
        if self.target.regress:
            return []
        found = sorted(
            (label, *sums) for (label, sign), sums in self._labels.items() if label not in (None, "") and sign
        )
        return [
            Label(id, self.target.spell(label), int(rows), weight * self.class_weights.get(label, 1))
            for id, (label, rows, weight) in enumerate(found)
        ]

    @cached_property
    def class_of(self) -> dict[Value, tuple[int, float]]:
        """For each label that `sums` returns, its class number and class weight."""
        values = [self.target.value(label.label) for label in self.classes]
        return {value: (id, self.class_weights.get(value, 1)) for id, value in enumerate(values)}

    @cached_property
    def _target_sums(self) -> tuple[float, float, float]:
        query = "SELECT min(y), max(y), sum(y * (w / {})) FROM {} AS examples"
        weight = sum(weight for (label, sign), (_, weight) in self._labels.items() if label is not None and sign)
        return self.engine.fetch(self.engine.sql.format(query, weight, self.rows([])))[0]

    @property
    def target_mean(self) -> float:
        return self._target_sums[2]

    @property
    def target_range(self) -> tuple[float, float]:
        return self._target_sums[:2]

    @property
    def target_shift(self) -> Shift:
        """Around a round number near the mean, so that whole numbers stay exact."""
        low, high, mean = self._target_sums
        step = math.ldexp(1, math.frexp(high / 2 - low / 2)[1] - 8)
        return Shift.around(round(mean / step) * step if high > low else low, high / 2 - low / 2)

    def without_text(self) -> Dataset:
        """Text features come last, so the others keep their numbers."""
        names = {feature.column for feature in self.of_kind("text")}
        columns = [c._replace(role="left out", reason="sentences") if c.name in names else c for c in self.columns]
        return replace(self, columns=columns, features=self.features[: -len(names)]) if names else self

    def with_class_weights(self, weights: Sequence[float]) -> Dataset:
        return replace(self, class_weights=dict(zip(self.class_of, weights)))

    @cached_property
    def tallies(self) -> dict[int, dict[Value, dict[int, Tally]]]:
        """The rows and weight of each categorical feature's values, by class. Values are in order."""
        tallies: dict[int, dict[Value, dict[int, Tally]]] = {feature.id: {} for feature in self.of_kind("categorical")}
        too_many = f"more than {limits.CATEGORY_CLASS_PAIRS:,} pairs of a category and a class"
        try:
            for some in chunks(self.of_kind("categorical"), MOST_GROUPING_SETS):
                limit = limits.CATEGORY_CLASS_PAIRS * (1 if self.held_out is None else 5)
                sums = self.sums("features/tally", some, keys=3, limit=limit)
                for (label, feature, text, number), (rows, weight) in sums.items():
                    if (value := (text or "").strip(" ") or number) is not None:
                        y, factor = self.class_of.get(label, (0, 1))
                        by_class = tallies[feature].setdefault(value, {})
                        before = by_class.get(y, Tally(0, 0.0))
                        by_class[y] = Tally(before.rows + int(rows), before.weight + weight * factor)
            if sum(map(len, tallies.values())) * len(self.classes) > limits.CATEGORY_CLASS_PAIRS:
                raise TooMany
        except TooMany:
            raise DataError(
                f"There are {too_many}. Leave out the columns with the most values, by --exclude."
            ) from None
        for feature in self.of_kind("categorical"):
            check_categories(feature.name, len(tallies[feature.id]))
        return {id: dict(sorted(values.items())) for id, values in tallies.items()}

    @cached_property
    def categories(self) -> dict[int, list[Value]]:
        return {id: list(values) for id, values in self.tallies.items()}

    def moments(self) -> dict[int, list[Moments]]:
        """Each numeric feature's moments in each class, then over all of them. Those with no value are absent."""
        found = {}
        for some in chunks(self.of_kind("numeric"), MOST_AGGREGATES // 3):
            sums = self.sums("features/moments", some, shifts=self.shifts)
            for at, feature in enumerate(some):
                by_class = [[0.0, 0.0, 0.0] for _ in range(len(self.classes) or 1)]
                for (label,), numbers in sums.items():
                    y, factor = self.class_of.get(label, (0, 1))
                    by_class[y] = [number * factor for number in numbers[3 * at : 3 * at + 3]]
                if moments := moments_from(feature, by_class, self.shifts[feature.id]):
                    found[feature.id] = moments
        return found


class TooMany(Exception):
    """A query reached its limit of groups."""


def check_categories(name: str, count: int) -> None:
    if count > limits.CATEGORIES:
        raise DataError(
            f"Column {name!r} has {count:,} categories, and the limit is {limits.CATEGORIES:,}. "
            "Leave it out with --exclude, or group its values with --query."
        )


def whole_number(sql: Dialect, key: Field) -> Sql:
    """A key or group column as a BIGINT that is the same on every engine."""
    if key.kind == "date":
        return sql.cast(sql.format("floor({} * 1000000)", read(sql, key.name, "seconds", key.type)), "BIGINT")
    if key.type in INTEGER_TYPES:
        return sql.cast(sql.identifier(key.name), "BIGINT")
    return sql.text_hash(read(sql, key.name, "text", key.type))
