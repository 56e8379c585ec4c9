"""Arrow tables, pandas and Polars frames and DuckDB relations, as relations of the embedded engine."""

from collections import Counter
from contextlib import suppress
from typing import Any

import pyarrow as pa

from sqlclf.engines import Engine
from sqlclf.engines.duckdb import DuckDB
from sqlclf.errors import DatabaseError, DataError, UsageError, listed
from sqlclf.render import Sql


def library_of(frame: Any) -> str:
    return type(frame).__module__.split(".")[0].lstrip("_")


def register(engine: Engine, frame: Any) -> Sql:
    if not isinstance(engine, DuckDB):
        raise DataError(f"{engine.title} cannot read a frame of this process. Leave out db=, or name a table=.")
    if library_of(frame) == "duckdb":
        with suppress(DatabaseError):  # it belongs to another connection
            return engine.register(frame)
        return engine.receive(frame.to_arrow_reader())
    table = to_arrow(frame)
    if twice := [name for name, count in Counter(map(str.lower, table.column_names)).items() if count > 1]:
        raise DataError(f"The frame has several columns named {listed(twice)}, letter case aside. Rename them.")
    return engine.register(table)


def to_arrow(frame: Any) -> pa.Table:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        columns = [_from_pandas(frame.iloc[:, position]) for position in range(frame.shape[1])]
        return pa.table(columns, names=[str(name) for name in frame.columns])
    if library_of(frame) == "polars":
        return frame.lazy().collect().to_arrow()
    if hasattr(frame, "__arrow_c_stream__"):
        return pa.table(frame)
    raise UsageError(
        f"Rows cannot come from a {type(frame).__name__}. "
        "Give a path, an Arrow table, a pandas or Polars frame, or a DuckDB relation."
    )


def _from_pandas(column: Any) -> pa.Array:
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    with suppress(pa.ArrowException, OverflowError):  # such as objects of mixed types
        array = pa.array(column, from_pandas=True)
        type = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not getattr(type, "extension_name", "").startswith("pandas"):  # intervals and periods
            return array.cast(pa.float32()) if pa.types.is_float16(type) else array
    return pa.array(column.astype("string"), from_pandas=True)
