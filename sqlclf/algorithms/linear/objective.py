"""A linear model's loss over rows in the database, with its derivatives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sqlclf.algorithms.linear.solver import Solve
from sqlclf.engines.base import MOST_AGGREGATES
from sqlclf.features.dataset import DRAWS, Dataset
from sqlclf.features.design import Design
from sqlclf.render import Sql

MOST_DENSE = 1200  # unknowns whose curvature is a full matrix; the others get a diagonal
CURVATURE_WORK = 3e8  # products summed for one curvature, which sets the size of its sample
JOIN_WORK = 15  # a joined row costs about as much as this many products
FEWEST_ROWS, MOST_ROWS = 500, 30_000


@dataclass
class Loss:
    """The mean loss plus the L2 penalty, as a function of the weights by output and column, flattened."""

    data: Dataset
    design: Design
    rows: Sql  # encoded
    count: int
    words: Sql | None
    kind: str  # softmax, logistic or hinge
    targets: list[int]  # the class of each output
    penalty: float  # for the mean loss
    sampled: "Loss | None" = None  # over a sample of these rows, on which to measure the curvature

    def values(self, point: np.ndarray, rows: Sql | None = None) -> dict[str, Any]:
        """For linear/losses.sql."""
        weights = point.reshape(len(self.targets), -1).tolist()
        shared = {"design": self.design, "words": self.words, "targets": self.targets, "loss": self.kind}
        return {"rows": rows or self.rows, "weights": weights, **shared}

    def over(self, rows: Sql, penalty: float) -> "Loss":
        """The loss over all the rows, of which this one's are a sample. The curvature is still measured on those."""
        return replace(self, rows=rows, penalty=penalty, sampled=self)

    @cached_property
    def _penalties(self) -> np.ndarray:
        return np.tile(np.r_[0.0, np.full(self.design.width - 1, self.penalty)], len(self.targets))

    def evaluate(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        sums = np.zeros((len(self.targets), self.design.width + 2))
        outputs, columns, totals = zip(
            *self.data.engine.rows("linear/gradient", weighted=self.data.weighted, **self.values(point))
        )
        sums[outputs, columns] = totals  # the weight and the loss, at -2 and -1, land past the columns
        weight, loss = sums[0, -2:]
        pull = self._penalties * point
        return loss / weight + pull @ point / 2, sums[:, :-2].ravel() / weight + pull

    @cached_property
    def _plan(self) -> tuple[list[tuple[int, int]], int, int]:
        """The pairs of outputs that interact, the columns with a full curvature, and the rows to measure it on."""
        design, outputs = self.design, len(self.targets)
        coupled = self.kind == "softmax" and outputs * (outputs + 1) / 2 <= MOST_AGGREGATES
        pairs = [(k, other) for k in range(outputs) for other in (range(k + 1) if coupled else [k])]
        before_words = design.spans[design.texts[0].id].start if design.texts else design.width
        dense = min(before_words, MOST_DENSE // outputs if coupled else MOST_DENSE // int(outputs**0.5))
        work = min(dense, 1 + len(design.numeric) + len(design.categorical)) ** 2 / 2 * (len(pairs) + JOIN_WORK)
        if CURVATURE_WORK / work < min(self.count, max(FEWEST_ROWS, 3 * dense)):
            dense, work = 1, len(design.features) * (len(pairs) + JOIN_WORK)
        return pairs, dense, int(min(self.count, MOST_ROWS, max(FEWEST_ROWS, CURVATURE_WORK / work)))

    @property
    def patience(self) -> int:
        pairs, dense, rows = self._plan
        return 12 if dense < self.design.width else 1 if rows == self.count and len(pairs) < 100 else 3

    @cached_property
    def _sample(self) -> tuple[Sql, Sql]:
        engine, sql, rows = self.data.engine, self.data.engine.sql, self.rows
        if (size := self._plan[2]) < self.count:
            draw = sql.draw(Sql("id"), self.data.salts("curvature"))
            rows = engine.stage(
                sql.format("SELECT * FROM {} AS encoded WHERE {} < {}", rows, draw, DRAWS * size // self.count)
            )
        return rows, engine.stage(sql.render("linear/entries", rows=rows, words=self.words, design=self.design))

    def curvature(self, point: np.ndarray) -> Solve:
        (pairs, dense, size), (rows, entries) = self._plan, (self.sampled or self)._sample
        outputs, width = len(self.targets), self.design.width
        found = self.data.engine.rows(
            "linear/curvature", entries=entries, dense=dense, pairs=pairs, **self.values(point, rows)
        )
        table = np.array(found, dtype=float)
        i, j = table[:, 0].astype(int), table[:, 1].astype(int)
        sums = table[:, 2:] / (size * sum(label.weight for label in self.data.classes) / self.data.count)

        # A column that the sample missed may be as curved as one row makes it. The floor also fixes free directions.
        floor = self._penalties[:width] + (0.1 / size if size < self.count else 1e-10)
        diagonal, inside = np.tile(floor, (outputs, 1)), i < dense
        coupled = len(pairs) > outputs
        blocks = np.zeros((outputs, dense, outputs if coupled else 1, dense))
        for at, (k, other) in enumerate(pairs):
            for a, b in {(k, other), (other, k)}:
                block = blocks[a, :, b if coupled else 0]
                block[i[inside], j[inside]] = block[j[inside], i[inside]] = sums[inside, at]
            if k == other:
                diagonal[k, i[~inside]] += sums[~inside, at]
        matrices = blocks.reshape(1, outputs * dense, -1) if coupled else blocks[:, :, 0]
        inverses = np.linalg.inv(matrices + np.diag(np.tile(floor[:dense], outputs if coupled else 1)))

        def solve(vector: np.ndarray) -> np.ndarray:
            given = vector.reshape(outputs, width)
            result = given / diagonal
            result[:, :dense] = (inverses @ given[:, :dense].reshape(len(inverses), -1, 1)).reshape(outputs, dense)
            # Softmax does not change when every output moves alike; the solution has no such part.
            return (result - result.mean(axis=0) if self.kind == "softmax" else result).ravel()

        return solve
