"""Sorts a call's keywords into the groups of options, and opens the databases that they name."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

from sqlclf import engines
from sqlclf.engines import Engine, Tuning
from sqlclf.errors import DataError, UsageError, suggest
from sqlclf.sources import Input, Source, open_source
from sqlclf.store import Store

T = TypeVar("T")
DEFAULT_STORE = "models.duckdb"


def take(kind: type[T], options: dict[str, Any], **given: Any) -> T:
    """Remove the keywords that are fields of a dataclass, and make one of them. None means not given."""
    values = {field.name: options.pop(field.name) for field in fields(kind) if field.name in options}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in (values | given).items() if value is not None})


def refuse_rest(options: dict[str, Any], *kinds: type) -> None:
    for name in options:
        raise UsageError(
            f"There is no option {name!r} here.{suggest(name, (f.name for k in kinds for f in fields(k)))}"
        )


def format_statement(statement: str, seconds: float) -> str:
    return f"{statement};\n-- {seconds:.3f} s\n"


@dataclass(frozen=True, repr=False)  # a URL may hold a password
class Place:
    """Where the SQL runs and where models are kept."""

    db: Any = None
    store: Any = None
    schema: str = "sqlclf"
    threads: int | None = None
    memory_limit: str | None = None
    include_rows: bool = False
    show_sql: bool | Callable[[str, float], None] = False  # True logs each statement; a function is given it
    progress: Callable[[str, float | None], None] | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise UsageError("--threads is 1 or more.")
        if self.memory_limit is not None and not re.fullmatch(r"(?i)\d+(\.\d+)? ?[kmgt]i?b", str(self.memory_limit)):
            raise UsageError(f"--memory-limit is a size such as 500MB or 2GB, not {self.memory_limit!r}.")

    def updated(self, options: dict[str, Any], rows: Input | None = None) -> "Place":
        """With the keywords of a later call. Local rows are worked on locally unless that call names a database."""
        given = {field.name: value for field in fields(self) if (value := options.pop(field.name, None)) is not None}
        if rows and "db" not in given and rows.table is None and rows.query is None:
            engine = engines.engine_name(self.db)
            if engine == "postgres" or (engine == "spark" and not isinstance(rows.source, (str, os.PathLike))):
                given |= {"db": None, "store": given.get("store", self.store_target)}
        return replace(self, **given)

    @property
    def store_target(self) -> Any:
        return next(place for place in (self.store, self.db, DEFAULT_STORE) if place is not None)

    def connect(self, db: Any, write: bool = False) -> Engine:
        def log_statement(statement: str, seconds: float) -> None:
            logging.getLogger("sqlclf.sql").warning(format_statement(statement, seconds))

        show_sql = self.show_sql if callable(self.show_sql) else log_statement if self.show_sql else None
        tuning = Tuning(self.schema, self.threads, self.memory_limit, self.include_rows, show_sql, self.progress)
        return engines.connect(db, tuning, write)

    def must_hold_rows(self, keeps_rows: bool) -> bool:
        """Whether a fit has to leave a kNN model's rows in a table of its server."""
        if not keeps_rows or self.include_rows or engines.engine_name(self.db) == "duckdb":
            return False
        if self.store_target != self.db:
            raise DataError(
                "A kNN model is its training rows, which would leave the server. Allow it with --include-rows."
            )
        return True

    @contextmanager
    def open(self, rows: Input, write: bool = False) -> Iterator[Source]:
        path = engines.database_file(self.db)
        needs_tables = write or rows.table is not None or rows.query is not None
        in_memory = not needs_tables and (path is not None or rows.row is not None)  # leaves the file unlocked
        if path and write and rows.table is not None and not path.exists():
            raise DataError(f"There is no database file {path}.")
        with self.connect(None if in_memory else self.db, write) as engine:
            yield open_source(engine, rows)

    @contextmanager
    def open_store(self, write: bool = False, create: bool = False) -> Iterator[Store]:
        """Held only for the block, since a DuckDB file locks others out."""
        target, path = self.store_target, engines.database_file(self.store_target)
        absent = path is not None and not create and not path.exists()
        with self.connect(None if absent else target, write) as engine:
            yield Store(engine, engines.describe(target))
