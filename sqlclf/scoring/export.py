"""Scoring SQL that runs without sqlclf: a SELECT, a view, a dbt model, or the body of DuckDB's macro."""

import re

from sqlclf.engines import Engine
from sqlclf.errors import UsageError
from sqlclf.fitted import Fitted
from sqlclf.render import Sql, comment, dialect, keep_from_jinja
from sqlclf.scoring.predict import Output, added_columns, standalone_query

DBT_RELATION = Sql("\0")  # no literal or comment can hold this, so it marks the place for dbt's own Jinja
DBT_CALL = re.compile(r"""(ref|source)\((\s*(['"])[\w .-]+\3\s*,?)+\)""")


def export(fitted: Fitted, relation: str, dialect_name: str, output: Output, view: str | None, dbt: bool, include_rows: bool, schema: str) -> str:
    sql = dialect(dialect_name)
    if view and dbt:
        raise UsageError("Give --view or --dbt, not both: dbt's own configuration makes the view.")
    query = standalone_query(fitted, sql, DBT_RELATION if dbt else sql.table(relation), output)
    header = comment(f"sqlclf model {fitted.reference} ({fitted.algo}), predicting {fitted.target.name}")
    if dbt:
        body = keep_from_jinja(f"{header}\n{query}").replace(DBT_RELATION, _dbt_relation(relation))
        return f"{sql.dbt_config()}\n{body}\n".lstrip()
    create = f"CREATE OR REPLACE VIEW {sql.table(view)} AS\n" if view else ""
    return "\n".join(filter(None, [header, sql.export_advice(), f"{create}{query};\n"]))


def _dbt_relation(text: str) -> str:
    """`--from` as dbt names it: a ref() or source() as written, `a.b` as a source, and any other name as a ref."""
    text = text.strip("{} ")
    if not DBT_CALL.fullmatch(text):
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)?", text):
            raise UsageError(f"With --dbt, --from is a model, a source.table, or a ref() or source() call, not {text!r}.")
        text = f"{'source' if '.' in text else 'ref'}({', '.join(map(repr, text.split('.')))})"
    return "{{ " + text + " }}"


def macro_body(fitted: Fitted, engine: Engine) -> Sql:
    """The model is inlined: a table's name inside a macro would be looked up in the caller's database."""
    output = Output()
    new = {name.lower() for name in added_columns(fitted, engine.sql, output)}
    if any(column.name.lower() in new for column in fitted.columns):
        output = Output(prefix="sqlclf_")
        engine.note("The training rows have a column named like the macro's own, so those start with sqlclf_.")
    return standalone_query(fitted, engine.sql, Sql("query_table(sqlclf_source)"), output)
