"""Gives the needed columns of a source their types.

A sample proposes each text column's spelling, and the one pass that parses the rows also watches for cells that the
sample did not foresee. Only a column with such a cell is studied in full, so types hold for all rows at little cost.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from sqlclf.engines import Field
from sqlclf.engines.duckdb import DuckDB, QuotedLineBreak
from sqlclf.errors import DataError, listed
from sqlclf.render import Sql
from sqlclf.sources.source import ROW_ID, Source
from sqlclf.sources.spelling import GAPS, MARKERS, STYLES, Need, Shape, Spelling, choose_style

SAMPLE_ROWS, SAMPLE_CELLS = 1000, 50_000
SHORT_ROW = -1


def typed(
    source: Source, needs: Sequence[Need], carry: Mapping[str, Sql] | None = None, reread: bool = False
) -> Source:
    """The needed columns beside the carried expressions. With `reread`, ready for several passes."""
    carry = dict(carry or {})
    if source.position:
        carry[ROW_ID] = source.position
    position = Sql(ROW_ID) if source.position else None
    to_parse = [need for need in needs if _must_parse(source, need)]
    if isinstance(source.engine, DuckDB) and (to_parse or source.careful):
        with source.engine.aside() if source.paths else nullcontext():
            try:
                parsed = _Parser(source, needs, to_parse, carry).run(reread)
            except QuotedLineBreak:
                assert source.careful
                parsed = _Parser(source.careful(), needs, to_parse, carry).run(reread)
        return parsed if parsed.position else replace(parsed, position=position)

    sql = source.engine.sql
    fields = {need.name: source.field(need.name) for need in needs}
    columns = {name: sql.identifier(name) for name in fields}
    for need in to_parse:  # a server casts text as it will
        fields[need.name] = Field(need.name, "DOUBLE" if need.want == "number" else "TIMESTAMP")
        columns[need.name] = sql.cast(
            sql.format("nullif({}, '')", sql.trimmed(columns[need.name])), fields[need.name].type
        )
    if reread:
        source = replace(source, relation=source.relation if source.read_once else source.engine.pin(source.relation))
    projected = source.over(source.select(carry | columns or {"sqlclf_nothing": Sql("0")}))
    projected = replace(projected, fields=list(fields.values()), position=position)
    return projected.staged() if reread and source.read_once else projected


def _must_parse(source: Source, need: Need) -> bool:
    return need.name in source.written or (source.field(need.name).type == "TEXT" and need.want in ("number", "date"))


class _Parser:
    def __init__(
        self, source: Source, needs: Sequence[Need], to_parse: Sequence[Need], carry: Mapping[str, Sql]
    ) -> None:
        assert isinstance(source.engine, DuckDB)
        self.source, self.engine, self.carry = source, source.engine, carry
        self.names = [need.name for need in needs]
        self.needs = {need.name: need for need in to_parse}
        self.markers = list(MARKERS if source.options.na is None else source.options.na)
        self.shapes: dict[str, Shape] = {}
        self.settled: set[str] = set()

    def run(self, reread: bool) -> Source:
        engine = self.engine
        self._study(list(self.needs), limit=max(100, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(self.needs)))))
        while True:
            spellings = self._spellings()
            checked = self._query(spellings, check=True)
            relation = engine.stage_on_disk(checked) if reread else Sql(f"({checked})")
            found = {
                at for (at,) in engine.fetch(engine.sql.format("SELECT DISTINCT sqlclf_surprise FROM {}", relation))
            }
            if not (surprising := [self.names[at] for at in found - {None, SHORT_ROW}]):
                break
            self._study(surprising, limit=None)
        self._report(spellings, SHORT_ROW in found)

        fields = [Field(n, spellings[n].type) if n in spellings else self.source.field(n) for n in self.names]
        styles = {name: spelling.style for name, spelling in spellings.items()}
        parsed = replace(self.source, fields=fields, styles=styles, written=frozenset(), careful=None, position=None)
        if not reread:
            return replace(parsed, relation=Sql(f"({self._query(spellings, check=False)})"))
        place = "" if ROW_ID in self.carry else f", file_row_number AS {ROW_ID}"
        return replace(
            parsed, relation=Sql(f"(SELECT *{place} FROM {relation})"), read_once=False, position=Sql(ROW_ID)
        )

    def _study(self, names: list[str], limit: int | None) -> None:
        if not names:
            return
        sql = self.engine.sql
        found = self.engine.rows(
            "files/shapes",
            relation=self.source.relation,
            names=[sql.to_text(sql.identifier(name)) for name in names],
            limit=limit,
            markers=self.markers,
            gaps=GAPS,
            styles=STYLES,
        )
        nothing = Shape(0, [], [], 0, 0, 0, 0, 0, None, dict.fromkeys(STYLES, 0), dict.fromkeys(STYLES))
        self.shapes.update(dict.fromkeys(names, nothing))
        for position, *counts, fits, odd in found:
            self.shapes[names[position]] = Shape._make([*counts, dict(zip(STYLES, fits)), dict(zip(STYLES, odd))])
        self.settled.update(name for name in names if limit is None or self.shapes[name].rows < limit)

    def _spellings(self) -> dict[str, Spelling]:
        """A sample that is empty, doubtful or worth a note does not decide: all rows do."""
        spellings, doubtful = {}, []
        columns = {need: self.shapes[name] for name, need in self.needs.items()}
        for name, need in self.needs.items():
            shape, settled = self.shapes[name], name in self.settled
            try:
                style, note = choose_style(self.source, need, columns)
            except DataError:
                if len(self.settled) == len(self.needs):
                    raise
                doubtful += [name] if not settled else list(self.needs.keys() - self.settled)
                continue
            if not settled and (note or not shape.filled):
                doubtful.append(name)
            parseable = [marker for marker in self.markers if marker not in MARKERS and any(map(str.isdigit, marker))]
            markers = shape.markers if style == "text" else parseable
            blanks = ["", *shape.markers, *shape.gaps] if shape.filled < shape.rows else []
            spellings[name] = Spelling(style, markers, blanks, settled, exact=need.want == "category", note=note)
        if doubtful:
            self._study(list(dict.fromkeys(doubtful)), limit=None)
            return self._spellings()
        return spellings

    def _query(self, spellings: Mapping[str, Spelling], check: bool) -> Sql:
        return self.engine.sql.render(
            "files/parse",
            relation=self.source.relation,
            carry=self.carry,
            columns=[(name, spellings.get(name)) for name in self.names],
            markers=self.markers,
            gaps=GAPS,
            check=check,
            ragged=self.source.separator is not None,
        )

    def _report(self, spellings: Mapping[str, Spelling], short_rows: bool) -> None:
        note = self.engine.note
        if short_rows:
            note(f"Some rows of {self.source.label} are shorter than the header; their last columns count as missing.")
        taken: dict[str, list[str]] = {}
        for name, spelling in spellings.items():
            if spelling.note:
                note(spelling.note)
            shape = self.shapes[name]
            for marker in shape.markers + (shape.gaps if spelling.style != "text" else []):
                taken.setdefault(marker, []).append(name)
        for marker, names in taken.items():
            words = self.source.options.na is None and any(spellings[name].style == "text" for name in names)
            advice = " If it is a real value, set the markers with --na ('' for none)." if words else ""
            note(f"Read {marker!r} as missing in {listed(names, 5)}.{advice}")
