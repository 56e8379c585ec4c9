"""Compares candidates on the same folds."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlclf import limits
from sqlclf.algorithms.base import Algorithm
from sqlclf.errors import DataError, UsageError, suggest
from sqlclf.evaluation.measure import Measures, measure, measure_parts
from sqlclf.evaluation.metrics import CLASS_METRICS, LOWER_IS_BETTER, NUMBER_METRICS, Evaluation, Rate
from sqlclf.evaluation.splits import TEST, Splitter
from sqlclf.features.dataset import DRAWS, Dataset, chunks
from sqlclf.features.target import PART
from sqlclf.fitted import Fitted
from sqlclf.sources import Source

# The rows on which a fold's training score is measured. kNN may compare each of them with every training row.
TRAINING_SAMPLE, KNN_TRAINING_SAMPLE = 100_000, 2000
MOST_ROWS_FOR_AREAS = 1_000_000  # above it they are computed only to rank by
FOLDS_A_PASS = 10


@dataclass(frozen=True)
class Scheme:
    folds: int | str = 5  # or "loo": leave one out
    repeats: int = 1
    test_size: float | None = None  # random splits in place of folds

    def __post_init__(self) -> None:
        if self.folds != "loo" and not (str(self.folds).isdigit() and 2 <= int(self.folds) <= limits.FOLDS):
            raise UsageError(f"--folds is a number from 2 to {limits.FOLDS:,}, or loo, not {self.folds!r}.")
        if self.repeats < 1:
            raise UsageError("--repeats is 1 or more.")

    def describe(self, splitter: Splitter) -> str:
        if self.test_size is not None:
            return f"{self.repeats} split(s) of test size {self.test_size:g}"
        kind = "leave-one-out" if self.folds == "loo" else f"{self.folds} folds"
        by = f" in order of {splitter.time}" if splitter.time else f" by {splitter.group}" if splitter.group else ""
        return kind + by + (f", {self.repeats} times" if self.repeats > 1 else "")


class Fold(NamedTuple):
    part: int  # of its validation rows
    training: Dataset
    seen: Source  # a sample of the training rows


@dataclass
class Trial:
    """One candidate's results, fold by fold."""

    algorithm: Algorithm
    settings: Mapping[str, Any]  # those that were given
    validation: list[Evaluation] = field(default_factory=list)
    training: list[Evaluation] = field(default_factory=list)
    seconds: float = 0.0
    failure: str | None = None

    def summary(self, results: Sequence[Evaluation], combine: Callable[[list[float]], float]) -> dict[str, Rate]:
        names = results[0].metrics if results else ()
        defined = {name: [value for result in results if (value := result.metrics[name]) is not None] for name in names}
        return {name: combine(values) if values else None for name, values in defined.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "algo": self.algorithm.name,
            "settings": dict(self.settings),
            "mean": self.summary(self.validation, statistics.fmean),
            "std": self.summary(self.validation, statistics.pstdev),
            "train": self.summary(self.training, statistics.fmean),
            "folds": [{"rows": result.rows, **result.metrics} for result in self.validation],
            "seconds": self.seconds,
        }


def choose_scoring(scoring: str | None, regress: bool, has_costs: bool) -> str:
    aliases = {"roc_auc": "auc", "neg_log_loss": "log_loss", "matthews_corrcoef": "mcc"}
    name = aliases.get(scoring or "", scoring) or ("rmse" if regress else "cost" if has_costs else "accuracy")
    known = NUMBER_METRICS if regress else CLASS_METRICS
    if name not in known:
        raise UsageError(f"There is no metric {name!r} for this kind of target.{suggest(name, known)}")
    if name == "cost" and not has_costs:
        raise UsageError("--scoring cost needs --cost.")
    return name


