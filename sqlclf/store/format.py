"""A fitted model as tables, and back. Changing what is here needs a new FORMAT and a migration from the last."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlclf import algorithms
from sqlclf.features.columns import Column, Feature, Label, Target, Value
from sqlclf.fitted import Cost, Fitted

FORMAT = 1


class Fact(NamedTuple):
    name: str
    value: str  # JSON


class Category(NamedTuple):
    feature: int
    code: int
    value: str


SHARED = {
    "facts": Fact,
    "columns": Column,
    "features": Feature,
    "classes": Label,
    "categories": Category,
    "costs": Cost,
}


def row_types(algo: str) -> dict[str, type]:
    return {**SHARED, **algorithms.find(algo).tables}


def to_tables(fitted: Fitted) -> dict[str, Any]:
    facts = {
        **fitted.facts,
        "settings": fitted.settings,
        "target": fitted.target._asdict(),
        "positive": fitted.positive,
        "threshold": fitted.threshold,
    }
    categories = fitted.categories.items()
    return {
        "facts": [Fact(name, json.dumps(value, ensure_ascii=False)) for name, value in facts.items()],
        "columns": fitted.columns,
        "features": fitted.features,
        "classes": fitted.classes,
        "categories": [
            Category(id, code, str(value)) for id, values in categories for code, value in enumerate(values)
        ],
        "costs": fitted.costs,
        **fitted.parameters,
    }


def from_tables(algo: str, tables: Mapping[str, Any]) -> Fitted:
    facts = {fact.name: json.loads(fact.value) for fact in tables["facts"]}
    features = tables["features"]
    categories: dict[int, list[Value]] = {feature.id: [] for feature in features if feature.kind != "numeric"}
    for id, _, value in tables["categories"]:
        categories[id].append(value if features[id].reading == "text" else float(value))
    return Fitted(
        algo=algo,
        settings=facts.pop("settings"),
        target=Target(**facts.pop("target")),
        columns=tables["columns"],
        features=features,
        classes=tables["classes"],
        categories=categories,
        parameters={name: rows for name, rows in tables.items() if name not in SHARED},
        positive=facts.pop("positive"),
        costs=tables["costs"],
        threshold=facts.pop("threshold"),
        facts=facts,
    )
