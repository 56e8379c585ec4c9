"""Tells the user where the rows to score are unlike the training rows."""

from collections.abc import Sequence

from sqlclf.engines import Engine
from sqlclf.engines.base import MOST_AGGREGATES
from sqlclf.errors import counted, listed
from sqlclf.features.columns import Feature
from sqlclf.features.dataset import chunks
from sqlclf.fitted import Fitted
from sqlclf.render import Sql
from sqlclf.scoring.steps import Rows

SAMPLE_ROWS = 2000
FEWEST_ROWS = 30  # below which a constant or missing feature says nothing
MOST_NOTES = 10


def report_drift(engine: Engine, fitted: Fitted, rows: Rows) -> None:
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

    unseen = []
    for some in chunks(fitted.of_kind("categorical"), 200):
        _, *results = engine.rows("scoring/unseen", rows=select(some), features=some, categories=fitted.categories)[0]
        unseen += [found for found in zip(some, results[::2], results[1::2]) if found[1]]
    for feature, count, example in unseen[:MOST_NOTES]:
        engine.note(
            f"{feature.name!r} has a value unseen in training in {counted(count, 'row')}, such as "
            f"{feature.spell(example)!r}. It counts as missing."
        )
    if unseen[MOST_NOTES:]:
        engine.note(f"There are unseen values also in {listed(feature.name for feature, _, _ in unseen[MOST_NOTES:])}.")
