"""The store's log of fits, uses and drops. It only grows, so one INSERT publishes a change on any engine."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlclf.errors import DataError, UsageError, listed, suggest

LONGEST_NAME = 200


class Entry(NamedTuple):
    action: str  # fit, use or drop
    name: str
    version: int
    time: str  # ISO 8601, UTC
    format: int
    algo: str
    target: str
    rows: int
    prefix: str  # of the version's tables
    tables: str  # the rest of their names, with spaces between

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"


def parse_reference(reference: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(.+)@(\d+)", reference, re.DOTALL)
    return (found[1], int(found[2])) if found else (reference, None)


def check_name(name: str) -> None:
    if not name.strip() or len(name) > LONGEST_NAME or parse_reference(name)[1] is not None:
        raise UsageError(f"A model's name has 1 to {LONGEST_NAME} characters and no @version, unlike {name!r}.")


def table_stem(name: str) -> str:
    """The name in the letters that every engine allows, kept apart from other names."""
    stem = re.sub(r"[^a-z0-9]+", "_", name.lower())[:30]
    return stem if stem == name.lower() else f"{stem}_{zlib.crc32(name.casefold().encode()):08x}"


class Log:
    def __init__(self, entries: Sequence[Entry], where: str) -> None:
        self.entries, self.where = list(entries), where

    def of(self, name: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.name.casefold() == name.casefold()]

    def versions(self, name: str | None = None) -> list[Entry]:
        entries = self.entries if name is None else self.of(name)
        dropped = {entry.prefix for entry in entries if entry.action == "drop"}
        return sorted(entry for entry in entries if entry.action == "fit" and entry.prefix not in dropped)

    def current(self, name: str) -> Entry | None:
        """The version used last, of those that remain."""
        remaining = {entry.version: entry for entry in self.versions(name)}
        used = [entry.version for entry in self.of(name) if entry.action == "use" and entry.version in remaining]
        return remaining[used[-1]] if used else None

    def resolve_name(self, name: str | None) -> str:
        names = list(dict.fromkeys(entry.name for entry in self.versions()))
        if not names:
            raise DataError(f"There are no models in {self.where}. Fit one, or name another --store.")
        if name is None and len(names) > 1:
            raise UsageError(f"There are several models in {self.where}: {listed(names)}. Choose one with --model.")
        if name is not None and not self.versions(name):
            raise DataError(f"There is no model {name!r} in {self.where}.{suggest(name, names)}")
        return self.versions(name or names[0])[0].name

    def resolve(self, reference: str | None) -> Entry:
        wanted, version = parse_reference(reference) if reference is not None else (None, None)
        name = self.resolve_name(wanted)
        versions = {entry.version: entry for entry in self.versions(name)}
        if entry := self.current(name) if version is None else versions.get(version):
            return entry
        cause = "has no current version" if version is None else f"has no version {version}"
        raise DataError(f"Model {name!r} {cause}. There are {listed(e.reference for e in versions.values())}.")
