"""Turns a source into a dataset: finds the target, gives every other column a role, and says what it left out."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from sqlclf.engines import Field
from sqlclf.errors import DataError, UsageError, counted, listed
from sqlclf.features.columns import DATE_PARTS, Column, Feature, Shift, Target
from sqlclf.features.dataset import Dataset, check_categories
from sqlclf.features.profile import Profile, objection, profile
from sqlclf.features.roles import Roles, resolve
from sqlclf.features.target import compute_target, target_needs, with_label
from sqlclf.sources import Source
from sqlclf.sources.parsing import typed
from sqlclf.sources.spelling import NEARLY, Need

WANTS: dict[str | None, Any] = {"categorical": "category", "numeric": "number", "text": "text", None: "any"}
HELPER_WANTS: dict[str, Any] = {"weight": "number", "key": "category", "group": "category", "time": "any"}
INFERRED = {"number": "numeric", "text": "categorical", "date": "date"}
LEFT_OUT_NOTES = {
    "empty": "Left out as empty: {}.",
    "constant": "Left out as constant: {}.",
    "identifier": "Left out as identifiers: {}. To keep one, name it with --categorical or --numeric.",
    "nested": "Left out as nested or binary: {}. To use their parts, select them with --query.",
    "sentences": "Left out as sentences: {}. To use their words, fit with --text and --algo nb, logistic or svm.",
}
EXACT_INTEGERS = 2**53
SPREADSHEET_DAYS = (36_526, 51_136)  # the years 2000 to 2039


def prepare(source: Source, roles: Roles, takes_text: bool = False) -> Dataset:
    if roles.target is None and roles.target_sql is None:
        raise UsageError(
            f"Name the column to predict with --target. There are {listed(f.name for f in source.fields)}."
        )
    forced, helpers = roles.overrides(source), roles.helpers(source)
    of_target = target_needs(source, roles.target, roles.target_sql, roles.regress)
    chosen = None if roles.features is None else resolve(source, roles.features)
    settled = _settled_roles(source, roles, [need.name for need in of_target], chosen, helpers)
    candidates = [field.name for field in source.fields if field.name not in settled]

    needs = {name: Need(name, HELPER_WANTS[purpose]) for purpose, name in helpers.items()}
    needs |= {name: Need(name, WANTS[forced.get(name)], lenient=name in forced) for name in candidates}
    rows = typed(source, list((needs | {need.name: need for need in of_target}).values()), reread=True)

    data = label_rows(rows, roles, helpers.get("key"))
    if data.target.type not in ("DOUBLE", "REAL") and data.target.reading == "number" and _has_inexact_labels(data):
        data = label_rows(rows, roles, helpers.get("key"), as_text=True)
    _check_labels(data, is_categorical=forced.get(data.target.name) == "categorical")

    judge = _Judge(data, forced, kept={*forced, *(chosen or ())}, takes_text=takes_text)
    decided = settled | judge.decide(candidates)
    columns = []
    for name, type in (rows.find(field.name) or field for field in source.fields):
        (role, reason), lenient = decided[name], forced.get(name) == "numeric"
        columns.append(Column(name, role, type, reason, rows.styles.get(name), rows.separator, lenient))
    for reason, note in LEFT_OUT_NOTES.items():
        if names := [column.name for column in columns if column.reason == reason]:
            source.engine.note(note.format(listed(names)))
    return replace(data, columns=columns, features=judge.features, shifts=judge.shifts)


def label_rows(rows: Source, roles: Roles, key: str | None, as_text: bool = False) -> Dataset:
    """Typed rows as a dataset with no features yet."""
    if roles.target_sql is None:
        field = rows.field(str(roles.target))
    else:
        rows, type = compute_target(rows, roles.target_sql)
        field = Field(roles.target_sql, type)
    if field.kind == "nested" or (roles.regress and field.kind != "number"):
        wanted = "numbers, for --regress" if roles.regress else "plain values"
        raise DataError(f"The target {field.name!r} must hold {wanted}.")
    target = Target(
        field.name,
        field.type,
        "number" if field.kind == "number" and not as_text else "text",
        roles.regress,
        roles.target_sql,
    )
    return Dataset(
        with_label(rows, target, field.type, roles.weight), target, roles.weight is not None, key, roles.seed
    )


def _has_inexact_labels(data: Dataset) -> bool:
    return any(abs(float(label.label)) >= EXACT_INTEGERS for label in data.classes)


def _settled_roles(
    source: Source, roles: Roles, of_target: list[str], chosen: list[str] | None, helpers: dict[str, str]
) -> dict[str, tuple[str, str | None]]:
    """The role, and the reason, of each column that will not be a feature whatever it holds."""
    if leaks := [name for name in of_target if name in (chosen or ())]:
        raise UsageError(f"{listed(leaks)} gives the target, so it cannot be a feature. Take it out of --features.")
    settled: dict[str, tuple[str, str | None]] = {}
    for field in source.fields:
        if chosen is not None and field.name not in chosen:
            settled[field.name] = "left out", "not in --features"
        elif field.kind == "nested":
            settled[field.name] = "left out", "nested"
    settled |= dict.fromkeys(resolve(source, roles.exclude), ("left out", "excluded"))
    settled |= {name: ("left out", purpose) for purpose, name in helpers.items() if name not in (chosen or ())}
    return settled | dict.fromkeys(of_target, ("target input" if roles.target_sql else "target", None))


def _check_labels(data: Dataset, is_categorical: bool) -> None:
    name, note = data.target.name, data.engine.note
    for lacking, rows in data.left_out.items():
        if rows and data.count:
            note(f"Left out {counted(rows, 'row')} with no {lacking}.")
    if not data.count:
        cause = "no rows" if not any(data.left_out.values()) else f"no rows with a label in {name!r}"
        raise DataError(f"{data.source.label} has {cause}{' and a weight above 0' if data.left_out['weight'] else ''}.")
    if data.target.regress:
        return
    labels = [label.label for label in data.classes]
    if len(labels) == 1:
        raise DataError(f"The target {name!r} has one class only, {labels[0]!r}. A classifier needs two or more.")
    if not is_categorical and all(re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?(e.\d+)?", label) for label in labels):
        fractions = any(re.search(r"[.,]\d*[1-9]", label) for label in labels)
        mostly_distinct = len(labels) > data.count / 2
        if len(labels) > (20 if fractions else 200) or (mostly_distinct and len(labels) > (5 if fractions else 20)):
            raise DataError(
                f"The target {name!r} looks continuous, with {len(labels):,} different numbers. "
                f"To predict a number, fit with --regress; or pass --categorical {name!r} if they are classes."
            )
    if alone := [label.label for label in data.classes if label.rows == 1 and data.count >= 10]:
        if totals := [label for label in alone if re.fullmatch(r"(?i)(grand )?(totals?|sum):?", label)]:
            raise DataError(f"The row whose {name!r} is {totals[0]!r} looks like a row of totals. Remove it.")
        note(f"Classes with one row only: {listed(alone)}.")


class _Judge:
    """Gives the candidate columns their roles and features."""

    def __init__(self, data: Dataset, forced: dict[str, str], kept: set[str], takes_text: bool) -> None:
        self.data, self.forced, self.kept, self.takes_text = data, forced, kept, takes_text
        self.features: list[Feature] = []
        self.shifts: dict[int, Shift] = {}

    def decide(self, candidates: list[str]) -> dict[str, tuple[str, str | None]]:
        # In order of name, so that no tie ever depends on where a column stands.
        proposed: list[Feature] = []
        for name in sorted(candidates, key=str.casefold):
            proposed += [Feature(len(proposed) + at, *parts) for at, parts in enumerate(self._propose(name))]
        profiles = profile(self.data, proposed)
        objections: dict[str, list[str]] = defaultdict(list)
        roles: dict[str, tuple[str, str | None]] = {}
        reviewed = [self._review(feature, profiles[feature.id]) for feature in proposed]
        for feature, reason in sorted(reviewed, key=lambda pair: pair[0].kind == "text"):
            found = profiles[feature.id]
            if reason:
                objections[feature.column].append(reason)
                continue
            self.shifts[len(self.features)] = found.shift
            self.features.append(feature._replace(id=len(self.features), missing=1 - found.filled / found.rows))
            roles[feature.column] = "date" if feature.reading in DATE_PARTS else feature.kind, None
        return {name: ("left out", reasons[0]) for name, reasons in objections.items()} | roles

    def _propose(self, name: str) -> list[tuple[str, str, str, str]]:
        field = self.data.source.field(name)
        role = self.forced.get(name, INFERRED[field.kind])
        if role == "date":
            return [(f"{name} ({part})", name, "categorical", part) for part in DATE_PARTS]
        if role == "numeric":
            return [(name, name, role, "seconds" if field.kind == "date" else "number")]
        return [(name, name, role, "number" if field.kind == "number" and role == "categorical" else "text")]

    def _review(self, feature: Feature, found: Profile) -> tuple[Feature, str | None]:
        name, note = feature.column, self.data.engine.note
        inferred = name not in self.forced
        if inferred and feature.reading == "text" and found.is_prose:
            if not self.takes_text:
                return feature, "sentences"
            note(f"Column {name!r} holds sentences, so its words are the features.")
            return feature._replace(kind="text"), None
        if (
            inferred
            and name not in self.data.source.styles
            and found.distinct > 2
            and found.numbers >= NEARLY * found.filled
        ):
            note(f"Column {name!r} is typed as text but holds numbers. Pass --numeric {name!r} to read it so.")
        reason = objection(feature, found, self.data.count)
        if reason and not (reason == "identifier" and name in self.kept):
            return feature, reason
        low, high = found.least or 0, found.greatest or 0
        if feature.kind == "categorical":
            check_categories(name, found.distinct)
            if max(-low, high) >= EXACT_INTEGERS:
                return feature._replace(reading="text"), None
        is_whole = inferred and self.data.source.styles.get(name) == "integer" and found.distinct >= 8
        if is_whole and SPREADSHEET_DAYS[0] <= low and high <= SPREADSHEET_DAYS[1]:
            note(f"Column {name!r} is read as numbers. If they are a spreadsheet's dates, save them as dates.")
        return feature, None
