"""Points out a column that gives the target away almost by itself, as one recorded after the outcome would."""

from collections import defaultdict
from collections.abc import Iterable

from sqlclf.features.dataset import Dataset
from sqlclf.features.information import entropy
from sqlclf.fitted import Fitted

FEWEST_ROWS, SAMPLE_ROWS, ROWS_PER_BIN = 100, 5000, 20
SUSPICIOUS = {"classes": 0.9, "number": 0.95}  # the share of the target's entropy, or variance, that it explains


def note_leak(data: Dataset, fitted: Fitted) -> None:
    """Looks only at the model's strongest feature."""
    candidates = [feature for feature in fitted.features if feature.kind != "text"]
    if data.count < FEWEST_ROWS or len(fitted.features) < 2 or not candidates:
        return
    feature = max(candidates, key=lambda feature: feature.importance)
    if feature.importance < 0.25:
        return
    regress, sampled = data.target.regress, min(data.count, SAMPLE_ROWS)
    if len(fitted.categories.get(feature.id, ())) > sampled / 5:  # so many values explain anything
        return
    cells = data.engine.rows(
        "evaluation/leak",
        rows=data.sample([feature], SAMPLE_ROWS),
        feature=feature,
        bins=sampled // ROWS_PER_BIN,
        centre=fitted.facts["target_mean"] if regress else None,
    )
    groups = defaultdict(list)
    for group, *sums in cells:
        groups[group].append(sums)
    disorder = _squared_error if regress else _entropy
    before = disorder(sums for _, *sums in cells)
    explained = 1 - sum(map(disorder, groups.values())) / before if before > 0 else 0
    if explained >= SUSPICIOUS["number" if regress else "classes"]:
        data.engine.note(
            f"Possible leak: {feature.name!r} alone explains {explained:.0%} of {data.target.name!r}. "
            f"If it is not known before the outcome, --exclude {feature.column!r}."
        )


def _entropy(cells: Iterable[list[float]]) -> float:
    counts: dict[float, float] = defaultdict(float)
    for y, rows in cells:
        counts[y] += rows
    return entropy(counts.values()) * sum(counts.values())


def _squared_error(cells: Iterable[list[float]]) -> float:
    _, rows, total, squares = map(sum, zip(*cells))
    return squares - total * total / rows
