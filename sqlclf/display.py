"""Results as people read them: a list of blocks, shown as text in a terminal and as HTML in a notebook."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e15:
            return f"{value:,.0f}"
        return f"{value:,.2f}" if 1000 <= abs(value) < 1e15 else f"{value:.5g}"
    return printable(str(value))


class Figure(str):
    """A number that is already formatted; it lines up on the right, as numbers do."""


def fixed(value: float | None, digits: int = 4) -> Figure:
    return Figure("n/a" if value is None else f"{value:,.{digits}f}")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def text(self) -> str:
        lines = [[cell(value) for value in row] for row in [self.header, *self.rows]]
        widths = [max(map(_width, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        right = [self._is_numeric(position) for position in range(len(widths))]

        def padded(value: str, width: int, on_right: bool) -> str:
            gap = " " * (width - _width(value))
            return gap + value if on_right else value + gap

        body = ["  ".join(map(padded, line, widths, right)).rstrip() for line in lines]
        return "\n".join([printable(self.title), *body] if self.title else body)

    def html(self) -> str:
        sides = ["right" if self._is_numeric(position) else "left" for position in range(len(self.header))]

        def line(tag: str, row: Sequence[Any]) -> str:
            cells = (f'<{tag} style="text-align:{side}">{escape(cell(v))}</{tag}>' for v, side in zip(row, sides))
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return f"<table><caption>{escape(self.title)}</caption>{line('th', self.header)}{body}</table>"

    def _is_numeric(self, position: int) -> bool:
        return any(isinstance(row[position], (int, float, Figure)) for row in self.rows)


@dataclass(frozen=True)
class Lines:
    lines: Sequence[str]

    def text(self) -> str:
        return "\n".join(map(printable, self.lines))

    def html(self) -> str:
        return f"<pre>{escape(self.text())}</pre>"


Block = Table | Lines


class Shown(ABC):
    """A result that prints well, displays well in a notebook, and is JSON through `to_dict`."""

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return "\n\n".join(block.text() for block in self.blocks())

    def _repr_html_(self) -> str:
        return "\n".join(block.html() for block in self.blocks())


@dataclass(frozen=True, repr=False)
class Page(Shown):
    """A result that is no more than what it shows."""

    content: list[Block]
    data: dict[str, Any]

    def blocks(self) -> list[Block]:
        return self.content

    def to_dict(self) -> dict[str, Any]:
        return self.data
