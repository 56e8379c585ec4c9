"""The records that say how each column is read, and the SQL that reads it. Fitting and scoring share both."""

import calendar
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlclf.errors import DataError, suggest
from sqlclf.render import Dialect, Sql, alias

Value = str | float  # of a category or a label
INTEGER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
DATE_PARTS = ("month", "weekday", "hour")
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})([.][0-9]+)?")
MOST_RESPELLED = 200
TRUTHS = {"true": ("true", "t", "yes", "y"), "false": ("false", "f", "no", "n")}


class Column(NamedTuple):
    """A column of the training rows."""

    name: str
    role: str  # numeric, categorical, date, text, target, target input, weight, or left out
    type: str
    reason: str | None = None  # why it was left out
    style: str | None = None  # how a text file wrote it, and with which separator
    separator: str | None = None
    lenient: bool = False  # whether cells that do not parse are missing


class Feature(NamedTuple):
    id: int
    name: str
    column: str
    kind: str  # numeric, categorical or text
    reading: str  # number, text, seconds, or one of DATE_PARTS
    missing: float = 0.0  # the share of training rows without it, in a sample
    importance: float = 0.0

    @property
    def alias(self) -> Sql:
        return alias("f", self.id)

    def spell(self, value: Value) -> str:
        """One of its values, for people."""
        if isinstance(value, str):
            return value
        names: dict[str, Any] = {"month": calendar.month_abbr, "weekday": ["", *calendar.day_abbr]}
        return names[self.reading][int(value)] if self.reading in names else spell_number(value)


class Label(NamedTuple):
    """A class. Classes are numbered in the order of their labels, and a tie goes to the first."""

    id: int
    label: str
    rows: int
    weight: float


class Target(NamedTuple):
    name: str
    type: str
    reading: str  # number or text
    regress: bool = False
    expression: str | None = None  # of --target-sql

    def value(self, label: str) -> Value:
        return float(label) if self.reading == "number" else label

    def spell(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        return repr(value) if self.type in ("DOUBLE", "REAL") else spell_number(value)


class Shift(NamedTuple):
    """`x * unit - centre` is near 0 and of a size whose squares a double can hold."""

    centre: float
    unit: float = 1.0

    @staticmethod
    def around(middle: float, size: float) -> "Shift":
        size = size or abs(middle)
        unit = 1.0 if not size or 1e-30 < size < 1e30 else math.ldexp(1, min(1000, -math.frexp(size)[1]))
        return Shift(middle * unit, unit)


def spell_number(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)


def find_class(classes: Sequence[Label], wanted: object, what: str) -> Label:
    """The class that a user named: exactly, else ignoring case, else as the same number."""

    def as_number(text: str) -> object:
        with suppress(ValueError):
            return float(text)
        return text

    for key in (str, str.casefold, as_number):
        if found := [label for label in classes if key(label.label) == key(str(wanted).strip())]:
            return found[0]
    raise DataError(f"{what} names {wanted!r}, which is not a class.{suggest(str(wanted), (c.label for c in classes))}")


def read(
    sql: Dialect, column: str, reading: str, type: str | None, bound: float | None = None, training: bool = False
) -> Sql:
    """A column as text, in which '' is missing, or as a double. `type` is None where it cannot be known."""
    value = sql.identifier(column)
    if reading == "text":
        return sql.trimmed(value)
    if reading != "number":
        seconds = sql.seconds(value)
        return sql.to_double(seconds if reading == "seconds" else getattr(sql, reading)(seconds))
    if type == "BOOLEAN":
        return sql.to_double(sql.to_int(value))
    if type in INTEGER_TYPES:
        return sql.to_double(value)
    return (sql.within if training else sql.finite)(value if type == "DOUBLE" else sql.to_double(value), bound)


def read_roughly(sql: Dialect, column: str, reading: str, type: str) -> Sql:
    """Faster than `read`, for a query that mends or notices what is left in: outer spaces, NaN and infinities."""
    if reading == "text":
        return sql.spelled(sql.identifier(column))
    if reading == "number" and type != "BOOLEAN":
        return sql.identifier(column) if type == "DOUBLE" else sql.to_double(sql.identifier(column))
    return read(sql, column, reading, type)


def without_markers(sql: Dialect, value: Sql, reading: str, markers: Sequence[str] | None) -> Sql:
    """What `read` gave, less the user's own markers of missing values. They hold for typed sources too."""
    found: list[Value] = [marker for marker in markers or () if marker]
    if reading != "text":
        found = [float(marker) for marker in markers or () if reading == "number" and NUMBER.fullmatch(marker)]
    return sql.format("CASE WHEN {0} IN ({1}) THEN NULL ELSE {0} END", value, found) if found else value


def as_trained(sql: Dialect, value: Sql, reading: str, trained_type: str, known: Sequence[Value]) -> Sql:
    """A category or label that `read` gave, spelled as in training where another spelling means the same."""
    if reading != "text":
        return sql.to_double(sql.cast(value, "REAL")) if reading == "number" and trained_type == "REAL" else value
    # yes and no, or TRUE and FALSE, are a BOOLEAN column's true and false.
    same: dict[Value, Value] = {truth: v for v in known for truth, words in TRUTHS.items() if str(v).lower() in words}
    key = sql.format("lower({})", value)
    if len(known) <= MOST_RESPELLED and all(NUMBER.fullmatch(str(v)) for v in known):  # 1.0 is 1, and 2.50 is 2.5
        same = {float(v): v for v in known}
        key = sql.format("CASE WHEN {} THEN {} END", sql.matches(value, f"^{NUMBER.pattern}$"), sql.to_double(value))
    if not known or len(same) != len(known):
        return value
    cases = sql.join((sql.format("WHEN {} THEN {}", *pair) for pair in same.items()), " ")
    return sql.format("CASE {} {} ELSE {} END", key, cases, value)
