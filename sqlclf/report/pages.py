"""Lays out the report of a model, and that of a cross-validation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from sqlclf.algorithms import algorithm_of
from sqlclf.algorithms.trees import nodes
from sqlclf.algorithms.trees.single import SingleTree
from sqlclf.display import Block, fixed
from sqlclf.errors import UsageError
from sqlclf.evaluation.metrics import HEADLINE_METRICS, ClassEvaluation, Evaluation
from sqlclf.fitted import Fitted
from sqlclf.report import charts
from sqlclf.report.aggregates import Aggregates
from sqlclf.sources import Source
from sqlclf.sources.outputs import replacing

MOST_DISTRIBUTIONS, MOST_CANDIDATES, MOST_BLOCKS = 6, 20, 30


class Panel(NamedTuple):
    title: str
    hint: str
    svg: str
    wide: bool = False


def write_model_report(
    path: Path, fitted: Fitted, lines: Sequence[str], measured: tuple[Source, Evaluation] | None, plot: Any
) -> Path:
    """`lines` introduce the model. `measured` is labelled rows, and how it did on them."""
    algorithm = algorithm_of(fitted)
    sections: dict[str, list[Panel]] = {"Performance": [], "Features": [], "The tree": []}
    if any(feature.importance for feature in fitted.features):
        sections["Features"].append(Panel("Feature ranking", "", charts.importance(fitted)))
    if isinstance(algorithm, SingleTree):
        svg = charts.tree(nodes.from_tables(fitted)[0], fitted)
        sections["The tree"].append(
            Panel("Its first tests", "With the training rows; … marks more tests below.", svg, True)
        )
    page: dict[str, Any] = {"figures": {}, "notes": [], "blocks": algorithm.describe(fitted)[:MOST_BLOCKS]}
    if measured is None:
        if plot:
            raise UsageError("--plot needs labelled rows.")
        page["notes"] = ["Give labelled rows to add the metrics, the distributions and the decision boundary."]
    else:
        source, result = measured
        aggregates = Aggregates(source, fitted)
        sections["Performance"] = _performance(aggregates, result)
        sections["Features"] += _features(aggregates, plot)
        figures = {
            name.replace("_", " "): fixed(result.metrics[name], 3)
            for name in HEADLINE_METRICS
            if name in result.metrics
        }
        page = {
            "figures": {"rows": f"{result.rows:,}", **figures},
            "notes": result.notes,
            "blocks": result.blocks() + page["blocks"],
        }
    title = f"{fitted.reference}: predicting {fitted.target.name}"
    return _write(path, measured[0] if measured else None, title=title, lines=lines, sections=sections, **page)


def _performance(aggregates: Aggregates, result: Evaluation) -> list[Panel]:
    if not isinstance(result, ClassEvaluation):
        svg = charts.predicted_against_actual(*aggregates.predicted_against_actual())
        return [Panel("Predicted against actual", "Darker cells hold more rows.", svg)]
    panels = [Panel("Confusion matrix", "Shaded by share of the actual class.", charts.confusion(result))]
    if result.curves:
        scope = "each class against the rest" if result.positive is None else f"for {result.labels[result.positive]}"
        panels += [
            Panel("ROC curve", f"Area {fixed(result.auc, 3)}, {scope}.", charts.roc(result)),
            Panel(
                "Precision and recall",
                f"Average precision {fixed(result.average_precision, 3)}.",
                charts.precision_recall(result),
            ),
        ]
    hint = "On the diagonal, probabilities can be taken at their word."
    return [*panels, Panel("Calibration", hint, charts.calibration(aggregates.calibration()))]


def _features(aggregates: Aggregates, plot: Any) -> list[Panel]:
    known, panels = aggregates.fitted.labels, []
    names = {feature.name for feature in aggregates.fitted.features}
    items = [plot] if isinstance(plot, str) else plot or []
    if plane := aggregates.plane([name for item in items for name in ([item] if item in names else item.split(","))]):
        hint = "With the other features at typical values. Dots are counts of rows."
        panels.append(Panel("Decision boundary", hint, charts.boundary(plane, aggregates.labels, known)))
    for found in aggregates.distributions(MOST_DISTRIBUTIONS):
        hint = "Its distribution in each class." if known else "Its distribution."
        panels.append(Panel(found.feature.name, hint, charts.distribution(found, aggregates.labels, known)))
    return panels


def write_leaderboard_report(
    path: Path, blocks: Sequence[Block], results: Sequence[Mapping[str, Any]], metric: str, source: Source
) -> Path:
    best = results[:MOST_CANDIDATES]
    names = [" ".join([r["algo"], *(f"{name}={value}" for name, value in r["settings"].items())]) for r in best]
    hint = "A training score far from the validation score means overfitting."
    sections = {
        "Leaderboard": [Panel(metric.replace("_", " "), hint, charts.leaderboard(names, best, metric), True)],
        "Validation curves": _validation_curves(results, metric),
    }
    page = {"title": "Cross-validation", "lines": [f"Best: {names[0]}"], "figures": {}, "notes": source.engine.notes}
    return _write(path, source, sections=sections, blocks=blocks, **page)


def _validation_curves(results: Sequence[Mapping[str, Any]], metric: str) -> list[Panel]:
    """One for each tuned setting of each algorithm, with its other settings at their best."""
    panels = []
    for algo, best in reversed({result["algo"]: result["settings"] for result in reversed(results)}.items()):
        for setting in best:
            line = [r for r in results if r["algo"] == algo and {**r["settings"], setting: best[setting]} == best]
            line.sort(
                key=lambda r: (
                    (0, value, "") if isinstance(value := r["settings"][setting], (int, float)) else (1, 0, str(value))
                )
            )
            if len(line) > 1:
                svg = charts.validation_curve(setting, line, metric)
                panels.append(Panel(f"{algo}: {setting}", "With its other settings at their best.", svg))
    return panels


def _write(path: Path, source: Source | None, **values: Any) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report is an HTML page, so end its name with .html, unlike {path}.")
    template = (Path(__file__).parent / "page.html").read_text("utf-8")
    with replacing(path, source) as draft:
        draft.write_text(jinja2.Template(template, autoescape=True).render(values), "utf-8")
    return path
