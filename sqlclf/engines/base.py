"""What every engine offers: running SQL so that Ctrl-C stops it, scratch tables, and small tables from Python."""

from __future__ import annotations

import itertools
import logging
import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar, get_args, get_type_hints

from sqlclf.errors import DataError, SqlclfError, suggest
from sqlclf.render import Dialect, Sql, split_name

if TYPE_CHECKING:
    import pyarrow as pa

    from sqlclf.engines.duckdb import DuckDB

T = TypeVar("T")
log = logging.getLogger("sqlclf")

MOST_INLINE_ROWS = 1000
MOST_AGGREGATES = 1200  # in one select list; PostgreSQL stops at 1,664
QUICK_PARQUET = {
    "FORMAT": "parquet",
    "COMPRESSION": "uncompressed",
    "DICTIONARY_SIZE_LIMIT": 2000,
    "WRITE_BLOOM_FILTER": False,
}
Columns = Sequence[tuple[str, str]]  # each a name and a portable type


class Field(NamedTuple):
    """A column of a relation. Its type is the nearest portable one, or NESTED for lists, structs and blobs."""

    name: str
    type: str

    @property
    def kind(self) -> str:
        kinds = {"TEXT": "text", "BOOLEAN": "text", "DATE": "date", "TIMESTAMP": "date", "NESTED": "nested"}
        return kinds.get(self.type, "number")


@dataclass(frozen=True)
class Tuning:
    """The options that shape how an engine runs."""

    schema: str = "sqlclf"
    threads: int | None = None
    memory_limit: str | None = None
    include_rows: bool = False  # whether a kNN model's rows may leave their server
    show_sql: Callable[[str, float], None] | None = None  # given each statement and its seconds
    progress: Callable[[str, float | None], None] | None = None  # given the running step and its share done


@cache
def columns_of(row_type: type) -> Columns:
    """The table that holds a NamedTuple's rows."""
    types = {int: "BIGINT", float: "DOUBLE", str: "TEXT", bool: "BOOLEAN"}
    return [(name, types[(get_args(hint) or [hint])[0]]) for name, hint in get_type_hints(row_type).items()]


def arrow_table(columns: Columns, rows: Sequence[Sequence[Any]]) -> pa.Table:
    import pyarrow as pa

    types = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "TEXT": pa.string(), "BOOLEAN": pa.bool_()}
    return pa.table({name: pa.array(values, types[type]) for (name, type), values in zip(columns, zip(*rows))})


