"""Grows trees a level at a time: one query counts, one chooses the splits, and one sends the rows down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlclf.algorithms.trees.counting import Counter, Histogram
from sqlclf.algorithms.trees.draws import FeatureDraws
from sqlclf.algorithms.trees.layout import Slot
from sqlclf.algorithms.trees.nodes import Node, branches, shares_of_children
from sqlclf.algorithms.trees.pruning import best_first
from sqlclf.render import Sql

DEEPEST = 200
MOST_ORDERINGS = 3  # of categories, each by one class's share, where there are more than two classes
SPREAD_COLUMNS = [("parent", "BIGINT"), ("child", "BIGINT"), ("share", "DOUBLE")]


@dataclass(frozen=True)
class Rule:
    """How splits are chosen."""

    criterion: str  # gini, entropy or squared_error
    multiway: bool = False  # one branch a category, rather than two sets of them
    gain_ratio: bool = False  # C4.5's measure, with its conditions
    spreads_missing: bool = False  # a missing value takes every branch in part, rather than a learned one
    handicap: bool = False  # whether a feature must beat what its number of values would gain by chance


@dataclass(frozen=True)
class Stops:
    max_depth: int | None = None
    min_split: int = 2
    min_leaf: int = 1
    min_decrease: float = 0.0  # of the tree's impurity, as a mean over all its rows
    max_leaves: int | None = None


class Split(NamedTuple):
    slot: Slot
    cut: float  # the threshold among prepared values


class Part(NamedTuple):
    """A row of trees/splits.sql: the rows of a node that take one branch or, in a split by category, have one."""

    node: int
    branch: int  # -1 for missing values
    category: int | None
    position: int  # of the feature
    gain: float
    missing_left: bool
    least: float
    greatest: float
    rows: float
    sums: Sequence[float]


@dataclass
class Level:
    """Nodes, numbered by their place. The first `counted` are counted, and the others follow by subtraction."""

    nodes: list[Node]
    open: set[Node]  # those that may split; the rest are here only to be subtracted
    counted: int
    dropped: Sequence[int]  # as in its Histogram
    heirs: dict[Node, Node] = field(default_factory=dict)  # the uncounted child of a node of the level above

    @property
    def counted_rows(self) -> float:
        return sum(node.rows for node in self.nodes[: self.counted])


class Grower:
    def __init__(self, counter: Counter, rule: Rule, stops: Stops, draws: FeatureDraws | None = None) -> None:
        self.counter, self.rule, self.stops, self.draws = counter, rule, stops, draws
        self.engine, self.layout = counter.engine, counter.layout
        self.deepest = DEEPEST if stops.max_depth is None else stops.max_depth
        self.fewest_rows = max(stops.min_split, 2 * stops.min_leaf) - 1e-6

    def grow(self, work: Sql, trees: int = 1) -> list[Node]:
        """From a scratch table of prepared rows whose `node` is their tree. The table is used up."""
        counter, draws = self.counter, self.draws
        drawn = draws.of_roots if draws else None
        histogram = counter.count(work, trees, counter.data.count * trees, counter.bits_to_drop(trees), drawn)
        self.root_histogram, roots = histogram, counter.read_roots(histogram, trees)
        self.root = max(roots, key=lambda root: root.rows)
        if draws:
            draws.plant(roots)
        rows = counter.with_fractions(work) if self.rule.spreads_missing and histogram.has_missing else work
        level = Level(roots, set(filter(self._may_split, roots)), trees, histogram.dropped)
        while level.open:
            splits = self._split(histogram, level)
            unlucky = [node for node in level.nodes if node not in splits and node in level.open]
            again = [node for node in unlucky if draws and draws.has_more(node)]
            following = self._next_level(list(splits), again, histogram)
            if not following.open:
                break
            rows = self.engine.stage(self._route(rows, level, splits, following))
            self.engine.discard(work)
            work, parents = rows, histogram
            drawn = draws.next(list(splits), following.nodes) if draws else None
            histogram = counter.count(work, following.counted, following.counted_rows, following.dropped, drawn)
            if following.heirs:
                histogram = self._subtract(histogram, parents, level, following)
            if parents is not self.root_histogram:
                counter.judge.discard(parents.table)
            level = following
        return roots

    def _may_split(self, node: Node) -> bool:
        if node.rows < self.fewest_rows or node.depth >= self.deepest:
            return False
        if node.value is not None:
            return node.impurity("squared_error") > 0
        return max(node.sums) < sum(node.sums) * (1 - 1e-12)

    def _split(self, histogram: Histogram, level: Level) -> dict[Node, Split]:
        """Gives children to the nodes that have a good enough split."""
        counter, stops, nodes = self.counter, self.stops, level.nodes
        found = counter.judge.rows(
            "trees/splits",
            **counter.candidates(histogram, self.rule, stops.min_leaf, max(node.weight for node in nodes)),
            orderings=self._orderings(nodes),
            unit=self.root.weight / self.root.rows,
            noise=[self._noise(node) if node.rows else 0.0 for node in nodes] if self.rule.handicap else None,
            ids=[slot.feature.id for slot in self.layout.slots],
        )
        least_gain = (stops.min_decrease - 1e-12) / counter.mean_decrease(1, self.root, self.rule.criterion)
        splits = {}
        for number, rows in groupby(sorted(found), key=itemgetter(0)):
            node, parts = nodes[number], [Part._make((*row[:9], row[9:])) for row in rows]
            if node in level.open and parts[0].gain >= least_gain:
                splits[node] = self._branch(node, parts, histogram.dropped)
        if stops.max_leaves:
            kept = best_first(self.root, stops.max_leaves)
            splits = {node: split for node, split in splits.items() if node in kept}
        return splits

    def _branch(self, node: Node, parts: list[Part], dropped: Sequence[int]) -> Split:
        """Makes the node's children."""
        first, spreads = parts[0], self.rule.spreads_missing
        slot, cut = self.layout.slots[first.position], self.layout.no_threshold
        node.feature, node.gain, node.saw_missing = slot.feature.id, first.gain, first.branch < 0
        known, learned = parts[node.saw_missing :], node.saw_missing and not spreads
        if slot.categories is None:
            groups = [known[:1], known[1:]]
            if groups[1]:
                cut, node.threshold = self.layout.threshold(
                    slot, known[0].greatest, known[1].least, dropped[slot.position]
                )
            else:
                cut = 0  # every number takes the first branch: see `branches`
        elif self.rule.multiway:
            groups = [[part] for part in known] + ([[]] if learned else [])
        else:
            groups = [[part for part in known if part.branch == side] for side in (0, 1)]
        taker = 0 if first.missing_left else -1
        if learned:
            groups[taker].append(first)
        node.children = [self._child(group, node.depth + 1) for group in groups]
        if learned:
            node.children[taker].takes_missing = True
        elif not spreads:
            heaviest(node.children).takes_missing = True
        elif node.saw_missing:
            for child, share in zip(node.children, shares_of_children(node)):
                child.rows += first.rows * share
                child.sums = [own + part * share for own, part in zip(child.sums, first.sums)]
        return Split(slot, cut)

    def _child(self, parts: Sequence[Part], depth: int) -> Node:
        if len(parts) == 1 and parts[0].category is None:
            return self.counter.node(parts[0].rows, list(parts[0].sums), depth)
        sums: list[float] = list(map(sum, zip(*[part.sums for part in parts])))
        child = self.counter.node(sum([part.rows for part in parts]), sums, depth)
        child.codes = [part.category for part in parts if part.category is not None]
        return child

    def _orderings(self, nodes: Sequence[Node]) -> list[list[int]]:
        """For two classes or a number, one order of the categories holds the best subset. For more, it may."""
        if len(self.counter.data.classes) <= 2 or self.rule.multiway or self.layout.numeric == len(self.layout.slots):
            return [[0]]
        ranked = [sorted((-weight, y) for y, weight in enumerate(node.sums) if weight) for node in nodes]
        ranked = [present[:1] if len(present) == 2 else present for present in ranked]
        return [[present[at][1] if at < len(present) else -1 for present in ranked] for at in range(MOST_ORDERINGS)]

    def _noise(self, node: Node) -> float:
        """The mean gain of a split that has nothing to do with the target."""
        if self.rule.criterion == "entropy":
            return node.weight / node.rows / 2
        freedom = 1 if node.value is not None else max(1, len(node.sums) - node.sums.count(0) - 1)
        return node.impurity(self.rule.criterion) / node.rows / math.sqrt(freedom)

    def _next_level(self, parents: Sequence[Node], again: Sequence[Node], histogram: Histogram) -> Level:
        children = [child for parent in parents for child in parent.children]
        open = {*filter(self._may_split, children), *again}
        dropped = self.counter.bits_to_drop(len(open), histogram, subtracts=not self.draws)
        if self.draws or not self.counter.can_subtract(histogram, dropped, sum(child.rows for child in children)):
            return Level([*again, *filter(open.__contains__, children)], open, len(open), dropped)
        counted, heirs = [], {}
        for parent in parents:
            largest = max(parent.children, key=lambda child: child.rows)
            if largest in open:
                heirs[parent] = largest
                counted += [child for child in parent.children if child is not largest]
            else:
                counted += [child for child in parent.children if child in open]
        return Level([*counted, *heirs.values()], open, len(counted), dropped, heirs)

    def _route(self, work: Sql, level: Level, splits: dict[Node, Split], following: Level) -> Sql:
        number: dict[Node | None, int] = {node: at for at, node in enumerate(following.nodes)}
        idle = Split(next(iter(splits.values())).slot if splits else self.layout.slots[0], 0)
        tests = [splits.get(node, idle) for node in level.nodes]
        children: list[int] = []
        starts, spreads = [], []
        for at, (node, (slot, _)) in enumerate(zip(level.nodes, tests)):
            starts.append(len(children))
            targets = branches(node, slot.categories) if node in splits else [node] * 3
            children += [number.get(child, -1) for child in targets]
            if self.counter.fractions and node.saw_missing:
                shares = zip(node.children, shares_of_children(node))
                spreads += [(at, number[child], share) for child, share in shares if child in number]
        layout = self.layout
        (scan,) = layout.scans([[test.slot.position for test in tests]], [0] * len(layout.slots))
        thresholds = [test.cut for test in tests]
        lists = {"start": (starts, "INTEGER"), "threshold": (thresholds, "BIGINT" if layout.packed else "DOUBLE")}
        if layout.packed:
            lists["most"] = [cut if cut == layout.no_threshold else 1 for cut in thresholds], "BIGINT"
        return self.engine.sql.render(
            "trees/route",
            work=work,
            layout=layout,
            weighted=self.counter.weighted,
            fractions=self.counter.fractions,
            scan=scan,
            lists=scan.lists | lists,
            children=children,
            spreads=self.engine.upload(SPREAD_COLUMNS, spreads) if spreads else None,
        )

    def _subtract(self, counted: Histogram, parents: Histogram, level: Level, following: Level) -> Histogram:
        number: dict[Any, int] = {node: at for at, node in enumerate(following.nodes)}
        heir_of_sibling = {child: heir for parent, heir in following.heirs.items() for child in parent.children}
        heirs = [number.get(following.heirs.get(node), -1) for node in level.nodes]
        siblings = [number.get(heir_of_sibling.get(node), -1) for node in following.nodes[: following.counted]]
        return self.counter.subtract(counted, parents, heirs, siblings)


def heaviest(nodes: Sequence[Node]) -> Node:
    """Between weights that differ only by rounding, the first."""
    weights = [node.weight for node in nodes]
    enough = max(weights) * (1 - 1e-10)
    return next(node for node, weight in zip(nodes, weights) if weight >= enough)
