"""What `fit` and `show` say about any model."""

from collections import defaultdict
from typing import Any

from sqlclf.algorithms import find
from sqlclf.display import Block, Figure, Lines, Table, fixed
from sqlclf.errors import counted
from sqlclf.evaluation.metrics import HEADLINE_METRICS
from sqlclf.fitted import Fitted

MOST_NAMES, STRONGEST = 12, 8
INNER_FACTS = ("source", "na", "mark", "gaps", "exhaustive")


def default_name(fitted: Fitted) -> str:
    """The target's name or, for a target given as SQL, that of the first column it reads."""
    name = next(column.name for column in fitted.columns if column.role.startswith("target"))
    return name.replace("@", "_")[:200]


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + rest


def headline(fitted: Fitted) -> Lines:
    title = find(fitted.algo).title
    lines = [
        f"{fitted.reference + ': ' if fitted.version else ''}{title} predicting {fitted.target.name}, "
        f"from {counted(fitted.facts['rows'], 'row')} and {counted(len(fitted.features), 'feature')}"
    ]
    if fitted.classes:
        marks = {fitted.positive: ", positive"}
        lines.append("classes: " + _some([f"{c.label} ({c.rows:,}{marks.get(c.id, '')})" for c in fitted.classes]))
    if fitted.threshold is not None or fitted.costs:
        lines.append("decides by " + ("least expected cost" if fitted.costs else f"the threshold {fitted.threshold:g}"))
    if size := fitted.facts.get("size"):
        lines.append(size)
    if holdout := fitted.facts.get("holdout"):
        titles = {"baseline": "baseline accuracy" if fitted.classes else "baseline rmse"}
        known = [name for name in HEADLINE_METRICS if name in holdout]
        figures = [f"{titles.get(name, name.replace('_', ' '))} {fixed(holdout[name])}" for name in known]
        lines.append(f"holdout of {counted(holdout['rows'], 'row')}: {', '.join(figures)}")
    return Lines(lines)


def strongest(fitted: Fitted, most: int | None) -> list[Block]:
    ranked = sorted((f for f in fitted.features if f.importance >= 5e-4), key=lambda feature: -feature.importance)
    rows = [(f.name, Figure(f"{f.importance:.1%}"), "█" * round(f.importance * 30)) for f in ranked[:most]]
    return [Table("Strongest features", ["feature", "importance", ""], rows)] if rows else []


def of_fit(fitted: Fitted) -> list[Block]:
    groups = defaultdict(list)
    for column in fitted.columns:
        if not column.role.startswith("target"):
            groups[f"left out ({column.reason})" if column.reason else column.role].append(column.name)
    ordered = sorted(groups.items(), key=lambda group: group[0].startswith("left out"))
    roles = [Table("", ["role", "columns"], [(role, _some(names)) for role, names in ordered])] if groups else []
    return [headline(fitted), *roles, *strongest(fitted, STRONGEST)]


def as_dict(fitted: Fitted) -> dict[str, Any]:
    facts = {name: value for name, value in fitted.facts.items() if name not in INNER_FACTS}
    return {
        "model": fitted.name,
        "version": fitted.version,
        "algo": fitted.algo,
        "settings": dict(fitted.settings),
        "target": fitted.target.name,
        "classes": [{"label": label.label, "rows": label.rows} for label in fitted.classes],
        "positive": None if fitted.positive is None else fitted.labels[fitted.positive],
        "threshold": fitted.threshold,
        "costs": [cost._asdict() for cost in fitted.costs],
        "columns": [{"name": c.name, "role": c.role, "reason": c.reason} for c in fitted.columns],
        "features": [{"name": f.name, "kind": f.kind, "importance": f.importance} for f in fitted.features],
        **facts,
    }


def parameters(fitted: Fitted) -> dict[str, Any]:
    """The algorithm's tables, with features, classes and categories by name."""

    def named(row: Any) -> dict[str, Any]:
        values = row._asdict()
        if (id := values.get("feature")) is not None:
            values["feature"] = fitted.features[id].name
            if values.get("code") is not None and id in fitted.categories:
                values["value"] = fitted.features[id].spell(fitted.categories[id][values["code"]])
        if "class_id" in values and fitted.classes:
            values["class"] = fitted.labels[values.pop("class_id")]
        return values

    return {name: list(map(named, rows)) for name, rows in fitted.parameters.items() if isinstance(rows, list)}
