"""The commands that look at rows without making a model: `rank` and `split`."""

from typing import Any

from sqlclf.api.options import Place, refuse_rest, take
from sqlclf.display import Page
from sqlclf.errors import UsageError
from sqlclf.features.prepare import prepare
from sqlclf.features.roles import Roles
from sqlclf.sources import Input


def _sort(source: Any, options: dict[str, Any]) -> tuple[Place, Input, Roles]:
    groups = take(Place, options), take(Input, options, source=source), take(Roles, options)
    refuse_rest(options, Place, Input, Roles)
    return groups


def rank(source: Any = None, *, by_value: str | None = None, **options: Any) -> Page:
    """How much each column tells about the target, in bits. `by_value` shows one column value by value."""
    from sqlclf.evaluation.ranking import rank_features

    place, rows, roles = _sort(source, options)
    if roles.regress or roles.text:
        raise UsageError("rank takes a target of classes, and no --text.")
    with place.open(rows) as opened:
        return rank_features(prepare(opened, roles), opened.field(by_value).name if by_value else None)


def split(
    source: Any = None,
    *,
    train: Any,
    test: Any,
    test_size: float = 0.2,
    stratify: bool = True,
    replace: bool = False,
    **options: Any,
) -> Page:
    """Write every row to one of two files or tables. A name with a file's extension is a file."""
    from sqlclf.evaluation.split_output import is_file, write_split

    place, rows, roles = _sort(source, options)
    with place.open(rows, write=not (is_file(train) and is_file(test))) as opened:
        return write_split(opened, roles, (train, test), test_size, stratify, replace)
