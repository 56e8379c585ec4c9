"""Scores labelled rows and sums up the outcome."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlclf import limits
from sqlclf.engines import Field
from sqlclf.errors import DataError, UsageError, counted, listed
from sqlclf.evaluation.metrics import ClassEvaluation, Curve, Evaluation, NumberEvaluation, Point
from sqlclf.evaluation.splits import part_of
from sqlclf.features.columns import as_trained
from sqlclf.features.target import LABEL, PART, WEIGHT, compute_target, is_usable, with_label
from sqlclf.fitted import Cost, Fitted
from sqlclf.render import Sql
from sqlclf.scoring.steps import Rows, locate_in, read_as_trained, steps
from sqlclf.sources import Source
from sqlclf.sources.outputs import file_options, replacing
from sqlclf.sources.spelling import Need

CURVE_STRETCHES = 1000
IMBALANCED = 0.8  # the share of the commonest class from which accuracy flatters


@dataclass(frozen=True)
class Measures:
    costs: Sequence[Cost] | None = None  # None takes the model's own
    beta: float = 1.0
    areas: bool = True  # they take a sort of all the scores
    curves_file: Path | None = None

    def __post_init__(self) -> None:
        if not self.beta > 0:
            raise UsageError("--beta is a number above 0.")


def labelled(source: Source, fitted: Fitted, weight: str | None = None) -> Source:
    """New rows, read as the model's were, with LABEL and perhaps WEIGHT."""
    target = fitted.target
    if target.expression is None:
        needs = [Need(source.field(target.name).name, "text" if target.reading == "text" else "number")]
    else:
        inputs = [column for column in fitted.columns if column.role == "target input"]
        wants: Any = {c.name: "any" if c.type == "BOOLEAN" else Field(c.name, c.type).kind for c in inputs}
        needs = [Need(source.field(c.name).name, wants[c.name], False, c.style, c.separator) for c in inputs]
    needs += [Need(source.field(weight).name, "number")] if weight else []
    rows = read_as_trained(source, fitted, {}, needs, reread=True)
    if target.expression:
        rows, type = compute_target(rows, target.expression)
    else:
        type = rows.field(target.name).type
    return with_label(rows, target, type, weight)


def scored_rows(source: Source, fitted: Fitted, has_weight: bool, classes: Sequence[int]) -> Sql:
    """See evaluation/scored.sql. The source has LABEL."""
    sql, target = source.engine.sql, fitted.target
    label = LABEL if target.regress else as_trained(sql, LABEL, target.reading, target.type, fitted.labels)
    columns = {source.field(f.column).name: sql.identifier(source.field(f.column).name) for f in fitted.features}
    columns |= {LABEL: label, WEIGHT: WEIGHT if has_weight else sql.literal(1.0)}
    query = source.select(columns, is_usable(source, target, has_weight))
    rows = replace(Rows.of(source, fitted, [LABEL, WEIGHT]), query=query)
    labels = [target.value(label) for label in fitted.labels]
    clause = steps(fitted, sql, rows, locate_in(source.engine))
    return sql.render("evaluation/scored", steps=clause, regress=target.regress, labels=labels, probabilities=classes)


def measure(source: Source, fitted: Fitted, has_weight: bool, measures: Measures) -> Evaluation:
    engine = source.engine
    ranked = [label.id for label in fitted.classes if fitted.positive in (None, label.id)] if measures.areas else []
    with engine.scratch():
        query = scored_rows(source, fitted, has_weight, ranked)
        scored = engine.stage(query) if ranked else Sql(f"({query})")
        if fitted.target.regress:
            if measures.curves_file:
                raise UsageError("--curves needs a classifier; this model predicts a number.")
            return _of_numbers(source, scored, fitted)
        cells = engine.rows("evaluation/confusion", scored=scored, limit=2 * limits.CLASSES * len(fitted.classes))
        result = _of_classes(source, cells, fitted, has_weight, measures)
        totals = [sum(row) for row in result.matrix]
        sides = [(id, float(totals[id]), float(sum(totals[:id] + totals[id + 1 :]))) for id in ranked]
        if not (curves := [side for side in sides if min(side[1:]) > 0]):
            if measures.curves_file:
                raise DataError("There is no curve to write: that takes rows of two classes that the model knows.")
            return result
        if path := measures.curves_file:
            with replacing(path, source) as draft:
                points = engine.sql.render("evaluation/curves", scored=scored, curves=curves, labels=fitted.labels)
                source.engine.write_file(points, draft, file_options(path))
        found = engine.rows("evaluation/areas", scored=scored, curves=curves, stretches=CURVE_STRETCHES)
        return replace(result, curves={fitted.labels[id]: _curve(found, id, *sizes) for id, *sizes in curves})


