"""The options that several commands share. Each becomes the library's keyword of the same name."""

from inspect import Parameter
from typing import Annotated, Any

import typer


def option(
    name: str, type: Any, help: str, *flags: str, default: Any = None, panel: str = "", **more: Any
) -> Parameter:
    flags = flags or ("--" + name.replace("_", "-"),)
    more["metavar"] = more.get("metavar") or {bool: " ", int: "N", float: "NUMBER"}.get(type, "TEXT")
    declared = typer.Option(*flags, help=help, rich_help_panel=panel or None, show_default=False, **more)
    default = False if type is bool and default is None else default
    hint = type if type is bool or default is Parameter.empty else type | None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, declared])


def argument(name: str, help: str, required: bool = False) -> Parameter:
    declared = typer.Argument(help=help, show_default=False)
    hint, default = (str, Parameter.empty) if required else (str | None, None)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, declared])


def _panel(title: str, metavar: str | None = None) -> Any:
    return lambda *given, **more: option(*given, panel=title, **{"metavar": metavar, **more})


_file, _column, _place = _panel("Text files and workbooks"), _panel("Columns", "COLUMN"), _panel("Database")

ROWS = [
    argument("source", "A Parquet, CSV, JSON Lines or Excel file, a glob, a folder, or - for standard input."),
    option("table", str, "Read a table or view of --db.", metavar="NAME"),
    option("query", str, "Read a query's rows.", metavar="SQL"),
    _file("encoding", str, "Such as cp1252. Default: detected."),
    _file("separator", str, "One character, or tab. Default: detected."),
    _file("no_header", bool, "The first row is data; columns are column1, column2, …"),
    _file("sheet", str, "The workbook's sheet. Default: the first."),
    _file("na", list[str], "Text that means missing; repeatable. Replaces NA, ?, null, …"),
    _file("decimal", str, "The decimal mark, . or , where 1.234 is ambiguous."),
    _file("date_order", str, "dmy or mdy, where 1/2/2024 is ambiguous."),
]
ROW = [option("row", list[str], "One value of a typed row; repeatable.", metavar="COLUMN=VALUE")]
TARGET = [
    _column("target", str, "The column to predict."),
    _column("target_sql", str, "A target by expression, such as 'arr_delay > 15'.", metavar="SQL"),
]
WEIGHT = [_column("weight", str, "Row weights.")]
FEATURES = [
    _column("features", list[str], "Use only these; repeatable, or with commas."),
    _column("exclude", list[str], "Leave these out."),
    _column("categorical", list[str], "Read these as categories."),
    _column("numeric", list[str], "Read these as numbers; a date becomes elapsed time."),
    *WEIGHT,
]
SEEDED = [
    _column("key", str, "A unique column that fixes folds and samples in any row order."),
    option("seed", int, "The seed of folds and samples. Default 0."),
]
SPLITTING = [
    option("regress", bool, "The target is a number (tree, forest, knn).", panel="Columns"),
    _column("group", str, "Keep each group's rows on one side of a split."),
    _column("time", str, "Train on earlier rows, validate on later ones."),
    option(
        "stratify",
        bool,
        "Keep class shares alike across a split (the default).",
        "--stratify/--no-stratify",
        default=True,
    ),
    *SEEDED,
]
THRESHOLD = [option("threshold", float, "Predict the positive class from this probability up.")]
COST = [option("cost", str, "A CSV of actual,predicted,cost.", metavar="FILE")]
BETA = [option("beta", float, "The weight of recall in the F score. Default 1.")]
TRAINING = [
    option("set", list[str], "A setting of the algorithm; repeatable. See `sqlclf algos`.", metavar="NAME=VALUE"),
    option("holdout", float, "Set this share of the rows aside, and report the model on them.", metavar="SHARE"),
    option("positive", str, "The positive class of two. Default: true, yes or 1, else the rarer.", metavar="LABEL"),
    *COST,
    *THRESHOLD,
    option("use", bool, "Make the new version the current one (the default).", "--use/--no-use", default=True),
    *TARGET,
    *FEATURES,
    _column("text", list[str], "Read these as words (nb, logistic, svm)."),
    *SPLITTING,
]
MODEL = [option("model", str, "A name, or a version such as churn@2. Default: the store's only model.", metavar="NAME")]
OUTPUT = [
    option("proba", bool, "Add p_<label> for every class."),
    option("log_odds", bool, "Add the log-odds of the positive class."),
    option("keep", list[str], "The input columns to keep; '' for none. Default: all.", metavar="COLUMN"),
    option("prefix", str, "Put this before the names of the new columns."),
    *THRESHOLD,
]
JSON = [option("json", bool, "Print the result as one JSON object.")]
PLACE = [
    _place("db", str, "Where the SQL runs: a DuckDB file, postgresql://… or sc://…", envvar="SQLCLF_DB"),
    _place("store", str, "Where models are kept. Default: --db, else ./models.duckdb.", envvar="SQLCLF_STORE"),
    _place("schema", str, "The schema for models. Default sqlclf.", envvar="SQLCLF_SCHEMA"),
    _place("threads", int, "The most threads to use."),
    _place("memory_limit", str, "Such as 2GB. DuckDB spills to disk past it."),
    _place("include_rows", bool, "Let a kNN model's training rows leave their server, or enter an export."),
    _place("show_sql", bool, "Print each statement and its time on standard error."),
]
