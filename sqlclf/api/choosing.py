"""`cross_validate`: compare algorithms, tune settings, and keep the winner."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from sqlclf import algorithms
from sqlclf.api import summary
from sqlclf.api.fitting import Job, keep, sort_options
from sqlclf.api.model import Model
from sqlclf.api.options import take
from sqlclf.display import Block, Lines, Shown, Table, fixed
from sqlclf.errors import UsageError
from sqlclf.evaluation.cross_validation import Scheme, Trial, choose_scoring, run_trials
from sqlclf.evaluation.measure import IMBALANCED, Measures
from sqlclf.features.roles import Roles
from sqlclf.training import check_task


@dataclass(frozen=True, repr=False)
class Leaderboard(Shown):
    results: list[dict[str, Any]]  # best first
    scoring: str
    scheme: str
    rows: int
    model: Model | None  # the winner refitted, where `model=` or `holdout=` asked for it
    notes: list[str]

    @property
    def best(self) -> dict[str, Any]:
        return self.results[0]

    def to_dict(self) -> dict[str, Any]:
        winner = self.model.to_dict() if self.model else {}
        return {
            "results": self.results,
            "scoring": self.scoring,
            "scheme": self.scheme,
            "rows": self.rows,
            "model": self.model.fitted.reference if self.model and self.model.version else None,
            "holdout": winner.get("holdout"),
            "notes": self.notes,
        }

    def blocks(self) -> list[Block]:
        main, known = self.scoring, self.best["mean"]
        usual = ("accuracy", "balanced_accuracy", "auc", "rmse", "mae", "r2")
        others = [name for name in usual if name != main and known.get(name) is not None]
        rows = [
            (
                result["algo"],
                " ".join(f"{name}={str(value).replace('None', 'none')}" for name, value in result["settings"].items()),
                *(fixed(result[part].get(main)) for part in ("mean", "std", "train")),
                *(fixed(result["mean"][name]) for name in others),
                fixed(result["seconds"], 1),
            )
            for result in self.results
        ]
        header = ["algo", "settings", main, "±", "in training", *others, "seconds"]
        baseline = "the mean has RMSE" if "rmse" in known else "the commonest class has accuracy"
        return [
            Table(f"{self.rows:,} rows, {self.scheme}", [name.replace("_", " ") for name in header], rows),
            Lines([f"Always answering {baseline} {fixed(known['baseline'])}."]),
            *([summary.headline(self.model.fitted)] if self.model else []),
        ]


def cross_validate(
    source: Any = None,
    *,
    algo: str | Sequence[str] = algorithms.DEFAULT,
    grid: Mapping[str, Sequence[Any]] | None = None,
    scoring: str | None = None,
    beta: float = 1.0,
    report: str | Path | None = None,
    **options: Any,
) -> Leaderboard:
    """Score candidates on the same folds: each `algo` (or "all") with each combination of `grid`.

    Takes `folds` (or "loo"), `repeats` and `test_size`, and the keywords of `fit`. A setting applies to the algorithms
    that have it. `model=` refits and stores the winner; `holdout=` tests it on rows that no candidate has seen.
    """
    names = [name.strip() for item in ([algo] if isinstance(algo, str) else algo) for name in item.split(",")]
    every = "all" in names
    names = list(algorithms.REGISTRY if every else dict.fromkeys(names))
    scheme = take(Scheme, options)
    options |= dict.fromkeys(grid or {})
    place, rows, roles, aims = sort_options(source, options, names)
    if unknown := [name for name in grid or {} if name not in options]:
        raise UsageError(f"--grid takes settings, and {unknown[0]!r} is an option.")
    trials = _trials(names, {name: [value] for name, value in options.items()} | dict(grid or {}), roles, every)
    metric = choose_scoring(scoring, roles.regress, aims.cost is not None)
    if report:
        from sqlclf.report import write_leaderboard_report  # fails early if its extra is missing

    keeps_rows = bool(aims.model or aims.holdout) and any(trial.algorithm.keeps_rows for trial in trials)
    with place.open(rows, write=place.must_hold_rows(keeps_rows)) as opened:
        job = Job(opened, roles, aims, [trial.algorithm for trial in trials])
        splitter = job.splitter()
        measures = Measures(job.costs if aims.cost is not None else None, beta)
        ranked = run_trials(splitter, scheme, trials, job.fit, measures, metric)
        results = [trial.to_dict() for trial in ranked]
        if metric == "accuracy" and results[0]["mean"]["baseline"] >= IMBALANCED and scheme.folds != "loo":
            opened.engine.note(
                "One class has most of the rows, so accuracy misleads. Try --scoring balanced_accuracy or auc."
            )
        fitted = job.finish(ranked[0].algorithm) if aims.model or job.test else None
        count, notes = job.data.count, list(opened.engine.notes)
    model = keep(Model(fitted, place), aims, always=False) if fitted else None
    board = Leaderboard(results, metric, scheme.describe(splitter), count, model, notes)
    if report:
        write_leaderboard_report(Path(report), board.blocks(), results, metric, opened)
    return board


def _trials(names: Sequence[str], choices: Mapping[str, Any], roles: Roles, every: bool) -> list[Trial]:
    trials = []
    for name in names:
        kind = algorithms.find(name)
        if every and ((roles.regress and not kind.regresses) or (roles.text and not kind.takes_text)):
            continue
        own = {field.name: choices[field.name] for field in fields(kind) if field.name in choices}
        if empty := [setting for setting, values in own.items() if isinstance(values, str) or not len(values)]:
            raise UsageError(f"--grid needs a list of values for {empty[0]}.")
        for values in itertools.product(*own.values()):
            algorithm = kind.with_settings(dict(zip(own, values)))
            check_task(algorithm, roles.regress, bool(roles.text))
            trials.append(Trial(algorithm, {setting: algorithm.settings[setting] for setting in own}))
    if not trials:
        raise UsageError("No algorithm takes both --regress and --text.")
    return trials
