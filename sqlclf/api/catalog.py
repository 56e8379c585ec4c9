"""What there is to choose from: the stored models, and the algorithms."""

from dataclasses import fields
from typing import Any

from sqlclf import algorithms
from sqlclf.api.model import Model
from sqlclf.api.options import Place, refuse_rest, take
from sqlclf.display import Block, Lines, Page, Table
from sqlclf.errors import listed


def _place(options: dict[str, Any]) -> Place:
    place = take(Place, options)
    refuse_rest(options, Place)
    return place


def load(model: str | None = None, **options: Any) -> Model:
    """A stored model: `churn` is the current version, `churn@2` a given one, and None the store's only model."""
    place = _place(options)
    with place.open_store() as store:
        return Model(store.load(model), place)


def models(**options: Any) -> Page:
    """Every stored version."""
    with _place(options).open_store() as store:
        log = store.log()
    found = [
        {"name": e.name, "version": e.version, "current": e == log.current(e.name), "algo": e.algo, "target": e.target}
        | {"rows": e.rows, "fitted_at": e.time}
        for e in log.versions()
    ]
    if not found:
        return Page([Lines([f"There are no models in {log.where}."])], {"models": []})
    rows = [(f"{m['name']}@{m['version']}", "yes" if m["current"] else "", *list(m.values())[3:]) for m in found]
    return Page([Table("", ["model", "current", "algo", "target", "rows", "fitted at"], rows)], {"models": found})


def use(model: str, **options: Any) -> Page:
    """Make a version, such as `churn@2`, the current one."""
    with _place(options).open_store(write=True) as store:
        entry = store.use(model)
    return Page([Lines([f"{entry.reference} is now current."])], {"current": entry.reference})


def drop(model: str, *, all: bool = False, **options: Any) -> Page:
    """Remove a version, such as `churn@2`, or with `all` every version of a name."""
    with _place(options).open_store(write=True) as store:
        dropped, current = store.drop(model, all)
    references = [entry.reference for entry in dropped]
    after = f"{current.reference} is current." if current else "No version is current."
    data = {"dropped": references, "current": current.reference if current else None}
    return Page([Lines([f"Dropped {listed(references)}. {after}"])], data)


def algos(algo: str | None = None) -> Page:
    """Each algorithm's settings and defaults."""
    blocks: list[Block] = []
    found = []
    for name in [algo] if algo else algorithms.REGISTRY:
        kind = algorithms.find(name)
        settings = [
            {
                "name": f.name,
                "default": f.default,
                "allowed": f.metadata["kind"].allowed,
                "meaning": f.metadata["meaning"],
            }
            for f in fields(kind)
        ]
        found.append(
            {
                "name": name,
                "title": kind.title,
                "regress": kind.regresses,
                "text": kind.takes_text,
                "settings": settings,
            }
        )
        extras = [flag for flag, able in (("--regress", kind.regresses), ("--text", kind.takes_text)) if able]
        title = f"{name}: {kind.title}" + (f" (also {', '.join(extras)})" if extras else "")
        columns = ["name", "default", "meaning", "allowed"] if algo else ["name", "default", "meaning"]
        rows = [[str(setting[c]).lower() if c == "default" else setting[c] for c in columns] for setting in settings]
        blocks.append(Table(title, ["setting", *columns[1:]], rows))
    return Page(blocks, {"algos": found})
