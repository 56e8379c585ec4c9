"""The one parameter table that is too large for Python: a kNN model's rows. It stays in a database or a local file."""

from __future__ import annotations

import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlclf.engines import connect
from sqlclf.engines.base import QUICK_PARQUET, Engine, Tuning
from sqlclf.errors import DataError, SqlclfError
from sqlclf.leftovers import abandoned, owned_name, scratch_folder
from sqlclf.render import Sql

UNSAVED = "unsaved_"
ROWS_PER_THREAD = 16_384  # one thread reads a row group, and each row of it may be compared with many


@dataclass(eq=False, repr=False)
class RowTable:
    """Exactly one of `file` and `relation` is set. `server` is where the relation lasts; without it, it is scratch."""

    count: int
    file: Path | None = None
    relation: Sql | None = None
    server: Any = None
    stored_as: tuple[str, str] | None = None  # its schema and name in the store

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle must not point at a file that goes with this process."""
        if self.file is None:
            raise TypeError("A kNN model whose rows are on a server cannot be pickled. Save it, and load it by name.")
        return _from_bytes, (self.count, self.file.read_bytes())

    def __len__(self) -> int:
        return self.count

    @staticmethod
    def at(engine: Engine, relation: Sql) -> RowTable:
        """A table that lasts. A DuckDB file's is copied out, so that the file need not stay locked."""
        count = engine.fetch(engine.sql.format("SELECT count(*) FROM {}", relation))[0][0]
        found = RowTable(count, relation=relation, server=engine.target)
        return found.as_file(engine) if engine.is_local else found

    def as_file(self, engine: Engine) -> RowTable:
        """A copy on this machine, which goes when the model does."""
        copy, file = _with_own_file(self.count)
        engine.write_file(
            engine.sql.format("SELECT * FROM {}", self.relation),
            file,
            QUICK_PARQUET | {"ROW_GROUP_SIZE": ROWS_PER_THREAD},
        )
        return copy

    def outliving(self, engine: Engine) -> RowTable:
        """From scratch, a copy that lasts as long as the model. It stays on a server unless it may leave."""
        if engine.is_local or engine.tuning.include_rows:
            return self.as_file(engine)
        engine.create_schema()
        for name in abandoned(engine.own_tables(), UNSAVED):
            engine.drop_table(engine.own_table(name))
        table = engine.own_table(owned_name(UNSAVED))
        engine.create_table(table, engine.sql.format("SELECT * FROM {}", self.relation))
        copy = RowTable(self.count, relation=table, server=engine.target)
        weakref.finalize(copy, _drop, engine.target, table)
        return copy

    def relation_in(self, engine: Engine) -> Sql:
        """Where it lies if the engine can read it there; else streamed into the engine's scratch space."""
        if self.relation and (self.server is None or self.server == engine.target):
            return self.relation
        if self.file and engine.is_local:
            return engine.sql.parquet_file(str(self.file))
        with self.opened(engine.tuning.include_rows) as (home, relation):
            return engine.receive(home.batches(home.sql.format("SELECT * FROM {}", relation)))

    @contextmanager
    def opened(self, include_rows: bool) -> Iterator[tuple[Engine, Sql]]:
        """For reading the rows out."""
        if self.server is not None and not include_rows:
            raise DataError(
                "A kNN model is its training rows, and they would leave their server. "
                "Work there with --db, or allow it with --include-rows."
            )
        with connect(self.server, Tuning()) as home:
            yield home, self.relation or home.sql.parquet_file(str(self.file))


def _with_own_file(count: int) -> tuple[RowTable, Path]:
    file = scratch_folder() / "rows.parquet"
    table = RowTable(count, file=file)
    weakref.finalize(table, shutil.rmtree, file.parent, ignore_errors=True)
    return table, file


def _from_bytes(count: int, content: bytes) -> RowTable:
    table, file = _with_own_file(count)
    file.write_bytes(content)
    return table


def _drop(server: Any, table: Sql) -> None:
    with suppress(SqlclfError, RuntimeError), connect(server, Tuning(), write=True) as engine:  # else the next fit will
        engine.drop_table(table)
