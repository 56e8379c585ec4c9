"""PostgreSQL, through psycopg 3.

Each use is one transaction, or a savepoint in the caller's. A use that only reads ends in a rollback, which removes its
scratch tables and settings even if this process is killed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import tuple_row

from sqlclf.engines.base import Engine, Field, first_line
from sqlclf.errors import DatabaseError, SqlclfError, UsageError
from sqlclf.render import Sql, dialect

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 20_000
CONNECT_SECONDS = 10
STORE_LOCK = 0x73716C636C66  # "sqlclf": the advisory lock that writers of models take
TYPES = {
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "float4": "REAL",
    "float8": "DOUBLE",
    "numeric": "DOUBLE",
    "bool": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP",
    "json": "NESTED",
    "jsonb": "NESTED",
    "bytea": "NESTED",
    "record": "NESTED",
}


def _portable_type(column: psycopg.Column) -> str:
    if column.type_display.endswith("[]"):
        return "NESTED"
    if column.precision and column.precision <= 38 and column.type_display.startswith("numeric"):
        return f"DECIMAL({column.precision},{column.scale or 0})"
    return TYPES.get(column.type_display.split("(")[0], "TEXT")


def _arrow_type(column: psycopg.Column) -> pa.DataType | None:
    """None for a column that must travel as text to keep its value."""
    import pyarrow as pa

    portable, native = _portable_type(column), column.type_display
    if portable.startswith("DECIMAL"):
        return pa.decimal128(column.precision, column.scale or 0)
    if portable == "TIMESTAMP":
        return pa.timestamp("us", "UTC" if native.startswith("timestamptz") else None)
    simple = {"SMALLINT": "int16", "INTEGER": "int32", "BIGINT": "int64", "REAL": "float32", "DOUBLE": "float64"}
    name = {**simple, "BOOLEAN": "bool", "DATE": "date32"}.get(portable)
    return pa.type_for_alias(name) if name and native != "numeric" else None


class Postgres(Engine):
    title = "PostgreSQL"
    widest_row = 900
    sql = dialect("postgres")

    def _open(self) -> None:
        self._connection = self._connect(self.target) if isinstance(self.target, str) else self.target
        outermost = self._connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        self._cleanup.enter_context(self._connection.transaction(force_rollback=not self._write))
        if outermost and not self._write:
            self._execute(Sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))  # every pass sees the same rows
        settings = {"jit": "off", "TimeZone": "UTC", "DateStyle": "ISO", "work_mem": "64MB", "extra_float_digits": "3"}
        if self.tuning.threads:
            settings["max_parallel_workers_per_gather"] = str(self.tuning.threads - 1)
        if self.tuning.memory_limit:
            settings["work_mem"] = self.tuning.memory_limit.upper().replace("IB", "B").replace("KB", "kB")
        names = list(settings)
        self._settings_before = dict(zip(names, self.rows("store/settings", names=names, values=[])[0]))
        self._set(settings)

    def _connect(self, url: str) -> psycopg.Connection[Any]:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            raise UsageError(
                "The PostgreSQL URL is not valid. Write postgresql://user:password@host:5432/database, "
                "with the password's special characters percent-encoded."
            ) from None
        timeout = None if "connect_timeout" in given else CONNECT_SECONDS
        connection = psycopg.connect(url, autocommit=True, connect_timeout=timeout, client_encoding="utf8")
        self._cleanup.callback(connection.close)
        return connection

    def _set(self, settings: dict[str, str]) -> None:
        self.rows("store/settings", names=list(settings), values=list(settings.values()))

    def __exit__(self, *error: Any) -> None:
        try:
            if self._write and error[0] is None:  # a released savepoint would leave them in the caller's transaction
                self._set(self._settings_before)
        finally:
            super().__exit__(*error)

    def _describe(self, relation: Sql) -> list[psycopg.Column]:
        query = self.sql.format("SELECT * FROM {} AS described LIMIT 0", relation)
        return self.run(query, lambda statement: self._cursor(statement).description or [])

    def fields(self, relation: Sql) -> list[Field]:
        return [Field(column.name, _portable_type(column)) for column in self._describe(relation)]

    def tables(self) -> list[tuple[str, str]]:
        return self.rows("store/tables")

    def reads(self, relation: Sql) -> set[str]:
        plan = self.fetch(self.sql.format("EXPLAIN (VERBOSE, FORMAT yaml) SELECT * FROM {} AS source", relation))[0][0]
        return {f"{schema}.{name}" for name, schema in re.findall(r"Relation Name: (.*)\s+Schema: (.*)", plan)}

    def create_schema(self) -> None:
        # IF NOT EXISTS needs the right to create schemas even where this one exists.
        if self.fetch(self.sql.format("SELECT to_regnamespace({}) IS NULL", str(self.sql.path(self.tuning.schema))))[0][
            0
        ]:
            super().create_schema()

    def batches(self, query: Sql) -> pa.RecordBatchReader:
        import pyarrow as pa

        relation = Sql(f"({query}\n)")
        columns = self._cursor(self.sql.format("SELECT * FROM {} AS described LIMIT 0", relation)).description or []
        types = [_arrow_type(column) for column in columns]
        schema = pa.schema([(column.name, type or pa.string()) for column, type in zip(columns, types)])
        select = self.sql.render("outputs/as_arrow", relation=relation, as_text=[type is None for type in types])

        def read() -> Iterator[pa.RecordBatch]:
            with self._errors_explained(), self._connection.cursor(next(self._names), row_factory=tuple_row) as cursor:
                cursor.execute(select.encode())
                while rows := cursor.fetchmany(BATCH_ROWS):
                    yield pa.record_batch([pa.array(*column) for column in zip(zip(*rows), schema.types)], schema)

        return pa.RecordBatchReader.from_batches(schema, read())

    def receive(self, batches: pa.RecordBatchReader) -> Sql:
        import pyarrow as pa
        from pyarrow import csv

        types = {"int64": "BIGINT", "int32": "INTEGER", "double": "DOUBLE", "bool": "BOOLEAN"}
        columns = [(field.name, types.get(str(field.type), "TEXT")) for field in batches.schema]
        table = self.stage(self.sql.render("store/values", columns=columns, rows=[]))

        def load(statement: Sql) -> None:
            with self._connection.cursor().copy(statement.encode()) as copy:
                for batch in batches:
                    text = pa.BufferOutputStream()
                    csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
                    copy.write(text.getvalue().to_pybytes())

        self.run(self.sql.format("COPY {} FROM STDIN (FORMAT csv)", table), load)
        self._execute(self.sql.format("ANALYZE {}", table))
        return table

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """A rollback frees the tables' locks and disk space at once; dropping them would not."""
        with super().scratch(), self._errors_explained(), self._connection.transaction(force_rollback=not self._write):
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.fetch(self.sql.format("SELECT pg_advisory_xact_lock({})", STORE_LOCK))
        yield

    def replace_rows(self, table: Sql, rows: Sql) -> None:
        old, new = ({(c.name, c.type_display): None for c in self._describe(relation)} for relation in (table, rows))
        self.execute(self.sql.format("DELETE FROM {}", table))  # unlike TRUNCATE, readers see the old rows meanwhile
        if old.keys() != new.keys():
            added = self.rows("outputs/column_types", table=str(rows), names=[n for n, t in new if (n, t) not in old])
            dropped = [name for name, type in old if (name, type) not in new]
            self.execute(self.sql.render("outputs/reshape", table=table, dropped=dropped, added=added))
        self.execute(self.sql.render("outputs/append", table=table, rows=rows, names=[name for name, _ in new]))

    def _cursor(self, statement: Sql) -> psycopg.Cursor[tuple[Any, ...]]:
        return self._connection.cursor(row_factory=tuple_row).execute(statement.encode(), prepare=False)

    def _fetch(self, query: Sql) -> list[tuple[Any, ...]]:
        return self._cursor(query).fetchall()

    def _execute(self, statement: Sql) -> None:
        self._cursor(statement)

    def _cancel(self) -> None:
        with suppress(psycopg.Error):
            self._connection.cancel_safe()

    def _exists(self, table: Sql) -> bool:
        return self.fetch(self.sql.format("SELECT to_regclass({}) IS NOT NULL", str(table)))[0][0]

    @cached_property
    def _may_make_temp(self) -> bool:
        return self.fetch(Sql("SELECT has_database_privilege(current_database(), 'TEMP')"))[0][0]

    def _stage(self, name: str, query: Sql) -> Sql:
        kind, table = ("TEMP", Sql(name)) if self._may_make_temp else ("UNLOGGED", self.own_table(name))
        self.run(self.sql.format("CREATE {} TABLE {} AS\n{}", Sql(kind), table, query), self._execute, query.origin)
        return table

    def _drop_scratch(self, table: Sql) -> None:
        if self._connection.info.transaction_status == psycopg.pq.TransactionStatus.INTRANS:
            self._execute(self.sql.format("DROP TABLE IF EXISTS {}", table))

    def _explain(self, error: Exception) -> SqlclfError | None:
        if not isinstance(error, psycopg.Error):
            return None
        cause = first_line(error.diag.message_primary or error)
        if isinstance(self.target, str):
            # A password with a stray @ or / is parsed as part of the host, and would be echoed.
            for secret in re.findall(r"://[^:/]*:(.*)@|password=([^&]*)", self.target):
                for part in filter(None, re.split(r"[@/:]", "".join(secret))):
                    cause = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", cause)
        if not hasattr(self, "_connection"):
            advice = "Check the user and password." if "password" in str(error) else "Check the URL and the server."
            return DatabaseError(f"Cannot connect to PostgreSQL: {cause} {advice}")
        if self._connection.broken:
            return DatabaseError(f"The connection to PostgreSQL was lost, and nothing was changed: {cause}")
        if isinstance(error, (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction)):
            return DatabaseError(f"PostgreSQL: {cause} Ask for that right, or name another --schema or --store.")
        return DatabaseError(f"PostgreSQL: {cause}")
