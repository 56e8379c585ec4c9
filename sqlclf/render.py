"""Turns the templates in sql/ into one engine's SQL. All quoting happens here.

A template writes a `Sql` value as it is and every other value as a literal, so users' text cannot become code.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2

from sqlclf import __version__
from sqlclf.errors import DataError, UsageError, suggest
from sqlclf.tidy import tidy

TEMPLATES = Path(__file__).parent / "sql"
TERMS_PER_BRACKET = 16  # Engines limit an expression's depth, so long sums are bracketed as a tree.


class Sql(str):
    """Text that is already SQL."""

    origin = ""  # the template that made it

    def __html__(self) -> str:
        """Jinja's mark of text that needs no escaping; its own macros' results carry it too."""
        return str(self)


def alias(prefix: str, position: int) -> Sql:
    """A positional name such as f3. Queries use these inside, never users' names."""
    return Sql(f"{prefix}{position}")


def comment(text: str) -> Sql:
    """A line comment that no text can end early, or use to reach a client's variables."""
    return Sql("-- " + re.sub(r"[^\w @.,:()<>=+%/-]", "_", text))


def aliases(prefix: str, count: int) -> list[Sql]:
    return [alias(prefix, position) for position in range(count)]


def array_text(numbers: Iterable[float]) -> str:
    """The inside of an array written as text: engines read one string far faster than thousands of literals."""
    return ",".join(map(str, numbers))


def words_as_text(words: Iterable[str]) -> str:
    return " ".join(words)


def positions_as_json(values: Iterable[str]) -> str:
    return json.dumps({value: position for position, value in enumerate(values)}, ensure_ascii=False)


def keep_from_jinja(text: str) -> str:
    """SQL that dbt's own Jinja pass leaves as it is."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)


def split_name(text: str) -> list[tuple[str, bool]]:
    """The parts of `schema."My table"`, each with whether it was quoted."""
    parts = re.findall(r'"((?:[^"]|"")+)"|`([^`]+)`|([^.]+)', text.strip())
    if not parts:
        raise UsageError("A table's name cannot be empty.")
    return [(plain or ticked or quoted.replace('""', '"'), not plain) for quoted, ticked, plain in parts]


class _Bytecode(jinja2.FileSystemBytecodeCache):
    """Compiled templates lie beside Python's own bytecode and, like it, are optional."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


