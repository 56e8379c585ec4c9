"""Scored rows that are computed when they are asked for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlclf.api.options import Place
from sqlclf.display import Block, Lines, Shown, Table
from sqlclf.fitted import Fitted
from sqlclf.render import Sql
from sqlclf.scoring.predict import Output, live_query
from sqlclf.sources import Input, Source
from sqlclf.sources.outputs import file_options, replacing, write_table

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

PREVIEW_ROWS = 20


class Predictions(Shown):
    """Every input row once, in order, with its prediction. `notes` tells of the latest run."""

    def __init__(self, fitted: Fitted, place: Place, rows: Input, output: Output) -> None:
        self._fitted, self._place, self._rows, self._output = fitted, place, rows, output
        self.notes: list[str] = []

    @contextmanager
    def _query(self, for_table: bool = False) -> Iterator[tuple[Source, Sql]]:
        with self._place.open(self._rows, write=for_table) as source:
            sql, self.notes = source.engine.sql, source.engine.notes
            now = sql.instant(datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f+00:00"))
            stamps = {"model": sql.to_text(self._fitted.reference), "scored_at": now} if for_table else {}
            yield source, live_query(source, self._fitted, self._output, stamps)

    @property
    def sql(self) -> str:
        """The query that scores these rows. For one to keep, see `Model.to_sql`."""
        with self._query() as (source, query):
            return str(source.engine.sql.tidy(query))

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        with self._query() as (source, query):
            return source.engine.to_arrow(query if limit is None else Sql(f"{query}\nLIMIT {int(limit)}"))

    def to_pandas(self) -> pd.DataFrame:
        frame = self.to_arrow().to_pandas()
        if hasattr(given := self._rows.source, "iloc"):
            frame.index = given.index
            for at, name in enumerate(map(str, given.columns)):  # in their own dtypes, which Arrow may not have
                if name in frame.columns and (self._output.keep is None or name in self._output.keep):
                    frame[name] = given.iloc[:, at]
        return frame

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.to_arrow())

    def write(self, path: str | Path) -> Path:
        """To a .parquet, .csv, .tsv, .jsonl or .json file."""
        path = Path(path).expanduser()
        options = file_options(path)
        with self._query() as (source, query), replacing(path, source) as draft:
            source.engine.write_file(query, draft, options)
        return path

    def into(self, table: str, *, append: bool = False, replace: bool = False) -> int:
        """Into a table of the database, with the columns `model` and `scored_at`. Returns the number of rows."""
        with self._query(for_table=True) as (source, query):
            return write_table(source, query, table, append, replace)

    def blocks(self) -> list[Block]:
        head = self.to_arrow(PREVIEW_ROWS + 1)
        rows = list(zip(*(column.to_pylist() for column in head.columns)))
        more = [Lines([f"These are the first {PREVIEW_ROWS} rows."])] if rows[PREVIEW_ROWS:] else []
        # Whole numbers may be years or codes, so they take no thousands marks.
        rows = [tuple(str(value) if type(value) is int else value for value in row) for row in rows[:PREVIEW_ROWS]]
        return [Table("", head.column_names, rows), *more]

    def to_dict(self) -> dict[str, Any]:
        rows = self.to_arrow().to_pylist()
        return {"model": self._fitted.reference, "rows": len(rows), "predictions": rows, "notes": self.notes}
