"""Writes a query's rows to a file or a table. An output appears whole or not at all, and is never the input."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlclf.errors import DataError, UsageError, listed
from sqlclf.leftovers import claim
from sqlclf.render import Sql
from sqlclf.sources.source import Source, folded

FILE_OPTIONS = {
    ".parquet": {"FORMAT": "parquet"},
    ".csv": {"FORMAT": "csv"},
    ".tsv": {"FORMAT": "csv", "DELIMITER": "\t"},
    ".jsonl": {"FORMAT": "json"},
    ".ndjson": {"FORMAT": "json"},
    ".json": {"FORMAT": "json", "ARRAY": "true"},
}


def file_options(path: Path) -> dict[str, str]:
    name = path.name.lower()
    options = FILE_OPTIONS.get(Path(name.removesuffix(".gz")).suffix)
    if options is None or name.endswith(".parquet.gz"):
        raise UsageError(f"Cannot tell the format of {path}. End its name with one of {', '.join(FILE_OPTIONS)}.")
    return options | ({"COMPRESSION": "gzip"} if name.endswith(".gz") else {})


@contextmanager
def replacing(path: Path, source: Source | None = None) -> Iterator[Path]:
    """A draft beside the path, which takes its place only if the block succeeds."""
    if source and path.exists() and any(os.path.samestat(path.stat(), read) for read in _files_read(source)):
        raise DataError(f"{path} is the input, and would be overwritten. Name another file.")
    if not path.parent.is_dir():
        raise DataError(f"Cannot write {path}: there is no folder {path.parent}.")
    path = path.resolve()  # write through a link, not over it
    draft = claim(path.parent, ".sqlclf-")
    try:
        yield draft
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _files_read(source: Source) -> Iterator[os.stat_result]:
    """The source's own files, those that its SQL names, and whatever standard input is."""
    given = source.options.source
    query = given.sql_query() if hasattr(given, "sql_query") else source.options.query or ""
    names = ["".join(found) for found in re.findall(r"'([^']+)'|\"([^\"]+)\"", query)] + query.split()
    paths = [*map(str, source.paths), *names, *(match for name in names if "." in name for match in glob.glob(name))]  # noqa: PTH207
    for path in [*paths, *([0] if isinstance(given, str) and given == "-" else [])]:
        with suppress(OSError, ValueError):
            yield os.stat(path)  # noqa: PTH116 - it takes a descriptor too


def write_table(source: Source, query: Sql, name: str, append: bool = False, replace: bool = False) -> int:
    """Returns the number of rows written."""
    engine, sql = source.engine, source.engine.sql
    if append and replace:
        raise UsageError("Give --append or --replace, not both.")
    if not engine.lasts:
        raise UsageError("A table needs a database that lasts. Name one with --db, or write a file.")
    try:
        table, exists = engine.find_table(name), True
    except DataError:
        table, exists = sql.table(name), False
    with engine.transaction():
        if not exists:
            engine.create_table(table, query)
            return engine.fetch(sql.format("SELECT count(*) FROM {}", table))[0][0]
        # A query may read the table that it appends to, to skip the rows already there.
        if not (append and source.options.query) and engine.reads(source.relation) & engine.reads(table):
            raise DataError(f"Table {name} is the input, or part of it. Write to another table.")
        if not append and not replace:
            raise DataError(f"Table {name} exists. Pass --append or --replace, or name another.")
        rows = engine.stage(query)
        count = engine.fetch(sql.format("SELECT count(*) FROM {}", rows))[0][0]
        if replace:
            if not count:
                raise DataError(f"{source.label} has no rows, so {name} was left as it is.")
            engine.replace_rows(table, rows)
            return count
        names = [field.name for field in engine.fields(rows)]
        present = {folded(field.name) for field in engine.fields(table)}
        if absent := [column for column in names if folded(column) not in present]:
            raise DataError(
                f"Table {name} has no column {listed(absent)}. Choose columns with --keep, or --replace it."
            )
        engine.execute(sql.render("outputs/append", table=table, rows=rows, names=names))
        return count
