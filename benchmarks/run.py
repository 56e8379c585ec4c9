"""Times sqlclf against its peers, side by side, and prints Markdown tables.

python benchmarks/run.py [WORD ...]     only the cases whose title has one of the words ("sweep nb", "tree fit")
python benchmarks/run.py --write        also puts their lines into docs/speed.md
"""

import argparse
import json
import logging
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import sweep
import tables as t
import work as w

SCIKIT = "scikit-learn"


@dataclass(frozen=True)
class Case:
    title: str
    work: Callable
    algo: str
    table: t.Table
    target: float | None = None
    peer: str | None = SCIKIT
    settings: dict = field(default_factory=dict)
    peer_algo: str | None = None
    scored: t.Table | None = None


class Job(NamedTuple):
    """One line of either table."""

    title: str
    address: tuple[str, int]  # for `one`
    tables: list[t.Table]
    has_peer: bool
    header: str
    key: str  # the start of its line
    line: Callable[[Any, Any], str]  # from sqlclf's figures and the peer's


M1, M5, M50 = (t.standard(millions * 10**6) for millions in (1, 5, 50))
DEPTH_8, DEPTH_12, FOREST = {"max_depth": 8}, {"max_depth": 12}, {"n_estimators": 50, "max_depth": 10}
CASES = [
    Case("nb fit, 5M", w.fit, "nb", M5, 5),
    Case("nb predict, 5M", w.predict, "nb", M5, 8),
    Case("nb predict, 5M, by macro", partial(w.predict, route="macro"), "nb", M5),
    Case("nb predict, 5M, by exported SQL", partial(w.predict, route="export"), "nb", M5),
    Case("nb predict, 5M, by command (with its start-up)", partial(w.predict, route="command"), "nb", M5),
    Case("nb fit, 1M from CSV", partial(w.fit, suffix="csv"), "nb", M1, 1, "Polars + scikit-learn"),
    Case("nb fit, 1M from CSV", w.fit_against_pandas, "nb", M1, 3, "pandas + scikit-learn"),
    Case("nb fit, 1M from a DuckDB table", partial(w.fit, suffix="duckdb"), "nb", M1),
    Case("nb 10-fold cv, 5M", w.cross_validate, "nb", M5, 20),
    Case("nb text fit, 1M messages", w.fit, "nb", t.MESSAGES, 3),
    Case("all metrics, 5M", w.metrics, "nb", M5, 3),
    *(
        Case(f"whole process, {algo}, 344 rows", w.whole_process, algo, t.SMALL, 3, "a pandas script")
        for algo in ("nb", "tree")
    ),
    *(Case(f"{algo} fit, 5M", w.fit, algo, M5, 4) for algo in ("lda", "qda")),
    *(Case(f"{algo} predict, 5M", w.predict, algo, M5, 2) for algo in ("lda", "qda")),
    Case("tree fit, depth 8, 1M", w.fit, "tree", M1, 20, settings=DEPTH_8),
    *(
        Case(f"tree fit, depth {s['max_depth']}, 5M", w.fit, "tree", M5, 2, "LightGBM", s, "lightgbm tree")
        for s in (DEPTH_8, DEPTH_12)
    ),
    Case("tree predict, depth 12, 5M", w.predict, "tree", t.standard(200_000), 2, settings=DEPTH_12, scored=M5),
    *(
        Case(f"tree fit, defaults, {table.name}", w.fit, "tree", table)
        for table in (t.ADULT, t.LETTER, t.COVERTYPE, t.FLIGHTS)
    ),
    Case("forest fit, 50 trees of depth 10, 200,000", w.fit, "forest", t.standard(200_000), 4, settings=FOREST),
    Case(
        "forest fit, 50 trees of depth 10, 200,000",
        w.fit,
        "forest",
        t.standard(200_000),
        None,
        "LightGBM",
        FOREST,
        "lightgbm forest",
    ),
    Case("forest predict, 1M", w.predict, "forest", t.standard(200_000), 2, settings=FOREST, scored=M1),
    *(Case(f"forest fit, defaults, {table.name}", w.fit, "forest", table) for table in (t.ADULT, t.LETTER)),
    *(
        Case(
            f"knn, 20,000 queries on 1M, {n} columns",
            w.fit_and_predict,
            "knn",
            t.Table(f"points{n}", 10**6, t.points(n)),
            2,
        )
        for n in (4, 8)
    ),
    Case(
        "knn, 2,000 queries on 100,000, 16 columns",
        w.fit_and_predict,
        "knn",
        t.Table("points16", 10**5, t.points(16), test_rows=2000),
        1,
    ),
    *(Case(f"knn, {table.name}", w.fit_and_predict, "knn", table) for table in (t.LETTER, t.PENDIGITS)),
    Case("knn, housing (R²)", w.fit_and_predict, "knn", t.HOUSING, settings={"regress": True}),
    *(Case(f"{algo} fit, 5M", w.fit, algo, M5, 2) for algo in ("logistic", "svm")),
    Case("mlp fit, pendigits", w.fit, "mlp", t.PENDIGITS),
    *(
        Case(
            f"{algo} fit, {table.name}, {table.rows:,} rows",
            w.fit,
            algo,
            table,
            settings=DEPTH_8 if algo == "tree" else {},
        )
        for algo in ("nb", "tree")
        for table in (t.SMALL, t.WIDE, t.MANY_CLASSES, t.MANY_CATEGORIES)
    ),
    Case("PostgreSQL, nb fit, 1M", w.in_postgres, "nb", M1, 2, "fetch + scikit-learn"),
    Case("PostgreSQL, tree fit, depth 8, 1M", w.in_postgres, "tree", M1, 2, "fetch + scikit-learn", DEPTH_8),
    Case("Spark, nb fit, 1M", w.on_spark, "nb", M1, 2, "MLlib"),
    Case("Spark, tree fit, depth 8, 1M", w.on_spark, "tree", M1, 2, "MLlib", DEPTH_8),
    Case("50M, nb fit and predict in 500MB", partial(w.under_a_memory_limit, limit="500MB"), "nb", M50, peer=None),
    Case(
        "50M, tree (depth 8) fit and predict in 1GB",
        partial(w.under_a_memory_limit, limit="1GB"),
        "tree",
        M50,
        peer=None,
        settings=DEPTH_8,
    ),
]
HEADER = """| work | peer | sqlclf, s | peer, s | ratio | target | accuracy | peer's | memory, MB | peer's |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|"""


