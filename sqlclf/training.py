"""Fits an algorithm to a dataset, and does what every algorithm needs around that."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlclf.algorithms.base import Algorithm
from sqlclf.algorithms.settings import per_class
from sqlclf.errors import DataError, UsageError, listed
from sqlclf.features.columns import Label, Value, find_class
from sqlclf.features.dataset import Dataset
from sqlclf.fitted import Fitted

POSITIVE_WORDS = ("true", "yes", "1", "1.0")


def check_task(algorithm: Algorithm, regress: bool, has_text: bool) -> None:
    """Refuse what an algorithm cannot do, before any row is read."""
    if regress and not algorithm.regresses:
        raise UsageError(f"{algorithm.name} predicts classes only. For --regress use --algo tree, forest or knn.")
    if regress and algorithm.class_weight is not None:
        raise UsageError("class_weight does not apply with --regress.")
    if has_text and not algorithm.takes_text:
        raise UsageError(f"{algorithm.name} does not take --text. Use --algo nb, logistic or svm.")


def train(data: Dataset, algorithm: Algorithm, positive: object = None) -> Fitted:
    classes = data.classes
    if algorithm.class_weight == "balanced":
        share = sum(label.weight for label in classes) / len(classes)
        data = data.with_class_weights([share / label.weight for label in classes])
    elif algorithm.class_weight is not None:
        data = data.with_class_weights(per_class(algorithm.class_weight, classes, "class_weight", default=1.0))
    if algorithm.most_features and len(data.features) > algorithm.most_features:
        raise DataError(
            f"{algorithm.name} takes at most {algorithm.most_features:,} features, not {len(data.features):,}. "
            "Choose some with --features, or use another --algo."
        )
    chosen = positive_class(classes, positive) if len(classes) == 2 else None
    if not algorithm.takes_text:
        data = data.without_text()
    if not data.features:
        data.engine.note("No feature is left, so the model is the priors: it gives every row the same answer.")
    _note_case_variants(data)
    learned = algorithm.fit(data)
    na = data.source.options.na
    facts: dict[str, Any] = {"na": None if na is None else list(na)}
    if data.target.regress:
        facts["target_mean"] = data.target_mean
    total = sum(learned.importance.values()) or 1
    return Fitted(
        algo=algorithm.name,
        settings=algorithm.settings,
        target=data.target,
        columns=data.columns,
        features=[f._replace(importance=learned.importance.get(f.id, 0.0) / total) for f in data.features],
        classes=classes,
        categories={**data.categories, **learned.words},
        parameters=learned.parameters,
        positive=chosen,
        facts={"rows": data.count, "seed": data.seed, **facts, **learned.facts},
    )


def positive_class(classes: Sequence[Label], wanted: object) -> int | None:
    if len(classes) != 2:
        if wanted is not None:
            raise DataError(f"--positive needs two classes, and there are {len(classes)}.")
        return None
    if wanted is not None:
        return find_class(classes, wanted, "--positive").id
    named = [label for label in classes if label.label.lower() in POSITIVE_WORDS]
    return min(reversed(named or classes), key=lambda label: label.rows).id


def _note_case_variants(data: Dataset) -> None:
    columns: dict[str, Sequence[Value]] = {
        feature.name: data.categories[feature.id] for feature in data.of_kind("categorical")
    }
    for name, values in {**columns, data.target.name: [label.label for label in data.classes]}.items():
        alike = defaultdict(list)
        for value in values:
            alike[str(value).casefold()].append(value)
        if variants := next((group for group in alike.values() if len(group) > 1), None):
            data.engine.note(
                f"{name!r} has values that differ only in letter case, such as {listed(variants)}. They stay apart."
            )