def run_trials(
    splitter: Splitter,
    scheme: Scheme,
    trials: Sequence[Trial],
    fit: Callable[[Dataset, Algorithm], Fitted],
    measures: Measures,
    scoring: str,
) -> list[Trial]:
    """The trials that could run, best first; between equals, the one given first."""
    data, engine = splitter.data, splitter.data.engine
    by_area = scoring in ("auc", "average_precision")
    measures = replace(measures, areas=by_area or data.count <= MOST_ROWS_FOR_AREAS)
    # Where the folds' fits share their passes, and so can their scores, a large table is better read than copied.
    streams = engine.is_local and not measures.areas and not splitter.time
    streams &= all(trial.algorithm.fits_from_sums for trial in trials)
    sampled = KNN_TRAINING_SAMPLE if any(trial.algorithm.keeps_rows for trial in trials) else TRAINING_SAMPLE
    for dealt, folds in _folds(splitter, scheme, streams, sampled):
        for trial in trials:
            if trial.failure:
                continue
            started = time.perf_counter()
            try:
                with engine.quietly(), engine.scratch():
                    models = {fold.part: fit(fold.training, trial.algorithm) for fold in folds}
                    trial.validation += measure_parts(dealt, models, data.has_weight, measures)
                    own = replace(measures, areas=by_area)
                    trial.training += [measure(fold.seen, models[fold.part], data.has_weight, own) for fold in folds]
            except DataError as error:
                if len(trials) == 1:
                    raise
                trial.failure = str(error)
                engine.note(f"Skipped {trial.algorithm.name}: {error}")
            trial.seconds += time.perf_counter() - started

    scores = [
        (trial.summary(trial.validation, statistics.fmean)[scoring], trial) for trial in trials if not trial.failure
    ]
    if all(score is None for score, _ in scores):
        raise DataError(
            trials[0].failure or f"{scoring} is undefined on every fold. Use fewer folds, or another --scoring."
        )
    sign = 1 if scoring in LOWER_IS_BETTER else -1
    return [trial for _, trial in sorted(scores, key=lambda pair: (pair[0] is None, sign * (pair[0] or 0)))]


def _folds(splitter: Splitter, scheme: Scheme, streams: bool, sampled: int) -> Iterator[tuple[Source, list[Fold]]]:
    """The rows with PART, and the folds to measure in one pass over them."""
    data = splitter.data
    if splitter.time and (scheme.repeats > 1 or scheme.folds == "loo"):
        raise UsageError("--time fixes the order of the rows, so it takes neither --repeats nor --folds loo.")
    if scheme.folds == "loo" and (data.count > limits.FOLDS or splitter.group):
        raise DataError(f"Leave-one-out takes at most {limits.FOLDS:,} rows, and no --group. Use --folds 10.")
    folds = data.count if scheme.folds == "loo" else int(scheme.folds)
    for repeat in range(scheme.repeats):
        if scheme.test_size is not None:
            dealt, tested = splitter.holdout(scheme.test_size, repeat + 1), [TEST]
        elif splitter.time:  # the first part only trains
            dealt, tested = splitter.folds(folds + 1), list(range(1, folds + 1))
        else:
            dealt, tested = splitter.folds(folds, repeat), list(range(folds))
        rows = dealt if streams else dealt.staged()
        sample = _sample(replace(data, source=rows), data.count, sampled)
        for parts in chunks(tested, FOLDS_A_PASS if streams else 1):
            yield rows, [_fold(replace(data, source=rows), sample, part, bool(splitter.time)) for part in parts]
        data.engine.discard(sample.relation)
        data.engine.discard(rows.relation)


def _fold(data: Dataset, sample: Source, part: int, by_time: bool) -> Fold:
    trains = data.engine.sql.format("{} < {}" if by_time else "{} <> {}", PART, part)
    training = replace(data, source=data.source.where(trains)) if by_time else replace(data, held_out=part)
    return Fold(part, training, sample.where(trains))


def _sample(data: Dataset, count: int, size: int) -> Source:
    if count <= size:
        return data.source
    data.engine.note(f"Training scores are measured on about {size:,} rows, so they carry sampling noise.")
    sql, (source, id) = data.engine.sql, data.identified()
    return source.where(sql.format("{} < {}", sql.draw(id, data.salts("training")), DRAWS * size // count)).staged()
