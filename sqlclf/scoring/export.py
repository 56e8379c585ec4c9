"""Scoring SQL that runs without sqlclf: a SELECT, a view, a dbt model, or the body of DuckDB's macro."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from sqlclf.algorithms import algorithm_of
from sqlclf.engines import Engine
from sqlclf.engines.row_table import RowTable
from sqlclf.errors import DataError, UsageError
from sqlclf.fitted import Fitted
from sqlclf.render import Dialect, Sql, comment, dialect, keep_from_jinja
from sqlclf.scoring.predict import Output, added_columns, kept_names, standalone_query

DBT_RELATION = Sql("\0")  # no literal or comment can hold this, so it marks the place for dbt's own Jinja
ONE_ROW = Sql("(SELECT sqlclf_source.*)")
DBT_CALL = re.compile(r"""(ref|source)\((\s*(['"])[\w .-]+\3\s*,?)+\)""")
MOST_EXPORTED_INLINE, MOST_MACRO_INLINE = 100_000, 1_000_000  # numbers of a kNN model's rows


@dataclass(frozen=True)
class Form:
    relation: str
    dialect: str
    view: str | None
    dbt: bool
    include_rows: bool


def export(fitted: Fitted, form: Form, output: Output) -> str:
    sql = dialect(form.dialect)
    if form.view and form.dbt:
        raise UsageError("Give --view or --dbt, not both: dbt's own configuration makes the view.")
    setup: list[Sql] = []
    relation = DBT_RELATION if form.dbt else sql.table(form.relation)
    query = standalone_query(fitted, sql, relation, output, lambda rows: _place_rows(rows, fitted, form, setup))
    header = comment(
        f"sqlclf model {fitted.reference} ({fitted.algo}), predicting {fitted.target.name}, for {sql.name}"
    )
    if form.dbt:
        body = keep_from_jinja(f"{header}\n{query}").replace(DBT_RELATION, _dbt_relation(form.relation))
        return f"{sql.dbt_config()}\n{body}\n".lstrip()
    if form.view:
        joins_a_table = algorithm_of(fitted).keeps_rows or fitted.of_kind("text")
        of_row = None if joins_a_table else partial(standalone_query, fitted, sql, ONE_ROW, replace(output, keep=[]))
        values = {"relation": relation, "query": query, "kept": kept_names(fitted, output), "of_row": of_row}
        query = sql.render("scoring/view", view=sql.table(form.view), **values)
    return "\n".join(filter(None, [header, sql.export_advice(), *setup, f"{query};\n"]))


def _place_rows(rows: RowTable, fitted: Fitted, form: Form, setup: list[Sql]) -> Sql:
    """A kNN model's rows as a relation of the export. Adds to `setup` the statements that must run first."""
    sql, is_small = dialect(form.dialect), _numbers(rows, fitted) <= MOST_EXPORTED_INLINE
    if form.dbt and rows.stored_as and not (form.include_rows and is_small):
        return sql.path(*rows.stored_as)
    if not form.include_rows:
        raise DataError("A kNN model is its training rows, which the export would hold. Allow it with --include-rows.")
    if is_small:
        return Sql(f"({sql.join(_selects(rows, sql, MOST_EXPORTED_INLINE), ' UNION ALL ')})")
    if form.dbt:
        raise DataError("This model is too large to inline. Save it in the warehouse, and dbt will read its table.")
    table = sql.identifier(f"sqlclf_{rows.stored_as[1] if rows.stored_as else 'rows'}")
    first, *others = _selects(rows, sql, MOST_EXPORTED_INLINE)
    setup.append(sql.format("DROP TABLE IF EXISTS {};", table))
    setup.append(sql.format("CREATE TABLE {} {} AS\n{};", table, sql.storage(), first))
    setup += [sql.format("INSERT INTO {}\n{};", table, select) for select in others]
    return table


def _dbt_relation(text: str) -> str:
    """`--from` as dbt names it: a ref() or source() as written, `a.b` as a source, and any other name as a ref."""
    text = text.strip("{} ")
    if not DBT_CALL.fullmatch(text):
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)?", text):
            raise UsageError(
                f"With --dbt, --from is a model, a source.table, or a ref() or source() call, not {text!r}."
            )
        text = f"{'source' if '.' in text else 'ref'}({', '.join(map(repr, text.split('.')))})"
    return "{{ " + text + " }}"


def _numbers(rows: RowTable, fitted: Fitted) -> int:
    return rows.count * (len(fitted.features) + 4)


def _selects(rows: RowTable, sql: Dialect, numbers: int) -> Iterator[Sql]:
    """Queries that spell the rows out, each with about so many numbers."""
    with rows.opened(include_rows=True) as (home, relation):
        for batch in home.batches(home.sql.format("SELECT * FROM {}", relation)):
            size = max(1, numbers // batch.num_columns)
            for start in range(0, batch.num_rows, size):
                yield sql.render("knn/inline", columns=batch.slice(start, size).to_pydict())


class Macro(NamedTuple):
    body: Sql
    reads_store: bool  # whether it takes the store's alias, to find rows too many to inline


def macro_of(fitted: Fitted, engine: Engine) -> Macro:
    """The model is inlined: a table's name inside a macro would be looked up in the caller's database."""
    sql, output = engine.sql, Output()
    new = {name.lower() for name in added_columns(fitted, sql, output)}
    if any(column.name.lower() in new for column in fitted.columns):
        output = Output(prefix="sqlclf_")
        engine.note("The training rows have a column named like the macro's own, so those start with sqlclf_.")

    def can_inline(rows: RowTable) -> bool:
        return _numbers(rows, fitted) <= MOST_MACRO_INLINE and rows.file is not None

    def locate(rows: RowTable) -> Sql:
        if can_inline(rows):
            return Sql(f"({sql.join(_selects(rows, sql, MOST_MACRO_INLINE), ' UNION ALL ')})")
        assert rows.stored_as
        table = str(sql.path(*rows.stored_as))
        return sql.render(
            "knn/stored", table=table, facts=table.removesuffix('rows"') + 'facts"', mark=fitted.facts["mark"]
        )

    body = standalone_query(fitted, sql, Sql("query_table(sqlclf_source)"), output, locate)
    return Macro(body, any(isinstance(rows, RowTable) and not can_inline(rows) for rows in fitted.parameters.values()))