class Engine(ABC):
    """One use of a database, as a context manager. What it makes or sets there is undone on the way out."""

    sql: Dialect
    title: ClassVar[str]
    is_local: ClassVar[bool] = False  # whether it reads this machine's files and this process's frames
    has_slow_queries: ClassVar[bool] = False  # whether even a tiny query takes a good part of a second
    has_transactions: ClassVar[bool] = True
    widest_row: ClassVar[float] = math.inf  # the doubles that a stored row can hold
    lasts = True  # whether its tables outlive this use

    def __init__(self, target: Any, tuning: Tuning, write: bool = False) -> None:
        self.target, self.tuning, self._write = target, tuning, write
        self.notes: list[str] = []
        self._cleanup = ExitStack()
        self._worker = self._cleanup.enter_context(ThreadPoolExecutor(1))
        self._scratch: list[Sql] = []
        self._names = (f"sqlclf_{token}_{count}" for token in [os.urandom(5).hex()] for count in itertools.count())
        self._quiet = False

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self._cleanup)
            with self._errors_explained():
                self._open()
            self._cleanup.enter_context(self.scratch())
            on_failure.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        with self._errors_explained():
            self._cleanup.__exit__(*error)
        if isinstance(error[1], Exception) and (explained := self._explain(error[1])):
            raise explained from None

    @cached_property
    def embedded(self) -> DuckDB:
        """An engine in this process, for work on what this one returns."""
        from sqlclf.engines.duckdb import DuckDB

        return self if isinstance(self, DuckDB) else self._cleanup.enter_context(DuckDB(None, self.tuning))

    def note(self, text: str) -> None:
        """Tell the user of a choice that was made for them."""
        if not self._quiet and text not in self.notes:
            self.notes.append(text)
            log.warning(text)

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Drop notes, for work that repeats what was already reported."""
        before, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = before

    def fetch(self, query: Sql) -> list[tuple[Any, ...]]:
        return self.run(query, self._fetch)

    def rows(self, template: str, /, **values: Any) -> list[tuple[Any, ...]]:
        return self.fetch(self.sql.render(template, **values))

    def execute(self, statement: Sql) -> None:
        self.run(statement, self._execute)

    def run(self, statement: Sql, action: Callable[[Sql], T], step: str = "") -> T:
        """Do the action on a worker thread, which leaves this one free to take Ctrl-C."""
        step, started = step or statement.origin, time.perf_counter()
        work = self._worker.submit(action, statement)
        try:
            while True:
                if self.tuning.progress:
                    self.tuning.progress(step, self._share_done())
                if wait([work], timeout=0.1).done:
                    break
        except BaseException:
            while not work.done():
                self._cancel()
                wait([work], timeout=0.02)
            raise
        if self.tuning.show_sql:
            seconds = time.perf_counter() - started
            self.tuning.show_sql(f"-- {step}\n" * bool(step) + self.sql.tidy(statement), seconds)
        with self._errors_explained():
            return work.result()

    def stage(self, query: Sql) -> Sql:
        """Compute a query once, into a scratch table."""
        table = self._stage(next(self._names), query)
        self._scratch.append(table)
        return table

    def discard(self, table: Sql) -> None:
        """Free a scratch table early. Any other relation is left alone."""
        if table in self._scratch:
            self._scratch.remove(table)
            self._drop_scratch(table)

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Remove the scratch tables that are made inside."""
        older = set(self._scratch)
        try:
            yield
        finally:
            for table in [table for table in self._scratch if table not in older]:
                self.discard(table)

    def upload(self, columns: Columns, rows: Sequence[Sequence[Any]]) -> Sql:
        """Rows from Python as a relation."""
        if len(rows) <= MOST_INLINE_ROWS:
            return Sql(f"({self.sql.render('store/values', columns=columns, rows=rows)})")
        return self.receive(arrow_table(columns, rows).to_reader())

    def find_table(self, text: str) -> Sql:
        """The table or view that a user named."""
        sql = self.sql
        for table in dict.fromkeys(
            [sql.table(text), sql.path(*(part for part, _ in split_name(text))), sql.path(text)]
        ):
            if self._exists(table):
                return table
        wanted = text.casefold()
        known = [f"{schema}.{name}" if "." in text else name for schema, name in self.tables()]
        hint = suggest(wanted, known) or " It has no tables: is --db right?"
        raise DataError(f"The {self.title} database has no table {text!r}.{hint}")

    def read_parquet(self, path: str) -> Sql:
        """Parquet files that a server reads for itself."""
        raise DataError(
            f"{self.title} cannot read {path}. Load the rows into a table and name it with --table, "
            "or leave out --db to work on the file here (--store can still name the server)."
        )

    def pin(self, relation: Sql) -> Sql:
        """A table as it is now, for several passes. Only an engine without transactions has to act."""
        return relation

    def own_table(self, name: str) -> Sql:
        """A name in sqlclf's schema."""
        return self.sql.path(self.tuning.schema, name)

    def own_tables(self) -> set[str]:
        return {name for schema, name in self.tables() if schema.casefold() == self.tuning.schema.casefold()}

    def create_schema(self) -> None:
        self.execute(self.sql.format("CREATE SCHEMA IF NOT EXISTS {}", self.sql.path(self.tuning.schema)))

    def create_table(self, table: Sql, query: Sql) -> None:
        self.run(
            self.sql.format("CREATE TABLE {} {} AS\n{}", table, self.sql.storage(), query), self._execute, query.origin
        )

    def append(self, table: Sql, query: Sql) -> None:
        self.execute(self.sql.format("INSERT INTO {}\n{}", table, query))

    def drop_table(self, table: Sql) -> None:
        self.execute(self.sql.format("DROP TABLE IF EXISTS {}", table))

    def write_file(self, query: Sql, path: Path, options: Mapping[str, Any]) -> None:
        """A server's rows stream through the embedded engine, which writes every format."""
        writer, batches = self.embedded, self.run(query, self.batches)
        writer.write_file(writer.sql.format("SELECT * FROM {}", writer.register(batches)), path, options)

    def to_arrow(self, query: Sql) -> pa.Table:
        return self.run(query, lambda statement: self.batches(statement).read_all())

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except SqlclfError:
            raise
        except Exception as error:
            if explained := self._explain(error):
                raise explained from None
            raise

    def _share_done(self) -> float | None:
        return None

    @abstractmethod
    def fields(self, relation: Sql) -> list[Field]: ...

    @abstractmethod
    def tables(self) -> list[tuple[str, str]]:
        """The schema and name of each table and view."""

    @abstractmethod
    def reads(self, relation: Sql) -> set[str]:
        """The stored tables or files behind a relation, through any views."""

    @abstractmethod
    def batches(self, query: Sql) -> pa.RecordBatchReader: ...

    @abstractmethod
    def receive(self, batches: pa.RecordBatchReader) -> Sql:
        """Put a stream into a scratch table."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[object]:
        """Make the writes inside whole, and one writer's at a time, as far as the engine can."""

    @abstractmethod
    def replace_rows(self, table: Sql, rows: Sql) -> None:
        """Give a table the rows and columns of a scratch table, keeping its grants and the views over it."""

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _fetch(self, query: Sql) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def _execute(self, statement: Sql) -> None: ...

    @abstractmethod
    def _cancel(self) -> None: ...

    @abstractmethod
    def _exists(self, table: Sql) -> bool: ...

    @abstractmethod
    def _stage(self, name: str, query: Sql) -> Sql: ...

    @abstractmethod
    def _drop_scratch(self, table: Sql) -> None: ...

    @abstractmethod
    def _explain(self, error: Exception) -> SqlclfError | None:
        """The driver's error as one line, or None if it is not the driver's."""


def first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0][:400].rstrip(" .!") + "."
