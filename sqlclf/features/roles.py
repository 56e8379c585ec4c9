"""What the user says each column is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlclf.errors import UsageError, listed
from sqlclf.sources import Source

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Roles:
    target: str | None = None
    target_sql: str | None = None
    regress: bool = False
    features: Names = None
    exclude: Names = None
    categorical: Names = None
    numeric: Names = None
    text: Names = None
    weight: str | None = None
    key: str | None = None
    group: str | None = None
    time: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.target is not None and self.target_sql is not None:
            raise UsageError("Give --target or --target-sql, not both.")
        if self.group and self.time:
            raise UsageError("Give --group or --time, not both.")

    def overrides(self, source: Source) -> dict[str, str]:
        """The role that was forced on each column."""
        forced: dict[str, str] = {}
        for role in ("categorical", "numeric", "text"):
            names = resolve(source, getattr(self, role))
            if twice := [name for name in names if name in forced]:
                raise UsageError(f"{listed(twice)} cannot be both --{forced[twice[0]]} and --{role}.")
            forced |= dict.fromkeys(names, role)
        return forced

    def helpers(self, source: Source) -> dict[str, str]:
        """The column that is the weight, key, group or time, for those that were given."""
        given = {"weight": self.weight, "key": self.key, "group": self.group, "time": self.time}
        return {purpose: source.field(name).name for purpose, name in given.items() if name is not None}


def resolve(source: Source, names: Names) -> list[str]:
    """Columns as the source spells them. One string may list several with commas, unless it is itself a name."""
    items = [names] if isinstance(names, str) else [str(name) for name in (names if names is not None else [])]
    parts = (part for item in items for part in ([item] if source.find(item) else item.split(",")) if part.strip())
    return list(dict.fromkeys(source.field(part).name for part in parts))
