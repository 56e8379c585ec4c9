"""The command line, the store, and the outputs."""

import json
import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import PENGUINS, fit, run, table

import sqlclf
from sqlclf.cli import app
from sqlclf.engines import duckdb as duckdb_engine

NB = ("--target", "play", "--algo", "nb")
COMMANDS = [command.name for command in app.registered_commands]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    assert f"sqlclf {command}" in cli(command, "--help").stdout.partition("Examples:")[2]


def test_version_and_completion(cli):
    assert cli("--version").stdout == f"sqlclf {sqlclf.__version__}\n"
    words = {"_SQLCLF_COMPLETE": "complete_bash", "COMP_WORDS": "sqlclf fit --targ", "COMP_CWORD": "2"}
    completed = subprocess.run(
        [sys.executable, "-m", "sqlclf"], env=os.environ | words, capture_output=True, text=True, check=False
    )
    assert "--target-sql" in completed.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("fit wether.csv --target play", 1, "no file wether.csv. Did you mean 'weather.csv'?"),
        ("fit weather.csv --target ply", 1, "no column 'ply'. Did you mean 'play'?"),
        ("fit weather.csv", 2, "--target"),
        ("fit --target play", 2, "exactly one way"),
        ("fit weather.csv --target play --algo tre", 2, "Did you mean 'tree'?"),
        ("fit weather.csv --target play --set max_dept=2", 2, "Did you mean 'max_depth'?"),
        ("fit weather.csv --target play --set max_depth=deep", 2, "max_depth must be none, or a whole number"),
        ("fit weather.csv --target play --set seed=2", 2, "--seed"),
        ("fit weather.csv --target play --algo nb --regress", 2, "tree, forest or knn"),
        ("fit weather.csv --target play --positive maybe", 1, "not a class"),
        ("fit weather.csv --target play --memory-limit lots", 2, "500MB"),
        ("fit weather.csv --target play --db mysql://x", 2, "cannot use mysql://"),
        ("fit --query \"SELECT 1 AS x, 'a' AS y\" --target y", 1, "one class only"),
        ("fit --query 'SELEC 1' --target y", 1, "syntax error"),
        ("fit --db absent.duckdb --table t --target y", 1, "no database file"),
        ("fit --db models.duckdb --table sqlclf.model_lg --target y", 1, "Did you mean 'sqlclf.model_log'?"),
        ("predict weather.csv --model ply", 1, "Did you mean 'play'?"),
        ("predict weather.csv --model play@7", 1, "no version 7"),
        ("predict weather.csv --store absent.duckdb", 1, "no models in absent.duckdb"),
        ("predict --row outlok=sunny", 1, "Did you mean 'outlook'?"),
        ("predict --query 'SELECT 1 AS outlook, 2 AS temperature, 3 AS humidity'", 1, "lacks 'windy'"),
        ("predict weather.csv --out weather.csv", 1, "is the input"),
        ("predict --query \"FROM 'wea*.csv'\" --out weather.csv", 1, "is the input"),
        ("cv weather.csv --target play --set repeats=2", 2, "--repeats"),
        ("cv weather.csv --target play --test-size 0", 2, "between 0 and 1"),
        ("fit weather.csv --target play --holdout nan", 2, "between 0 and 1"),
        ("predict weather.csv --out scored.pdf", 2, ".parquet"),
        ("predict weather.csv --out no/such.csv", 1, "no folder"),
        ("predict weather.csv --into scored", 2, "--db"),
        ("export --dialect mysql", 2, "'postgres'"),
        ("show --dot", 2, "single tree"),
        ("drop play", 2, "--all"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, weather, arguments, code, message):
    cli("fit", weather, *NB)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli(*shlex.split(arguments), code=code)
    assert result.stdout == ""
    assert message in result.stderr.splitlines()[-1]
    assert len([line for line in result.stderr.splitlines() if not line.startswith("note: ")]) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_versions(cli, weather, warehouse):
    place = ("--store", warehouse.db, "--schema", "versions")

    def listed():
        return [(model["version"], model["current"]) for model in cli("models", *place, "--json").data["models"]]

    for more in ([], [], ["--no-use"]):
        cli("fit", weather, *NB, "--features", "outlook", *place, *more)
    assert listed() == [(1, False), (2, True), (3, False)]
    cli("use", "PLAY@3", *place)
    assert cli("drop", "play@3", *place, "--json").data["current"] == "play@2"
    assert cli("show", "--model", "play@1", *place, "--json").data["version"] == 1
    cli("drop", "play", "--all", *place)
    assert listed() == []
    assert not any(name.startswith("play_") for name in warehouse.objects())
    assert cli("fit", weather, *NB, *place, "--json").data["version"] == 4


