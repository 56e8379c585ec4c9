"""Where rows come from and go to: files, tables, queries and frames."""

import os
from dataclasses import replace

from sqlclf import limits
from sqlclf.engines import Engine
from sqlclf.errors import DataError
from sqlclf.render import Sql
from sqlclf.sources.source import Input, Source

__all__ = ["Input", "Source", "open_source"]


def open_source(engine: Engine, options: Input) -> Source:
    source = _open(engine, options)
    if len(source.fields) > limits.COLUMNS:
        raise DataError(
            f"{source.label} has {len(source.fields):,} columns, and the limit is {limits.COLUMNS:,}. "
            "Select the ones you need with --query."
        )
    return source


def _open(engine: Engine, options: Input) -> Source:
    def over(relation: Sql, label: str) -> Source:
        return Source(engine, relation, engine.fields(relation), label, options)

    if options.table is not None:
        return over(engine.find_table(options.table), f"Table {options.table}")
    if options.query is not None:
        query = options.query.strip().rstrip("; \t\n")
        return replace(over(Sql(f"(\n{query}\n)"), "The query"), read_once=True)
    if options.row is not None:
        cells = [None if value is None else str(value) for value in options.row.values()]
        row = over(engine.upload([(name, "TEXT") for name in options.row], [cells]), "The row")
        return replace(row, written=frozenset(options.row))
    if not isinstance(options.source, (str, os.PathLike)):
        from sqlclf.sources.frames import register

        return over(register(engine, options.source), "The frame")
    path = os.fspath(options.source)
    if not engine.is_local:
        return over(engine.read_parquet(path), path)
    from sqlclf.sources.files import open_files

    return open_files(engine, path, options)
