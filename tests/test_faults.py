"""Kills, full disks, rivals and open transactions: nothing stored is lost or half written."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from helpers import ALGOS, PENGUINS, fit, run, table
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlclf

ENDLESS = "SELECT i % 7 AS x, i % 2 AS y FROM range(100000000000) t(i) WHERE hash(i) = 1"
# Runs a command and sends itself a signal once a statement that holds the given text has run.
SABOTAGE = """
import os, sys
from sqlclf.cli import main
from sqlclf.engines.base import Engine
number, text, run = int(sys.argv.pop(1)), sys.argv.pop(1), Engine.run
def run_then_die(self, statement, *more):
    result = run(self, statement, *more)
    if text in statement:
        Engine.run = run  # only once: the clean-up names the same table
        os.kill(os.getpid(), number)
    return result
Engine.run = run_then_die
main()
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def sabotaged(number, text, *arguments):
    command = [sys.executable, "-c", SABOTAGE, str(int(number)), text, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == (-9 if number == signal.SIGKILL else 130), done.stderr


def versions(**place):
    return [model["version"] for model in sqlclf.models(**place).to_dict()["models"]]


def test_ctrl_c_stops_a_running_query_and_leaves_nothing(scratch):
    command = [sys.executable, "-m", "sqlclf", "fit", "--query", ENDLESS, "--target", "y", "--show-sql"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()  # the query has been described, and is about to run
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("Stopped.\n")
    assert process.returncode == 130
    assert list(Path().rglob("*")) == [Path("tmp")]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_save_that_is_cut_short_adds_nothing(warehouse, number, scratch):
    schema = f"cut_{int(number)}"
    place, arguments = {"store": warehouse.db, "schema": schema}, ["--store", warehouse.db, "--schema", schema]
    fit([(1, "A"), (9, "B")], "nb", model=schema, **place)
    before = warehouse.objects()
    sabotaged(
        number,
        f"{schema}_v2_classes",
        "fit",
        PENGUINS,
        "--target",
        "species",
        "--algo",
        "nb",
        "--model",
        schema,
        *arguments,
    )
    assert versions(**place) == [1]
    assert sqlclf.load(**place).classes == ["A", "B"]
    if number == signal.SIGINT or warehouse.dialect != "spark":
        assert warehouse.objects() == before
    assert run("fit", PENGUINS, "--target", "species", "--algo", "nb", "--model", schema, *arguments).returncode == 0
    assert len(sqlclf.load(**place).classes) == 3
    assert len({name.split("_")[2] for name in warehouse.objects() if name.startswith(schema)}) == 2
    assert list(scratch.glob("sqlclf*")) == []


def test_a_killed_fit_or_predict_is_cleared_up_by_the_next_run(scratch):
    sqlclf.fit(PENGUINS, target="species", model="m")
    Path("scored.csv").write_text("precious")
    sabotaged(signal.SIGKILL, "by_feature", "fit", PENGUINS, "--target", "species", "--model", "m")
    sabotaged(signal.SIGKILL, "USE_TMP_FILE", "predict", PENGUINS, "--out", "scored.csv")
    assert (versions(), Path("scored.csv").read_text()) == ([1], "precious")
    assert list(scratch.iterdir())
    assert run("predict", PENGUINS, "--out", "scored.csv").returncode == 0
    assert sorted(path.name for path in Path().rglob("*")) == ["models.duckdb", "scored.csv", "tmp"]


@pytest.mark.parametrize("engine", ["duckdb_file", "postgres"])
def test_a_killed_replace_keeps_the_old_rows(engine, request):
    warehouse = request.getfixturevalue(engine)
    warehouse.load("to_score", table((1, "A"), (9, "B")))
    sqlclf.fit(table="to_score", db=warehouse.db, store="models.duckdb", target="y").predict(table="to_score").into(
        "kept"
    )
    arguments = ["--db", warehouse.db, "--store", "models.duckdb", "--table", "to_score", "--into", "kept", "--replace"]
    sabotaged(signal.SIGKILL, "DELETE FROM", "predict", *arguments)
    assert len(warehouse.run("SELECT * FROM kept")) == 2


def test_a_full_disk():
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    duckdb.execute(f"COPY (FROM read_csv('{PENGUINS}', nullstr = 'NA')) TO 'p.parquet'")
    sqlclf.fit("p.parquet", target="species", model="m")
    Path("scored.csv").write_text("precious")
    for arguments in (
        ["fit", "p.parquet", "--target", "species", "--model", "m"],
        ["predict", "p.parquet", "--out", "scored.csv"],
    ):
        done = run(*arguments, preexec_fn=fill_disk)
        assert (done.returncode, "File too large" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert (versions(), Path("scored.csv").read_text()) == ([1], "precious")
    assert sqlclf.load().evaluate("p.parquet").accuracy > 0.9


@pytest.mark.parametrize("engine", ["duckdb_file", "postgres"])
def test_eight_fits_at_once_with_readers(engine, request, weather):
    place = ["--store", request.getfixturevalue(engine).db, "--schema", "crowd"]
    fitting, reading = ["fit", weather, "--target", "play", "--algo", "nb", *place], ["predict", weather, *place]
    assert run(*fitting).returncode == 0
    commands = [[sys.executable, "-m", "sqlclf", *arguments] for arguments in [fitting, fitting, reading] * 4]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for command in commands]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 12
    assert versions(store=place[1], schema="crowd") == list(range(1, 10))


def test_the_callers_duckdb_transaction_and_settings_are_left_alone():
    connection = duckdb.connect("shop.duckdb")
    connection.execute(
        "SET preserve_insertion_order = false; SET threads = 1; BEGIN;"
        "CREATE TABLE mine AS SELECT i AS x, i > 4 AS y FROM range(10) t(i)"
    )
    state = """SELECT (SELECT list((name, value) ORDER BY name) FROM duckdb_settings()),
        (SELECT count(*) FROM information_schema.tables WHERE table_schema <> 'sqlclf')"""
    before = connection.execute(state).fetchall()
    Path("ragged.csv").write_text("x,y\n1,a\n2,b,c\n")
    for bad in (
        {"table": "absent"},
        {"query": "SELEC"},
        {"query": "SELECT nothing FROM mine"},
        {"source": "ragged.csv"},
    ):
        with pytest.raises(sqlclf.SqlclfError):
            sqlclf.fit(db=connection, target="y", **bad)
    model = sqlclf.fit(table="mine", db=connection, target="y", model="m", threads=2, memory_limit="300MB")
    assert model.predict(table="mine").to_arrow()["prediction"].to_pylist() == [False] * 5 + [True] * 5
    assert connection.execute(state).fetchall() == before
    connection.execute("ROLLBACK")
    assert connection.execute("SELECT count(*) FROM information_schema.tables").fetchall() == [(0,)]


def test_a_file_that_this_process_has_open_is_shared():
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("CREATE TABLE t AS SELECT i AS x, i > 4 AS y FROM range(10) t(i)")
        sqlclf.fit(table="t", db="shop.duckdb", target="y", model="m")
        assert connection.execute("SELECT count(*) FROM sqlclf.predict_m('t') WHERE y = prediction").fetchall() == [
            (10,)
        ]


NAMES = st.sampled_from(
    ["y0", "label", "w", "id", "f0", "value", "node", "features", "a b", "é'\"`", "--", "{{x}}", "\\", "1"]
)
NUMBERS = st.sampled_from(
    [None, 0.0, -0.0, 1.0, 1 + 2**-52, -3.5, 1e-300, 1e15, 1.7e308, -1.7e308, float("nan"), float("inf")]
)
WORDS = st.sampled_from([None, "", " ", "a", "A", "it's", "a\nb", "--", "*/", "😀", "NULL", "\\"])
CELLS = st.sampled_from(
    [NUMBERS, WORDS, st.sampled_from([None, True, False]), st.integers(-(2**63), 2**63 - 1), st.dates()]
)


@st.composite
def awkward_tables(draw):
    rows = draw(st.integers(2, 9))
    names = draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))
    columns = {name: draw(st.lists(draw(CELLS), min_size=rows, max_size=rows)) for name in names}
    return pa.table({**columns, "y": ["a", "it's", *draw(st.lists(WORDS, min_size=rows - 2, max_size=rows - 2))]})


@pytest.mark.parametrize("algo", ALGOS)
@settings(max_examples=int(os.environ.get("SQLCLF_EXAMPLES", 20)))
@given(awkward_tables())
def test_awkward_tables_get_a_right_result_or_a_clear_error(algo, rows):
    quick = {"forest": {"n_estimators": 3}, "mlp": {"max_iter": 3}}.get(algo, {})
    with suppress(sqlclf.DataError):  # but not a DatabaseError, which would be a fault in the SQL
        model = sqlclf.fit(rows, target="y", algo=algo, **quick)
        scored = model.predict(rows, proba=True, keep=[]).to_arrow().to_pylist()
        assert len(scored) == len(rows)
        for prediction, confidence, *shares in (row.values() for row in scored):
            assert sum(shares) == pytest.approx(1)
            assert shares[model.classes.index(prediction)] == pytest.approx(confidence) == max(shares)
        assert repr(model.show())
