"""The errors that a user can mend. Each message is one line: the cause, then the way out."""

from collections.abc import Iterable


class SqlclfError(Exception):
    """The base of every error that sqlclf raises on purpose."""

    exit_code = 1


class UsageError(SqlclfError, ValueError):
    """Options or settings that are wrong whatever the data holds."""

    exit_code = 2


class DataError(SqlclfError, ValueError):
    """Rows, files or stored models that cannot be used as asked."""


class DatabaseError(SqlclfError):
    """A connection or statement that the database refused."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def suggest(wanted: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, else some of them."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wanted.casefold(), by_folded, n=1):
        return f" Did you mean {by_folded[nearest[0]]!r}?"
    return f" Choose from {listed(by_folded.values(), 12)}." if by_folded else ""