def measure_parts(
    source: Source, models: Mapping[int, Fitted], has_weight: bool, measures: Measures
) -> list[Evaluation]:
    """Each model on the rows of its PART. Several classifiers share one pass, and get no areas."""
    if len(models) == 1:
        return [measure(part_of(source, part), fitted, has_weight, measures) for part, fitted in models.items()]
    shared, sql = replace(source, relation=Sql("dealt")), source.engine.sql
    scored = {
        part: Sql(f"({scored_rows(shared.where(sql.format('{} = {}', PART, part)), fitted, has_weight, [])})")
        for part, fitted in models.items()
    }
    found = source.engine.rows("evaluation/parts", relation=source.relation, scored=scored, limit=limits.CLASSES**2)
    return [
        _of_classes(source, [cell for own, *cell in found if own == part], fitted, has_weight, measures)
        for part, fitted in models.items()
    ]


def _no_rows(source: Source, fitted: Fitted) -> DataError:
    return DataError(f"{source.label} has no rows with a label in {fitted.target.name!r}.")


def _of_numbers(source: Source, scored: Sql, fitted: Fitted) -> Evaluation:
    found = source.engine.rows("evaluation/errors", scored=scored, centre=fitted.facts["target_mean"])[0]
    rows, weight, squared, absolute, total, squares = found
    if not rows:
        raise _no_rows(source, fitted)
    spread = squares - total * total / weight
    spread = spread if spread > 1e-14 * squares else 0.0
    return NumberEvaluation(rows=rows, weight=weight, squared_error=squared, absolute_error=absolute, spread=spread)


def _of_classes(
    source: Source, found: Sequence[Sequence[Any]], fitted: Fitted, has_weight: bool, measures: Measures
) -> ClassEvaluation:
    """From the rows of evaluation/confusion.sql."""
    if not found:
        raise _no_rows(source, fitted)
    cells: dict[str, dict[int, float]] = defaultdict(dict)
    for label, choice, rows, weight, _ in found:
        cells[fitted.target.spell(label)][choice] = weight if has_weight else rows
    if len(cells) > limits.CLASSES:
        raise DataError(f"{source.label} has more than {limits.CLASSES:,} labels in {fitted.target.name!r}, the limit.")
    labels = [*fitted.labels, *sorted(cells.keys() - set(fitted.labels))]
    costs = fitted.costs or None if measures.costs is None else measures.costs
    return ClassEvaluation(
        rows=sum(row[2] for row in found),
        labels=labels,
        matrix=[[cells[label].get(choice, 0) for choice in range(len(labels))] for label in labels],
        loss=sum(row[4] for row in found),
        positive=fitted.positive,
        costs=None if costs is None else {(actual, predicted): cost for actual, predicted, cost in costs},
        beta=measures.beta,
    )


def _curve(stretches: list[tuple[float, ...]], id: int, positives: float, negatives: float) -> Curve:
    own = sorted((row[1:] for row in stretches if row[0] == id), reverse=True)
    points = [Point(score, fp / negatives, tp / positives, tp / (tp + fp)) for score, tp, fp, _, _ in own]
    return Curve(min(1.0, sum(row[3] for row in own)), min(1.0, sum(row[4] for row in own)), points)


def note_caveats(source: Source, fitted: Fitted, result: Evaluation) -> None:
    """What a reader must know to trust the figures."""
    if not isinstance(result, ClassEvaluation):
        return
    note = source.engine.note
    if unknown := result.labels[len(fitted.classes) :]:
        note(
            f"The model does not know {counted(len(unknown), 'label')}, whose rows count as errors: {listed(unknown)}."
        )
    present = [label for label, rates in result.per_class.items() if rates["support"]]
    if len(present) == 1:
        note(f"AUC is undefined: every row is {present[0]!r}, and it needs two classes.")
    elif result.baseline >= IMBALANCED:
        note(
            f"Accuracy misleads here: {result.baseline:.1%} of the rows are one class. "
            "Judge by balanced accuracy, recall or AUC."
        )
