"""Finds the columns that cannot help a model: the empty, the constant and the identifiers.

The first rows clear most columns, since one that varies there is not constant. All rows judge the rest.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlclf.features.columns import Feature, Shift
from sqlclf.features.dataset import Dataset

SAMPLE_ROWS, SAMPLE_CELLS = 4000, 400_000
FEWEST_ROWS = 100  # to judge an identifier
DISTINCT_SHARE = 0.7  # from which a column names its rows rather than describes them
ID_NAME = re.compile(r"(?i:(^|[_ .-])(id|key|index|rowid)$|^unnamed: \d|^__index_level|^column1$|^id[_ ])|[a-z]I[dD]$")


class Profile(NamedTuple):
    """A row of features/profile.sql."""

    rows: int
    filled: int
    distinct: int
    least: float | None
    greatest: float | None
    fractions: int
    numbers: int
    sentences: int

    @property
    def shift(self) -> Shift:
        low, high = (self.least or 0.0) / 2, (self.greatest or 0.0) / 2
        return Shift.around(low + high, high - low)

    @property
    def span(self) -> float:
        return (self.greatest or 0) - (self.least or 0) + 1

    @property
    def is_prose(self) -> bool:
        return self.sentences > self.filled / 2 and self.distinct > 20 and self.distinct > self.filled / 10


def objection(feature: Feature, profile: Profile, rows: int) -> str | None:
    """Why the feature cannot help, judged from its profile and the number of training rows."""
    if not profile.filled:
        return "empty"
    if profile.distinct == 1 and profile.filled == profile.rows:
        return "constant"
    if profile.filled < FEWEST_ROWS or profile.distinct < DISTINCT_SHARE * profile.filled:
        return None
    if feature.reading == "text":
        return "identifier"
    counts_rows = profile.distinct == profile.rows and profile.span <= 1.5 * rows
    is_whole = feature.reading == "number" and not profile.fractions
    return "identifier" if is_whole and (counts_rows or ID_NAME.search(feature.name)) else None


def profile(data: Dataset, features: Sequence[Feature]) -> dict[int, Profile]:
    limit = max(2 * FEWEST_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(features))))
    profiles = _query(data, features, limit)
    if data.count > limit:
        suspects = [f for f in features if not profiles[f.id].is_prose and _is_suspect(f, profiles[f.id], data.count)]
        profiles |= _query(data, suspects, None)
    return profiles


def _is_suspect(feature: Feature, sampled: Profile, rows: int) -> bool:
    too_few_to_tell = feature.reading == "text" and sampled.distinct >= DISTINCT_SHARE * sampled.filled
    return too_few_to_tell or objection(feature, sampled, rows) is not None


def _query(data: Dataset, features: Sequence[Feature], limit: int | None) -> dict[int, Profile]:
    if not features:
        return {}
    texts = [feature for feature in features if feature.reading == "text"]
    numbers = [feature for feature in features if feature.reading != "text"]
    rows = data.rows(features, rough={feature.id for feature in features})
    found = data.engine.rows("features/profile", rows=rows, numbers=numbers, texts=texts, limit=limit)
    return {
        id: Profile(int(rows), int(filled), distinct, least, greatest, fractions, int(digits), int(sentences))
        for id, rows, filled, distinct, least, greatest, fractions, digits, sentences in found
    }
