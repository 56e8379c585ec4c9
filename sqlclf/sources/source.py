"""Rows that an engine can query, and the options that say where to find them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlclf.engines import Engine, Field
from sqlclf.errors import DataError, UsageError, suggest
from sqlclf.render import Sql

ROW_ID = "sqlclf_id"


@dataclass(frozen=True)
class Input:
    """Which rows to read, and how a text file is written where it cannot be told."""

    source: Any = None
    table: str | None = None
    query: str | None = None
    row: Mapping[str, Any] | None = None
    encoding: str | None = None
    separator: str | None = None
    no_header: bool = False
    sheet: str | None = None
    na: Sequence[str] | None = None
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if sum(rows is not None for rows in (self.source, self.table, self.query, self.row)) != 1:
            raise UsageError("Give the rows in exactly one way: a file, --table or --query.")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise UsageError(f"--date-order is dmy or mdy, not {self.date_order!r}.")
        if self.na is not None:
            markers = self.na if isinstance(self.na, (list, tuple, set)) else [self.na]
            object.__setattr__(self, "na", [str(marker).strip() for marker in markers])
        if type(self.source).__name__ == "RecordBatchReader":  # it can be read only once
            object.__setattr__(self, "source", self.source.read_all())


def folded(name: str) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(name.split()).casefold()


@dataclass(frozen=True)
class Source:
    engine: Engine
    relation: Sql  # follows FROM, and takes an alias
    fields: Sequence[Field]
    label: str  # its name in messages
    options: Input
    written: frozenset[str] = frozenset()  # columns of text whose type is yet to be found
    styles: Mapping[str, str] = field(default_factory=dict)  # how the parsed columns were written
    separator: str | None = None
    paths: Sequence[Path] = ()
    read_once: bool = False  # too slow or unsteady to pass over twice
    position: Sql | None = None  # a row's place, where the engine has it for free
    careful: Callable[[], Source] | None = None  # the same file, read so that a cell may span lines

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {folded(column.name): column for column in self.fields} | {c.name: c for c in self.fields}

    def find(self, name: str) -> Field | None:
        return self._by_name.get(name) or self._by_name.get(folded(name))

    def field(self, name: str) -> Field:
        if found := self.find(name):
            return found
        names = [column.name for column in self.fields]
        numbers = self.separator and any(name.lstrip("-").replace(".", "", 1).isdigit() for name in names)
        hint = " Its first row looks like data: if it has no header, pass --no-header." if numbers else ""
        raise DataError(f"{self.label} has no column {name!r}.{suggest(name, names)}{hint}")

    def select(self, columns: Mapping[str, Sql], condition: Sql | None = None, star: bool = False) -> Sql:
        return self.engine.sql.render(
            "features/project", relation=self.relation, columns=columns, star=star, condition=condition
        )

    def over(self, query: Sql) -> Source:
        """The same columns, from a query over this source."""
        return replace(self, relation=Sql(f"({query})"), position=self._carried_id())

    def extend(self, columns: Mapping[str, Sql], drop: Sequence[str] = ()) -> Source:
        """With more columns for sqlclf's own use, or without some that were."""
        if not drop:
            return self.over(self.select(columns, star=True))
        names = [field.name for field in self.engine.fields(self.relation) if field.name not in drop]
        return self.over(self.select({**{name: self.engine.sql.identifier(name) for name in names}, **columns}))

    def fingerprint(self) -> str:
        """Tells this source from others without revealing it. A file that was rewritten is another."""
        options = self.options
        files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in self.paths]
        is_frame = options.source is not None and not isinstance(options.source, (str, Path))
        name = (os.getpid(), id(options.source)) if is_frame else (options.source, options.table, options.query)
        return hashlib.sha256(repr((files or name, options.sheet)).encode()).hexdigest()[:16]

    def where(self, condition: Sql) -> Source:
        return self.over(self.select({}, condition, star=True))

    def numbered(self) -> Source:
        """With each row's place in the column ROW_ID. On a server the places hold for one pass only."""
        if self._carried_id():
            return self
        numbered = self.extend({ROW_ID: self.position or self.engine.sql.row_id()})
        return replace(numbered, position=Sql(ROW_ID))

    def staged(self) -> Source:
        """Computed once, into scratch space."""
        relation = self.engine.stage(self.select({}, star=True))
        return replace(self, relation=relation, read_once=False, position=self._carried_id())

    def _carried_id(self) -> Sql | None:
        return self.position if self.position == ROW_ID else None
