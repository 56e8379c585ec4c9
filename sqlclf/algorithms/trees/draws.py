"""Chooses the features that each node of a forest may split on."""

import random
from collections.abc import Sequence

from sqlclf.algorithms.trees.counting import Drawn
from sqlclf.algorithms.trees.nodes import Node

MOST_DRAWS = 4  # for one node, where the earlier ones gave no split


class FeatureDraws:
    """Each tree draws from its own generator, whichever trees share its pass."""

    def __init__(self, features: int, count: int, seeds: Sequence[int]) -> None:
        self.positions, self.count = range(features), count
        self.generators = [random.Random(seed) for seed in seeds]
        self.of_roots: Drawn = [generator.sample(self.positions, count) for generator in self.generators]
        self.tried: dict[Node, tuple[random.Random, list[int]]] = {}  # by the nodes of the current level

    def plant(self, roots: Sequence[Node]) -> None:
        self.tried = dict(zip(roots, zip(self.generators, map(list, self.of_roots))))

    def has_more(self, node: Node) -> bool:
        return len(self.tried[node][1]) < min(len(self.positions), self.count * MOST_DRAWS)

    def next(self, parents: Sequence[Node], level: Sequence[Node]) -> Drawn:
        """A node that stays from the last level draws features that it has not tried, as far as any are left."""
        before, self.tried = self.tried, {}
        before |= {child: (before[parent][0], []) for parent in parents for child in parent.children}
        for node in level:
            generator, tried = before[node]
            left = sorted({*self.positions} - {*tried}) if tried else self.positions
            self.tried[node] = generator, tried + generator.sample(left, min(len(left), self.count))
        return [tried[-self.count :] for _, tried in self.tried.values()]
