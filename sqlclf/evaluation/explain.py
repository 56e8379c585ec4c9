"""Says why rows got their predictions."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from sqlclf.algorithms import algorithm_of
from sqlclf.algorithms.base import IMPOSSIBLE, Probe, Reasons, Scores, Scoring
from sqlclf.display import Block, Figure, Lines, Page, Table, cell
from sqlclf.errors import DataError, UsageError
from sqlclf.fitted import Fitted
from sqlclf.render import Sql, aliases
from sqlclf.scoring.drift import report_drift
from sqlclf.scoring.steps import Rows, locate_in, read_as_trained, steps
from sqlclf.sources import Source

ROW, BLANKED = Sql("sqlclf_place"), Sql("sqlclf_blanked")
MOST_ROWS, MOST_FEATURES_SHOWN = 1000, 15
LEAST_SHARE = 1e-3  # a probability of 0, which trees can give, counts as this in a log-odds


def explain(source: Source, fitted: Fitted, limit: int) -> Page:
    if not 1 <= limit <= MOST_ROWS:
        raise UsageError(f"--limit is from 1 to {MOST_ROWS:,}.")
    engine, sql, algorithm = source.engine, source.engine.sql, algorithm_of(fitted)
    known = read_as_trained(source, fitted, {})
    first = engine.stage(sql.render("evaluation/first_rows", relation=known.relation, limit=limit))
    rows, locate = Rows.of(replace(known, relation=first), fitted, [ROW]), locate_in(engine)

    report_drift(engine, fitted, rows)

    def fetch(scores: Scores, over: Rows = rows) -> list[tuple[Any, ...]]:
        return engine.fetch(sql.format("{}\nSELECT * FROM scores", over.first_steps(fitted, sql, scores)))

    outcome = (
        [Sql("choice"), Sql("confidence"), *aliases("p", len(fitted.classes))] if fitted.classes else [Sql("value")]
    )
    decided = sorted(
        engine.fetch(sql.format("{}\nSELECT {}, {} FROM decided", steps(fitted, sql, rows, locate), ROW, outcome))
    )
    if not decided:
        raise DataError(f"{source.label} has no rows.")
    everything = Scores(Sql("SELECT * FROM features"), "value", fitted.features)
    values = {row: _known_values(fitted, found) for row, *found in fetch(everything)}
    probe = Probe(Scoring(fitted, sql, [ROW], locate), fetch, values)
    reasons = algorithm.explain(probe) or {}

    margins: dict[int, dict[int, list[float]]] = defaultdict(dict)  # by row and blanked feature: each class's log score
    if fitted.features and (not reasons or any(own.with_shares for own in reasons.values())):
        query = sql.format(
            "SELECT * FROM {} CROSS JOIN {} AS blanks", first, sql.numbers(len(fitted.features) + 1, str(BLANKED))
        )
        blanked = replace(rows, query=query, carry=[ROW, BLANKED], blanked=BLANKED)
        scores = algorithm.score(Scoring(fitted, sql, blanked.carry, locate))
        for row, feature, *found in fetch(scores, blanked):
            margins[row][feature] = [math.log(max(p, LEAST_SHARE)) for p in found] if scores.kind == "share" else found

    blocks: list[Block] = []
    explained = []
    for place, (row, *verdict) in enumerate(decided, 1):
        own = reasons.get(row, Reasons([], {}))
        headline, data = _verdict(fitted, verdict)
        blocks += [Lines([f"Row {place}: {headline}"]), *own.blocks]
        if row in margins:
            table, shares = _shares(probe, row, verdict, margins[row])
            blocks.append(table)
            data |= shares
        explained.append({"row": place, **data, **own.data})
    return Page(blocks, {"model": fitted.reference, "rows": explained, "notes": engine.notes})


def _known_values(fitted: Fitted, values: list[Any]) -> dict[int, Any]:
    def known(kind: str, id: int, value: Any) -> bool:
        return value in fitted.categories[id] if kind == "categorical" else value != ""

    return {f.id: value if known(f.kind, f.id, value) else None for f, value in zip(fitted.features, values)}


def _verdict(fitted: Fitted, verdict: list[Any]) -> tuple[str, dict[str, Any]]:
    if not fitted.classes:
        return cell(verdict[0]), {"prediction": verdict[0]}
    choice, confidence, *shares = verdict
    data = {
        "prediction": fitted.labels[choice],
        "confidence": confidence,
        "probabilities": dict(zip(fitted.labels, shares)),
    }
    return f"{fitted.labels[choice]}, with probability {confidence:.4f}", data


def _shares(
    probe: Probe, row: int, verdict: list[Any], margins: dict[int, list[float]]
) -> tuple[Table, dict[str, Any]]:
    """What each feature adds: the margin with it, less the margin with it missing. The base is what is left."""
    fitted = probe.scoring.fitted
    whole = margins[len(fitted.features)]
    if fitted.classes:
        own = verdict[0]
        rival = max((y for y in range(len(whole)) if y != own), key=lambda y: whole[y])
        title, data = (
            f"log-odds of {fitted.labels[own]} against {fitted.labels[rival]}",
            {"against": fitted.labels[rival]},
        )
        margin = {id: scores[own] - scores[rival] for id, scores in margins.items()}
    else:
        title, data, margin = "prediction", {}, {id: scores[0] for id, scores in margins.items()}
    total = margin.pop(len(fitted.features))
    shares = dict(
        sorted(((id, total - without) for id, without in sorted(margin.items())), key=lambda item: -abs(item[1]))
    )

    def signed(amount: float) -> Figure:
        return Figure(f"{math.copysign(math.inf, amount) if abs(amount) > -IMPOSSIBLE / 1e10 else amount:+.4g}")

    shown = [id for id in shares if not probe.lacks(row, id)][:MOST_FEATURES_SHOWN]
    lines = [(fitted.features[id].name, probe.spell(row, id), signed(shares[id])) for id in shown]
    rest = total - sum(shares[id] for id in shown)
    lines += [("(base and the rest)", "", signed(rest)), ("total", "", signed(total))]
    named = {fitted.features[id].name: share for id, share in shares.items()}
    totals = {"log_odds" if fitted.classes else "total": total, "base": total - sum(shares.values())}
    return Table("", ["feature", "value", f"share of the {title}"], lines), {**data, **totals, "shares": named}
