"""Ways to cut a grown tree back. Each works on the nodes' statistics alone."""

import heapq
import math
from collections.abc import Callable
from itertools import count
from statistics import NormalDist

from sqlclf.algorithms.trees.nodes import Node

# Evidence, in nats of likelihood, that a split must bring to stay although it changes no decision.
EVIDENCE_FOR_SHARES, EVIDENCE_FOR_MEANS = 10.0, 5.0


def best_first(root: Node, most_leaves: int) -> set[Node]:
    """Keeps the splits that would be made by always taking the one of greatest gain. Returns the nodes that split."""
    order, leaves, kept = count(), 1, set()
    waiting = [(0.0, next(order), root)]
    while waiting:
        node = heapq.heappop(waiting)[2]
        if node.children and leaves + len(node.children) - 1 <= most_leaves:
            leaves += len(node.children) - 1
            kept.add(node)
            for child in node.children:
                heapq.heappush(waiting, (-float(f"{child.gain:.10g}"), next(order), child))
        else:
            node.make_leaf()
    return kept


def _prune(
    root: Node, cost: Callable[[Node], float], slack: float = 0.0, spared: Callable[[Node], bool] | None = None
) -> None:
    """Makes a leaf of each node whose cost as one is no more than its leaves' together."""
    below: dict[Node, float] = {}
    for node in root.bottom_up():
        own, split = cost(node), sum(below[child] if child.children else cost(child) for child in node.children)
        if own <= split + slack and not (spared and spared(node)):
            node.make_leaf()
        below[node] = min(own, split) if spared else split


def by_cost(root: Node, criterion: str, alpha: float, scale: Callable[[float], float]) -> None:
    """Minimal cost-complexity pruning: impurity, on the given scale, plus alpha for each leaf."""
    _prune(root, lambda node: scale(node.impurity(criterion)) + alpha)


def by_error(root: Node, confidence: float, spared: Callable[[Node], bool] | None = None) -> None:
    """C4.5's pruning: a leaf costs the upper confidence limit of its errors. Weights count as rows on average."""
    unit, z = root.weight / root.rows, NormalDist().inv_cdf(1 - confidence)

    def errors(node: Node) -> float:
        return (node.weight - max(node.sums)) / unit

    def limit(rows: float, wrong: float) -> float:
        if wrong < 1:  # the normal approximation fails here: interpolate from the exact limit for none
            none = rows * (1 - confidence ** (1 / rows))
            return none + wrong * (limit(rows, 1) - none)
        if wrong + 0.5 >= rows:
            return max(rows, wrong)
        rate, k = (wrong + 0.5) / rows, z * z / rows
        return rows * (rate + k / 2 + math.sqrt(k * rate * (1 - rate) + k * k / 4)) / (1 + k)

    _prune(root, errors, 1e-3, spared)
    _prune(root, lambda node: limit(node.weight / unit, errors(node)), 0.0 if spared else 0.1, spared)


def by_evidence(root: Node, confidence: float, categories: Callable[[Node], int]) -> None:
    """The default. For classes: by error, but sparing splits that clearly sharpen the probabilities, without which a
    rare class would get no tree at all. For a number: keeping only such splits."""
    unit, regress = root.weight / root.rows, root.value is not None
    surplus: dict[Node, float] = {}  # the evidence that a subtree has beyond what its splits must bring
    for node in root.bottom_up():
        if regress:
            before = node.impurity("squared_error")
            after = max(sum(child.impurity("squared_error") for child in node.children), before * 1e-9)
            evidence = (node.rows - 1) / 2 * math.log(before / after) - EVIDENCE_FOR_MEANS
        else:
            evidence = (node.impurity("entropy") - sum(c.impurity("entropy") for c in node.children)) / unit
            evidence -= EVIDENCE_FOR_SHARES
        surplus[node] = evidence - categories(node) / 2 + sum(max(0, surplus.get(child, 0)) for child in node.children)
    if regress:
        _prune(root, lambda _: 0.0, spared=lambda node: surplus[node] > 0)
    else:
        by_error(root, confidence, spared=lambda node: surplus[node] > 0)
