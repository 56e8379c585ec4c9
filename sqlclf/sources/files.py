"""A path, glob or folder as a source of the embedded engine."""

import glob
import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from sqlclf.engines import Engine
from sqlclf.engines.duckdb import DuckDB
from sqlclf.errors import DataError, UsageError, listed, suggest
from sqlclf.render import Sql
from sqlclf.sources.delimited import open_delimited
from sqlclf.sources.source import Input, Source, folded

FORMATS = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".data"], "text"),
}
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
Partitions = dict[str, str | None]


def open_files(engine: Engine, location: str, options: Input) -> Source:
    assert isinstance(engine, DuckDB)
    try:
        files = _find(engine, location)
        formats = {_format(path) for path in files}
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or location}: {error.strerror}.") from None
    if len(formats) > 1:
        raise DataError(f"{location} holds files of several kinds ({listed(sorted(formats))}). Choose one by a glob.")
    label = "Standard input" if location == "-" else location
    if formats <= {"text", "workbook"}:
        return open_delimited(engine, files, label, options, workbooks="workbook" in formats)
    return _open_typed(engine, files, label, options, formats.pop())


def _find(engine: DuckDB, location: str) -> dict[Path, Partitions]:
    """The files in name order, each with the Hive partitions of the folders below the given one."""
    path = Path(location).expanduser()
    if location == "-" or path.is_fifo() or path.is_char_device():
        copy = engine.scratch_file(".input")
        with copy.open("wb") as target:
            shutil.copyfileobj(sys.stdin.buffer if location == "-" else path.open("rb"), target)
        return {copy: {}}
    if path.is_file():
        return {path.absolute(): {}}
    if "://" in location:
        raise DataError("A source is a path on this machine. For a URL, use --query with DuckDB's read_parquet('…').")
    if path.is_dir():
        root = path
        visible = (file for file in path.rglob("*") if not re.search(r"(^|/)[._~]", file.relative_to(path).as_posix()))
        found = [file for file in visible if _suffix(file) in FORMATS]
        found = [file for file in found if file.suffix != ".txt"] or found  # such as a README.txt
    else:
        root = next(folder for folder in path.parents if not glob.has_magic(str(folder)))
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207 - may be absolute
    files = {file.absolute(): _partitions(file.parent.relative_to(root)) for file in sorted(found) if file.is_file()}
    if files:
        return files
    if path.is_dir() or glob.has_magic(location):
        raise DataError(f"There are no Parquet, CSV, JSON or workbook files at {location}.")
    beside = [str(path.parent / name) for name in os.listdir(path.parent)] if path.parent.is_dir() else []  # noqa: PTH208
    hint = suggest(location, beside)
    raise DataError(f"There is no file {location}.{hint if 'Did you mean' in hint else ''}")


def _partitions(folder: Path) -> Partitions:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part[1:])
    return {unquote(key): None if value in (HIVE_NULL, "NULL") else unquote(value) for key, value in pairs}


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _format(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(12)
    if start[8:] == b"DUCK":
        raise UsageError(f"{path.name} is a DuckDB database. Give it as --db, with --table.")
    if start.startswith(b"PAR1"):
        return "parquet"
    return FORMATS.get(_suffix(path), "json" if start.startswith(b'{"') else "text")


def _open_typed(engine: DuckDB, files: dict[Path, Partitions], label: str, options: Input, format: str) -> Source:
    def reader(keys: list[str]) -> Sql:
        partitions = {}
        for key in keys:
            values = [found.get(key) for found in files.values()]
            whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", value) for value in values if value is not None)
            partitions[key] = ("BIGINT" if whole else "TEXT", values)
        names = [str(path) for path in files]
        paths = [glob.escape(name) for name in names]
        return engine.sql.render("files/typed_files", format=format, paths=paths, files=names, partitions=partitions)

    relation = reader([])
    if format == "json":  # finding its types takes a pass, which each query would repeat
        with engine.aside():
            relation = engine.stage_on_disk(engine.sql.format("SELECT * FROM {}", reader(_keys(files))))
    source = Source(engine, relation, engine.fields(relation), label, options, paths=list(files))
    if keys := [key for key in _keys(files) if not source.find(key)]:  # a file's own column wins
        return replace(source, relation=reader(keys), fields=engine.fields(reader(keys)))
    if format == "json":
        return _mixed_as_text(source, [name for name, type in engine.native_types(relation).items() if type == "JSON"])
    has_position = len(files) == 1 and folded("file_row_number") not in {folded(f.name) for f in source.fields}
    return replace(source, position=Sql("file_row_number") if has_position else None)


def _keys(files: dict[Path, Partitions]) -> list[str]:
    return list(dict.fromkeys(key for partitions in files.values() for key in partitions))


def _mixed_as_text(source: Source, mixed: list[str]) -> Source:
    """A JSON field that holds both numbers and strings, such as 3 and "NA", is typed as a CSV column is."""
    sql = source.engine.sql
    columns = {
        name: sql.format("({} ->> '$')" if name in mixed else "{}", sql.identifier(name)) for name, _ in source.fields
    }
    return replace(source.over(source.select(columns)), written=frozenset(mixed))