class Dialect:
    """One engine's SQL: its literals, its names, and its macros from sql/dialects/, callable as methods."""

    name = "duckdb"
    longest_name = 255  # bytes
    most_nested_tests = 2500  # the CASE branches of one query
    string_pattern = r"'[^']*'"

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def double(self, digits: str) -> str:
        """Without an exponent, 0.1 would be a DECIMAL."""
        return digits if "e" in digits else digits + "e0"

    def identifier(self, name: str) -> Sql:
        return Sql('"' + name.replace('"', '""') + '"')

    def fold(self, name: str) -> str:
        """The name that the engine looks up when this one is written without quotes."""
        return name

    def path(self, *parts: str) -> Sql:
        return Sql(".".join(map(self.identifier, parts)))

    def table(self, text: str) -> Sql:
        """A table's name as a user typed it."""
        return self.path(*(part if quoted else self.fold(part) for part, quoted in split_name(text)))

    def literal(self, value: Any) -> Sql:
        if hasattr(value, "__html__"):
            return Sql(value)
        if value is None:
            return Sql("NULL")
        if isinstance(value, bool):
            return Sql("TRUE" if value else "FALSE")
        if isinstance(value, str):
            if "\0" in value:
                raise DataError(f"The value {value!r} holds a NUL character, which SQL cannot spell. Remove it.")
            return Sql(self.text(value))
        if isinstance(value, (int, float, Real)):
            if isinstance(value, (int, Integral)):
                number = str(int(value))
            elif math.isfinite(value):
                number = self.double(repr(float(value)))
            else:
                return self.to_double(str(float(value)).replace("inf", "Infinity").replace("nan", "NaN"))
            return Sql(f"({number})" if number[0] == "-" else number)  # 1--2 would start a comment
        if isinstance(value, jinja2.Undefined):
            raise TypeError(f"A template used an undefined value: {value!r}")
        return self.join(value)

    def join(self, values: Iterable[Any], separator: str = ", ") -> Sql:
        return Sql(separator.join(map(self.literal, values)))

    def format(self, pattern: str, *values: Any) -> Sql:
        """A fragment too small for a template."""
        return Sql(pattern.format(*map(self.literal, values)))

    def tidy(self, sql: str) -> Sql:
        return Sql(tidy(sql, self.string_pattern))

    def sum_of(self, items: Sequence[Any], caller: Callable[[Any], str] | None = None) -> Sql:
        """The sum of `caller(item)` over the items; templates write the term in a `call` block."""
        terms = [str(caller(item) if caller else item).strip() for item in items] or [self.double("0.0")]
        while len(terms) > TERMS_PER_BRACKET:
            starts = range(0, len(terms), TERMS_PER_BRACKET)
            terms = ["(" + "\n      + ".join(terms[at : at + TERMS_PER_BRACKET]) + ")" for at in starts]
        return Sql("(" + "\n      + ".join(terms) + ")")

    def render(self, template: str, /, **values: Any) -> Sql:
        """A template of sql/, or this dialect's own version of it in sql/dialects/<name>/."""
        sql = Sql(self._environment.get_template(template + ".sql").render(values).strip())
        sql.origin = template
        return sql

    def __getattr__(self, macro: str) -> Callable[..., Sql]:
        if macro.startswith("_") or macro not in self._environment.globals:
            raise AttributeError(macro)
        function: Any = self._environment.globals[macro]
        return lambda *values, **named: Sql(str(function(*values, **named)).strip())

    @cached_property
    def _environment(self) -> jinja2.Environment:
        # As one template, so that the standard macros call the dialect's versions of each other.
        all_macros = "".join(
            (TEMPLATES / f"dialects/{name}.sql").read_text("utf-8") for name in ("standard", self.name)
        )
        files = jinja2.FileSystemLoader([TEMPLATES / "dialects" / self.name, TEMPLATES])
        environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.DictLoader({self.name: all_macros}), files]),
            undefined=jinja2.StrictUndefined,
            # Autoescaping marks what macros return as safe. It escapes nothing: `finalize` has made it all Sql.
            autoescape=True,
            finalize=jinja2.pass_context(lambda _, value: self.literal(value)),  # else constants would skip it
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_Bytecode(str(Path(__file__).parent / "__pycache__"), f"sql-{__version__}-%s"),
        )
        environment.filters["join"] = self.join
        shared = environment.globals
        helpers = (alias, aliases, array_text, comment, positions_as_json, self.sum_of, words_as_text, zip)
        shared.update({helper.__name__: helper for helper in helpers}, name=self.identifier, sql_literal=self.literal)
        macros = vars(environment.get_template(self.name).make_module(shared, shared=True))
        shared.update({name: macro for name, macro in macros.items() if not name.startswith("_")})
        return environment


class PostgresDialect(Dialect):
    name = "postgres"
    longest_name = 63

    def text(self, value: str) -> str:
        # E'' reads the same whatever standard_conforming_strings says.
        return "E" + super().text(value.replace("\\", "\\\\")) if "\\" in value else super().text(value)

    def double(self, digits: str) -> str:
        return digits + "::float8"

    def fold(self, name: str) -> str:
        return name.lower() if re.fullmatch(r"\w+", name, re.ASCII) else name

    def identifier(self, name: str) -> Sql:
        if len(name.encode()) > self.longest_name:
            raise DataError(f"PostgreSQL cuts the name {name!r} to 63 bytes. Give it a shorter one.")
        return super().identifier(name)


class SparkDialect(Dialect):
    name = "spark"
    most_nested_tests = 300  # its compiler stops at 64 KB a method
    string_pattern = r"'(?:[^'\\]+|\\.)*+'"

    def text(self, value: str) -> str:
        # Spark substitutes ${name} before it parses, even inside quotes.
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007B") + "'"

    def double(self, digits: str) -> str:
        return digits + "D"

    def identifier(self, name: str) -> Sql:
        quoted = "`" + name.replace("`", "``") + "`"
        return Sql(f"IDENTIFIER({self.text(quoted)})" if "${" in name else quoted)


DIALECTS = {kind.name: kind for kind in (Dialect, PostgresDialect, SparkDialect)}


@cache
def dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise UsageError(f"There is no dialect {name!r}.{suggest(name, DIALECTS)}")
    return DIALECTS[name]()
