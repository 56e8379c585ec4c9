"""Tells the user where the rows to score are unlike the training rows."""

from collections.abc import Sequence
from dataclasses import replace

from sqlclf.engines import Engine
from sqlclf.engines.base import MOST_AGGREGATES
from sqlclf.errors import counted, listed
from sqlclf.features.columns import DATE_PARTS, Feature
from sqlclf.features.dataset import MOST_GROUPING_SETS, chunks
from sqlclf.fitted import Fitted
from sqlclf.render import Sql
from sqlclf.scoring.steps import Rows

SAMPLE_ROWS = 2000
FEWEST_ROWS = 30  # below which a constant or missing feature says nothing
MOST_NOTES = 10


def report_drift(engine: Engine, fitted: Fitted, rows: Rows) -> None:
    _report_changes(engine, fitted, rows)
    _report_unseen(engine, fitted, rows)


def _report_changes(engine: Engine, fitted: Fitted, rows: Rows) -> None:
    def select(features: Sequence[Feature]) -> Sql:
        return Sql(f"({rows.features(fitted, engine.sql, features, {}, Sql(f'({rows.query})'))})")

    def changed(features: Sequence[Feature], limit: int | None) -> tuple[dict[Feature, str], int]:
        found, count = {}, 0
        for some in chunks(features, MOST_AGGREGATES // 3):
            count, *results = engine.rows("scoring/drift", rows=select(some), features=some, limit=limit)[0]
            for feature, filled, constant in zip(some, results[::2], results[1::2]):
                if (filled < count / 2 and feature.missing < 0.25) or (count and not filled and feature.missing < 0.9):
                    found[feature] = "Mostly missing here, unlike in training"
                elif constant and filled == count and feature.reading in ("number", "text"):
                    found[feature] = "Constant here, unlike in training"
        return found if count >= FEWEST_ROWS else {}, count

    found, count = changed(fitted.features, SAMPLE_ROWS)
    if count == SAMPLE_ROWS:
        found, _ = changed(list(found), None)
    for change in dict.fromkeys(found.values()):
        engine.note(f"{change}: {listed(feature.name for feature in found if found[feature] == change)}.")


def _report_unseen(engine: Engine, fitted: Fitted, rows: Rows) -> None:
    sql, unseen = engine.sql, []
    for some in chunks(fitted.of_kind("categorical"), MOST_GROUPING_SETS):
        # Reading each different cell once is far faster than reading every row. Times hardly repeat.
        is_text = {rows.columns[feature.column][0]: feature.reading == "text" for feature in some}
        repeats = not any(feature.reading in DATE_PARTS for feature in some)
        tallied = sql.render("scoring/cells", rows=rows.query, is_text=is_text, grouped=repeats)
        features = replace(rows, carry=[Sql("sqlclf_cell_rows")]).features(fitted, sql, some, {}, tallied)
        _, *results = engine.rows("scoring/unseen", rows=features, features=some, categories=fitted.categories)[0]
        unseen += [(feature, int(n), example) for feature, n, example in zip(some, results[::2], results[1::2]) if n]
    for feature, count, example in unseen[:MOST_NOTES]:
        engine.note(
            f"{feature.name!r} has a value unseen in training in {counted(count, 'row')}, such as "
            f"{feature.spell(example)!r}. It counts as missing."
        )
    if unseen[MOST_NOTES:]:
        engine.note(f"There are unseen values also in {listed(feature.name for feature, _, _ in unseen[MOST_NOTES:])}.")
