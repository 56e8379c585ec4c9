"""Trees as SQL: nested CASE for their first levels, which is all of a small tree, and look-ups for the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlclf.algorithms.trees.layout import NO_THRESHOLD, WORD_BITS
from sqlclf.algorithms.trees.nodes import Node, branches, shares_of_children
from sqlclf.features.columns import Feature, Value
from sqlclf.fitted import Fitted
from sqlclf.render import Dialect, Sql, alias, comment

MOST_NESTED_TESTS, DEEPEST_NESTED = 300, 30  # of one tree
MOST_SPREAD_TERMS, DEEPEST_SPREAD = 4000, 20
Outcome = Callable[[Node], int]  # numbers the node at which a row ends


class Outcomes:
    """Numbers the different things that nodes predict."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[float, ...], int] = {}

    def __call__(self, node: Node) -> int:
        return self.numbers.setdefault(node.shares, len(self.numbers))

    @property
    def columns(self) -> list[tuple[float, ...]]:
        return list(zip(*self.numbers))

    @property
    def choices(self) -> list[int]:
        return [shares.index(max(shares)) for shares in self.numbers]

    @property
    def confidences(self) -> list[float]:
        return [max(shares) for shares in self.numbers]


class Step(NamedTuple):
    """From the edges that lead into a level to those that leave it: see trees/walk.sql. Node 0 tests nothing."""

    nodes: list[int]  # by edge; for a row that has arrived, -1 less its outcome
    features: list[int]  # these three by node
    thresholds: list[float]
    starts: list[int]  # its first edge


@dataclass(frozen=True)
class Walk:
    features: list[Feature]
    crowns: list[Sql]  # each tree's first levels. They give an edge or, in a tree to be read, the outcome
    steps: list[Step]
    outcomes: list[int]  # by the last edges, in the form of `Step.nodes`; empty in a tree to be read
    no_threshold: float = NO_THRESHOLD


@dataclass(frozen=True)
class Walker:
    """Writes trees as a Walk."""

    sql: Dialect
    features: Sequence[Feature]
    categories: Mapping[int, Sequence[Value]]
    outcome: Outcome
    answer: Callable[[Node], str] | None = None  # describes a leaf, in a tree that is meant to be read

    def walk(self, roots: Sequence[Node]) -> Walk:
        levels = [[root for root in roots if root.children]]
        while levels[-1]:
            levels.append([child for node in levels[-1] for child in node.children if child.children])
        used = {node.feature for level in levels for node in level}
        features = [feature for feature in self.features if feature.id in used]
        depth = self._nested_depth(levels, len(roots))
        if not levels[depth] and self.answer:
            return Walk(features, [self._case(root, depth, self.outcome, self.answer) for root in roots], [], [])
        # Edges 0 to 2 are those of the node that tests nothing, where rows that have arrived stay.
        edges: list[Node | int] = [0, 0, 0]

        def edge(node: Node) -> int:
            edges.append(node if node.depth == depth else -1 - self.outcome(node))
            return len(edges) - 1

        crowns, steps = [self._case(root, depth, edge, None) for root in roots], []
        place = {feature.id: at for at, feature in enumerate(features)}
        for level in levels[depth:-1]:
            step, edges = Step(self._numbered(edges, level), [0], [0.0], [0]), [0, 0, 0]
            for node in level:
                known = self.categories.get(feature := node.feature or 0)
                step.features.append(place[feature])
                step.thresholds.append(NO_THRESHOLD if known is not None else node.threshold or 0.0)
                step.starts.append(len(edges))
                edges += [child or -1 - self.outcome(node) for child in branches(node, known)]
            steps.append(step)
        return Walk(features, crowns, steps, self._numbered(edges, []))

    def _numbered(self, edges: Sequence[Node | int], level: Sequence[Node]) -> list[int]:
        number: dict[Node | int, int] = {node: at for at, node in enumerate(level, 1)}
        for end in dict.fromkeys(edges):
            if end not in number:
                number[end] = end if isinstance(end, int) else -1 - self.outcome(end)
        return list(map(number.__getitem__, edges))

    def _nested_depth(self, levels: Sequence[Sequence[Node]], trees: int) -> int:
        """A CASE is the fastest way down while each of its branches still gets many rows of a batch."""
        allowed: float = min(MOST_NESTED_TESTS * trees, self.sql.most_nested_tests)
        for depth, level in enumerate(levels[:DEEPEST_NESTED]):
            allowed -= len(level) + sum(len(child.codes) for node in level for child in node.children) / 4
            if allowed < 0 or not level:
                return depth
        return DEEPEST_NESTED

    def _case(self, root: Node, depth: int, end: Outcome, answer: Callable[[Node], str] | None) -> Sql:
        """Built here rather than in a template: recursion in Jinja is slow, and this is the tree itself."""

        def result(node: Node) -> str:
            if not node.children or node.depth == depth:
                return f"{end(node)}  {comment(answer(node))}" if answer else str(end(node))
            lines = [f"CASE  {comment(self.features[node.feature or 0].name)}" if answer else "CASE"]
            for child in node.children:
                if not child.takes_missing:
                    lines.append(f"WHEN {self._test(node, child, by_code=not answer)} THEN {result(child)}")
            default = next((result(child) for child in node.children if child.takes_missing), None)
            return ("\n" if answer else " ").join([*lines, f"ELSE {default or end(node)}", "END"])

        return Sql(result(root) + "\n" * (not root.children))  # a leaf ends in a comment

    def _test(self, node: Node, child: Node, by_code: bool) -> Sql:
        sql, feature = self.sql, self.features[node.feature or 0]
        if feature.kind == "categorical":
            known = self.categories[feature.id]
            if not by_code:
                return sql.among(feature.alias, [known[code] for code in child.codes])
            if len(known) > WORD_BITS:
                return sql.among(alias("c", feature.id), child.codes)
            members = sql.cast(sum(1 << code for code in child.codes), "BIGINT")
            return sql.format("({} & 1) = 1", sql.shift_right(members, alias("c", feature.id)))
        if node.threshold is None:
            return sql.format("{} IS NOT NULL", feature.alias)
        return sql.format("{} <= {}" if child is node.children[0] else "{} > {}", feature.alias, node.threshold)


