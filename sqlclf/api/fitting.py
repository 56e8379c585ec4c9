"""`fit`, and the steps that `cross_validate` shares with it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from sqlclf import algorithms
from sqlclf.algorithms.base import Algorithm
from sqlclf.api.model import Model
from sqlclf.api.options import Place, take
from sqlclf.engines.row_table import RowTable
from sqlclf.errors import UsageError, suggest
from sqlclf.evaluation.costs import read_costs
from sqlclf.evaluation.leaks import note_leak
from sqlclf.evaluation.measure import Measures, measure, note_caveats
from sqlclf.evaluation.splits import TEST, TRAIN, Splitter, part_of
from sqlclf.features.dataset import Dataset
from sqlclf.features.prepare import prepare
from sqlclf.features.roles import Roles
from sqlclf.fitted import Fitted
from sqlclf.scoring.predict import with_threshold
from sqlclf.sources import Input, Source
from sqlclf.store.log import check_name
from sqlclf.training import check_task, positive_class, train


@dataclass(frozen=True)
class Aims:
    """How the model is to decide, be tested and be kept."""

    positive: Any = None
    cost: Any = None
    threshold: float | None = None
    holdout: float | None = None
    stratify: bool = True
    model: str | None = None
    use: bool = True

    def __post_init__(self) -> None:
        if self.cost is not None and self.threshold is not None:
            raise UsageError("Give --cost or --threshold, not both: each sets how the class is chosen.")
        if self.model is not None:
            check_name(self.model)


def fit(source: Any = None, *, algo: str = algorithms.DEFAULT, **options: Any) -> Model:
    """Train a model on a file, a frame, `table=` or `query=`.

    Keywords are the options of `sqlclf fit` (`target`, `features`, `db`, `holdout`, …) and the algorithm's settings
    (`max_depth`, `alpha`, …). The model is stored only if `model=` or `store=` is given; `Model.save` does it later.
    """
    place, rows, roles, aims = sort_options(source, options, [algo])
    algorithm = algorithms.create(algo, options)
    check_task(algorithm, roles.regress, bool(roles.text))
    with place.open(rows, write=place.must_hold_rows(algorithm.keeps_rows)) as opened:
        job = Job(opened, roles, aims, [algorithm])
        fitted = job.finish(algorithm)
    return keep(Model(fitted, place), aims, always=place.store is not None)


def sort_options(source: Any, options: dict[str, Any], algos: Sequence[str]) -> tuple[Place, Input, Roles, Aims]:
    """Leaves only settings in `options`."""
    groups = take(Place, options), take(Input, options, source=source), take(Roles, options), take(Aims, options)
    settings = [field.name for algo in algos for field in fields(algorithms.find(algo))]
    names = [field.name for group in groups for field in fields(group)]
    for name in options:
        if name not in settings:
            hint = suggest(name, settings + names)
            hint = hint if "Did you mean" in hint else suggest(name, settings)
            raise UsageError(f"There is no setting {name!r} for {' or '.join(algos)}.{hint}")
    return groups


def keep(model: Model, aims: Aims, always: bool) -> Model:
    return model.save(aims.model, use=aims.use) if always or aims.model else model


class Job:
    """The rows of one `fit` or `cross_validate`, with any holdout set aside before anything is learned."""

    def __init__(self, source: Source, roles: Roles, aims: Aims, candidates: Sequence[Algorithm]) -> None:
        self.source, self.roles, self.aims = source, roles, aims
        self.data = prepare(source, roles, takes_text=any(algorithm.takes_text for algorithm in candidates))
        classes = self.data.classes
        self.costs = () if aims.cost is None else read_costs(aims.cost, classes)
        positive = positive_class(classes, aims.positive)
        self.positive = None if positive is None else classes[positive].label
        self.left_out = sum(self.data.left_out.values())
        self.test: Source | None = None
        if aims.holdout is not None:
            splitter = self.splitter()
            dealt = splitter.holdout(aims.holdout)
            self.data, self.test = replace(splitter.data, source=part_of(dealt, TRAIN)), part_of(dealt, TEST)

    def splitter(self) -> Splitter:
        helpers = self.roles.helpers(self.source)
        return Splitter(self.data, helpers.get("group"), helpers.get("time"), self.aims.stratify).steady()

    def fit(self, data: Dataset, algorithm: Algorithm) -> Fitted:
        fitted = train(data, algorithm, self.positive)
        threshold = self.aims.threshold if len(fitted.classes) == len(self.data.classes) else None
        return with_threshold(replace(fitted, costs=self.costs), threshold)

    def finish(self, algorithm: Algorithm) -> Fitted:
        """The model to keep: fitted on all the training rows, and measured on the holdout."""
        engine, fitted = self.source.engine, self.fit(self.data, algorithm)
        note_leak(self.data, fitted)
        facts: dict[str, Any] = {"rows_left_out": self.left_out, "source": self.source.fingerprint()}
        if self.test:
            result = measure(self.test, fitted, self.data.has_weight, Measures())
            note_caveats(self.test, fitted, result)
            facts["holdout"] = result.to_dict()
        tables = {name: t.outliving(engine) if isinstance(t, RowTable) else t for name, t in fitted.parameters.items()}
        return replace(fitted, parameters=tables, facts={**fitted.facts, **facts, "notes": list(engine.notes)})
