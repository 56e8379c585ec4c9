"""Saves, loads, switches and drops the versions of models."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlclf.engines import Engine
from sqlclf.engines.base import columns_of
from sqlclf.engines.row_table import RowTable
from sqlclf.errors import DataError, UsageError
from sqlclf.fitted import Fitted
from sqlclf.garbage import uncollected
from sqlclf.leftovers import abandoned, owned_name
from sqlclf.render import Sql
from sqlclf.scoring.export import macro_of
from sqlclf.store.format import FORMAT, from_tables, row_types, to_tables
from sqlclf.store.log import Entry, Log, check_name, parse_reference, table_stem

LOG_TABLE = "model_log"
POSITION = ("position", "BIGINT")  # tables have no order of their own


class Store:
    def __init__(self, engine: Engine, where: str) -> None:
        self.engine, self.where = engine, where

    def log(self) -> Log:
        exists = LOG_TABLE in self.engine.own_tables()
        return Log(self._read(LOG_TABLE, Entry) if exists else [], self.where)

    @uncollected()
    def save(self, fitted: Fitted, name: str, use: bool) -> Fitted:
        """Add a version. Its tables are written first, and its entry in the log makes it visible."""
        check_name(name)
        engine, types = self.engine, row_types(fitted.algo)
        tables = {table: rows for table, rows in to_tables(fitted).items() if rows}
        with engine.transaction():
            engine.create_schema()
            log = self.log()
            name = next((entry.name for entry in log.of(name)), name)
            stem = table_stem(name)
            # Without transactions, a save that is under way or was killed shows only as tables.
            begun = (re.fullmatch(rf"{stem}_v(\d+)_([a-z]+|by_\w+)", table) for table in engine.own_tables())
            version = 1 + max([0, *(e.version for e in log.of(name)), *(int(found[1]) for found in begun if found)])
            prefix = f"{stem}_v{version}"
            entry = Entry(
                "fit",
                name,
                version,
                "",
                FORMAT,
                fitted.algo,
                fitted.target.name,
                fitted.facts["rows"],
                prefix,
                " ".join(tables),
            )
            saved = replace(fitted, name=name, version=version)
            with self._claiming(prefix):
                for table, rows in tables.items():
                    target = engine.own_table(f"{prefix}_{table}")
                    engine.create_table(target, self._select(types[table], rows))
                    if isinstance(rows, RowTable):
                        rows.stored_as = engine.tuning.schema, f"{prefix}_{table}"
                self._append(log, [entry, entry._replace(action="use")] if use else [entry])
            if use:
                self._install_macro(name, saved)
        return saved

    @contextmanager
    def _claiming(self, prefix: str) -> Iterator[None]:
        """Where no rollback will undo a failed save, a marker table says whose the tables are until they are logged."""
        engine = self.engine
        if engine.has_transactions:
            yield
            return
        tables = engine.own_tables()
        for stem in {table.rpartition("_by_")[0] for table in tables if "_by_" in table}:
            for left in abandoned(tables, f"{stem}_by_"):
                self._release(left)
        marker = owned_name(f"{prefix}_by_")
        try:
            engine.create_table(engine.own_table(marker), Sql("SELECT 1 AS saving"))
            yield
        finally:
            self._release(marker)

    def _release(self, marker: str) -> None:
        prefix, tables = marker.rpartition("_by_")[0], self.engine.own_tables() - {marker}
        has_rival = any(table.startswith(f"{prefix}_by_") for table in tables)
        is_wanted = has_rival or any(entry.prefix == prefix for entry in self.log().entries)
        unwanted = [] if is_wanted else [table for table in tables if re.fullmatch(rf"{prefix}_[a-z]+", table)]
        for table in [*unwanted, marker]:
            self.engine.drop_table(self.engine.own_table(table))

    def load(self, reference: str | None) -> Fitted:
        return self._load(self.log().resolve(reference))

    def use(self, reference: str) -> Entry:
        if parse_reference(reference)[1] is None:
            raise UsageError(f"Name the version to use, as in {reference}@2.")
        with self.engine.transaction():
            log = self.log()
            entry = log.resolve(reference)
            fitted = self._load(entry)
            self._append(log, [entry._replace(action="use")])
            self._install_macro(entry.name, fitted)
        return entry

    def drop(self, reference: str, every_version: bool) -> tuple[list[Entry], Entry | None]:
        """Returns the versions dropped, and the one that is current now."""
        name, version = parse_reference(reference)
        if (version is None) != every_version:
            raise UsageError(f"Name one version, as in {name}@2, or pass --all with the name alone.")
        with self.engine.transaction():
            log = self.log()
            name = log.resolve_name(name)
            dropped = log.versions(name) if every_version else [log.resolve(reference)]
            was_current = log.current(name)
            self._append(log, [entry._replace(action="drop") for entry in dropped])
            current = log.current(name)
            if current != was_current:
                self._install_macro(name, self._load(current) if current else None)
            for entry in dropped:
                for table in entry.tables.split():
                    self.engine.drop_table(self.engine.own_table(f"{entry.prefix}_{table}"))
        return dropped, current

    @uncollected()
    def _load(self, entry: Entry) -> Fitted:
        if entry.format > FORMAT:
            raise DataError(
                f"Model {entry.reference} has format {entry.format}; this sqlclf reads up to {FORMAT}. Upgrade it."
            )
        stored = entry.tables.split()
        tables: dict[str, Any] = {
            table: self._read(f"{entry.prefix}_{table}", row_type) if table in stored else []
            for table, row_type in row_types(entry.algo).items()
        }
        return replace(from_tables(entry.algo, tables), name=entry.name, version=entry.version)

    def _read(self, table: str, row_type: Any) -> Any:
        sql = self.engine.sql
        if row_type is RowTable:
            found = RowTable.at(self.engine, self.engine.own_table(table))
            found.stored_as = self.engine.tuning.schema, table
            return found
        names = [sql.identifier(name) for name, _ in (POSITION, *columns_of(row_type))]
        rows = self.engine.fetch(sql.format("SELECT {} FROM {}", names, self.engine.own_table(table)))
        return [row_type._make(row[1:]) for row in sorted(rows, key=lambda row: row[0])]

    def _select(self, row_type: type, rows: Sequence[Any] | RowTable, first: int = 0) -> Sql:
        if isinstance(rows, RowTable):
            return self.engine.sql.format("SELECT * FROM {}", rows.relation_in(self.engine))
        numbered = [(position, *row) for position, row in enumerate(rows, first)]
        relation = self.engine.upload([POSITION, *columns_of(row_type)], numbered)
        return self.engine.sql.format("SELECT * FROM {} AS new_rows", relation)

    def _append(self, log: Log, entries: list[Entry]) -> None:
        engine, now = self.engine, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        entries = [entry._replace(time=now) for entry in entries]
        rows = self._select(Entry, entries, first=len(log.entries))
        if log.entries or LOG_TABLE in engine.own_tables():
            engine.append(engine.own_table(LOG_TABLE), rows)
        else:
            engine.create_table(engine.own_table(LOG_TABLE), rows)
        log.entries += entries

    def _install_macro(self, name: str, fitted: Fitted | None) -> None:
        if not self.engine.is_local:
            return
        macro = self.engine.own_table(f"predict_{name}")
        body, reads_store = macro_of(fitted, self.engine) if fitted else (None, False)
        store = self.engine.fetch(Sql("SELECT current_database()"))[0][0] if reads_store else None
        self.engine.execute(self.engine.sql.render("store/macro", macro=macro, body=body, store=store))
