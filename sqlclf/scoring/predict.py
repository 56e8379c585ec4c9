"""The query of `predict`: input columns, then the new ones. It is the same over a live source and in an export."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlclf.algorithms.base import Locate
from sqlclf.errors import DataError, UsageError, listed
from sqlclf.features.roles import Names, resolve
from sqlclf.fitted import Fitted
from sqlclf.render import Dialect, Sql, alias
from sqlclf.scoring.drift import report_drift
from sqlclf.scoring.steps import Rows, locate_in, read_as_trained, steps
from sqlclf.sources import Source

WHOLE_ROW, INPUT_ALIAS = "sqlclf_row", Sql("sqlclf_input")


@dataclass(frozen=True)
class Output:
    """Which columns the result has, and how the class is chosen."""

    keep: Names = None
    proba: bool = False
    log_odds: bool = False
    prefix: str = ""
    threshold: float | None = None


def with_threshold(fitted: Fitted, threshold: float | None) -> Fitted:
    """The model deciding by this threshold, in place of any that it stored and of its costs."""
    if threshold is None:
        return fitted
    if not 0 <= threshold <= 1:
        raise UsageError(f"--threshold is a probability, from 0 to 1, not {threshold}.")
    if fitted.positive is None:
        raise UsageError("--threshold needs a model of two classes. For more, use --cost.")
    return replace(fitted, threshold=float(threshold))


def added_columns(fitted: Fitted, sql: Dialect, output: Output) -> dict[str, Sql]:
    if output.log_odds and fitted.positive is None:
        raise UsageError("--log-odds needs a model of two classes.")
    if fitted.target.regress:
        if output.proba:
            raise UsageError("--proba needs a classifier; this model predicts a number.")
        return {output.prefix + "prediction": Sql("value")}
    type = fitted.target.type
    labels = [label if type == "TEXT" else sql.cast(label, type) for label in fitted.labels]
    added = {"prediction": sql.element(sql.array(labels), Sql("choice")), "confidence": Sql("confidence")}
    taken: set[str] = set()
    for label in fitted.classes:
        # Engines ignore letter case in names, and PostgreSQL cuts them short.
        stem = f"p_{label.label}".encode()[: sql.longest_name - 5 - len(output.prefix.encode())].decode(errors="ignore")
        name = next(
            name for n in range(1, len(taken) + 2) if (name := stem if n == 1 else f"{stem}_{n}").lower() not in taken
        )
        taken.add(name.lower())
        if output.proba or label.id == fitted.positive:
            added[name] = alias("p", label.id)
    if output.log_odds:
        added["log_odds"] = Sql("log_odds")
    return {output.prefix + name: value for name, value in added.items()}


def live_query(source: Source, fitted: Fitted, output: Output, stamps: Mapping[str, Sql]) -> Sql:
    """Over a source that can be looked at first. `stamps` are more columns to add."""
    sql = source.engine.sql
    added = added_columns(fitted, sql, output) | {output.prefix + name: value for name, value in stamps.items()}
    names = [field.name for field in source.fields] if output.keep is None else resolve(source, output.keep)
    _refuse_clash(names, added, source.label)
    if output.keep is None and not source.engine.is_local:  # as one value: PostgreSQL limits a select list
        carry, kept = _whole_row(sql)
    else:
        carry, kept = carry_by_name(source, names)
    rows = Rows.of(read_as_trained(source, fitted, carry), fitted, [Sql(column) for column in carry])
    report_drift(source.engine, fitted, rows)
    clause = steps(with_threshold(fitted, output.threshold), sql, rows, locate_in(source.engine))
    return sql.render("scoring/predict", steps=clause, kept=kept, added=added)


def standalone_query(fitted: Fitted, sql: Dialect, relation: Sql, output: Output, locate: Locate | None = None) -> Sql:
    """Over a relation known only by name."""
    added = added_columns(fitted, sql, output)
    types = {column.name: column.type for column in fitted.columns}
    columns = {f.column: (f.column, "BOOLEAN" if types[f.column] == "BOOLEAN" else None) for f in fitted.features}
    if (names := kept_names(fitted, output)) is None:
        _refuse_clash(list(columns), added, "The model's input")
        carry, kept = _whole_row(sql)
    else:
        _refuse_clash(names, added, "--keep")
        carry, kept = _named(sql, names)
    guarded = list(added) if output.keep is None else []
    query = sql.render("scoring/input", relation=relation, carry=carry, names=list(columns), added=guarded)
    rows = Rows(query, [Sql(column) for column in carry], columns)
    clause = steps(with_threshold(fitted, output.threshold), sql, rows, locate)
    return sql.tidy(sql.render("scoring/predict", steps=clause, kept=kept, added=added))


def kept_names(fitted: Fitted, output: Output) -> list[str] | None:
    """Of a relation known only by name. One string may list several with commas, unless it names a training column."""
    if output.keep is None:
        return None
    items, known = [output.keep] if isinstance(output.keep, str) else output.keep, {c.name for c in fitted.columns}
    return [name.strip() for item in items for name in ([item] if item in known else item.split(",")) if name]


def _whole_row(sql: Dialect) -> tuple[dict[str, Sql], list[Sql]]:
    return {WHOLE_ROW: sql.pack(INPUT_ALIAS)}, [sql.unpack(Sql(WHOLE_ROW))]


def carry_by_name(source: Source, names: list[str]) -> tuple[dict[str, Sql], list[Sql]]:
    return _named(source.engine.sql, names, as_written=source.separator is not None)


def _named(sql: Dialect, names: list[str], as_written: bool = False) -> tuple[dict[str, Sql], list[Sql]]:
    """What to carry through the steps, and what to select at the end. An empty cell of a text file is NULL."""
    carry = {f"sqlclf_k{at}": sql.identifier(name) for at, name in enumerate(names)}
    pattern = "nullif({}, '') AS {}" if as_written else "{} AS {}"
    kept = [sql.format(pattern, Sql(column), name) for column, name in carry.items()]
    return carry or {"sqlclf_k0": Sql("0")}, kept


def _refuse_clash(names: list[str], added: Mapping[str, Sql], owner: str) -> None:
    new = {name.lower() for name in added}
    if clashes := [name for name in names if name.lower() in new]:
        raise DataError(
            f"{owner} already has {listed(clashes)}, which the result would add again. "
            "Name the new columns apart with --prefix new_, or choose the input's with --keep."
        )
