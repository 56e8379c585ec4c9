"""DuckDB: in memory, a database file, or the caller's connection."""

from __future__ import annotations

import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from sqlclf.engines.base import QUICK_PARQUET, Engine, Field, Tuning, first_line
from sqlclf.errors import DatabaseError, DataError, SqlclfError, UsageError
from sqlclf.leftovers import scratch_folder
from sqlclf.render import Sql, dialect

if TYPE_CHECKING:
    import pyarrow as pa

LOCK_WAIT_SECONDS = 10
BATCH_ROWS, SMALL_ROW_GROUP = 100_000, 20_480
SAME_TYPES = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE", "BOOLEAN", "DATE"}
NEAREST_TYPES = {
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "HUGEINT": "DECIMAL(38,0)",
    "UHUGEINT": "DECIMAL(38,0)",
    "FLOAT": "REAL",
}


class QuotedLineBreak(DataError):
    """A CSV cell spans lines, which only the single-threaded reader can follow."""


def portable_type(native: str) -> str:
    if native.endswith("]") or native.startswith(("STRUCT", "MAP", "UNION", "BLOB", "VARIANT", "GEOMETRY", "TUPLE")):
        return "NESTED"
    if native in SAME_TYPES or native.startswith("DECIMAL"):
        return native
    return "TIMESTAMP" if native.startswith("TIMESTAMP") else NEAREST_TYPES.get(native, "TEXT")