def spread_depth(root: Node) -> int:
    """How deep C4.5's rows with missing values are followed. Below it a large tree answers from the node reached."""
    terms = [0] * DEEPEST_SPREAD
    for node in root.walk():
        if 0 < node.depth <= DEEPEST_SPREAD:
            terms[node.depth - 1] += sum(part > 0 for part in node.sums)
    return next(
        (depth for depth in range(DEEPEST_SPREAD) if sum(terms[: depth + 1]) > MOST_SPREAD_TERMS), DEEPEST_SPREAD
    )


def as_spread(node: Node, y: int, fitted: Fitted, sql: Dialect, depth: int) -> Sql:
    """A class's share when a missing value takes every branch, each in proportion to its training rows."""
    own = node.shares[y]
    if not node.children or node.depth >= depth or own in (0, 1):
        return sql.literal(own)
    feature = fitted.features[node.feature or 0]
    by_category = feature.kind == "categorical"
    x, terms = alias("c", feature.id) if by_category else feature.alias, []
    for child, share in zip(node.children, shares_of_children(node)):
        if child.sums[y]:
            sign = "<>" if by_category else ">" if child is node.children[0] else "<="
            elsewhere = sql.format("{} {} {}", x, Sql(sign), child.codes[0] if by_category else node.threshold)
            pattern = "CASE WHEN {} THEN 0 ELSE CASE WHEN {} IS NULL THEN {} ELSE 1 END * {} END"
            terms.append(sql.format(pattern, elsewhere, x, share, as_spread(child, y, fitted, sql, depth)))
    if by_category and len(node.children) < len(fitted.categories[feature.id]):  # a category that no row here had
        cases = sql.join((sql.format("WHEN {} THEN 0", child.codes[0]) for child in node.children), " ")
        terms.append(sql.format("CASE coalesce({}, -1) WHEN -1 THEN 0 {} ELSE {} END", x, cases, own))
    return sql.sum_of(terms)
