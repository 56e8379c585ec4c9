"""The counts that a report draws. No single row reaches the page."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sqlclf.errors import UsageError, suggest
from sqlclf.evaluation.measure import scored_rows
from sqlclf.features.bins import equal_frequency
from sqlclf.features.columns import Feature
from sqlclf.features.dataset import Dataset
from sqlclf.fitted import Fitted
from sqlclf.render import Sql
from sqlclf.scoring.steps import Rows, locate_in, steps
from sqlclf.sources import Source
from sqlclf.sources.source import folded

HISTOGRAM_CELLS, DENSITY_CELLS, PLANE_CELLS, CALIBRATION_BINS = 24, 24, 80, 10
MOST_CATEGORIES = 10
Range = tuple[float, float]


class Distribution(NamedTuple):
    feature: Feature
    ticks: Sequence[Any]  # the categories, or the edges of the bins
    counts: np.ndarray  # by class and category or bin


class Plane(NamedTuple):
    features: Sequence[Feature]
    ranges: Sequence[Range]
    answers: np.ndarray  # the class or the number predicted in each cell
    density: np.ndarray  # rows by class and cell


class Aggregates:
    def __init__(self, source: Source, fitted: Fitted) -> None:
        self.source, self.fitted, self.engine = source, fitted, source.engine
        features = [feature._replace(column=source.field(feature.column).name) for feature in fitted.features]
        self.data = Dataset(source, fitted.target, features=features)
        self.labels = [label.label for label in self.data.classes] or ["all rows"]
        self.strongest = sorted((f for f in features if f.kind != "text"), key=lambda feature: -feature.importance)

    @cached_property
    def _spreads(self) -> dict[int, tuple[Range, float]]:
        """Each numeric feature's range without its outliers, and its median."""
        spreads = {}
        for id, cuts in equal_frequency(self.data, self.data.of_kind("numeric"), 100, 5000).items():
            if cuts:
                low, high = cuts[0].below, cuts[-1].above
                margin = (high - low) / 30
                spreads[id] = (low - margin, high + margin), min(cuts, key=lambda cut: abs(cut.share - 0.5)).edge
        return spreads

    def _grid(self, rows: Sql, axes: Sequence[tuple[Sql, Range]], cells: int, by_class: bool = True) -> np.ndarray:
        by_class = by_class and bool(self.data.classes)
        counts = np.zeros((len(self.labels) if by_class else 1, *[cells] * len(axes)))
        values = {"axes": [(x, *ends) for x, ends in axes], "cells": cells, "by": Sql("y") if by_class else 0}
        for *place, count in self.engine.rows("report/grid", rows=rows, **values):
            counts[tuple(map(int, place))] = count
        return counts

    def distributions(self, most: int) -> list[Distribution]:
        found = []
        for feature in self.strongest[:most]:
            if feature.id in self._spreads:
                ends = self._spreads[feature.id][0]
                counts = self._grid(self.data.rows([feature]), [(feature.alias, ends)], HISTOGRAM_CELLS)
                found.append(Distribution(feature, np.linspace(*ends, HISTOGRAM_CELLS + 1).tolist(), counts))
            elif tallies := self._commonest(feature)[:MOST_CATEGORIES]:
                table = [[by[y].rows if y in by else 0 for _, by in tallies] for y in range(len(self.labels))]
                found.append(Distribution(feature, [feature.spell(value) for value, _ in tallies], np.array(table)))
        return found

    def _commonest(self, feature: Feature) -> list[tuple[Any, Any]]:
        tallies = self.data.tallies.get(feature.id, {})
        return sorted(tallies.items(), key=lambda item: -sum(tally.rows for tally in item[1].values()))

    def _scored(self) -> Sql:
        positive = [] if self.fitted.positive is None else [self.fitted.positive]
        return Sql(f"({scored_rows(self.source, self.fitted, False, positive)})")

    def calibration(self) -> list[tuple[int, float, float]]:
        values = {"class": self.fitted.positive, "bins": CALIBRATION_BINS}
        return sorted(self.engine.rows("report/calibration", scored=self._scored(), **values), key=lambda row: row[1])

    def predicted_against_actual(self) -> tuple[Range, np.ndarray]:
        low, high = self.data.target_range
        ends = (low, high) if high > low else (low - 1, high + 1)
        return ends, self._grid(self._scored(), [(Sql("label"), ends), (Sql("value"), ends)], 40, by_class=False)[0]

    def plane(self, wanted: Sequence[str]) -> Plane | None:
        """The model's answers over two numeric features, with the others at their medians and commonest values."""
        numeric = {folded(f.name): f for f in self.strongest if f.id in self._spreads and f.reading == "number"}
        for name in wanted:
            if folded(name) not in numeric:
                raise UsageError(f"--plot takes numeric features, and {name!r} is not one.{suggest(name, numeric)}")
        pair = [numeric[folded(name)] for name in wanted] or list(numeric.values())[:2]
        if len(set(pair)) != 2:
            if wanted:
                raise UsageError("--plot takes two different features.")
            return None
        sql, ranges = self.engine.sql, [self._spreads[feature.id][0] for feature in pair]
        types = {"number": "DOUBLE", "text": "TEXT"}
        columns = {f.column: (f.column, types.get(f.reading, "TIMESTAMP")) for f in self.fitted.features}
        others = {f.column: sql.cast(self._typical(f), columns[f.column][1]) for f in self.fitted.features}
        axes = [(self.fitted.features[feature.id].column, *ends) for feature, ends in zip(pair, ranges)]
        others = {column: value for column, value in others.items() if column not in (axes[0][0], axes[1][0])}
        rows = Rows(
            sql.render("report/plane", cells=PLANE_CELLS, axes=axes, others=others),
            [Sql("sqlclf_i"), Sql("sqlclf_j")],
            columns,
        )
        answer = Sql("choice" if self.fitted.classes else "value")
        query = sql.format(
            "{}\nSELECT {}, {} FROM decided", steps(self.fitted, sql, rows, locate_in(self.engine)), rows.carry, answer
        )
        answers = np.array([row[2] for row in sorted(self.engine.fetch(query))]).reshape(PLANE_CELLS, PLANE_CELLS)
        density = self._grid(self.data.rows(pair), [(f.alias, ends) for f, ends in zip(pair, ranges)], DENSITY_CELLS)
        return Plane(pair, ranges, answers, density)

    def _typical(self, feature: Feature) -> Any:
        if feature.reading not in ("number", "text"):
            return None
        if feature.id in self._spreads:
            return self._spreads[feature.id][1]
        return next((value for value, _ in self._commonest(feature)), None)
