"""Decides what a column of text holds, from counts of how its cells are written. It never guesses in silence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlclf.errors import DataError, counted
from sqlclf.sources.source import Source

MARKERS = [
    *["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "\\N", "<NA>"],
    *["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"],
]
# Missing among numbers and dates, in any letter case; among words they are values like any other.
GAPS = [*dict.fromkeys(map(str.lower, MARKERS)), "-", "--", "–", "—", ".", "none", "n.a.", "missing", "nat"]
GAPS += [sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")]

NUMBER_STYLES, DATE_STYLES = ("point", "comma"), ("iso", "dmy", "mdy", "named")
STYLES = NUMBER_STYLES + DATE_STYLES
NEARLY = 0.8  # with this share of numbers or dates, the other cells are more likely faults than categories


class Need(NamedTuple):
    """What a column is wanted as. `category` is text, or whole numbers if that loses nothing of the spelling."""

    name: str
    want: Literal["any", "number", "date", "category", "text"]
    lenient: bool = False  # whether cells that do not parse are missing, rather than an error
    trained_style: str | None = None  # settles a tie in a file that is written like the training file
    trained_separator: str | None = None

    @property
    def trained(self) -> str | None:
        """The mark or order that training showed, if any."""
        return {"plain": "point", "integer": None}.get(self.trained_style or "", self.trained_style)


class Shape(NamedTuple):
    """A row of files/shapes.sql."""

    rows: int
    markers: list[str]
    gaps: list[str]
    filled: int
    whole: int
    codes: int
    plain: int
    marked: int  # cells with a point or a comma
    example: str | None
    fits: Mapping[str, int]
    odd: Mapping[str, str | None]

    def best(self, styles: Sequence[str]) -> list[str]:
        most = max(self.fits[style] for style in styles)
        return [style for style in styles if self.fits[style] == most]

    def share(self, styles: Sequence[str]) -> float:
        return max(self.fits[style] for style in styles) / self.filled if self.filled else 0


@dataclass(frozen=True)
class Spelling:
    style: str  # text, integer, plain, or one of STYLES
    markers: Sequence[str] = ()  # to be made missing before parsing
    blanks: Sequence[str] = ()  # missing cells that are known to occur
    settled: bool = False  # found from all rows, so no cell can surprise it
    exact: bool = False  # whether a gap would make it text
    note: str | None = None

    @property
    def type(self) -> str:
        types = {"text": "TEXT", "integer": "BIGINT", **dict.fromkeys(DATE_STYLES, "TIMESTAMP")}
        return types.get(self.style, "DOUBLE")


def choose_style(source: Source, need: Need, columns: Mapping[Need, Shape]) -> tuple[str, str | None]:
    """A column's style and a note on it. Raises where the cells allow no safe reading."""
    shape, name = columns[need], need.name
    if need.want == "text":
        return "text", None
    if need.want == "category":
        return ("integer" if 0 < shape.whole == shape.filled and not shape.gaps else "text"), None
    if not shape.filled:
        return {"number": "integer", "date": "iso"}.get(need.want, "text"), None

    numbers = _allowed(NUMBER_STYLES, {".": "point", ",": "comma"}.get(source.options.decimal or ""))
    dates = _allowed(DATE_STYLES, source.options.date_order, rivals=("dmy", "mdy"))
    is_date = need.want == "date" or shape.share(dates) > shape.share(numbers)
    styles, noun = (dates, "date") if is_date else (numbers, "number")
    best, share = shape.best(styles), shape.share(styles)
    odd = shape.odd[best[0]]
    if need.want == "any":
        if not is_date and shape.codes and shape.fits[best[0]] == shape.whole + shape.codes:
            note: str | None = (
                f"Column {name!r} holds codes such as {shape.example!r}, kept as written; --numeric reads numbers."
            )
            return "text", note if share == 1 else None
        if share < NEARLY:
            note = f"Column {name!r} is read as text: most cells are {noun}s, but not {odd!r}. See --numeric."
            return "text", note if share > 0.5 else None
    if share < 1 and not need.lenient:
        ways = f"Mend the cell, or make it missing with --na {odd!r}"
        if need.want == "any":
            ways += f"; --numeric {name!r} makes all such cells missing, and --categorical {name!r} keeps them"
        cells = counted(shape.filled - shape.fits[best[0]], "cell")
        raise DataError(f"Column {name!r} holds {noun}s, but not in {cells}, such as {odd!r}. {ways}.")
    note = f"Cells of {name!r} that are not {noun}s, such as {odd!r}, count as missing." if share < 1 else None
    if not is_date and shape.whole == shape.filled:
        return "integer", note
    style = _break_tie(source, need, best, columns) if len(best) > 1 and share else best[0]
    return ("plain" if style == "point" and shape.whole + shape.codes + shape.plain == shape.filled else style), note


def _allowed(styles: Sequence[str], given: str | None, rivals: Sequence[str] = NUMBER_STYLES) -> list[str]:
    return [style for style in styles if given in (None, style) or style not in rivals]


def _break_tie(source: Source, need: Need, tied: list[str], columns: Mapping[Need, Shape]) -> str:
    """Between readings such as 1.234 and 1,234, or day first and month first."""
    shape, is_number = columns[need], set(tied) == set(NUMBER_STYLES)
    example = shape.example or ""
    if (is_number and not shape.marked) or not (is_number or set(tied) == {"dmy", "mdy"}):
        return tied[0]  # the readings agree
    shown = {
        other: cells.best(tied)[0]
        for other, cells in columns.items()
        if cells.share(tied) == 1 == len(cells.best(tied))
    }
    as_in_training = len(source.fields) == 1 or source.separator in (need.trained_separator, None)
    as_in_training &= all(other.trained in (style, None) for other, style in shown.items())
    if as_in_training and need.trained in tied:
        return str(need.trained)
    if is_number and source.separator in (",", None) and shape.whole + shape.codes + shape.plain == shape.fits["point"]:
        return "point"  # where commas separate, points are not thousands marks
    if not is_number and "." in example[:6]:
        return "dmy"  # few write month.day.year
    if len(set(shown.values())) == 1:
        return next(iter(shown.values()))
    if "dmy" in tied:
        raise DataError(
            f"Dates in {need.name!r}, such as {example!r}, may be day first or month first. "
            "Say which with --date-order dmy or --date-order mdy."
        )
    raise DataError(
        f"Numbers in {need.name!r}, such as {example!r}, are ambiguous: the mark may be for decimals or thousands. "
        "Name the decimal mark with --decimal . or --decimal ,"
    )
