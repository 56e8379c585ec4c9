"""The commands."""

import shutil
import sys
from inspect import Parameter
from typing import Any

import sqlclf
from sqlclf.cli import options as shared
from sqlclf.cli.app import command
from sqlclf.cli.options import JSON, MODEL, PLACE, ROWS, argument, option
from sqlclf.display import Lines, Page, Shown
from sqlclf.errors import UsageError, counted
from sqlclf.leftovers import scratch_folder

ALGOS = "tree (the default), id3, c45, nb, lda, qda, knn, forest, logistic, svm or mlp"


def _pairs(items: list[str], flag: str) -> dict[str, str]:
    if bad := [item for item in items if "=" not in item]:
        raise UsageError(f"{flag} takes NAME=VALUE, not {bad[0]!r}.")
    return {name.strip(): value for name, _, value in (item.partition("=") for item in items)}


def _with_settings(options: dict[str, Any]) -> dict[str, Any]:
    settings = _pairs(options.pop("set", []), "--set")
    own = {"algo", "grid", "folds", "repeats", "test_size", "scoring", "report", "beta", "progress"}
    if clash := settings.keys() & (own | {parameter.name for parameter in (*ROWS, *shared.TRAINING, *PLACE, *MODEL)}):
        name = clash.pop()
        raise UsageError(f"{name} is an option, not a setting: write --{name.replace('_', '-')}.")
    return options | settings


def _load(options: dict[str, Any]) -> "sqlclf.Model":
    """The model named in the options, which keep `db` for the call that follows."""
    if "row" in options:
        options["row"] = _pairs(options["row"], "--row")
    place = {parameter.name: options.get(parameter.name) for parameter in PLACE}
    return sqlclf.load(options.pop("model", None), **place)


def _wrote(what: str, **data: Any) -> Page:
    return Page([Lines([f"Wrote {what}."])], data)


@command(
    ROWS,
    [
        option("algo", str, f"{ALGOS}."),
        option("model", str, "The model's name. Default: the target's.", metavar="NAME"),
    ],
    shared.TRAINING,
    JSON,
    PLACE,
    examples=[
        "customers.parquet --target churn --holdout 0.2",
        "--db shop.duckdb --table customers --target churn --algo nb --set alpha=0.5",
    ],
)
def fit(**options: Any) -> Shown:
    """Train a model and store it as a new version."""
    from sqlclf.api.options import DEFAULT_STORE

    options.setdefault("store", options.get("db", DEFAULT_STORE))  # the library stores only when told where
    return sqlclf.fit(**_with_settings(options))


@command(
    ROWS,
    shared.ROW,
    MODEL,
    [
        option("out", str, "Write a .parquet, .csv, .tsv or .jsonl file.", metavar="FILE"),
        option("into", str, "Write a table of --db.", metavar="TABLE"),
        option("append", bool, "Add to the table if it exists."),
        option("replace", bool, "Replace the table's rows if it exists."),
    ],
    shared.OUTPUT,
    JSON,
    PLACE,
    examples=[
        "new.csv --proba --out scored.parquet",
        "--row outlook=sunny --row windy=true",
        "--db shop.duckdb --table leads --model churn --into scored_leads",
    ],
)
def predict(
    as_json: bool, append: bool, replace: bool, out: str | None = None, into: str | None = None, **options: Any
) -> Shown | None:
    """Score rows: to the terminal, to a pipe as CSV, to a file or into a table."""
    if out and into:
        raise UsageError("Give --out or --into, not both.")
    if (append or replace) and not into:
        raise UsageError("--append and --replace go with --into.")
    predictions = _load(options).predict(**options)
    if into:
        rows = predictions.into(into, append=append, replace=replace)
        return _wrote(f"{counted(rows, 'row')} to {into}", table=into, rows=rows, notes=predictions.notes)
    if out:
        predictions.write(out)
        return _wrote(out, file=out, notes=predictions.notes)
    if as_json or sys.stdout.isatty():
        return predictions
    folder = scratch_folder()  # through a file, so that a failure sends nothing down the pipe
    try:
        with predictions.write(folder / "scored.csv").open("rb") as scored:
            shutil.copyfileobj(scored, sys.stdout.buffer)
        sys.stdout.flush()
    finally:
        shutil.rmtree(folder)
    return None


@command(
    ROWS,
    MODEL,
    shared.COST,
    shared.THRESHOLD,
    shared.BETA,
    [option("curves", str, "Write every point of the ROC and precision-recall curves.", metavar="FILE")],
    shared.WEIGHT,
    JSON,
    PLACE,
    examples=["holdout.csv --model churn", "holdout.csv --cost costs.csv --json"],
)
def evaluate(**options: Any) -> Shown:
    """Measure a stored model on labelled rows."""
    return _load(options).evaluate(**options)


