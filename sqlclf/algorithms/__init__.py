"""The algorithms. Each is a module here, a folder of sql/, and one line of REGISTRY."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from sqlclf.algorithms.base import Algorithm
from sqlclf.errors import UsageError, suggest
from sqlclf.fitted import Fitted

DEFAULT = "tree"
REGISTRY = {
    "tree": "trees.single:Cart",
    "id3": "trees.single:Id3",
    "c45": "trees.single:C45",
    "nb": "bayes.naive:NaiveBayes",
    "lda": "bayes.discriminant:Lda",
    "qda": "bayes.discriminant:Qda",
    "knn": "neighbours.model:Neighbours",
    "forest": "trees.forest:Forest",
    "logistic": "linear.models:Logistic",
    "svm": "linear.models:Svm",
    "mlp": "network:Network",
}


def find(name: str) -> type[Algorithm]:
    if name not in REGISTRY:
        raise UsageError(f"There is no algorithm {name!r}.{suggest(name, REGISTRY)}")
    module, kind = REGISTRY[name].split(":")
    return getattr(import_module(f"sqlclf.algorithms.{module}"), kind)


def create(name: str, settings: Mapping[str, Any]) -> Algorithm:
    """An algorithm with its settings checked. Values may be text, as `--set` gives them."""
    return find(name).with_settings(settings)


def algorithm_of(fitted: Fitted) -> Algorithm:
    return create(fitted.algo, fitted.settings)