def test_the_macro_follows_the_current_version(cli):
    def predicted():
        with duckdb.connect("sqlclf.duckdb") as connection:  # whose name is also the schema's
            return connection.execute(
                "CREATE TEMP TABLE t AS SELECT 1 AS x0; FROM sqlclf.sqlclf.\"predict_my model\"('t')"
            ).fetchall()[0][1]

    for labels in ("AB", "BA"):
        fit(list(zip([1, 9], labels)), "nb", model="my model", store="sqlclf.duckdb")
    assert predicted() == "B"
    sqlclf.use("my model@1", store="sqlclf.duckdb")
    assert predicted() == "A"
    sqlclf.drop("my model", all=True, store="sqlclf.duckdb")
    with pytest.raises(duckdb.CatalogException):
        predicted()


def test_several_models_need_a_name_and_the_environment_names_the_store(cli, weather, monkeypatch):
    monkeypatch.setenv("SQLCLF_STORE", "elsewhere.duckdb")
    cli("fit", weather, *NB)
    cli("fit", weather, "--target", "windy")
    assert "'play', 'windy'" in cli("show", code=2).stderr
    assert not Path("models.duckdb").exists()


def test_a_newer_format_is_refused(cli, weather):
    cli("fit", weather, *NB)
    with duckdb.connect("models.duckdb") as connection:
        connection.execute("UPDATE sqlclf.model_log SET format = 99")
    assert "format 99" in cli("show", code=1).stderr


def test_a_locked_store(cli, weather, monkeypatch):
    cli("fit", weather, *NB)
    monkeypatch.setattr(duckdb_engine, "LOCK_WAIT_SECONDS", 0.2)
    hold = "import duckdb; held = duckdb.connect('models.duckdb'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert "locked by another process" in cli("fit", weather, *NB, code=1).stderr
        holder.communicate(b"\n")
    assert len(cli("models", "--json").data["models"]) == 1


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.csv.gz", "s.parquet", "s.jsonl", "s.json"])
def test_predictions_go_to_a_file_by_its_extension(cli, weather, name):
    cli("fit", weather, *NB)
    cli("predict", weather, "--keep", "outlook", "--out", name)
    written = duckdb.sql(f"FROM '{name}'")
    assert (written.columns, len(written.fetchall())) == (["outlook", "prediction", "confidence", "p_yes"], 14)


def test_columns_are_matched_by_name_and_kept_apart():
    model = fit([(1, 5, "Yes"), (9, 5.5, "yes")], "nb")
    scored = model.predict(pa.table({"X1": [5], "extra": ["e"], "x0": [1]}), proba=True).to_arrow()
    assert scored.column_names == ["X1", "extra", "x0", "prediction", "confidence", "p_Yes", "p_yes_2"]
    assert scored["prediction"].to_pylist() == ["Yes"]


def test_an_old_prediction_is_never_mistaken_for_the_new(warehouse):
    model, rows = fit([(1, "A"), (9, "B")], "nb", model="m"), pa.table({"x0": [1], "prediction": ["old"]})
    warehouse.load("rescored", rows)
    with pytest.raises(sqlclf.DataError, match="already has 'prediction'"):
        model.predict(table="rescored", db=warehouse.db).to_arrow()
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        warehouse.run(model.to_sql("rescored", warehouse.dialect))
    row = warehouse.run(model.to_sql("rescored", warehouse.dialect, prefix="new_"))[0]
    assert (row["prediction"], row["new_prediction"]) == ("old", "A")
    with duckdb.connect("models.duckdb") as connection, pytest.raises(duckdb.BinderException, match="Ambiguous"):
        connection.execute("CREATE TEMP TABLE t AS FROM rows; FROM sqlclf.predict_m('t')")


def test_into_a_table(cli, warehouse):
    warehouse.load("leads", table((1, "A"), (9, "B")))
    cli("fit", "--db", warehouse.db, "--table", "leads", "--target", "y", "--algo", "nb", "--model", "leads")
    predict = ("predict", "--db", warehouse.db, "--model", "leads")
    into = (*predict, "--table", "leads", "--into", "scored_leads")

    def scored():
        return sorted((row["prediction"], row["model"]) for row in warehouse.run("SELECT * FROM over_scored"))

    cli(*into)
    warehouse.run("CREATE VIEW over_scored AS SELECT prediction, model FROM scored_leads WHERE scored_at IS NOT NULL")
    assert "--append or --replace" in cli(*into, code=1).stderr
    cli(*into, "--append")
    assert len(scored()) == 4
    assert (
        "no rows"
        in cli(
            *predict, "--query", "SELECT * FROM leads WHERE x0 < 0", "--into", "scored_leads", "--replace", code=1
        ).stderr
    )
    assert len(scored()) == 4
    cli(*into, "--replace")
    assert scored() == [("A", "leads@1"), ("B", "leads@1")]
    assert (
        "is the input" in cli(*predict, "--query", "SELECT * FROM leads", "--into", "leads", "--replace", code=1).stderr
    )
    cli(*predict, "--table", "leads", "--out", "leads.csv")
    assert sorted(Path("leads.csv").read_text().splitlines())[0].startswith("1,A,A,")


