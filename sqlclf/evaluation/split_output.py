"""Writes a source's rows, as they are written, to a training part and a test part."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlclf.display import Page, Table
from sqlclf.errors import DataError, UsageError, counted
from sqlclf.evaluation.splits import TEST, TRAIN, Splitter
from sqlclf.features.columns import Target
from sqlclf.features.dataset import Dataset
from sqlclf.features.prepare import HELPER_WANTS, label_rows
from sqlclf.features.roles import Roles
from sqlclf.features.target import LABEL, PART, target_needs
from sqlclf.render import Sql
from sqlclf.scoring.predict import carry_by_name
from sqlclf.sources import Source
from sqlclf.sources.outputs import FILE_OPTIONS, file_options, replacing, write_table
from sqlclf.sources.parsing import typed
from sqlclf.sources.spelling import Need


def is_file(name: Any) -> bool:
    return isinstance(name, os.PathLike) or name.lower().removesuffix(".gz").endswith(tuple(FILE_OPTIONS))


def write_split(
    source: Source, roles: Roles, names: tuple[Any, Any], size: float, stratify: bool, overwrite: bool
) -> Page:
    engine, sql = source.engine, source.engine.sql
    if len({Path(name).resolve() if is_file(name) else name.lower() for name in names}) == 1:
        raise UsageError("--train and --test name the same place.")
    has_target = roles.target is not None or roles.target_sql is not None
    helpers = roles.helpers(source)
    needs = [Need(name, HELPER_WANTS[purpose]) for purpose, name in helpers.items()]
    needs += target_needs(source, roles.target, roles.target_sql, roles.regress) if has_target else []
    carry, kept = carry_by_name(source, [field.name for field in source.fields])
    rows = typed(source, list({need.name: need for need in needs}.values()), carry, reread=True)

    if has_target:
        data = label_rows(rows, replace(roles, weight=None), helpers.get("key"))
    else:
        anything = Target("", "DOUBLE", "number", regress=True)
        data = Dataset(rows.extend({LABEL: sql.literal(0.0)}), anything, key=helpers.get("key"), seed=roles.seed)
        if stratify and not (roles.group or roles.time):
            engine.note("Pass --target to keep each class's share the same on both sides.")
    if not data.count:
        raise DataError(f"{source.label} has no rows to split.")
    dealt = Splitter(data, helpers.get("group"), helpers.get("time"), stratify).steady().holdout(size)
    if unlabelled := data.left_out["label"]:
        side = "the side of their group or time" if roles.group or roles.time else "the training part"
        engine.note(f"{counted(unlabelled, 'row')} with no label went to {side}.")

    counts = dict(engine.fetch(sql.format("SELECT {0}, count(*) FROM {1} AS dealt GROUP BY {0}", PART, dealt.relation)))
    with ExitStack() as stack:  # neither side appears unless both do
        for part, name in zip((TRAIN, TEST), names):
            query = Sql(sql.format("SELECT {} FROM {} AS dealt WHERE {} = {}", kept, dealt.relation, PART, part))
            if is_file(name):
                source.engine.write_file(
                    query, stack.enter_context(replacing(Path(name), source)), file_options(Path(name))
                )
            else:
                stack.enter_context(engine.transaction())
                write_table(source, query, name, replace=overwrite)
    sides = {
        side: {"name": str(names[part]), "rows": counts.get(part, 0)}
        for side, part in (("train", TRAIN), ("test", TEST))
    }
    return Page([Table("", ["part", "written to", "rows"], [(side, *s.values()) for side, s in sides.items()])], sides)