def time_side(case: Case, ours: bool, repeats: int) -> dict:
    """Runs in a process of its own, so that its peak memory is its own."""
    work, quality = case.work(case, ours)
    seconds = []
    for _ in range(repeats if case.peer else 1):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    in_children = case.work is w.whole_process
    kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss if in_children else int(peak[1])
    return {"seconds": statistics.median(seconds), "megabytes": kilobytes / 1024, "quality": quality(result)}


def launch(*arguments: object) -> Any:
    """Runs `--one` in a process of its own."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS", "PYTHONDONTWRITE"))
    }
    environment |= {"PYTHONPATH": str(w.ROOT / "tests"), "SPARK_LOCAL_IP": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).absolute(), "--one", *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ChildProcessError(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])


def one(kind: str, number: str, side: str, repeats: str) -> Any:
    logging.disable()
    warnings.simplefilter("ignore")
    if kind == "case":
        return time_side(CASES[int(number)], side == "ours", int(repeats))
    algo, shape = sweep.CELLS[int(number)]
    return [(sweep.ours if side == "ours" else sweep.peer)(algo, table) for table in sweep.sizes(algo, shape)]


def line(case: Case, ours: dict, peer: dict) -> str:
    def cell(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    ratio = peer["seconds"] / ours["seconds"] if peer else None
    is_short = ratio is not None and ratio < (case.target or 1)
    on_server = case.work in (w.in_postgres, w.on_spark)  # whose memory is not this process's
    cells = [
        *(case.title, case.peer or ""),
        *(cell(side.get("seconds"), ".2f") for side in (ours, peer)),
        ("**{}**" if is_short else "{}").format(cell(ratio, ".2f")),
        cell(case.target, "g"),
        *(cell(side.get("quality"), ".4f") for side in (ours, peer)),
        *(cell(None if on_server else side.get("megabytes"), ",.0f") for side in (ours, peer)),
    ]
    return f"| {' | '.join(cells)} |"


def jobs() -> Iterator[Job]:
    for number, case in enumerate(CASES):
        if case.table.make or t.PUBLIC.exists():
            tables, key = [case.table, case.scored or case.table], f"| {case.title} | {case.peer or ''} |"
            yield Job(case.title, ("case", number), tables, bool(case.peer), HEADER, key, partial(line, case))
    for number, (algo, shape) in enumerate(sweep.CELLS):
        title, key = f"sweep {algo} {shape.name}", f"| {algo} | {shape.name} |"
        yield Job(
            title, ("cell", number), sweep.sizes(algo, shape), True, sweep.HEADER, key, partial(sweep.line, algo, shape)
        )


def publish(job: Job, text: str) -> None:
    """In place of the job's earlier line, or else at the end of its table."""
    page = w.ROOT / "docs/speed.md"
    before, table, after = re.split(rf"({re.escape(job.header)}\n(?:\|.*\n)*)", page.read_text())
    table, found = re.subn(rf"(?m)^{re.escape(job.key)}.*", lambda _: text, table)
    page.write_text(before + table + ("" if found else text + "\n") + after)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=3, help="of each case; the sweep runs once")
    parser.add_argument("--write", action="store_true", help="put the lines into docs/speed.md")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--one", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(one(*options.one)))
        return
    chosen = (job for job in jobs() if any(word in job.title for word in options.words or [""]))
    for header, same_table in groupby(chosen, key=lambda job: job.header):
        print(f"\n{header}")
        for job in same_table:
            for table in job.tables:  # made here, so that it costs neither side memory
                table.path(), table.path("test")
            try:
                peer = launch(*job.address, "peer", options.repeats) if job.has_peer and not options.no_peers else {}
                text = job.line(launch(*job.address, "ours", options.repeats), peer)
            except ChildProcessError as error:  # the others are still worth their time
                print(error, file=sys.stderr)
                text = f"{job.key} failed |"
            print(text, flush=True)
            if options.write:
                publish(job, text)


if __name__ == "__main__":
    main()
