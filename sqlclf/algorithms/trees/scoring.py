"""Trees as SQL: a nested CASE where a person can read it, and arrays to walk where that would be slow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlclf.algorithms.trees.drawing import answer
from sqlclf.algorithms.trees.grower import branches, shares_of_children
from sqlclf.algorithms.trees.layout import NO_THRESHOLD
from sqlclf.algorithms.trees.nodes import Node
from sqlclf.features.columns import Feature, Value
from sqlclf.fitted import Fitted
from sqlclf.render import Dialect, Sql, alias, comment

MOST_NESTED_TESTS, DEEPEST_NESTED = 300, 30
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


class Arrays(NamedTuple):
    """One level's nodes: see trees/walk.sql."""

    features: list[int]
    thresholds: list[float]
    starts: list[int]
    children: list[int]


@dataclass
class Walk:
    features: list[Feature]
    roots: list[int] = field(default_factory=list)
    levels: list[Arrays] = field(default_factory=list)
    no_threshold: float = NO_THRESHOLD


def features_used(roots: Sequence[Node], features: Sequence[Feature]) -> list[Feature]:
    used = {node.feature for root in roots for node in root.walk()}
    return [feature for feature in features if feature.id in used]


def as_walk(
    roots: Sequence[Node], features: Sequence[Feature], known: Mapping[int, Sequence[Value]], outcome: Outcome
) -> Walk:
    walk = Walk(features_used(roots, features))
    place = {feature.id: at for at, feature in enumerate(walk.features)}

    def numbered(nodes: Sequence[Node]) -> tuple[list[Node], dict[Node, int]]:
        inner = [node for node in nodes if node.children]
        return inner, {node: -1 - outcome(node) for node in nodes if not node.children} | {
            n: at for at, n in enumerate(inner)
        }

    level, number = numbered(roots)
    walk.roots = [number[root] for root in roots]
    while level:
        following, number = numbered([child for node in level for child in node.children])
        arrays = Arrays([], [], [], [])
        for node in level:
            assert node.feature is not None
            categories = known.get(node.feature)
            arrays.features.append(place[node.feature])
            arrays.thresholds.append(NO_THRESHOLD if categories is not None else node.threshold or 0.0)
            arrays.starts.append(len(arrays.children))
            targets = branches(node, None if categories is None else len(categories))
            arrays.children.extend(number[child] if child else -1 - outcome(node) for child in targets)
        walk.levels.append(arrays)
        level = following
    return walk


def is_readable(root: Node) -> bool:
    nodes = list(root.walk())
    tests = sum(bool(node.children) + len(node.codes) / 4 for node in nodes)
    return tests <= MOST_NESTED_TESTS and max(node.depth for node in nodes) <= DEEPEST_NESTED


def as_case(root: Node, fitted: Fitted, sql: Dialect, outcome: Outcome) -> Sql:
    """Built here rather than in a template: recursion in Jinja is slow, and this is the tree itself."""

    def test(node: Node, child: Node) -> Sql:
        feature = fitted.features[node.feature or 0]
        if feature.kind == "categorical":
            return sql.format(
                "{} IN ({})", feature.alias, [fitted.categories[feature.id][code] for code in child.codes]
            )
        if node.threshold is None:
            return sql.format("{} IS NOT NULL", feature.alias)
        return sql.format("{} <= {}" if child is node.children[0] else "{} > {}", feature.alias, node.threshold)

    def result(node: Node) -> str:
        if not node.children:
            return f"{outcome(node)}  {comment(answer(node, fitted))}"
        lines = [f"CASE  {comment(fitted.features[node.feature or 0].name)}"]
        lines += [f"WHEN {test(node, c)} THEN {result(c)}" for c in node.children if not c.takes_missing]
        default = next((result(child) for child in node.children if child.takes_missing), None)
        return "\n".join([*lines, f"ELSE {default or outcome(node)}", "END"])

    return Sql(result(root) + "\n" * (not root.children))  # a leaf ends in a comment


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
