"""Reads a table of what each kind of mistake costs."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from sqlclf import limits
from sqlclf.engines import Tuning, connect
from sqlclf.errors import DataError, UsageError
from sqlclf.features.columns import Label, find_class
from sqlclf.fitted import Cost
from sqlclf.sources import Input, open_source
from sqlclf.sources.parsing import typed
from sqlclf.sources.spelling import Need


def read_costs(given: Any, classes: Sequence[Label]) -> list[Cost]:
    """From a file or frame of actual, predicted and cost, or a mapping from (actual, predicted) to cost."""
    if not classes:
        raise UsageError("--cost needs a classifier; this model predicts a number.")
    if isinstance(given, Mapping) and not all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
        raise UsageError("cost maps pairs to numbers, as in {('yes', 'no'): 5}: actual, then predicted.")
    rows = [(*pair, cost) for pair, cost in given.items()] if isinstance(given, Mapping) else _read(given)
    costs: dict[tuple[str, str], float] = {}
    for actual, predicted, cost in rows:
        pair = find_class(classes, actual, "--cost").label, find_class(classes, predicted, "--cost").label
        if not isinstance(cost, Real) or not math.isfinite(cost) or costs.setdefault(pair, float(cost)) != cost:
            raise DataError(f"--cost must give one finite number for actual {actual!r}, predicted {predicted!r}.")
    return [Cost(*pair, cost) for pair, cost in costs.items()]


def _read(given: Any) -> list[tuple[Any, ...]]:
    with connect(None, Tuning()) as engine:
        source = open_source(engine, Input(given, na=[]))
        actual, predicted, cost = (source.field(name).name for name in Cost._fields)
        rows = typed(source, [Need(actual, "text"), Need(predicted, "text"), Need(cost, "number")])
        sql = engine.sql
        columns = [sql.identifier(actual), sql.identifier(predicted), sql.to_double(sql.identifier(cost))]
        found = engine.fetch(sql.format("SELECT {} FROM {} LIMIT {}", columns, rows.relation, limits.CLASSES**2))
    return [row for row in found if row[0] != "" or row[1] != ""]
