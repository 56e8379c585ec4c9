"""The databases that run sqlclf's SQL. Nothing outside this package imports a driver or executes a statement."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlclf.engines.base import Engine, Field, Tuning
from sqlclf.errors import DataError, UsageError

__all__ = ["Engine", "Field", "Tuning", "connect", "database_file", "describe", "engine_name"]

SCHEMES = {"postgresql": "postgres", "postgres": "postgres", "sc": "spark"}
DRIVERS = {"psycopg": "postgres", "pyspark": "spark", "duckdb": "duckdb", "_duckdb": "duckdb"}
ENGINES = {"duckdb": "DuckDB", "postgres": "Postgres", "spark": "Spark"}


def engine_name(db: Any) -> str:
    if db is None or isinstance(db, os.PathLike):
        return "duckdb"
    if isinstance(db, str):
        scheme = re.match(r"([\w+]+)://", db)
        if scheme and scheme[1] not in SCHEMES:
            raise UsageError(f"sqlclf cannot use {scheme[0]}. Give a DuckDB file, postgresql://… or sc://… (Spark).")
        return SCHEMES[scheme[1]] if scheme else "duckdb"
    for kind in type(db).__mro__:
        if name := DRIVERS.get(kind.__module__.split(".")[0]):
            return name
    raise UsageError(
        f"A database cannot be a {type(db).__name__}. "
        "Give a path, a URL, a DuckDB or psycopg 3 connection, or a SparkSession."
    )


def database_file(db: Any) -> Path | None:
    """The DuckDB file that `db` names, if it names one."""
    if isinstance(db, (str, os.PathLike)) and engine_name(db) == "duckdb" and db != ":memory:":
        return Path(db).expanduser()
    return None


def describe(db: Any) -> str:
    """A database's name for a message, without its password or token."""
    if isinstance(db, (str, os.PathLike)):
        return re.sub(r"(?<=://).*@", "", str(db)).split("?")[0].split(";")[0]
    return f"the {ENGINES[engine_name(db)]} connection"


def connect(db: Any, tuning: Tuning, write: bool = False) -> Engine:
    """The engine for a path, URL or live connection; None is DuckDB in memory. Use it in a `with` block."""
    name = engine_name(db)
    if path := database_file(db):
        if not write and not path.exists():
            raise DataError(f"There is no database file {path}.")
        db = path
    elif isinstance(db, str) and name == "duckdb":
        db = None
    try:
        module = import_module(f"sqlclf.engines.{name}")
    except ImportError as error:
        raise UsageError(
            f"This database needs the {name!r} extra ({error.name or error} is missing). "
            f"Install it with: pip install '.[{name}]' in sqlclf's folder."
        ) from None
    return getattr(module, ENGINES[name])(db, tuning, write)
