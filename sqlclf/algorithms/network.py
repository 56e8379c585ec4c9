"""A feed-forward network. SQL makes the forward and backward passes over each batch; NumPy takes Adam's step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from sqlclf.algorithms.base import Algorithm, Learned, Scores, Scoring
from sqlclf.algorithms.settings import FLAG, POSITIVE, choice, number, setting, several, whole
from sqlclf.display import Block, Table
from sqlclf.errors import DataError
from sqlclf.features.dataset import DRAWS, Dataset
from sqlclf.features.design import Design, Scale, fit_scales
from sqlclf.features.information import category_weights, information
from sqlclf.fitted import Fitted
from sqlclf.render import Sql

MOST_WEIGHTS, MOST_TERMS = 500_000, 20_000  # in all; and in the scoring query, where a category's weights are one term
VALIDATION = -1  # the batch of the rows that are held back
FEWEST_ROWS_TO_VALIDATE, MOST_VALIDATION_ROWS = 500, 10_000
STEPS_PER_CHECK = 20
DECAYS = 0.9, 0.99  # of Adam's two moments


class Weight(NamedTuple):
    layer: int
    source: int  # 0 is the bias; in the first layer the others are a Design's columns
    unit: int
    weight: float


@dataclass(frozen=True, kw_only=True)
class Network(Algorithm):
    name = "mlp"
    title = "neural network"
    tables: ClassVar = {"scales": Scale, "weights": Weight}
    most_features = 1000

    hidden_layer_sizes: Sequence[int] = setting(
        (32,), several(whole(1, 500)), "units in each hidden layer, as in 64x32"
    )
    activation: str = setting("relu", choice("relu", "tanh"), "of the hidden units")
    alpha: float = setting(1e-4, number(0), "the strength of the L2 penalty")
    learning_rate_init: float = setting(0.03, POSITIVE, "Adam's first step size; it falls to 0 by max_iter")
    batch_size: int = setting(512, whole(1), "rows a step; it grows so that every row is used")
    max_iter: int = setting(400, whole(1), "the most steps")
    early_stopping: bool = setting(True, FLAG, "keep the weights that do best on rows held back (from 500 rows up)")
    validation_fraction: float = setting(0.1, number(0.01, 0.5), "the share held back, up to 10,000 rows")
    n_iter_no_change: int = setting(5, whole(1), "checks, 20 steps apart, without improvement before stopping")

    def fit(self, data: Dataset) -> Learned:
        engine = data.engine
        if engine.has_slow_queries:
            raise DataError(
                f"mlp trains in hundreds of queries, too many for {engine.title}. Fit it on files here or in "
                "PostgreSQL, then score there with --store or `export`."
            )
        design = Design(data.features, fit_scales(data), data.categories)
        sizes = [design.width - 1, *self.hidden_layer_sizes, len(data.classes)]
        weights = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
        if weights > MOST_WEIGHTS or weights - (sizes[0] - len(design.features)) * sizes[1] > MOST_TERMS:
            raise DataError(
                f"mlp takes at most {MOST_TERMS:,} weights ({MOST_WEIGHTS:,} with those of categories), not "
                f"{weights:,}. Lower hidden_layer_sizes, or use fewer --features."
            )
        generator = np.random.default_rng(data.salts("weights"))
        fan_ins = [max(1, len(design.features)), *sizes[1:-1]]
        layers = [
            generator.uniform(-1, 1, (a + 1, b)) * math.sqrt(6 / (fan + b))
            for (a, b), fan in zip(pairwise(sizes), fan_ins)
        ]
        if design.features:
            with engine.scratch():
                layers, steps = self._train(data, design, layers)
        else:
            layers, steps = [np.zeros_like(layer) for layer in layers], 0
            layers[-1][0] = np.log([label.weight for label in data.classes])
        rows = [
            Weight(at, source, unit, float(weight))
            for at, layer in enumerate(layers)
            for (source, unit), weight in np.ndenumerate(layer)
        ]
        facts = {
            "steps": steps,
            "size": f"layers of {', '.join(map(str, sizes))} units, {weights:,} weights, {steps} steps",
        }
        importance = information(category_weights(data), data.moments())
        return Learned({"scales": list(design.scales), "weights": rows}, importance, facts)

    def _train(self, data: Dataset, design: Design, layers: list[np.ndarray]) -> tuple[list[np.ndarray], int]:
        engine, sql = data.engine, data.engine.sql
        validates = self.early_stopping and data.count >= FEWEST_ROWS_TO_VALIDATE
        held_back = min(self.validation_fraction, MOST_VALIDATION_ROWS / data.count) if validates else 0
        batches = max(1, min(round(data.count / self.batch_size), self.max_iter // 2, data.count // 30))
        encoded = sql.render(
            "features/encode", rows=data.rows(design.features, identified=True), design=design, identified=True
        )
        values = {"batches": batches, "below": int(DRAWS * held_back), "salts": data.salts("batches")}
        rows = engine.stage(sql.render("mlp/batches", encoded=encoded, **values))

        best, least_loss, waited = layers, math.inf, 0
        momenta, scales = [np.zeros_like(layer) for layer in layers], [np.zeros_like(layer) for layer in layers]
        for step in range(1, self.max_iter + 1):
            rate = self.learning_rate_init * (1 + math.cos(math.pi * (step - 1) / self.max_iter)) / 2
            gradients, layers = self._pass(data, design, rows, step % batches, layers)[1], list(layers)
            for at, gradient in enumerate(gradients):
                gradient[1:] += self.alpha * layers[at][1:]
                momenta[at] += (1 - DECAYS[0]) * (gradient - momenta[at])
                scales[at] += (1 - DECAYS[1]) * (gradient**2 - scales[at])
                size = np.sqrt(scales[at] / (1 - DECAYS[1] ** step)) + 1e-6
                layers[at] = layers[at] - rate * momenta[at] / (1 - DECAYS[0] ** step) / size
            if not validates:
                best = layers
            elif step % STEPS_PER_CHECK == 0 or step == self.max_iter:
                loss = self._pass(data, design, rows, VALIDATION, layers)[0]
                best, least_loss, waited = (layers, loss, 0) if loss < least_loss else (best, least_loss, waited + 1)
                if waited >= self.n_iter_no_change and step >= batches:
                    break
        return best, step

    def _pass(
        self, data: Dataset, design: Design, rows: Sql, batch: int, layers: list[np.ndarray]
    ) -> tuple[float, list[np.ndarray]]:
        """A batch's mean loss and, unless it is the validation rows, its gradient."""
        found = data.engine.rows(
            "mlp/gradient",
            rows=rows,
            batch=batch,
            design=design,
            layers=[(layer.shape[1], layer.ravel().tolist()) for layer in layers],
            activation=self.activation,
            backward=batch != VALIDATION,
        )
        gradients, totals = [np.zeros_like(layer) for layer in layers], [0.0, 0.0]
        for layer, source, unit, total in found:
            if layer < 0:
                totals[unit] = total or 0.0
            else:
                gradients[layer][source, unit] = total
        weight = totals[1] or 1.0
        return totals[0] / weight, [gradient / weight for gradient in gradients]

    def _layers(self, fitted: Fitted) -> list[np.ndarray]:
        layers = [list(rows) for _, rows in groupby(fitted.parameters["weights"], key=lambda row: row.layer)]
        return [np.array([row.weight for row in rows]).reshape(rows[-1].source + 1, -1) for rows in layers]

    def score(self, scoring: Scoring) -> Scores:
        fitted = scoring.fitted
        design = Design(fitted.features, fitted.parameters["scales"], fitted.categories)
        layers = [layer.T.tolist() for layer in self._layers(fitted)]
        return Scores(
            scoring.render("mlp/score", design=design, layers=layers, activation=self.activation),
            "log",
            design.features,
            design.sizes,
        )

    def describe(self, fitted: Fitted) -> list[Block]:
        layers = self._layers(fitted)
        rows = [
            (
                at,
                len(layer) - 1,
                layer.shape[1],
                "softmax" if at == len(layers) else self.activation,
                float(np.abs(layer).mean()),
            )
            for at, layer in enumerate(layers, 1)
        ]
        return [
            Table("Layers (--json has the weights)", ["layer", "inputs", "units", "activation", "mean |weight|"], rows)
        ]
