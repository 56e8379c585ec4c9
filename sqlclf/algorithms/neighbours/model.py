"""k-nearest neighbours. The model is its scaled rows, with equal ones merged, in the cells of a k-d tree."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sqlclf.algorithms.base import Algorithm, Learned, Probe, Reasons, Scores, Scoring
from sqlclf.algorithms.neighbours.cells import FEW_AXES, Cells, Split, choose_cells
from sqlclf.algorithms.settings import POSITIVE, choice, setting, whole
from sqlclf.display import Block, Lines, Table
from sqlclf.engines.row_table import RowTable
from sqlclf.errors import DataError
from sqlclf.features.columns import Feature, Value
from sqlclf.features.dataset import DRAWS, Dataset
from sqlclf.features.design import Scale, fit_scales
from sqlclf.features.information import category_weights, information
from sqlclf.fitted import Fitted
from sqlclf.render import Sql

CELL_ROWS, SAMPLE_PER_CELL, DEEPEST = 48, 8, 14
MOST_SAMPLE_CELLS = 1_000_000
LEVELS_PER_TEST = 3  # the search tests boxes at every third level of the tree
SCOUTED = 0.1  # the share of a first bound, from a row's own cell, within which it looks for a tighter one
MOST_VISITED = 0.08  # beyond this share of the cells, it is faster to measure every pair
MOST_NEIGHBOURS_SHOWN = 25


class Axis(NamedTuple):
    """A numeric feature's coordinate is (x - origin) / span."""

    feature: int
    origin: float
    span: float
    mean: float  # stands in for a missing value

    @property
    def scale(self) -> Scale:
        return Scale(self.feature, self.origin, self.span)

    @property
    def filler(self) -> float:
        shift = self.scale.shift
        return (self.mean * shift.unit - shift.centre) * self.scale.factor


@dataclass(frozen=True)
class Space:
    """The coordinates x0, x1, …: the numeric features, one more for the cosine metric, then the categories' codes."""

    numeric: Sequence[tuple[Feature, Axis]]
    categorical: Sequence[tuple[Feature, Sequence[Value]]]
    metric: str

    @staticmethod
    def of(
        features: Sequence[Feature], axes: Sequence[Axis], values: Mapping[int, Sequence[Value]], metric: str
    ) -> "Space":
        numeric = [(features[axis.feature], axis) for axis in axes]
        return Space(numeric, [(features[id], known) for id, known in values.items()], metric)

    @property
    def features(self) -> list[Feature]:
        return [feature for feature, _ in (*self.numeric, *self.categorical)]

    @property
    def continuous(self) -> int:
        """A space with no feature has one coordinate, always the same."""
        return len(self.numeric) + (self.metric == "cosine" or not self.features)

    @property
    def width(self) -> int:
        return self.continuous + len(self.categorical)


