"""A tree in memory, and as tables."""

import math
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import groupby
from operator import mul
from typing import Any, NamedTuple

from sqlclf.features.columns import Shift
from sqlclf.fitted import Fitted


@dataclass(eq=False, slots=True)
class Node:
    rows: float
    sums: list[float]  # the weight of each class; for a numeric target its weight, sum and sum of squares
    depth: int = 0
    codes: Sequence[int] = ()  # the categories that lead here
    takes_missing: bool = False  # whether the parent sends missing and unseen values here
    value: float | None = None  # the mean of a numeric target

    feature: int | None = None
    threshold: float | None = None  # None for categories, and where the only test is whether a number is missing
    saw_missing: bool = False
    gain: float = 0.0
    children: list["Node"] = field(default_factory=list)

    @property
    def weight(self) -> float:
        return sum(self.sums) if self.value is None else self.sums[0]

    @property
    def shares(self) -> tuple[float, ...]:
        """What it predicts: each class's share, or the mean."""
        if self.value is not None:
            return (self.value,)
        weight = sum(self.sums)
        return tuple([part / weight for part in self.sums])

    @property
    def choice(self) -> int:
        return self.sums.index(max(self.sums))

    def impurity(self, criterion: str) -> float:
        """Times its weight; entropy in nats."""
        if criterion == "squared_error":
            weight, total, squares = self.sums
            spread = squares - total * total / weight
            return spread if spread > 1e-13 * squares else 0.0
        weight = sum(self.sums)
        if criterion == "gini":
            return weight - sum(map(mul, self.sums, self.sums)) / weight
        return sum(part * math.log(weight / part) for part in self.sums if part > 0)

    def make_leaf(self) -> None:
        self.feature, self.threshold, self.gain, self.saw_missing, self.children = None, None, 0.0, False, []

    def walk(self) -> Iterator["Node"]:
        """Parents before their children, in reading order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))

    def bottom_up(self) -> Iterator["Node"]:
        """The nodes that split, children before their parents."""
        return reversed([node for node in self.walk() if node.children])


def shares_of_children(node: Node) -> list[float]:
    total = sum(child.weight for child in node.children)
    return [child.weight / total for child in node.children]


def branches(node: Node, categories: Sized | None) -> list[Node | None]:
    """The child for each branch of the macro `branch`; None where the row stops or takes every branch."""
    default = None
    for child in node.children:
        if child.takes_missing:
            default = child
    if categories is None:
        return [default, node.children[0], node.children[0 if node.threshold is None else 1]]
    by_code = [default] * (len(categories) + 1)
    for child in node.children:
        for code in child.codes:
            by_code[code + 1] = child
    return by_code


class NodeRow(NamedTuple):
    node: int
    parent: int | None
    rows: float
    weight: float
    value: float | None
    takes_missing: bool
    feature: int | None
    threshold: float | None  # the first child takes the values up to it
    saw_missing: bool


class NodeClass(NamedTuple):
    node: int
    class_id: int
    weight: float


class NodeCategory(NamedTuple):
    node: int
    code: int


TABLES = {"nodes": NodeRow, "shares": NodeClass, "branches": NodeCategory}


def to_tables(roots: Sequence[Node], shift: Shift | None, inner_shares: bool = True) -> dict[str, Any]:
    nodes: list[NodeRow] = []
    shares: list[NodeClass] = []
    branches: list[NodeCategory] = []
    for root in roots:
        parents: dict[Node, int] = {}
        for node in root.walk():
            id = len(nodes)
            parents.update(dict.fromkeys(node.children, id))
            value = node.value if shift is None or node.value is None else (node.value + shift.centre) / shift.unit
            nodes.append(
                NodeRow(
                    id,
                    parents.get(node),
                    node.rows,
                    node.weight,
                    value,
                    node.takes_missing,
                    node.feature,
                    node.threshold,
                    node.saw_missing,
                )
            )
            if value is None and (inner_shares or not node.children):
                shares += [NodeClass(id, y, weight) for y, weight in enumerate(node.sums) if weight]
            branches += [NodeCategory(id, code) for code in node.codes]
    return {"nodes": nodes, "shares": shares, "branches": branches}


def from_tables(fitted: Fitted) -> list[Node]:
    """The roots."""
    nodes: list[Node] = []
    roots: list[Node] = []
    for _, parent, rows, weight, value, takes_missing, feature, threshold, saw_missing in fitted.parameters["nodes"]:
        sums = [0.0] * len(fitted.classes) or [weight]
        depth = 0 if parent is None else nodes[parent].depth + 1
        nodes.append(Node(rows, sums, depth, (), takes_missing, value, feature, threshold, saw_missing))
        (roots if parent is None else nodes[parent].children).append(nodes[-1])
    for id, y, weight in fitted.parameters["shares"]:
        nodes[id].sums[y] = weight
    for id, rows in groupby(fitted.parameters["branches"], key=lambda row: row.node):
        nodes[id].codes = [row.code for row in rows]
    return roots


def importance(roots: Sequence[Node]) -> dict[int, float]:
    gains: dict[int, float] = {}
    for node in (node for root in roots for node in root.walk()):
        if node.feature is not None:
            gains[node.feature] = gains.get(node.feature, 0.0) + max(0.0, node.gain)
    return gains
