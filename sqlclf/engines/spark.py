"""Spark: a Spark Connect URL, or the caller's SparkSession."""

from __future__ import annotations

import re
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession

from sqlclf.engines.base import Engine, Field, Tuning, first_line
from sqlclf.errors import DatabaseError, DataError, SqlclfError
from sqlclf.render import Sql, comment, dialect

if TYPE_CHECKING:
    import pyarrow as pa

CONNECT_PORT, CONNECT_SECONDS = 15002, 10
BATCH_ROWS = 20_000
SETTINGS = {
    "spark.sql.constraintPropagation.enabled": "false",  # it takes time exponential in a query's aliases
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM only interprets a longer method
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "19",  # room for a tree's histogram
}
TYPES = {
    "tinyint": "TINYINT",
    "smallint": "SMALLINT",
    "int": "INTEGER",
    "bigint": "BIGINT",
    "float": "REAL",
    "double": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamp_ntz": "TIMESTAMP",
}


def _portable_type(native: str) -> str:
    if native.startswith(("array", "map", "struct", "binary", "variant", "vector")):
        return "NESTED"
    return native.upper() if native.startswith("decimal") else TYPES.get(native, "TEXT")


class Spark(Engine):
    title = "Spark"
    has_slow_queries = True
    has_transactions = False
    sql = dialect("spark")

    def __init__(self, target: str | SparkSession, tuning: Tuning, write: bool = False) -> None:
        super().__init__(target, tuning, write)
        self._tag = next(self._names)
        self._checkpoints: dict[Sql, Any] = {}

    def _open(self) -> None:
        self._worker.submit(self._enter_session).result()  # a tag and the active session belong to a thread
        for name, value in SETTINGS.items():
            self._cleanup.callback(self._restore, name, self._session.conf.get(name, None))
            self._session.conf.set(name, value)
        if self.tuning.threads or self.tuning.memory_limit:
            self.note("Spark sets its own cores and memory: --threads and --memory-limit do not apply there.")

    def _enter_session(self) -> None:
        self._session = self._connect(self.target) if isinstance(self.target, str) else self.target
        self._session.addTag(self._tag)
        if hasattr(self._session, "_set_default_and_active_session"):  # Connect gives a checkpoint to the active one
            self._session._set_default_and_active_session(self._session)

    def _restore(self, name: str, value: str | None) -> None:
        with suppress(Exception):  # the server may be gone
            self._session.conf.unset(name) if value is None else self._session.conf.set(name, value)

    def _connect(self, url: str) -> SparkSession:
        address = urlsplit(url.split(";")[0])
        host, port = address.hostname or "localhost", address.port or CONNECT_PORT
        try:  # the client would retry for ten minutes
            socket.create_connection((host, port), CONNECT_SECONDS).close()
        except OSError as error:
            raise DatabaseError(
                f"Cannot connect to Spark at {host}:{port}: {first_line(error)} Check the URL and the server."
            ) from None
        with warnings.catch_warnings(action="ignore"):  # about versions of pandas, which is not used
            from pyspark.sql.connect.client.retries import DefaultPolicy

            session = SparkSession.builder.remote(url).create()
        session.client.set_retry_policies([DefaultPolicy(max_retries=4, max_backoff=1000, jitter=0)])
        self._cleanup.callback(self._quietly_stop, session)
        return session

    @staticmethod
    def _quietly_stop(session: SparkSession) -> None:
        with suppress(Exception):  # the server may be gone
            session.stop()

    def read_parquet(self, path: str) -> Sql:
        reader = self._session.read.option("mergeSchema", "true")
        return self._view(next(self._names), self.run(comment(path), lambda _: reader.parquet(path)))

    def pin(self, relation: Sql) -> Sql:
        """A view of an analysed query keeps its list of files."""
        query = self.sql.format("SELECT * FROM {}", relation)
        return self._view(next(self._names), self.run(query, self._session.sql))

    def _view(self, name: str, frame: Any) -> Sql:
        frame.createOrReplaceTempView(name)
        self._scratch.append(Sql(name))
        return Sql(name)

    def fields(self, relation: Sql) -> list[Field]:
        query = self.sql.format("SELECT * FROM {} AS described", relation)
        types = self.run(query, lambda statement: self._session.sql(statement).dtypes)
        return [Field(name, _portable_type(type)) for name, type in types]

    def tables(self) -> list[tuple[str, str]]:
        return [(schema, name) for schema, name, _ in self.fetch(Sql("SHOW TABLES"))]

    def reads(self, relation: Sql) -> set[str]:
        query = self.sql.format("SELECT * FROM {} AS source", relation)
        return set(self.run(query, lambda statement: self._session.sql(statement).inputFiles()))

    def own_tables(self) -> set[str]:
        if not self._session.catalog.databaseExists(str(self.sql.path(self.tuning.schema))):
            return set()
        return {row[1] for row in self.fetch(self.sql.format("SHOW TABLES IN {}", self.sql.path(self.tuning.schema)))}

    def batches(self, query: Sql) -> pa.RecordBatchReader:
        """One partition at a time: `toArrow` would hold every row in memory."""
        import pyarrow as pa
        from pyspark.sql.conversion import LocalDataToArrowConversion
        from pyspark.sql.pandas.types import to_arrow_schema

        frame = self._session.sql(query)
        schema = to_arrow_schema(frame.schema, timezone="UTC")

        def read() -> Iterator[pa.RecordBatch]:
            with self._errors_explained():
                rows = frame.toLocalIterator(prefetchPartitions=True)
                while some := list(islice(rows, BATCH_ROWS)):
                    yield from LocalDataToArrowConversion.convert(some, frame.schema, False).to_batches()

        return pa.RecordBatchReader.from_batches(schema, read())

    def to_arrow(self, query: Sql) -> pa.Table:
        return self.run(query, lambda statement: self._session.sql(statement).toArrow())

    def receive(self, batches: pa.RecordBatchReader) -> Sql:
        with warnings.catch_warnings(action="ignore"):
            return self._view(next(self._names), self._session.createDataFrame(batches.read_all()))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        yield  # Spark has none: writers order their steps so that the last one publishes

    def replace_rows(self, table: Sql, rows: Sql) -> None:
        old, new = self.fields(table), self.fields(rows)
        if sorted(old) != sorted(new):
            raise DataError(
                f"Spark cannot change the columns of {table} in one step. Drop the table, or name another with --into."
            )
        self.execute(self.sql.format("INSERT OVERWRITE {} BY NAME SELECT * FROM {}", table, rows))

    def _fetch(self, query: Sql) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self._session.sql(query).collect()]

    def _execute(self, statement: Sql) -> None:
        self._session.sql(statement)

    def _cancel(self) -> None:
        with suppress(Exception):
            self._session.interruptTag(self._tag)

    def _exists(self, table: Sql) -> bool:
        with self._errors_explained(), suppress(AnalysisException):
            return self._session.catalog.tableExists(str(table))
        return False

    def _stage(self, name: str, query: Sql) -> Sql:
        """A checkpoint, not a cache: it cuts the plan short, so each later query need not carry all before it."""
        frame = self.run(query, lambda statement: self._session.sql(statement).localCheckpoint())
        frame.createOrReplaceTempView(name)
        self._checkpoints[Sql(name)] = frame
        return Sql(name)

    def _drop_scratch(self, table: Sql) -> None:
        with suppress(Exception):  # a lost session took its views with it
            self._session.catalog.dropTempView(str(table))
        self._checkpoints.pop(table, None)  # Spark frees the blocks once nothing refers to them

    def _explain(self, error: Exception) -> SqlclfError | None:
        if not isinstance(error, PySparkException) and not type(error).__module__.startswith(("py4j", "grpc")):
            return None
        cause = re.sub(r"(token=)[^;\s]+", r"\1***", first_line(getattr(error, "java_exception", error)))
        if re.search("RETRIES_EXCEEDED|UNAVAILABLE|_InactiveRpcError|Rendezvous", f"{type(error)} {error}"):
            return DatabaseError("The connection to Spark was lost or refused. Check the server and try again.")
        if "PATH_NOT_FOUND" in cause:
            cause += " The cluster reads the path itself: give one that it can reach."
        return DatabaseError(f"Spark: {cause}")
