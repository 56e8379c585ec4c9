"""A fitted model, as users hold it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlclf.algorithms import algorithm_of
from sqlclf.api import summary
from sqlclf.api.options import Place, refuse_rest, take
from sqlclf.api.predictions import Predictions
from sqlclf.display import Block, Page, Shown
from sqlclf.engines import engine_name
from sqlclf.errors import UsageError, counted
from sqlclf.evaluation.costs import read_costs
from sqlclf.evaluation.measure import Measures, labelled, measure, note_caveats
from sqlclf.evaluation.metrics import Evaluation
from sqlclf.features.columns import Feature
from sqlclf.fitted import Fitted
from sqlclf.scoring.drift import report_drift
from sqlclf.scoring.export import Form, export
from sqlclf.scoring.predict import Output, with_threshold
from sqlclf.scoring.steps import Rows
from sqlclf.sources import Input, Source


class Model(Shown):
    """Methods that read rows take them as `fit` does, and use its database unless `db=` names another."""

    def __init__(self, fitted: Fitted, place: Place) -> None:
        self.fitted, self._place = fitted, place

    @property
    def name(self) -> str | None:
        return self.fitted.name

    @property
    def version(self) -> int | None:
        return self.fitted.version

    @property
    def algo(self) -> str:
        return self.fitted.algo

    @property
    def classes(self) -> list[str]:
        """The labels as text, in the order of the probability columns."""
        return self.fitted.labels

    @property
    def features(self) -> list[Feature]:
        return list(self.fitted.features)

    @property
    def notes(self) -> list[str]:
        return list(self.fitted.facts.get("notes", []))

    def save(self, name: str | None = None, *, use: bool = True, **options: Any) -> Model:
        """Add this model to a store as a new version, by default under its target's name."""
        place = self._place.updated(options)
        refuse_rest(options, Place)
        with place.open_store(write=True, create=True) as store:
            self.fitted = store.save(self.fitted, name or self.name or summary.default_name(self.fitted), use)
        return self

    def predict(self, source: Any = None, **options: Any) -> Predictions:
        """The rows with their predictions, computed when asked for. Takes `keep`, `proba`, `threshold`, …"""
        output = take(Output, options)
        return Predictions(self.fitted, *self._locate(source, options, Output), output)

    def evaluate(
        self,
        source: Any = None,
        *,
        cost: Any = None,
        threshold: float | None = None,
        weight: str | None = None,
        beta: float = 1.0,
        curves: str | Path | None = None,
        **options: Any,
    ) -> Evaluation:
        """Metrics on labelled rows. `curves` names a file for every point of the ROC and precision-recall curves."""
        if curves and isinstance(cost, (str, Path)) and Path(cost).resolve() == Path(curves).resolve():
            raise UsageError("--curves would overwrite the --cost file. Name another.")
        fitted = with_threshold(self.fitted, threshold)
        costs = None if cost is None else read_costs(cost, fitted.classes)
        place, rows = self._locate(source, options)
        with place.open(rows) as opened:
            measures = Measures(costs, beta, curves_file=Path(curves) if curves else None)
            return self._evaluate(labelled(opened, fitted, weight), fitted, weight is not None, measures)

    def explain(self, source: Any = None, *, limit: int = 10, **options: Any) -> Page:
        """Why each of the first rows got its prediction."""
        from sqlclf.evaluation.explain import explain

        place, rows = self._locate(source, options)
        with place.open(rows) as opened:
            return explain(opened, self.fitted, limit)

    def report(self, source: Any = None, *, out: str | Path, plot: Any = None, **options: Any) -> Path:
        """Write one self-contained HTML page. Labelled rows add its metrics; `plot` names two features to map."""
        from sqlclf.report import write_model_report

        lines = summary.headline(self.fitted).lines
        if source is None and not any(options.get(name) is not None for name in ("table", "query")):
            return write_model_report(Path(out), self.fitted, lines, None, plot)
        place, rows = self._locate(source, options)
        with place.open(rows) as opened:
            known = labelled(opened, self.fitted)
            return write_model_report(Path(out), self.fitted, lines, (known, self._evaluate(known, self.fitted)), plot)

    def show(self, *, rules: bool = False, dot: bool = False) -> Page:
        """The model as people read it. A tree also gives `rules`, or `dot` for Graphviz."""
        fitted, algorithm = self.fitted, algorithm_of(self.fitted)
        data = summary.as_dict(fitted) | {"parameters": summary.parameters(fitted)}
        if dot:
            return Page([algorithm.graph(fitted)], data)
        content = [algorithm.rules(fitted)] if rules else algorithm.describe(fitted)
        return Page([summary.headline(fitted), *content, *summary.strongest(fitted, most=None)], data)

    def to_sql(
        self,
        relation: str = "input",
        dialect: str | None = None,
        *,
        view: str | None = None,
        dbt: bool = False,
        include_rows: bool = False,
        **options: Any,
    ) -> str:
        """The scoring query over a table or view, to run without sqlclf. Takes `keep`, `proba`, `threshold`, …"""
        output = take(Output, options)
        refuse_rest(options, Output)
        dialect = dialect or engine_name(self._place.db)
        return export(self.fitted, Form(relation, dialect, view, dbt, include_rows), output)

    def blocks(self) -> list[Block]:
        return summary.of_fit(self.fitted)

    def to_dict(self) -> dict[str, Any]:
        return summary.as_dict(self.fitted)

    def _locate(self, source: Any, options: dict[str, Any], *more: type) -> tuple[Place, Input]:
        rows = take(Input, options, source=source)
        place = self._place.updated(options, rows)
        refuse_rest(options, Input, Place, *more)
        return place, rows

    @staticmethod
    def _evaluate(
        rows: Source, fitted: Fitted, has_weight: bool = False, measures: Measures | None = None
    ) -> Evaluation:
        engine = rows.engine
        report_drift(engine, fitted, Rows.of(rows, fitted, [engine.sql.literal(0)]))
        result = measure(rows, fitted, has_weight, measures or Measures())
        if (
            unused := engine.fetch(engine.sql.format("SELECT count(*) FROM {} AS source", rows.relation))[0][0]
            - result.rows
        ):
            engine.note(f"Left out {counted(unused, 'row')} with no label{' or weight' if has_weight else ''}.")
        if rows.fingerprint() == fitted.facts["source"]:
            better = "`show` has its holdout figures." if "holdout" in fitted.facts else "Use cv, or fit --holdout 0.2."
            engine.note(f"The model was trained on this source, so these figures flatter it. {better}")
        note_caveats(rows, fitted, result)
        return replace(result, notes=list(engine.notes))