@command(
    ROWS,
    [
        option("algo", list[str], f"{ALGOS}; repeat to compare, or give all."),
        option("grid", list[str], "Values of a setting to try; repeatable.", metavar="NAME=A,B,C"),
        option("folds", str, "A number (default 5), or loo to leave one out.", metavar="N"),
        option("repeats", int, "Deal the folds this many times."),
        option("test_size", float, "Use random splits of this test share, not folds.", metavar="SHARE"),
        option("scoring", str, "The metric that ranks: accuracy (the default), auc, f1, cost, rmse, …"),
        option("model", str, "Refit the winner and store it under this name.", metavar="NAME"),
        option("report", str, "Draw the leaderboard and validation curves in an HTML page.", metavar="FILE"),
    ],
    shared.BETA,
    shared.TRAINING,
    JSON,
    PLACE,
    examples=[
        "customers.parquet --target churn --algo nb --algo tree --folds 10",
        "customers.parquet --target churn --grid max_depth=4,8,12 --holdout 0.2 --model churn",
    ],
)
def cv(**options: Any) -> Shown:
    """Cross-validate: compare algorithms and tune settings on the same folds."""
    grid = {name: values.split(",") for name, values in _pairs(options.pop("grid", []), "--grid").items()}
    return sqlclf.cross_validate(grid=grid, **_with_settings(options))


@command(
    ROWS,
    [
        option("train", str, "The file or table for the training rows.", default=Parameter.empty),
        option("test", str, "The file or table for the test rows.", default=Parameter.empty),
        option("test_size", float, "The test part's share (default 0.2), or its number of rows."),
        option("replace", bool, "Replace the tables if they exist."),
    ],
    shared.TARGET,
    shared.SPLITTING,
    JSON,
    PLACE,
    examples=["customers.csv --target churn --train train.csv --test test.csv"],
)
def split(**options: Any) -> Shown:
    """Split rows into a training part and a test part."""
    return sqlclf.split(**options)


@command(
    ROWS,
    [option("by_value", str, "Show the target's entropy for each value of this column.", metavar="COLUMN")],
    shared.TARGET,
    shared.FEATURES,
    shared.SEEDED,
    JSON,
    PLACE,
    examples=["customers.parquet --target churn", "weather.csv --target play --by-value outlook"],
)
def rank(**options: Any) -> Shown:
    """Rank columns by what they tell about the target."""
    return sqlclf.rank(**options)


@command(
    MODEL,
    [option("rules", bool, "Print a tree as if-then rules."), option("dot", bool, "Print a tree for Graphviz.")],
    JSON,
    PLACE,
    examples=["--model churn --rules", "--dot | dot -Tsvg > tree.svg"],
)
def show(rules: bool, dot: bool, **options: Any) -> Shown:
    """Print a model as people read it."""
    return _load(options).show(rules=rules, dot=dot)


@command(
    ROWS,
    shared.ROW,
    MODEL,
    [option("limit", int, "How many of the first rows to explain. Default 10.")],
    JSON,
    PLACE,
    examples=["new.csv --limit 3", "--row outlook=sunny --row windy=true"],
)
def explain(**options: Any) -> Shown:
    """Say why each row got its prediction."""
    return _load(options).explain(**options)


@command(
    MODEL,
    [
        option("relation", str, "The table or view to score. Default: input.", "--from", metavar="NAME"),
        option("dialect", str, "duckdb, postgres or spark. Default: that of --db."),
        option("view", str, "Wrap the query as a view.", metavar="NAME"),
        option("dbt", bool, "Write a dbt model; --from is then a model or a source.table."),
    ],
    shared.OUTPUT,
    PLACE,
    examples=["--model churn --dialect postgres --from analytics.leads > score.sql", "--dbt --from stg_leads"],
)
def export(**options: Any) -> str:
    """Print the scoring query, which runs without sqlclf."""
    model = _load(options)
    unused = {"progress", *(parameter.name for parameter in PLACE)} - {"include_rows"}
    return model.to_sql(**{name: value for name, value in options.items() if name not in unused}).rstrip()


@command(
    ROWS,
    MODEL,
    [
        option("out", str, "The page to write. Default: report.html.", metavar="FILE"),
        option("plot", list[str], "Two numeric features for the decision boundary.", metavar="COLUMN"),
    ],
    JSON,
    PLACE,
    examples=["holdout.csv --model churn --out report.html", "holdout.csv --plot age,income"],
)
def report(out: str = "report.html", **options: Any) -> Shown:
    """Draw a model, and how it does on labelled rows, in one HTML page."""
    _load(options).report(out=out, **options)
    return _wrote(out, file=out)


@command(JSON, PLACE, examples=["", "--store postgresql://analyst@warehouse/shop"])
def models(**options: Any) -> Shown:
    """List the stored versions."""
    return sqlclf.models(**options)


@command([argument("model", "A version, such as churn@2.", required=True)], JSON, PLACE, examples=["churn@2"])
def use(**options: Any) -> Shown:
    """Make a version the current one."""
    return sqlclf.use(**options)


@command(
    [argument("model", "A version, such as churn@2, or a name with --all.", required=True)],
    [option("all", bool, "Remove every version of the name.")],
    JSON,
    PLACE,
    examples=["churn@2", "churn --all"],
)
def drop(**options: Any) -> Shown:
    """Remove a version, or all of a model's."""
    return sqlclf.drop(**options)


@command(
    [argument("algo", "Show this one only, with the values that each setting allows.")], JSON, examples=["", "tree"]
)
def algos(**options: Any) -> Shown:
    """List each algorithm's settings and defaults."""
    return sqlclf.algos(**options)
