"""What an algorithm is: its settings, its fit queries and its score query."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, Literal, Self

from sqlclf.algorithms.settings import class_numbers, setting
from sqlclf.display import Block, Lines
from sqlclf.engines.row_table import RowTable
from sqlclf.errors import UsageError, suggest
from sqlclf.features.columns import Feature
from sqlclf.features.dataset import Dataset
from sqlclf.fitted import Fitted, Parameters
from sqlclf.render import Dialect, Sql

IMPOSSIBLE = -1e280  # stands for the logarithm of 0, which not every engine has


Locate = Callable[[RowTable], Sql]  # gives a kNN model's rows as a relation


@dataclass(frozen=True)
class Learned:
    parameters: Parameters
    importance: Mapping[int, float] = field(default_factory=dict)  # by feature
    facts: Mapping[str, Any] = field(default_factory=dict)
    words: Mapping[int, Sequence[str]] = field(default_factory=dict)  # the vocabulary of each text feature


@dataclass(frozen=True)
class Scoring:
    """Where a score query will stand. It reads the relation `features`, and passes on the columns of `carry`."""

    fitted: Fitted
    sql: Dialect
    carry: Sequence[Sql]
    locate: Locate | None = None

    def render(self, template: str, /, **values: Any) -> Sql:
        fitted = self.fitted
        categories = {feature.id: fitted.categories[feature.id] for feature in fitted.of_kind("categorical")}
        return self.sql.render(template, carry=self.carry, classes=fitted.classes, categories=categories, **values)


@dataclass(frozen=True)
class WordSums:
    """Asks for columns t<feature>_<output> among the features: the sum of an output's weights over a row's words."""

    feature: Feature
    weights: Sequence[Sequence[float]]  # by output and word
    rarities: Sequence[float] | None = None  # for TF-IDF; without them words count as often as they occur


@dataclass(frozen=True)
class Scores:
    """A query that returns, for class k, its `log` score as s<k> or its `share` as p<k>; or the number `value`."""

    query: Sql
    kind: Literal["log", "share", "value"]
    features: Sequence[Feature]  # those that it reads
    sizes: Mapping[int, float] = field(
        default_factory=dict
    )  # of numeric features, where a far larger value would overflow
    decides: bool = False  # whether it also returns choice and confidence
    words: Sequence[WordSums] = ()


@dataclass(frozen=True)
class Probe:
    """A few rows to explain. Their number is the one carried column."""

    scoring: Scoring
    fetch: Callable[[Scores], list[tuple[Any, ...]]]  # runs its query over the rows
    values: Mapping[int, Mapping[int, Any]]  # by row and feature; None where missing or unseen

    def lacks(self, row: int, feature: int | None) -> bool:
        return feature is not None and self.values[row][feature] is None

    def spell(self, row: int, feature: int) -> str:
        value = self.values[row][feature]
        return "missing or unseen" if value is None else self.scoring.fitted.features[feature].spell(value)[:40]


@dataclass(frozen=True)
class Reasons:
    """Why one row got its prediction: to read, and as JSON."""

    blocks: Sequence[Block]
    data: Mapping[str, Any]
    with_shares: bool = False  # whether to add each feature's share of the log-odds


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """Subclasses are dataclasses whose fields, made by `setting`, are their settings."""

    name: ClassVar[str]
    title: ClassVar[str]
    tables: ClassVar[Mapping[str, type]]  # the row type of each parameter table
    regresses: ClassVar[bool] = False
    takes_text: ClassVar[bool] = False
    keeps_rows: ClassVar[bool] = False
    fits_from_sums: ClassVar[bool] = False  # whether `Dataset.sums`, which folds share, is most of its fit
    most_features: ClassVar[int | None] = None

    class_weight: Any = setting(None, class_numbers("balanced"), "multiplies each class's row weights")

    @classmethod
    def with_settings(cls, given: Mapping[str, Any]) -> Self:
        known = {declared.name: declared.metadata["kind"] for declared in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in known:
                raise UsageError(f"{cls.name} has no setting {name!r}.{suggest(name, known)}")
            try:
                values[name] = known[name].parse(value)
            except (TypeError, ValueError):
                raise UsageError(f"The setting {name} must be {known[name].allowed}, not {value!r}.") from None
        return cls(**values)

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self)

    @abstractmethod
    def fit(self, data: Dataset) -> Learned: ...

    @abstractmethod
    def score(self, scoring: Scoring) -> Scores: ...

    @abstractmethod
    def describe(self, fitted: Fitted) -> list[Block]:
        """The model as people read it."""

    def explain(self, probe: Probe) -> dict[int, Reasons] | None:
        """The algorithm's own account of each row. Without one, rows get each feature's share of the log-odds."""
        return None

    def rules(self, fitted: Fitted) -> Lines:
        raise UsageError(f"--rules is for a single tree, and this model is {self.title}.")

    def graph(self, fitted: Fitted) -> Lines:
        raise UsageError(f"--dot is for a single tree, and this model is {self.title}.")
