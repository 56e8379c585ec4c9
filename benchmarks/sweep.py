"""Every algorithm, through every command and interface, on five shapes of table at one size and at ten times it."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import duckdb
import tables as t

import sqlclf
from sqlclf.algorithms import REGISTRY

SHAPES = [
    t.Table("small", 1000, t.mixed()),
    t.Table("large", 30_000, t.mixed()),
    t.Table("200-column", 500, t.mixed(200, ())),
    t.Table("26-class", 2000, t.mixed(classes=26)),
    t.Table("5,000-category", 10_000, t.mixed(texts=(5000, 500, 20))),
]
CELLS = [(algo, shape) for algo in REGISTRY for shape in SHAPES]
KNN_QUERIES = 1000  # at both sizes, or its work would grow a hundredfold
STEPS = ("fit", "predict", "command", "macro", "export", "evaluate", "cv")
HEADER = f"| algo | table | {' | '.join(STEPS)} | fit ratio | predict ratio |\n|---|---|{'--:|' * (len(STEPS) + 2)}"


def sizes(algo: str, shape: t.Table) -> list[t.Table]:
    """As many rows are scored as were trained on."""
    grown = [replace(shape, name=f"sweep-{shape.name}", rows=shape.rows * times) for times in (1, 10)]
    return [replace(table, test_rows=KNN_QUERIES if algo == "knn" else table.rows) for table in grown]


def timed(seconds: dict, step: str, work):
    started = time.perf_counter()
    result = work()
    seconds[step] = time.perf_counter() - started
    return result


def ours(algo: str, table: t.Table) -> dict:
    train, test, seconds = table.path(), table.path("test"), {}
    warm_up = SHAPES[3].path()  # has enough counts to need every import
    sqlclf.fit(warm_up, target="y", algo="lda").predict(warm_up).to_arrow()
    model = timed(seconds, "fit", lambda: sqlclf.fit(train, target="y", algo=algo))
    timed(seconds, "predict", lambda: model.predict(test, keep=[]).to_arrow())
    timed(seconds, "evaluate", lambda: model.evaluate(test))
    scheme = {"test_size": min(KNN_QUERIES, table.rows // 2), "repeats": 2} if algo == "knn" else {"folds": 2}
    timed(seconds, "cv", lambda: sqlclf.cross_validate(train, target="y", algo=algo, **scheme))
    store = f"models{table.rows}.duckdb"
    model.save("m", store=store)
    command = [sys.executable, "-m", "sqlclf", "predict", test, "--store", store, "--keep", "", "--out", "out.parquet"]
    timed(seconds, "command", lambda: subprocess.run(command, check=True, capture_output=True))
    with duckdb.connect(store) as connection:
        connection.execute(f"CREATE TEMP VIEW rows AS FROM '{test}'")
        queries = {
            "macro": "SELECT prediction, confidence FROM sqlclf.predict_m('rows')",
            "export": model.to_sql("rows", keep=[], include_rows=True),
        }
        for route, query in queries.items():
            timed(seconds, route, lambda query=query: connection.sql(query).to_arrow_table())
    return seconds


def peer(algo: str, table: t.Table) -> dict:
    import peers

    seconds = {}
    with suppress(ValueError):  # its QDA refuses a class with fewer rows than columns
        fitted = timed(seconds, "fit", lambda: peers.Peer(algo, {}).fit(peers.load(table.path())))
        timed(seconds, "predict", lambda: fitted.predict(peers.load(table.path("test"))))
    return seconds


def line(algo: str, shape: t.Table, own: list[dict], others: list[dict]) -> str:
    def figure(value: float) -> str:
        return f"{value:.2f}" if value < 1 else f"{value:.1f}"

    def ratio(theirs: float | None, seconds: float) -> str:
        return (
            "refused" if theirs is None else ("**{}**" if theirs < seconds else "{}").format(figure(theirs / seconds))
        )

    cells = [" → ".join(figure(size[step]) for size in own) for step in STEPS]
    for step in ("fit", "predict"):
        cells.append(" → ".join(ratio(other.get(step), size[step]) for size, other in zip(own, others)))
    return f"| {algo} | {shape.name} | {' | '.join(cells)} |"
