"""Makes the histograms from which splits are chosen."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlclf.algorithms.trees.layout import FEWEST_BITS, Layout
from sqlclf.algorithms.trees.nodes import Node
from sqlclf.errors import DataError
from sqlclf.features.dataset import Dataset, chunks
from sqlclf.render import Sql, alias

MOST_CLASSES = 500  # a histogram has a column for each, and PostgreSQL limits columns
MOST_LOOKED_UP = 600
MOST_SCANS, ROWS_FOR_SCANS = 200, 30_000  # each costs as much to set up as many rows do
# A level with many nodes counts in coarser bins, so that its histogram stays far smaller than the rows.
ROWS_PER_CELL, FEWEST_CELLS = 500, 2048
VALUES_PER_THREAD, MOST_THREADS = 100_000, 4
QUERY_COST = 100_000  # as a number of values counted


Drawn = Sequence[Sequence[int]]  # for each node, the positions of the features that it may split on


class Histogram(NamedTuple):
    table: Sql
    dropped: Sequence[int]  # for each feature, the low bits of its bins that were merged
    cells: int
    has_missing: bool
    spans: Mapping[int, float]  # for each feature, about how many of its finest bins a node's rows cover


class Counter:
    def __init__(self, data: Dataset, layout: Layout) -> None:
        if len(data.classes) > MOST_CLASSES:
            raise DataError(f"Trees take at most {MOST_CLASSES} classes, not {len(data.classes):,}. Try --algo nb.")
        self.data, self.engine, self.layout = data, data.engine, layout
        # A histogram of bins is a small aggregate, and a server takes longer to plan a query over it than to send it.
        self.judge = self.engine.embedded if layout.packed else self.engine
        self.shift = data.target_shift if data.target.regress else None
        self.statistics = [alias("s", k) for k in range(len(data.classes) or 3)]
        self.has_weights = self.weighted = data.weighted  # as given; and as the rows now have them
        self.fractions = False

    def prepare(self, identified: bool = False) -> Sql:
        rows = self.data.rows([slot.feature for slot in self.layout.slots], identified)
        values = {"layout": self.layout, "shift": self.shift, "weighted": self.data.weighted, "identified": identified}
        return self.engine.stage(self.engine.sql.render("trees/prepare", rows=rows, **values))

    def with_fractions(self, work: Sql) -> Sql:
        """Rows that can be divided among branches."""
        weight = "" if self.weighted else ", {0} AS w"
        self.weighted = self.fractions = True
        return self.engine.sql.format("(SELECT *, {0} AS fraction" + weight + " FROM {1})", 1.0, work)

    def count(
        self, work: Sql, counted: int, rows: float, dropped: Sequence[int], drawn: Drawn | None = None
    ) -> Histogram:
        """Of the first `counted` nodes, which have so many rows; with `drawn`, only each node's features."""
        engine, width = self.engine, len(self.layout.slots)
        values = {"work": work, "counted": counted, "classes": len(self.data.classes)}
        values |= {"weighted": self.weighted, "fractions": self.fractions}
        if not self.layout.packed:
            threads = min(MOST_THREADS, 1 + rows * width // VALUES_PER_THREAD) if engine.is_local else 1
            groups = list(chunks(range(width), math.ceil(width / threads)))
            return self._histogram(engine.stage(engine.sql.render("trees/values", groups=groups, **values)), dropped)
        scans = self.layout.scans(zip(*drawn) if drawn else ([at] for at in range(width)), dropped)
        lists = {name: numbers for scan in scans for name, numbers in scan.lists.items()}
        query = engine.sql.render(
            "trees/histogram",
            layout=self.layout,
            scans=scans,
            lists=lists if len(lists) <= MOST_LOOKED_UP else None,
            features=[position for positions in drawn for position in positions] if drawn else None,
            by_scan=not engine.has_slow_queries and len(scans) <= MOST_SCANS and rows >= ROWS_FOR_SCANS,
            **values,
        )
        if self.judge is not engine:
            return self._histogram(self.judge.receive(engine.to_arrow(query).to_reader()), dropped)
        with engine.embedded.with_dense_groups():
            table = engine.stage(query)
        return self._histogram(table, dropped)

    def _histogram(self, table: Sql, dropped: Sequence[int]) -> Histogram:
        if not any(slot.first > 1 for slot in self.layout.slots):  # no bins can merge, so no spans are needed
            cells, filled = self.judge.fetch(self.judge.sql.format("SELECT count(*), count(x) FROM {}", table))[0]
            return Histogram(table, dropped, cells, filled < cells, {})
        found = self.judge.rows("trees/extent", histogram=table)
        spans = {feature: round(bins, 6) * 2 ** dropped[feature] for feature, _, _, bins in found}
        return Histogram(table, dropped, sum(row[1] for row in found), any(row[2] for row in found), spans)

    def bits_to_drop(self, nodes: int, parents: Histogram | None = None, subtracts: bool = False) -> list[int]:
        """For each feature, so that a node fills about its share of the cells. Narrow nodes keep fine bins."""
        cells = max(FEWEST_CELLS, self.data.count // ROWS_PER_CELL)
        bins = max(2**FEWEST_BITS, cells // max(1, nodes))
        wanted = []
        for slot in self.layout.slots:
            span = (parents.spans if parents else {}).get(slot.position, 2**slot.bits)
            wanted.append(min(max(0, round(math.log2(span / bins))), slot.first.bit_length() - 1))
        # Finer bins than the parents' rule subtraction out, so wait until some feature needs them badly.
        if parents and subtracts and all(old - new < 2 for old, new in zip(parents.dropped, wanted)):
            return list(map(max, parents.dropped, wanted))
        return wanted

    def can_subtract(self, parents: Histogram, dropped: Sequence[int], rows: float) -> bool:
        """It pays where the rows have far more values than the parents have cells, whose bins must be as fine."""
        as_fine = all(new >= old for new, old in zip(dropped, parents.dropped))
        pays = rows * len(self.layout.slots) > 4 * parents.cells + QUERY_COST
        return pays and as_fine and not self.fractions

    def subtract(self, counted: Histogram, parents: Histogram, heirs: list[int], siblings: list[int]) -> Histogram:
        query = self.judge.sql.render(
            "trees/subtract",
            counted=counted.table,
            parents=parents.table,
            heirs=heirs,
            siblings=siblings,
            coarser=[new - old for new, old in zip(counted.dropped, parents.dropped)],
            statistics=self.statistics,
        )
        whole = self._histogram(self.judge.stage(query), counted.dropped)
        self.judge.discard(counted.table)
        return whole

    def read_roots(self, histogram: Histogram, trees: int) -> list[Node]:
        """A resample of a few rows can leave a root empty."""
        found = self.judge.rows("trees/roots", histogram=histogram.table, statistics=self.statistics)
        roots = {tree: self.node(rows, sums, 0) for tree, rows, *sums in found}
        return [roots.get(tree) or Node(0, []) for tree in range(trees)]

    def candidates(self, histogram: Histogram, rule: Any, min_leaf: int, heaviest: float) -> dict[str, Any]:
        """Values for trees/candidates.sql. No node weighs more than `heaviest`."""
        is_whole = not (self.has_weights or self.fractions or self.shift)
        return {
            "histogram": histogram.table,
            "statistics": self.statistics,
            "numeric": self.layout.numeric,
            "features": len(self.layout.slots),
            "rule": rule,
            "has_missing": histogram.has_missing,
            "min_leaf": min_leaf,
            "bits": int(heaviest).bit_length() if is_whole else None,
        }

    def node(self, rows: float, sums: list[float], depth: int) -> Node:
        if self.shift:
            return Node(rows, sums, depth, value=sums[1] / sums[0])
        if self.has_weights:  # subtraction leaves dust
            least = 1e-11 * sum(sums)
            sums = [part if part > least else 0.0 for part in sums]
        return Node(rows, sums, depth)

    def mean_decrease(self, gain: float, root: Node, criterion: str) -> float:
        """A gain as scikit-learn states it: per unit of all the weight, in bits or in the target's own unit."""
        unit = math.log(2) if criterion == "entropy" else self.shift.unit**2 if self.shift else 1
        return gain / root.weight / unit
