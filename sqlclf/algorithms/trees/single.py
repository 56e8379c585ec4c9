"""Single trees: CART, ID3 and C4.5."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from sqlclf.algorithms.base import Algorithm, Learned, Probe, Reasons, Scores, Scoring
from sqlclf.algorithms.settings import NONE, choice, number, setting, whole
from sqlclf.algorithms.trees import drawing, nodes, pruning
from sqlclf.algorithms.trees import scoring as forms
from sqlclf.algorithms.trees.counting import Counter
from sqlclf.algorithms.trees.grower import DEEPEST, Grower, Rule, Stops
from sqlclf.algorithms.trees.layout import lay_out
from sqlclf.algorithms.trees.nodes import Node
from sqlclf.display import Block, Lines
from sqlclf.errors import UsageError, counted
from sqlclf.features.dataset import Dataset
from sqlclf.fitted import Fitted

AUTO = choice("auto")
ROWS_PER_LEAF_ROW = 10_000  # min_samples_leaf=auto grows with the table, which bounds the tree's size
SPREADING = 10**9  # an outcome that no array has: the row's shares are computed instead
CUT_COLUMNS = [("position", "BIGINT"), ("feature", "BIGINT"), ("threshold", "DOUBLE")]


@dataclass(frozen=True, kw_only=True)
class Grown(Algorithm):
    """What trees and forests share."""

    tables: ClassVar = nodes.TABLES

    max_depth: int | None = setting(None, NONE | whole(0, DEEPEST), "the most tests on the way to a leaf")
    min_samples_split: int = setting(2, whole(2), "the fewest rows that a node needs to split")
    min_samples_leaf: Any = setting("auto", AUTO | whole(1), "the fewest rows in a leaf; auto grows with the table")
    min_impurity_decrease: float = setting(0.0, number(0), "the least gain of a split, as a mean over all rows")
    max_bins: int = setting(1023, whole(2, 4095), "bins of a numeric column, above 100,000 rows")

    def stops(self, auto_leaf: int, max_leaves: int | None = None) -> Stops:
        min_leaf = auto_leaf if self.min_samples_leaf == "auto" else self.min_samples_leaf
        return Stops(self.max_depth, self.min_samples_split, min_leaf, self.min_impurity_decrease, max_leaves)

    @staticmethod
    def priors_only(data: Dataset) -> Learned:
        if data.target.regress:
            root = Node(data.count, [float(data.count)], value=data.target_mean)
        else:
            root = Node(data.count, [label.weight for label in data.classes])
        return Learned(nodes.to_tables([root], None))


def criterion_for(data: Dataset, given: str) -> str:
    if given != "auto" and (given == "squared_error") != data.target.regress:
        raise UsageError("The criterion is squared_error with --regress, and gini or entropy without.")
    return given if given != "auto" else "squared_error" if data.target.regress else "gini"


def criterion_setting() -> Any:
    return setting(
        "auto", choice("auto", "gini", "entropy", "squared_error"), "impurity; auto is gini, or squared_error"
    )


def confidence_setting(default: float) -> Any:
    return setting(default, number(1e-6, 0.5), "of pruning by error; lower prunes more")


def prune_setting(default: str) -> Any:
    return setting(default, choice("auto", "none", "error", "cost"), "auto, none, error (C4.5's) or cost (ccp_alpha)")


@dataclass(frozen=True, kw_only=True)
class SingleTree(Grown):
    max_leaf_nodes: int | None = setting(None, NONE | whole(1), "the most leaves; the best splits are kept")
    prune: str = prune_setting("auto")
    ccp_alpha: float = setting(0.0, number(0), "the price of a leaf; above 0 it selects prune=cost")
    confidence: float = confidence_setting(0.25)

    def rule(self, data: Dataset) -> Rule:
        raise NotImplementedError

    @property
    def pruning(self) -> str:
        return "cost" if self.ccp_alpha else self.prune

    def fit(self, data: Dataset) -> Learned:
        rule = self.rule(data)
        if self.pruning == "error" and data.target.regress:
            raise UsageError("prune=error counts wrong classes. With --regress use auto, cost or none.")
        if not data.features:
            return self.priors_only(data)
        fewest = 2 if rule.gain_ratio or (self.pruning == "auto" and data.count >= 1000) else 1
        stops = self.stops(
            max(fewest, data.count // ROWS_PER_LEAF_ROW if data.count > 100_000 else 1), self.max_leaf_nodes
        )
        with data.engine.scratch():
            counter = Counter(data, lay_out(data, self.max_bins))
            grower = Grower(counter, rule, stops)
            (root,) = grower.grow(counter.prepare())
            self._prune(root, rule, counter)
            if rule.gain_ratio and not counter.layout.packed:
                _snap_thresholds(root, grower)
        leaves = [node.depth for node in root.walk() if not node.children]
        if max(leaves) == DEEPEST and self.max_depth is None:
            data.engine.note(f"The tree stopped at depth {DEEPEST}, the limit.")
        facts = {
            "leaves": len(leaves),
            "depth": max(leaves),
            "size": f"{counted(len(leaves), 'leaf', 'leaves')}, depth {max(leaves)}",
        }
        return Learned(nodes.to_tables([root], counter.shift), nodes.importance([root]), facts)

    def _prune(self, root: Node, rule: Rule, counter: Counter) -> None:
        if self.pruning == "cost":
            pruning.by_cost(
                root, rule.criterion, self.ccp_alpha, lambda gain: counter.mean_decrease(gain, root, rule.criterion)
            )
        elif self.pruning == "error":
            pruning.by_error(root, self.confidence)
        elif self.pruning == "auto":
            pruning.by_evidence(root, self.confidence, lambda node: sum(len(child.codes) for child in node.children))

    def score(self, scoring: Scoring) -> Scores:
        fitted, outcomes = scoring.fitted, forms.Outcomes()
        (root,) = nodes.from_tables(fitted)
        spreads = bool(root.children) and not any(child.takes_missing for child in root.children)
        depth = forms.spread_depth(root) if spreads else 0
        spread = [forms.as_spread(root, y.id, fitted, scoring.sql, depth) for y in fitted.classes if spreads]
        walk = _walk(scoring, root, lambda node: SPREADING if node.children and node.depth < depth else outcomes(node))
        query = scoring.render("trees/score", walk=walk, outcomes=outcomes, spread=spread, plain=False)
        return Scores(query, "share" if fitted.classes else "value", walk.features, decides=not spreads)

    def explain(self, probe: Probe) -> dict[int, Reasons]:
        fitted = probe.scoring.fitted
        (root,) = nodes.from_tables(fitted)
        ends = list(drawing.paths(root))
        number = {node: at for at, (node, _) in enumerate(ends)}
        found = {}
        query = probe.scoring.render(
            "trees/score", walk=_walk(probe.scoring, root, number.__getitem__), spread=None, plain=True
        )
        for row, at in probe.fetch(Scores(query, "value", fitted.features)):
            node, path = ends[at]
            steps = [drawing.condition(parent, child, fitted) for parent, child in path]
            steps = [
                text
                + (" (missing or unseen: the larger side)" if probe.lacks(row, n.feature) and not n.saw_missing else "")
                for text, (n, _) in zip(steps, path)
            ]
            if node.children:
                steps.append(
                    f"{fitted.features[node.feature or 0].name} is missing or unseen: every branch counts in part"
                )
            lines = [*steps, *([] if node.children else [f"→ {drawing.answer(node, fitted)}"])]
            found[row] = Reasons([Lines(lines)], {"path": steps, "leaf": drawing.answer(node, fitted)})
        return found

    def describe(self, fitted: Fitted) -> list[Block]:
        return [Lines(drawing.outline(nodes.from_tables(fitted)[0], fitted))]

    def rules(self, fitted: Fitted) -> Lines:
        return Lines(drawing.rules(nodes.from_tables(fitted)[0], fitted))

    def graph(self, fitted: Fitted) -> Lines:
        return Lines(drawing.dot(nodes.from_tables(fitted)[0], fitted))


def _walk(scoring: Scoring, root: Node, outcome: forms.Outcome) -> forms.Walk:
    fitted = scoring.fitted
    answer = partial(drawing.answer, fitted=fitted)
    return forms.Walker(scoring.sql, fitted.features, fitted.categories, outcome, answer).walk([root])


def _snap_thresholds(root: Node, grower: Grower) -> None:
    position = {slot.feature.id: slot.position for slot in grower.layout.slots}
    if numeric := [node for node in root.walk() if node.threshold is not None]:
        rows = [(at, position[node.feature or 0], node.threshold) for at, node in enumerate(numeric)]
        cuts = grower.engine.upload(CUT_COLUMNS, rows)
        for at, value in grower.engine.rows("trees/snap", histogram=grower.root_histogram.table, cuts=cuts):
            numeric[at].threshold = value


@dataclass(frozen=True, kw_only=True)
class Cart(SingleTree):
    name = "tree"
    title = "decision tree (CART)"
    regresses = True

    criterion: str = criterion_setting()
    confidence: float = confidence_setting(0.1)

    def rule(self, data: Dataset) -> Rule:
        return Rule(criterion_for(data, self.criterion), handicap=self.pruning == "auto")


@dataclass(frozen=True, kw_only=True)
class Id3(SingleTree):
    name = "id3"
    title = "decision tree (ID3)"

    prune: str = prune_setting("none")

    def rule(self, data: Dataset) -> Rule:
        return Rule("entropy", multiway=True)


@dataclass(frozen=True, kw_only=True)
class C45(SingleTree):
    name = "c45"
    title = "decision tree (C4.5)"

    prune: str = prune_setting("error")

    def rule(self, data: Dataset) -> Rule:
        return Rule("entropy", multiway=True, gain_ratio=True, spreads_missing=True)