class DuckDB(Engine):
    title = "DuckDB"
    is_local = True
    sql = dialect("duckdb")

    def __init__(self, target: Path | duckdb.DuckDBPyConnection | None, tuning: Tuning, write: bool = False) -> None:
        super().__init__(target, tuning, write)
        self._views: list[Sql] = []
        self.lasts = target is not None

    def _open(self) -> None:
        self.folder = scratch_folder()
        self._cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        settings: dict[str, Any] = {
            "preserve_insertion_order": True,
            "parquet_can_have_nan": True,  # pyarrow's statistics hide NaN
            "enable_external_file_cache": False,  # it would grow with the files read
            "threads": self.tuning.threads,
            "memory_limit": self.tuning.memory_limit,
        }
        if isinstance(self.target, duckdb.DuckDBPyConnection):
            self._connection = self.target
        else:
            self._connection = self._open_file(self.target) if self.target else duckdb.connect()
            self._cleanup.callback(self._connection.close)
            settings["enable_progress_bar_print"] = False
            settings["enable_progress_bar"] = bool(self.tuning.progress)
            if not self.lasts:
                settings["temp_directory"] = str(self.folder / "spill")
        for name, value in settings.items():
            if value is not None:
                self._set(name, value, self._cleanup if self.lasts else None)  # others may share the database

    def _open_file(self, path: Path) -> duckdb.DuckDBPyConnection:
        """A writer locks other processes out and a reader locks writers out, so wait a little for the file."""
        deadline, read_only = time.monotonic() + LOCK_WAIT_SECONDS, not self._write
        if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".xlsx"):
            raise UsageError(f"{path} is a data file, not a DuckDB database. Give it as the source.")
        while True:
            try:
                return duckdb.connect(path, read_only=read_only)
            except duckdb.ConnectionException:
                if not read_only:
                    raise
                read_only = False  # this process has the file open for writing: share that
            except duckdb.IOException as error:
                if "lock" not in str(error).replace(str(path), ""):
                    raise
                if time.monotonic() > deadline:
                    holder = re.search(r"\(PID \d+\)", str(error))
                    raise DatabaseError(
                        f"{path} is locked by another process{' ' + holder[0] if holder else ''}. "
                        "Close it there and try again, or use another --store."
                    ) from None
                time.sleep(0.05)

    def _set(self, name: str, value: Any, undo: ExitStack | None) -> None:
        def assign(value: Any) -> None:
            self._connection.execute(self.sql.format("SET {} = {}", Sql(name), value))

        def current() -> Any:
            return self._connection.execute(self.sql.format("SELECT current_setting({})", name)).fetchall()[0][0]

        def restore(before: Any) -> None:
            # A size is reported rounded, so try the default first.
            with suppress(duckdb.Error):
                self._connection.execute(f"RESET {name}")
                if current() != before:
                    assign(before)

        if undo is not None:
            undo.callback(restore, current())
        assign(value)

    @contextmanager
    def with_dense_groups(self) -> Iterator[None]:
        """Group 16-bit keys in an array, without hashing. With many aggregates that array would take long to clear."""
        with ExitStack() as undo:
            self._set("perfect_ht_threshold", 17, undo)
            yield

    def scratch_file(self, suffix: str) -> Path:
        return self.folder / (next(self._names) + suffix)

    def stage_on_disk(self, query: Sql) -> Sql:
        """Like `stage`, but a Parquet file, which takes no memory."""
        path = self.scratch_file(".parquet")
        self.write_file(query, path, QUICK_PARQUET)
        return self.sql.parquet_file(str(path))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Work on files through a second connection, where a failure cannot spoil the caller's transaction."""
        main = self._connection
        if main is not self.target:
            yield
            return
        with main.cursor() as self._connection:
            try:
                yield
            finally:
                self._connection = main

    def register(self, rows: Any) -> Sql:
        """An Arrow table or a relation of this connection, queried where it lies."""
        name = next(self._names)
        with self._errors_explained():
            self._connection.register(name, rows)
        self._views.append(Sql(name))
        self._scratch.append(Sql(name))
        return Sql(name)

    def receive(self, batches: pa.RecordBatchReader) -> Sql:
        stream = self.register(batches)
        table = self.stage(self.sql.format("SELECT * FROM {}", stream))
        self.discard(stream)
        return table

    def fields(self, relation: Sql) -> list[Field]:
        return [Field(name, portable_type(type)) for name, type in self.native_types(relation).items()]

    def native_types(self, relation: Sql) -> dict[str, str]:
        def describe(query: Sql) -> dict[str, str]:
            self._connection.extract_statements(query)  # a syntax error met by sql() would end the transaction
            bound = self._connection.sql(query)
            return dict(zip(bound.columns, map(str, bound.types)))

        return self.run(self.sql.format("SELECT * FROM {} LIMIT 0", relation), describe)

    def tables(self) -> list[tuple[str, str]]:
        return self.rows("store/tables")

    def reads(self, relation: Sql) -> set[str]:
        plan = self.fetch(self.sql.format("EXPLAIN (FORMAT json) SELECT * FROM {}", relation))[0][1]
        return set(re.findall(r'"Table": (.*?),?\n', plan))

    @cached_property
    def _catalog(self) -> str:
        return self._fetch(Sql("SELECT current_database()"))[0][0]

    def own_table(self, name: str) -> Sql:
        return self.sql.path(self._catalog, self.tuning.schema, name)  # in sqlclf.duckdb, two parts are ambiguous

    def create_schema(self) -> None:
        schema = self.sql.path(self._catalog, self.tuning.schema)
        self.execute(self.sql.format("CREATE SCHEMA IF NOT EXISTS {}", schema))

    def batches(self, query: Sql) -> pa.RecordBatchReader:
        return self._connection.sql(query).to_arrow_reader(BATCH_ROWS)

    def write_file(self, query: Sql, path: Path, options: Mapping[str, Any]) -> None:
        if self.tuning.memory_limit and options["FORMAT"] == "parquet":  # a row group is held whole
            options = {**options, "ROW_GROUP_SIZE": SMALL_ROW_GROUP}
        self.run(
            self.sql.render("outputs/copy", query=query, path=str(path), options=options), self._execute, query.origin
        )

    def to_arrow(self, query: Sql) -> pa.Table:
        return self.run(query, lambda statement: self._connection.sql(statement).to_arrow_table())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._fetch(Sql("SELECT txid_current()")) == self._fetch(Sql("SELECT txid_current()")):
            yield  # the caller's transaction is open, and is theirs to end
            return
        self._connection.begin()
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                self._connection.rollback()
            raise
        self.execute(Sql("COMMIT"))

    def replace_rows(self, table: Sql, rows: Sql) -> None:
        if self.native_types(table).items() == self.native_types(rows).items():  # keep constraints and indexes
            self.execute(self.sql.format("DELETE FROM {}", table))
            self.execute(self.sql.format("INSERT INTO {} BY NAME SELECT * FROM {}", table, rows))
        else:
            self.execute(self.sql.format("CREATE OR REPLACE TABLE {} AS SELECT * FROM {}", table, rows))

    def _fetch(self, query: Sql) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def _execute(self, statement: Sql) -> None:
        self._fetch(statement)

    def _cancel(self) -> None:
        self._connection.interrupt()

    def _share_done(self) -> float | None:
        percent = self._connection.query_progress()
        return percent / 100 if percent >= 0 else None

    def _exists(self, table: Sql) -> bool:
        try:
            self._connection.sql(f"SELECT 1 FROM {table}")  # binds without running
        except (duckdb.CatalogException, duckdb.BinderException, duckdb.ParserException):
            return False
        return True

    def _stage(self, name: str, query: Sql) -> Sql:
        self.run(self.sql.format("CREATE TEMP TABLE {} AS\n{}", Sql(name), query), self._execute, query.origin)
        return Sql(name)

    def _drop_scratch(self, table: Sql) -> None:
        with suppress(duckdb.Error):  # in a failed transaction, the rollback removes it
            if table in self._views:
                self._connection.unregister(table)
            else:
                self._connection.execute(f"DROP TABLE IF EXISTS temp.main.{table}")

    def _explain(self, error: Exception) -> SqlclfError | None:
        if not isinstance(error, duckdb.Error):
            return None
        text = str(error)
        if "quoted new lines" in text:
            return QuotedLineBreak("A cell of the file holds a line break.")
        if ours := re.search(r"sqlclf: (.*)", text.split("\n")[0]):
            return DataError(ours[1])
        if isinstance(error, duckdb.OutOfMemoryException):
            return DatabaseError(f"{first_line(error)} Raise --memory-limit or lower --threads.")
        if re.search(r"invalid unicode|not utf-8 encoded", text, re.IGNORECASE) and "CSV" in text:
            line = re.search(r"Line: (\d+)", text)
            where = f"Line {line[1]} of the file" if line else "The file"
            return DataError(f"{where} is not UTF-8, though its start is. Name its encoding, as in --encoding cp1252.")
        if "CSV Error" in text:
            lines = [
                line for line in text.split("\n")[:6] if line and not line.startswith(("Original", "Possible", "*"))
            ]
            return DataError(first_line(": ".join(lines[:2])) + " Check the file's quotes and line ends.")
        if re.search(r"parquet file|magic bytes|TProtocolException|snappy|footer|corrupt", text, re.IGNORECASE):
            return DataError(f"A file is damaged or is not what its name says; write it again. {first_line(error)}")
        return DatabaseError(f"DuckDB: {first_line(error)}")
