"""A random forest: many trees a pass, on the same grower."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from sqlclf.algorithms.base import Learned, Scores, Scoring
from sqlclf.algorithms.settings import FLAG, NONE, choice, number, setting, whole
from sqlclf.algorithms.trees import nodes
from sqlclf.algorithms.trees import scoring as forms
from sqlclf.algorithms.trees.counting import Counter
from sqlclf.algorithms.trees.draws import FeatureDraws
from sqlclf.algorithms.trees.grower import DEEPEST, Grower, Rule
from sqlclf.algorithms.trees.layout import lay_out
from sqlclf.algorithms.trees.nodes import Node
from sqlclf.algorithms.trees.single import Grown, criterion_for, criterion_setting
from sqlclf.display import Block, Table, fixed
from sqlclf.features.dataset import DRAWS, Dataset, chunks
from sqlclf.fitted import Fitted
from sqlclf.garbage import uncollected

ROWS_A_PASS = 10_000_000  # rows times trees
OUT_OF_BAG_SAMPLE = 20_000
MOST_TREES = 1000
ROWS_PER_LEAF_ROW = 10_000
# A row is in a tree's sample a Poisson(1) number of times: the draws above which it is in once, twice, …
BOOTSTRAP = [int(DRAWS * share) for share in accumulate(math.exp(-1) / math.factorial(times) for times in range(7))]


@dataclass(frozen=True, kw_only=True)
class Forest(Grown):
    name = "forest"
    title = "random forest"
    regresses = True

    n_estimators: int = setting(50, whole(1, MOST_TREES), "the number of trees")
    max_depth: int | None = setting(20, NONE | whole(0, DEEPEST), "the most tests on the way to a leaf")
    max_features: Any = setting(
        "auto",
        NONE | choice("auto", "sqrt", "log2") | whole(1) | number(1e-6, 1),
        "features tried at a node: a count or a share; auto is sqrt, or a third with --regress",
    )
    bootstrap: bool = setting(True, FLAG, "whether each tree sees a resample of the rows")
    max_bins: int = setting(255, whole(2, 4095), "bins of a numeric column")
    criterion: str = criterion_setting()

    def _features_per_node(self, data: Dataset) -> int:
        total, wanted = len(data.features), self.max_features
        named = {None: total, "sqrt": math.sqrt(total), "log2": math.log2(total)}
        named["auto"] = math.ceil(total / 3) if data.target.regress else named["sqrt"]
        count = wanted if isinstance(wanted, int) else wanted * total if isinstance(wanted, float) else named[wanted]
        return max(1, min(total, int(count)))

    @uncollected()
    def fit(self, data: Dataset) -> Learned:
        rule = Rule(criterion_for(data, self.criterion), handicap=True)
        if not data.features:
            return self.priors_only(data)
        engine, roots = data.engine, []
        stops = self.stops(max(5 if data.target.regress and data.count >= 1000 else 1, data.count // ROWS_PER_LEAF_ROW))
        with engine.scratch():
            data = data.with_steady_ids()
            counter = Counter(data, lay_out(data, self.max_bins, always_bin=True))
            prepared = counter.prepare(identified=True)
            counter.weighted = True
            for trees in chunks(range(self.n_estimators), max(1, ROWS_A_PASS // data.count)):
                seeds = [data.salts("features", tree)[0] for tree in trees]
                draws = FeatureDraws(len(data.features), self._features_per_node(data), seeds)
                with engine.scratch():
                    values = {
                        "layout": counter.layout,
                        "trees": trees,
                        "weighted": data.weighted,
                        **self._resampling(data),
                    }
                    work = engine.stage(engine.sql.render("trees/resample", prepared=prepared, **values))
                    roots += Grower(counter, rule, stops, draws).grow(work, len(trees))
            tables = nodes.to_tables([root for root in roots if root.rows], counter.shift, inner_shares=False)
            if not tables["nodes"]:  # on a few rows, every resample can be empty
                return self.priors_only(data)
            leaves = sum(row.feature is None for row in tables["nodes"])
            facts: dict[str, Any] = {"size": f"{self.n_estimators} trees, {leaves:,} leaves"}
            if self.bootstrap and (error := self._out_of_bag(data, roots, counter)) is not None:
                facts["out_of_bag_error"] = error
                facts["size"] += f"; out-of-bag {'RMSE' if data.target.regress else 'error'} {fixed(error)}"
        return Learned(tables, nodes.importance(roots), facts)

    def _resampling(self, data: Dataset) -> dict[str, Any]:
        return {
            "bootstrap": BOOTSTRAP if self.bootstrap else None,
            "salts": data.salts("bootstrap"),
            "most": MOST_TREES,
        }

    def _out_of_bag(self, data: Dataset, roots: Sequence[Node], counter: Counter) -> float | None:
        """Each row judged by the trees that did not see it."""
        outcomes, grown = forms.Outcomes(), [tree for tree, root in enumerate(roots) if root.rows]
        walk = forms.Walker(data.engine.sql, data.features, data.categories, outcomes).walk([roots[t] for t in grown])
        error = data.engine.rows(
            "trees/out_of_bag",
            rows=data.sample(walk.features, OUT_OF_BAG_SAMPLE, identified=True),
            walk=walk,
            trees=grown,
            outcomes=outcomes,
            classes=data.classes,
            categories=data.categories,
            shift=counter.shift,
            **self._resampling(data),
        )[0][0]
        return math.sqrt(error) / counter.shift.unit if counter.shift and error is not None else error

    @uncollected()
    def score(self, scoring: Scoring) -> Scores:
        fitted, outcomes = scoring.fitted, forms.Outcomes()
        walk = forms.Walker(scoring.sql, fitted.features, fitted.categories, outcomes).walk(nodes.from_tables(fitted))
        query = scoring.render("trees/forest", walk=walk, outcomes=outcomes)
        return Scores(query, "share" if fitted.classes else "value", walk.features)

    def describe(self, fitted: Fitted) -> list[Block]:
        roots = nodes.from_tables(fitted)
        rows = []
        for number_, root in enumerate(roots[:10], 1):
            leaves = [node.depth for node in root.walk() if not node.children]
            rows.append(
                (number_, len(leaves), max(leaves), "" if root.feature is None else fitted.features[root.feature].name)
            )
        return [Table(f"The first {len(rows)} of {len(roots)} trees", ["tree", "leaves", "depth", "first test"], rows)]
