"""The steps that every scoring query shares: read the features, score, decide."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

from sqlclf.algorithms import algorithm_of
from sqlclf.algorithms.base import Locate, Scores, Scoring
from sqlclf.engines import Engine, Field
from sqlclf.errors import DataError, listed, suggest
from sqlclf.features.columns import Feature, as_trained, read, without_markers
from sqlclf.fitted import Fitted
from sqlclf.render import Dialect, Sql
from sqlclf.sources import Source
from sqlclf.sources.parsing import typed
from sqlclf.sources.source import folded
from sqlclf.sources.spelling import MARKERS, Need

INPUT = Sql("input")
BEYOND = 1e100  # a number this many times the size of the training values counts as infinite, so as missing


@dataclass(frozen=True)
class Rows:
    """The rows to score: a query of the carried columns and of the model's columns."""

    query: Sql
    carry: Sequence[Sql]
    columns: Mapping[str, tuple[str, str | None]]  # for each of the model's: its name there, and its type if known
    markers: Sequence[str] | None = None  # of missing values, in place of the model's
    blanked: Sql | None = None  # a column that names a feature to treat as missing

    @staticmethod
    def of(source: Source, fitted: Fitted, carry: Sequence[Sql]) -> "Rows":
        """From a source whose columns have their types."""
        fields = {feature.column: source.field(feature.column) for feature in fitted.features}
        return Rows(source.select({}, star=True), carry, fields, source.options.na)

    def features(
        self,
        fitted: Fitted,
        sql: Dialect,
        features: Sequence[Feature],
        sizes: Mapping[int, float],
        relation: Sql = INPUT,
    ) -> Sql:
        values, trained = [], {column.name: column.type for column in fitted.columns}
        for feature in features:
            name, type = self.columns[feature.column]
            bound = min(sizes[feature.id] * BEYOND, sys.float_info.max) if feature.id in sizes else None
            value = read(sql, name, feature.reading, type, bound)
            if feature.reading == "number":  # among words, a marker is unseen and so missing anyway
                value = without_markers(sql, value, "number", self.markers or fitted.facts.get("na"))
            if feature.kind == "categorical":
                value = as_trained(sql, value, feature.reading, trained[feature.column], fitted.categories[feature.id])
            if self.blanked is not None:
                value = sql.format("CASE WHEN {} <> {} THEN {} END", self.blanked, feature.id, value)
            values.append((feature, value))
        return sql.render("features/select", relation=relation, leading=self.carry, features=values, condition=None)

    def first_steps(self, fitted: Fitted, sql: Dialect, scores: Scores) -> Sql:
        """A WITH clause that ends in `scores`."""
        values = {"carry": self.carry, "features": scores.features, "categories": fitted.categories}
        return sql.render(
            "scoring/steps",
            input=self.query,
            features=self.features(fitted, sql, scores.features, scores.sizes),
            words=sql.render("text/sums", sums=scores.words, **values) if scores.words else None,
            scores=scores.query,
        )


def locate_in(engine: Engine) -> Locate:
    return cache(lambda rows: rows.relation_in(engine))


def steps(fitted: Fitted, sql: Dialect, rows: Rows, locate: Locate | None = None) -> Sql:
    """A WITH clause that ends in `decided`: see scoring/decide.sql."""
    scores = algorithm_of(fitted).score(Scoring(fitted, sql, rows.carry, locate))
    ids = {label.label: label.id for label in fitted.classes}
    risks = defaultdict(list)
    for actual, predicted, cost in fitted.costs:
        if actual in ids and predicted in ids and (extra := cost - (actual != predicted)):
            risks[ids[predicted]].append((ids[actual], extra))
    return sql.render(
        "scoring/decide",
        first_steps=rows.first_steps(fitted, sql, scores),
        scores=scores,
        carry=rows.carry,
        classes=fitted.classes,
        positive=fitted.positive,
        threshold=fitted.threshold,
        risks=risks,
    )


def read_as_trained(
    source: Source, fitted: Fitted, carry: Mapping[str, Sql], more: Sequence[Need] = (), reread: bool = False
) -> Source:
    """The model's columns of a source, typed as the model's roles say rather than as these rows suggest."""
    readings = {feature.column: feature for feature in fitted.features}
    absent = [name for name in readings if not source.find(name)]
    if source.options.row is not None:
        source = _completed_row(source, fitted, absent)
    elif absent:
        spare = [field.name for field in source.fields if field.name not in {column.name for column in fitted.columns}]
        hint = suggest(absent[0], spare)
        raise DataError(
            f"{source.label} lacks {listed(absent)}, which the model needs.{hint if 'Did you mean' in hint else ''}"
        )
    if source.options.na is None:
        source = replace(source, options=replace(source.options, na=_markers(fitted)))
    needs = {}
    for column in fitted.columns:
        if feature := readings.get(column.name):
            name, lenient = source.field(column.name).name, column.lenient
            if feature.reading == "text":
                needs[name] = Need(name, "text")
            elif feature.reading == "number":
                lenient = lenient or feature.kind == "categorical"
                needs[name] = Need(name, "number", lenient, column.style, column.separator)
            else:
                needs[name] = Need(name, "date", lenient, column.style, column.separator)
    rows = typed(source, list(({need.name: need for need in more} | needs).values()), carry, reread)
    return _with_empty_columns_retyped(rows, list(needs.values()))


def _markers(fitted: Fitted) -> Sequence[str] | None:
    """Those given in training; or the usual ones, less any that training met as a real value."""
    real = set(MARKERS).intersection(chain(fitted.labels, *fitted.categories.values()))
    given = fitted.facts.get("na")
    return [marker for marker in MARKERS if marker not in real] if real and given is None else given


def _completed_row(source: Source, fitted: Fitted, absent: Sequence[str]) -> Source:
    """A typed row may leave columns out, but a name that the model never met is a typing mistake."""
    known = [column.name for column in fitted.columns]
    for name, _ in source.fields:
        if folded(name) not in map(folded, known):
            raise DataError(f"The model has no column {name!r}.{suggest(name, known)}")
    if not absent:
        return source
    source.engine.note(f"Not given, so missing: {listed(absent)}.")
    completed = source.extend(dict.fromkeys(absent, source.engine.sql.to_text(None)))
    fields = [*source.fields, *(Field(name, "TEXT") for name in absent)]
    return replace(completed, fields=fields, written=source.written | set(absent))


def _with_empty_columns_retyped(rows: Source, needs: Sequence[Need]) -> Source:
    """A column of the wrong kind is an error, unless it is empty: frames give such a column any type."""
    sql, wrong = rows.engine.sql, {}
    for need in needs:
        field = rows.field(need.name)
        if field.kind == "nested" or (
            need.want not in ("text", field.kind) and (need.want, field.type) != ("number", "BOOLEAN")
        ):
            value = (
                read(sql, field.name, "number", field.type) if field.kind == "number" else sql.identifier(field.name)
            )
            if rows.engine.fetch(sql.format("SELECT count({}) FROM {} AS source", value, rows.relation))[0][0]:
                raise DataError(
                    f"Column {field.name!r} held {need.want} values in training, but has {field.kind} values here."
                )
            wrong[field.name] = {"text": "TEXT", "number": "DOUBLE", "date": "TIMESTAMP"}[need.want]
    if not wrong:
        return rows
    names = [field.name for field in rows.engine.fields(rows.relation)]
    columns = {name: sql.cast(None, wrong[name]) if name in wrong else sql.identifier(name) for name in names}
    return replace(rows.over(rows.select(columns)), fields=[Field(n, wrong.get(n, type)) for n, type in rows.fields])
