"""Grows trees a level at a time: one query counts, one chooses the splits, and one sends the rows down."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from sqlclf.algorithms.trees.counting import Counter, Histogram, Scan
from sqlclf.algorithms.trees.layout import Slot
from sqlclf.algorithms.trees.nodes import Node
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


class Draws(Protocol):
    """Chooses the features that each node of a forest may split on."""

    def first(self, trees: int) -> list[Sequence[Slot]]: ...

    def plant(self, roots: Sequence[Node]) -> None: ...

    def has_more(self, node: Node) -> bool: ...

    def next(self, parents: Sequence[Node], nodes: Sequence[Node]) -> list[Sequence[Slot]]: ...


class Split(NamedTuple):
    slot: Slot
    cut: float  # the threshold among prepared values


class Part(NamedTuple):
    """A row of trees/splits.sql, from its branch on."""

    branch: int
    category: int | None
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
    heirs: dict[Node, Node] = field(default_factory=dict)  # the uncounted child of a node of the level above


class Grower:
    def __init__(self, counter: Counter, rule: Rule, stops: Stops, draws: Draws | None = None) -> None:
        self.counter, self.rule, self.stops, self.draws = counter, rule, stops, draws
        self.engine, self.layout = counter.engine, counter.layout

    def grow(self, work: Sql, trees: int = 1) -> list[Node]:
        """From a scratch table of prepared rows whose `node` is their tree. The table is used up."""
        counter, draws = self.counter, self.draws
        histogram = self.root_histogram = counter.count(work, trees, trees, draws.first(trees) if draws else None)
        roots, self.has_missing = counter.read_roots(histogram, trees)
        self.has_missing |= draws is not None  # the roots did not see every feature
        self.root = max(roots, key=lambda root: root.rows)
        if draws:
            draws.plant(roots)
        rows = counter.with_fractions(work) if self.rule.spreads_missing and self.has_missing else work
        level = Level(roots, set(filter(self._may_split, roots)), trees)
        while level.open:
            splits = self._split(histogram, level)
            unlucky = [node for node in level.nodes if node in level.open and node not in splits]
            again = [node for node in unlucky if draws and draws.has_more(node)]
            following = self._next_level(list(splits), again, histogram)
            if not following.open:
                break
            rows = self.engine.stage(self._route(rows, level, splits, following))
            self.engine.discard(work)
            work, parents = rows, histogram
            drawn = draws.next(list(splits), following.nodes) if draws else None
            histogram = counter.count(work, following.counted, len(following.open), drawn)
            if following.heirs:
                histogram = self._subtract(histogram, parents, level, following)
            if parents is not self.root_histogram:
                counter.judge.discard(parents.table)
            level = following
        return roots

    def _may_split(self, node: Node) -> bool:
        stops = self.stops
        if node.depth >= (DEEPEST if stops.max_depth is None else stops.max_depth):
            return False
        if node.rows < max(stops.min_split, 2 * stops.min_leaf) - 1e-6:
            return False
        return (
            node.impurity("squared_error") > 0 if node.value is not None else max(node.sums) < node.weight * (1 - 1e-12)
        )

    def _split(self, histogram: Histogram, level: Level) -> dict[Node, Split]:
        """Gives children to the nodes that have a good enough split."""
        found = self.counter.judge.rows(
            "trees/splits",
            **self.counter.candidates(histogram, self.rule, self.has_missing, self.stops.min_leaf),
            orderings=self._orderings(level.nodes),
            unit=self.root.weight / self.root.rows,
            open=[int(node in level.open) for node in level.nodes],
            noise=[self._noise(node) if node.rows else 0.0 for node in level.nodes] if self.rule.handicap else None,
            ids=[slot.feature.id for slot in self.layout.slots],
        )
        parts = defaultdict(list)
        for number, position, gain, missing_left, branch, category, least, greatest, rows, *sums in found:
            parts[number, position, gain, missing_left].append(Part(branch, category, least, greatest, rows, sums))
        splits = {}
        for (number, position, gain, missing_left), own in sorted(parts.items()):
            if self.counter.mean_decrease(gain, self.root, self.rule.criterion) >= self.stops.min_decrease - 1e-12:
                node, slot = level.nodes[number], self.layout.slots[position]
                node.feature, node.gain = slot.feature.id, gain
                own.sort(key=lambda part: (part.branch, part.category))
                splits[node] = Split(slot, self._branch(node, slot, own, missing_left, histogram.dropped[position]))
        if self.stops.max_leaves:
            kept = best_first(self.root, self.stops.max_leaves)
            splits = {node: split for node, split in splits.items() if node in kept}
        return splits

    def _branch(self, node: Node, slot: Slot, parts: list[Part], missing_left: bool, dropped: int) -> float:
        """Makes the node's children, and returns its cut."""
        missing = [part for part in parts if part.branch < 0]
        known = parts[len(missing) :]
        cut = self.layout.no_threshold
        if slot.categories is not None and self.rule.multiway:
            groups = [[part] for part in known] + ([[]] if missing and not self.rule.spreads_missing else [])
        else:
            groups = [[part for part in known if part.branch == side] for side in (0, 1)]
            if slot.categories is None and groups[1]:
                cut, node.threshold = self.layout.threshold(slot, known[0].greatest, known[1].least, dropped)
            elif slot.categories is None:
                cut = 0  # every number takes the first branch: see `branches`
        node.saw_missing = bool(missing)
        learned = bool(missing) and not self.rule.spreads_missing
        taker = 0 if missing_left else len(groups) - 1
        if learned:
            groups[taker] = groups[taker] + missing
        node.children = [self.counter.node(group, node.depth + 1) for group in groups]
        if self.rule.spreads_missing:
            for child, share in zip(node.children, shares_of_children(node) if missing else ()):
                child.rows += missing[0].rows * share
                child.sums = [own + part * share for own, part in zip(child.sums, missing[0].sums)]
        else:
            largest = max(node.children, key=lambda child: float(f"{child.weight:.10g}"))
            (node.children[taker] if learned else largest).takes_missing = True
        return cut

    def _orderings(self, nodes: Sequence[Node]) -> list[list[int]]:
        """For two classes or a number, one order of the categories holds the best subset. For more, it may."""
        if len(self.counter.data.classes) <= 2 or self.rule.multiway or self.layout.numeric == len(self.layout.slots):
            return [[0] * len(nodes)]
        ranked = [sorted((-weight, y) for y, weight in enumerate(node.sums) if weight) for node in nodes]
        ranked = [present[:1] if len(present) == 2 else present for present in ranked]
        return [[present[at][1] if at < len(present) else -1 for present in ranked] for at in range(MOST_ORDERINGS)]

    def _noise(self, node: Node) -> float:
        """The mean gain of a split that has nothing to do with the target."""
        if self.rule.criterion == "entropy":
            return node.weight / node.rows / 2
        freedom = 1 if node.value is not None else max(1, sum(part > 0 for part in node.sums) - 1)
        return node.impurity(self.rule.criterion) / node.rows / math.sqrt(freedom)

    def _next_level(self, parents: Sequence[Node], again: Sequence[Node], histogram: Histogram) -> Level:
        children = [child for parent in parents for child in parent.children]
        open = {*filter(self._may_split, children), *again}
        subtract = not self.draws and self.counter.can_subtract(histogram, len(open))
        counted, heirs = list(again), {}
        for parent in parents:
            largest = max(parent.children, key=lambda child: child.rows)
            if subtract and largest in open:
                heirs[parent] = largest
                counted += [child for child in parent.children if child is not largest]
            else:
                counted += [child for child in parent.children if child in open]
        return Level([*counted, *heirs.values()], open, len(counted), heirs)

    def _route(self, work: Sql, level: Level, splits: dict[Node, Split], following: Level) -> Sql:
        number = {node: at for at, node in enumerate(following.nodes)}
        idle = Split(next(iter(splits.values())).slot if splits else self.layout.slots[0], 0)
        children: list[int] = []
        starts, spreads = [], []
        for at, node in enumerate(level.nodes):
            starts.append(len(children))
            if node not in splits:
                children += [number.get(node, -1)] * 3
                continue
            categories = splits[node].slot.categories
            children += [
                number.get(child, -1) for child in branches(node, None if categories is None else len(categories))
            ]
            if self.counter.fractions and node.saw_missing:
                spreads += [
                    (at, number[c], share) for c, share in zip(node.children, shares_of_children(node)) if c in number
                ]
        return self.engine.sql.render(
            "trees/route",
            work=work,
            layout=self.layout,
            weighted=self.counter.weighted,
            fractions=self.counter.fractions,
            scan=Scan.of([splits.get(node, idle).slot for node in level.nodes]),
            thresholds=[splits.get(node, idle).cut for node in level.nodes],
            starts=starts,
            children=children,
            spreads=self.engine.upload(SPREAD_COLUMNS, spreads) if spreads else None,
        )

    def _subtract(self, counted: Histogram, parents: Histogram, level: Level, following: Level) -> Histogram:
        number: dict[Any, int] = {node: at for at, node in enumerate(following.nodes)}
        heir_of_sibling = {child: heir for parent, heir in following.heirs.items() for child in parent.children}
        heirs = [number.get(following.heirs.get(node), -1) for node in level.nodes]
        siblings = [number.get(heir_of_sibling.get(node), -1) for node in following.nodes[: following.counted]]
        return self.counter.subtract(counted, parents, heirs, siblings)


def shares_of_children(node: Node) -> list[float]:
    total = sum(child.weight for child in node.children)
    return [child.weight / total for child in node.children]


def branches(node: Node, categories: int | None) -> list[Any]:
    """The child for each branch of the macro `branch`; None where the row stops or takes every branch."""
    default = next((child for child in node.children if child.takes_missing), None)
    if categories is None:
        return [default, node.children[0], node.children[0 if node.threshold is None else 1]]
    by_code = [default] * (categories + 1)
    for child in node.children:
        for code in child.codes:
            by_code[code + 1] = child
    return by_code
