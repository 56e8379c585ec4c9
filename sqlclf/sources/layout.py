"""Finds a text file's separator and header in its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sqlclf.errors import DataError, UsageError
from sqlclf.sources.source import Input, folded

SEPARATORS = "\t;|,"  # the comma loses a tie: it may be a decimal mark
ROWS_READ = 200
HEADER_FILL = 0.75  # the share of columns that a header names; title rows and group headings name fewer
csv.field_size_limit(max(csv.field_size_limit(), 1 << 21))


@dataclass(frozen=True)
class Layout:
    separator: str
    skip: int  # rows before the data
    header: tuple[str, ...]  # as written; empty if there is none
    names: tuple[str, ...]
    compression: str

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {folded(name): position for position, name in enumerate(self.names)}

    def position(self, name: str) -> int | None:
        return self._positions.get(folded(name))


def find_layout(head: str, options: Input, compression: str, label: str) -> tuple[Layout, list[str]]:
    """The layout, and notes on what it leaves out or renames."""
    declared = re.match(r'"?sep=(.)"?[,;]*\s*[\r\n]', head, re.IGNORECASE)
    separator = _given_separator(options) or (declared[1] if declared else max(SEPARATORS, key=_evenness(head)))
    rows = _rows(head, separator)
    first = 1 if declared else 0
    filled = [row for row in rows[first:] if _reach(row)]
    if not filled:
        raise DataError(f"{label} is empty.")
    width = _usual([len(row) for row in filled])
    used = min(width, max(map(_reach, filled)))
    start = next((at for at in range(first, len(rows)) if _is_header(rows[at], used, options.no_header)), None)
    if start is None:
        start = rows.index(filled[0])
    notes = []
    if titles := [row for row in rows[first:start] if _reach(row)]:
        text = separator.join(titles[0]).strip(separator)[:60]
        notes.append(f"Skipped {len(titles)} line(s) above the table in {label}, from {text!r}.")
    if options.no_header:
        return Layout(separator, start, (), _names([""] * width, notes), compression), notes
    header = rows[start][: max(used, _reach(rows[start]))]
    return Layout(separator, start + 1, tuple(header), _names(header, notes), compression), notes


def _given_separator(options: Input) -> str | None:
    separator = {"\\t": "\t", "tab": "\t"}.get(options.separator or "", options.separator)
    if separator is not None and len(separator) != 1:
        raise UsageError(f"--separator is one character, not {separator!r}.")
    return separator


def _rows(head: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=separator != " ")
    return list(islice(reader, ROWS_READ))


def _reach(row: list[str]) -> int:
    """The number of cells up to the last one that holds anything."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _usual(widths: list[int]) -> int:
    """The commonest width; between equals, the widest."""
    return max((count, width) for width, count in Counter(widths).items())[1]


def _evenness(head: str) -> Callable[[str], tuple[float, bool]]:
    def share_of_even_rows(separator: str) -> tuple[float, bool]:
        widths = [len(row) for row in _rows(head, separator) if _reach(row)] if separator in head else []
        several = [width for width in widths if width > 1]
        if len(several) * 3 <= len(widths):
            return 0, separator not in head  # a single column: take a separator that does not split it
        return (len(several) + several.count(_usual(several))) / len(widths), True

    return share_of_even_rows


def _is_header(row: list[str], used: int, is_data: bool) -> bool:
    if is_data:
        return len(row) >= used and _reach(row) > 0
    named = sum(bool(cell.strip()) for cell in row[1:]) + (_reach(row) > 0)  # a saved row index has no name
    return named >= HEADER_FILL * used and not row[0].startswith("# ")


def _names(header: list[str], notes: list[str]) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column{position}"
        while folded(name) in names:
            notes.append(f"Two columns are named {name!r}; the later one is called '{name}_{position}'.")
            name = f"{name}_{position}"
        names[folded(name)] = name
    return tuple(names.values())
