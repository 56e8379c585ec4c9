"""Makes the histograms from which splits are chosen."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlclf.algorithms.trees.layout import MOST_EXACT_ROWS, Layout, Slot
from sqlclf.algorithms.trees.nodes import Node
from sqlclf.errors import DataError
from sqlclf.features.dataset import Dataset
from sqlclf.render import Sql, alias

MOST_CLASSES = 500  # a histogram has a column for each, and PostgreSQL limits columns
MOST_SCANS = 200
# A level with many nodes counts in coarser bins, so that its histogram stays far smaller than the rows.
FEWEST_BITS, ROWS_PER_CELL, FEWEST_CELLS = 5, 500, 8192


class Histogram(NamedTuple):
    table: Sql
    dropped: Sequence[int]  # for each feature, the low bits of its bins that were merged


class Scan(NamedTuple):
    """Reads one feature of the prepared rows, or another for each node. The lists are by node, or of one for all."""

    columns: list[int]  # that hold the features
    picks: list[int]  # among those columns
    offsets: list[int]
    masks: list[int]
    dropped: list[int]  # low bits; 0, which is missing, stays apart because the others round up
    roundings: list[int]
    bins: int

    @staticmethod
    def of(slots: Sequence[Slot], dropped: Sequence[int] | None = None) -> "Scan":
        columns = {column: at for at, column in enumerate(sorted({slot.column for slot in slots}))}
        drops = [dropped[slot.position] if dropped else 0 for slot in slots]
        picks, offsets, masks = zip(*((columns[slot.column], slot.offset, slot.mask) for slot in slots))
        bins = max((mask >> drop) + 1 + (drop > 0) for mask, drop in set(zip(masks, drops)))
        lists = picks, offsets, masks, drops, [2**drop - 1 for drop in drops]
        return Scan._make([list(columns), *(list(each if len(set(each)) > 1 else each[:1]) for each in lists), bins])


class Counter:
    def __init__(self, data: Dataset, layout: Layout) -> None:
        if len(data.classes) > MOST_CLASSES:
            raise DataError(f"Trees take at most {MOST_CLASSES} classes, not {len(data.classes):,}. Try --algo nb.")
        self.data, self.engine, self.layout = data, data.engine, layout
        # A histogram of bins is a small aggregate, and a server takes longer to plan a query over it than to send it.
        self.judge = self.engine.embedded if layout.packed else self.engine
        self.shift = data.target_shift if data.target.regress else None
        self.statistics = [alias("s", k) for k in range(len(data.classes) or 3)]
        self.weighted = data.weighted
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

    def count(self, work: Sql, counted: int, nodes: int, drawn: Sequence[Sequence[Slot]] | None = None) -> Histogram:
        """Of the first `counted` of a level of so many nodes; with `drawn`, only each node's own features."""
        dropped, layout = self._dropped_bits(nodes), self.layout
        scans = [Scan.of(slots, dropped) for slots in (zip(*drawn) if drawn else ([slot] for slot in layout.slots))]
        query = self.engine.sql.render(
            "trees/histogram",
            work=work,
            layout=layout,
            counted=counted,
            classes=len(self.data.classes),
            weighted=self.weighted,
            fractions=self.fractions,
            scans=scans,
            filters=not drawn and nodes > 1,
            features=[slot.position for slots in drawn for slot in slots] if drawn else None,
            by_scan=not self.engine.has_slow_queries and layout.packed and len(scans) <= MOST_SCANS,
        )
        if self.judge is self.engine:
            return Histogram(self.engine.stage(query), dropped)
        return Histogram(self.judge.receive(self.engine.to_arrow(query).to_reader()), dropped)

    def _dropped_bits(self, nodes: int) -> list[int]:
        cells = max(FEWEST_CELLS, self.data.count // ROWS_PER_CELL)
        bits = max(FEWEST_BITS, (cells // max(1, nodes)).bit_length() - 1)
        return self.layout.dropped_bits(bits if self.data.count > MOST_EXACT_ROWS else 64)

    def can_subtract(self, parents: Histogram, nodes: int) -> bool:
        """It pays only with bins, and the parents' must be at least as fine."""
        as_fine = all(new >= old for new, old in zip(self._dropped_bits(nodes), parents.dropped))
        return self.layout.packed and as_fine and not self.fractions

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
        whole = Histogram(self.judge.stage(query), counted.dropped)
        self.judge.discard(counted.table)
        return whole

    def read_roots(self, histogram: Histogram, trees: int) -> tuple[list[Node], bool]:
        """The roots, and whether any value is missing. A resample of a few rows can leave a root empty."""
        found = self.judge.rows("trees/roots", histogram=histogram.table, statistics=self.statistics)
        roots = {tree: self._node(rows, sums, 0) for tree, _, rows, *sums in found}
        return [roots.get(tree) or Node(0, []) for tree in range(trees)], any(row[1] for row in found)

    def candidates(self, histogram: Histogram, rule: Any, has_missing: bool, min_leaf: int) -> dict[str, Any]:
        """Values for trees/candidates.sql."""
        return {
            "histogram": histogram.table,
            "statistics": self.statistics,
            "numeric": self.layout.numeric,
            "features": len(self.layout.slots),
            "rule": rule,
            "has_missing": has_missing,
            "min_leaf": min_leaf,
        }

    def node(self, parts: Sequence[Any], depth: int) -> Node:
        if len(parts) == 1:
            node = self._node(parts[0].rows, parts[0].sums, depth)
        else:
            node = self._node(sum(p.rows for p in parts), [sum(sums) for sums in zip(*(p.sums for p in parts))], depth)
        node.codes = [part.category for part in parts if part.category is not None]
        return node

    def _node(self, rows: float, sums: list[float], depth: int) -> Node:
        if self.shift:
            return Node(rows, sums, depth, value=sums[1] / sums[0])
        if self.data.weighted:  # subtraction leaves dust
            least = 1e-11 * sum(sums)
            sums = [part if part > least else 0.0 for part in sums]
        return Node(rows, sums, depth)

    def mean_decrease(self, gain: float, root: Node, criterion: str) -> float:
        """A gain as scikit-learn states it: per unit of all the weight, in bits or in the target's own unit."""
        unit = math.log(2) if criterion == "entropy" else self.shift.unit**2 if self.shift else 1
        return gain / root.weight / unit
