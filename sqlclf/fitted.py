"""Everything that a fit learns: all that is stored, and all that scoring needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlclf.features.columns import Column, Feature, Label, Target, Value

Parameters = Mapping[str, Any]  # an algorithm's tables by name, each a list of NamedTuples


class Cost(NamedTuple):
    actual: str
    predicted: str
    cost: float


@dataclass(frozen=True)
class Fitted:
    algo: str
    settings: Mapping[str, Any]
    target: Target
    columns: Sequence[Column]
    features: Sequence[Feature]
    classes: Sequence[Label]
    categories: Mapping[int, Sequence[Value]]  # of each categorical or text feature; a value's place is its code
    parameters: Parameters
    positive: int | None = None  # of two classes
    costs: Sequence[Cost] = ()
    threshold: float | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)  # about the fit, as JSON values
    name: str | None = None
    version: int | None = None

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}" if self.version else "unsaved"

    @property
    def labels(self) -> list[str]:
        return [label.label for label in self.classes]

    def of_kind(self, kind: str) -> list[Feature]:
        return [feature for feature in self.features if feature.kind == kind]
