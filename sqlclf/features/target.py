"""The label and weight of each row, for training and for evaluation."""

import re
from collections.abc import Sequence

from sqlclf.errors import DataError
from sqlclf.features.columns import Target, read, without_markers
from sqlclf.render import Sql
from sqlclf.sources import Source
from sqlclf.sources.spelling import Need

LABEL, WEIGHT, PART = Sql("sqlclf_label"), Sql("sqlclf_weight"), Sql("sqlclf_part")
COMPUTED = "sqlclf_target"


def columns_read(source: Source, expression: str) -> list[str]:
    """The columns that a target's SQL mentions."""
    tokens = re.findall(r"""'(?:[^']|'')*'|"((?:[^"]|"")+)"|`([^`]+)`|([^\W\d]\w*)\b(?!\s*\()""", expression)
    found = (source.find(quoted.replace('""', '"') or ticked or word) for quoted, ticked, word in tokens)
    return list(dict.fromkeys(field.name for field in found if field))


def target_needs(source: Source, name: str | None, expression: str | None, as_number: bool) -> list[Need]:
    if expression is None:
        return [Need(source.field(str(name)).name, "number" if as_number else "category")]
    if not (inputs := columns_read(source, expression)):
        raise DataError(f"The target {expression!r} reads no column of {source.label}. Check its names.")
    return [Need(name, "any") for name in inputs]


def compute_target(source: Source, expression: str) -> tuple[Source, str]:
    """The source with the expression as a column, and that column's type."""
    sql, inputs = source.engine.sql, columns_read(source, expression)
    guarded = {}
    for name, type in map(source.field, inputs):
        may_be_nan = type in ("DOUBLE", "REAL")  # and NaN > 15 is true
        value = read(sql, name, "number", None) if may_be_nan else sql.identifier(name)
        if source.field(name).kind == "number" or type == "TEXT":
            value = without_markers(sql, value, source.field(name).kind, source.options.na)
        guarded[name] = value
    source = source.extend(guarded, drop=inputs)
    source = source.extend({COMPUTED: Sql(f"({expression}\n)")})
    return source, source.engine.fields(source.relation)[-1].type


def with_label(source: Source, target: Target, type: str, weight: str | None) -> Source:
    """With LABEL, from a target column of the given type, and WEIGHT."""
    sql = source.engine.sql
    name = COMPUTED if target.expression else source.field(target.name).name
    columns = {
        str(LABEL): without_markers(sql, read(sql, name, target.reading, type), target.reading, source.options.na)
    }
    if weight:
        field = source.field(weight)
        columns[WEIGHT] = read(sql, field.name, "number", field.type)
    return source.extend(columns)


def is_usable(source: Source, target: Target, weighted: bool) -> Sql:
    sql = source.engine.sql
    tests: Sequence[Sql] = [sql.format("{} <> ''" if target.reading == "text" else "{} IS NOT NULL", LABEL)]
    return sql.join([*tests, sql.format("{} > 0", WEIGHT)] if weighted else tests, " AND ")