@dataclass(frozen=True, kw_only=True)
class Neighbours(Algorithm):
    name = "knn"
    title = "k-nearest neighbours"
    tables: ClassVar = {"axes": Axis, "splits": Split, "rows": RowTable}
    regresses = True
    keeps_rows = True
    most_features = 300

    n_neighbors: Any = setting(
        5, choice("all") | whole(1, 10_000), "how many rows vote; those tied with the last do too"
    )
    weights: str = setting(
        "uniform", choice("uniform", "distance", "similarity"), "votes: equal, 1 / distance, or Gaussian"
    )
    bandwidth: float = setting(1.0, POSITIVE, "of the Gaussian kernel, with weights=similarity")
    metric: str = setting("euclidean", choice("euclidean", "manhattan", "chebyshev", "cosine"), "the distance")
    scale: str = setting("standard", choice("standard", "range", "none"), "how numeric columns are scaled")

    @property
    def _wanted(self) -> int:
        """With every row voting, only the nearest has to be searched for."""
        return 1 if self.n_neighbors == "all" else self.n_neighbors

    def fit(self, data: Dataset) -> Learned:
        engine, sql = data.engine, data.engine.sql
        axes = self._fit_axes(data)
        space = Space.of(data.features, axes, data.categories, self.metric)
        points = engine.stage(sql.render("knn/points", rows=data.rows(space.features), space=space))
        count = engine.fetch(sql.format("SELECT count(*) FROM {}", points))[0][0]
        splits, visited = self._choose_cells(data, space, points, count)
        rows = engine.stage(sql.render("knn/index", points=points, space=space, levels=_levels(splits)))
        engine.discard(points)
        importance = {} if data.target.regress else information(category_weights(data), data.moments())
        facts = {
            "size": f"keeps {count:,} different rows",
            "mark": os.urandom(8).hex(),
            "exhaustive": visited > MOST_VISITED,
        }
        return Learned({"axes": axes, "splits": splits, "rows": RowTable(count, relation=rows)}, importance, facts)

    def _fit_axes(self, data: Dataset) -> list[Axis]:
        scales = fit_scales(data)
        if self.scale == "standard" or not scales:
            return [Axis(id, mean, deviation, mean) for id, mean, deviation in scales]
        if self.scale == "none":
            if any(not 1e-100 < abs(mean) + deviation < 1e100 for _, mean, deviation in scales):
                raise DataError("Some values are too large or small for distances with scale=none. Use scale=standard.")
            return [Axis(id, 0.0, 1.0, mean) for id, mean, _ in scales]
        features = [data.features[scale.feature] for scale in scales]
        ends = data.engine.rows("knn/ranges", rows=data.rows(features), features=features)[0]
        return [
            Axis(scale.feature, low, high - low, scale.mean) for scale, low, high in zip(scales, ends[::2], ends[1::2])
        ]

    def _choose_cells(self, data: Dataset, space: Space, points: Sql, count: int) -> Cells:
        """Every cell gets enough of the sample's points to bound the search of a row that falls in it."""
        per_cell = max(SAMPLE_PER_CELL, 2 * self._wanted)
        cells = min(count // max(CELL_ROWS, 4 * per_cell), MOST_SAMPLE_CELLS // space.width // per_cell)
        depth = min(DEEPEST, int(math.log2(cells))) if cells else 0
        if not depth:
            return Cells([], 0.0)
        below = DRAWS * 2**depth * per_cell // count
        query = data.engine.sql.render("knn/sample", points=points, space=space, below=below, salts=data.salts("cells"))
        sample = np.column_stack([column.to_numpy() for column in data.engine.to_arrow(query).columns]).astype(float)
        return choose_cells(sample, depth, self._wanted, np.arange(space.width) >= space.continuous)

    def _search(self, scoring: Scoring, template: str) -> Scores:
        fitted = scoring.fitted
        space = Space.of(fitted.features, fitted.parameters["axes"], fitted.categories, self.metric)
        levels = _levels(fitted.parameters["splits"])
        exhaustive = fitted.facts.get("exhaustive", False)
        assert scoring.locate
        query = scoring.render(
            template,
            space=space,
            levels=levels,
            tests=[] if exhaustive else list(range(len(levels), 0, -LEVELS_PER_TEST))[::-1],
            scouted=SCOUTED if levels and space.width > FEW_AXES and not exhaustive else None,
            rows=scoring.locate(fitted.parameters["rows"]),
            home=min(len(levels), 2) if exhaustive else 0,
            k=self._wanted,
            everyone=self.n_neighbors == "all",
            weights=self.weights,
            bandwidth=self.bandwidth,
        )
        sizes = {axis.feature: (abs(axis.mean) + axis.span) * 1e-50 for _, axis in space.numeric}
        return Scores(query, "share" if fitted.classes else "value", space.features, sizes, decides=True)

    def score(self, scoring: Scoring) -> Scores:
        return self._search(scoring, "knn/score")

    def explain(self, probe: Probe) -> dict[int, Reasons]:
        fitted, voters = probe.scoring.fitted, defaultdict(list)
        for row, *voter in probe.fetch(self._search(probe.scoring, "knn/explain")):
            voters[row].append(voter)
        found = {}
        for row, own in voters.items():
            rows = [
                (fitted.labels[int(y)] if fitted.classes else y, distance, int(n), vote)
                for distance, y, n, vote in sorted(own)
            ]
            header = [fitted.target.name, "distance", "rows", "share of vote"]
            data = [dict(zip(["label", "distance", "rows", "vote"], voter)) for voter in rows]
            found[row] = Reasons([Table("", header, rows[:MOST_NEIGHBOURS_SHOWN])], {"neighbours": data})
        return found

    def describe(self, fitted: Fitted) -> list[Block]:
        rule = f"{self.n_neighbors} neighbours by {self.metric} distance, with {self.weights} weights"
        rows = [(fitted.features[axis.feature].name, *axis[1:]) for axis in fitted.parameters["axes"]]
        return [Lines([rule]), Table("Scaling: (x - origin) / span", ["feature", "origin", "span", "if missing"], rows)]


def _levels(splits: Sequence[Split]) -> list[tuple[list[int], list[float]]]:
    """Each level's axes and thresholds."""
    levels = [splits[2**level - 1 : 2 ** (level + 1) - 1] for level in range(len(splits).bit_length())]
    return [([split.axis for split in level], [split.threshold for split in level]) for level in levels]