def test_frames_and_relations():
    penguins = pd.read_csv(PENGUINS).set_index(pd.RangeIndex(344) * 2)
    expected = sqlclf.fit(PENGUINS, target="species", algo="nb").predict(PENGUINS).to_polars()["confidence"].to_list()
    other = duckdb.connect()
    for rows in (penguins, pl.from_pandas(penguins), pl.from_pandas(penguins).lazy(), other.from_df(penguins)):
        model = sqlclf.fit(rows, target="species", algo="nb")
        assert model.predict(rows).to_arrow()["confidence"].to_pylist() == pytest.approx(expected)
    assert sqlclf.fit(other.from_df(penguins), db=other, target="species").to_dict()["rows"] == 344
    assert model.predict(penguins).to_pandas().index.equals(penguins.index)
    assert len(duckdb.sql(model.predict(PENGUINS).sql).fetchall()) == 344


def test_the_file_behind_a_relation_or_standard_input_is_never_overwritten(weather):
    with pytest.raises(sqlclf.DataError, match="is the input"):
        sqlclf.fit(weather, target="play", model="m").predict(duckdb.read_csv(str(weather))).write(weather)
    with weather.open() as rows:
        assert "is the input" in run("predict", "-", "--out", weather, stdin=rows).stderr


def test_unusual_pandas_dtypes_and_streams():
    x = pd.Series(range(12))
    rows = pd.DataFrame(
        {
            "bands": pd.cut(x, 3),
            "half": x.astype("float16"),
            "month": pd.period_range("2020-01", periods=12, freq="M"),
            "wait": pd.to_timedelta(x, "D"),
            "sparse": x.astype(pd.SparseDtype(int, 0)),
            "huge": x.map(lambda n: 2**70 + n),
            "y": x > 5,
        }
    )
    model = sqlclf.fit(rows, target="y", algo="nb")
    assert [feature.name for feature in model.features if feature.kind == "numeric"] == ["half", "sparse", "wait"]
    assert model.predict(rows).to_pandas()[rows.columns].equals(rows)
    scored = fit([(1, "A"), (9, "B")], "nb").predict(table((1, "A")).to_reader())
    assert len(scored.to_arrow()) == len(scored.to_arrow()) == 1


def test_a_mistyped_category_in_a_typed_row_is_pointed_out(cli, weather):
    cli("fit", weather, *NB)
    for command in ("predict", "explain"):
        assert "unseen in training in 1 row, such as 'Sunny'" in cli(command, "--row", "outlook=Sunny").stderr


def test_an_export_keeps_its_accents_in_any_locale():
    fit([("Köln", "A"), ("Bonn", "B")], "nb", model="m")
    assert "'Köln'" in run("export", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout


def test_results_display_with_their_text_escaped():
    rows = table(("<i>\x1b[31m", "<b>"), ("plain", "[bold]"))
    model = sqlclf.fit(rows, target="y", algo="nb")
    for result in (model, model.show(), model.predict(rows), model.evaluate(rows), model.explain(rows)):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert "[bold]" in repr(result)
        assert "\x1b" not in repr(result)


def test_show_sql_names_each_alias_on_standard_error(cli, weather):
    result = cli("fit", weather, *NB, "--show-sql", "--json")
    assert "AS f1  -- outlook" in result.stderr
    assert "GROUP BY GROUPING SETS" in result.stderr
    assert json.loads(result.stdout)["rows"] == 14


def test_a_terminal_gets_a_table_and_a_progress_bar(cli, weather):
    cli("fit", weather, *NB)
    main, terminal = pty.openpty()
    script = "import sys, sqlclf.cli as cli; sys.modules['sqlclf.cli.app'].PROGRESS_AFTER_SECONDS = 0; cli.main()"
    command = [sys.executable, "-c", script, "predict", weather]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        screen = b""
        with pytest.raises(OSError):  # the end of a terminal's output
            while True:
                screen += os.read(main, 4096)
    assert "━" in screen.decode()
    assert "prediction  confidence" in screen.decode()
