"""What is particular to PostgreSQL and Spark."""

import signal
import subprocess
import sys

import duckdb
import pyarrow.parquet as pq
import pytest
import servers
from helpers import PENGUINS, QUICK, awkward, blobs, frame, same_model, same_scores, table

import sqlclf

ROWS = table((1, "A"), (2, "A"), (8, "B"), (9, "B"))


@pytest.fixture(scope="module", params=["postgres", "spark"])
def server(request):
    found = request.getfixturevalue(request.param)
    found.load("small", ROWS)
    return found


@pytest.fixture(scope="module")
def reader(postgres_server, postgres):
    """May read one table and nothing else, not even make TEMP tables."""
    postgres.load("readable", ROWS)
    postgres_server.admin(
        "CREATE ROLE reader LOGIN; GRANT SELECT ON readable TO reader; CREATE SCHEMA playground AUTHORIZATION reader",
        "REVOKE TEMP ON DATABASE shop FROM PUBLIC",
    )
    return postgres_server.url("reader")


def test_fit_there_and_score_here_and_the_reverse(server, cli):
    pq.write_table(ROWS, "rows.parquet")
    cli("fit", "--db", server.db, "--store", "local.duckdb", "--table", "small", "--target", "y", "--algo", "nb")
    here = cli("predict", "rows.parquet", "--store", "local.duckdb", "--json").data["predictions"]
    cli("fit", "rows.parquet", "--store", server.db, "--target", "y", "--algo", "nb", "--model", "from_here")
    there = cli("predict", "--db", server.db, "--table", "small", "--model", "from_here", "--json").data["predictions"]
    assert sorted(there, key=lambda row: row["x0"]) == [pytest.approx(row) for row in here]


def test_the_other_commands(server, cli):
    server.load("awkward_rows", awkward())
    rows = ["--db", server.db, "--table", "awkward_rows"]
    options = {"target": "select", "features": ["order", "a.b", "flag"]}
    model = sqlclf.fit(awkward(), algo="nb", model="m", **options)
    ranked = sqlclf.rank(table="awkward_rows", db=server.db, **options).to_dict()["features"]
    assert ranked == [pytest.approx(row) for row in sqlclf.rank(awkward(), **options).to_dict()["features"]]
    assert cli("evaluate", *rows, "--store", "models.duckdb", "--json").data["auc"] == pytest.approx(
        model.evaluate(awkward()).auc
    )
    assert "product" in cli("explain", *rows, "--store", "models.duckdb").stdout
    cli("report", *rows, "--store", "models.duckdb")
    server.run(
        cli(
            "export", "--db", server.db, "--store", "models.duckdb", "--from", "awkward_rows", "--view", "live_scores"
        ).stdout
    )
    assert len(server.run("SELECT * FROM live_scores WHERE confidence > 0")) == 120


@pytest.mark.parametrize("by", [{"group": "a.b"}, {"time": "when"}])
def test_folds_by_group_and_time(server, by):
    server.load("grouped_rows", awkward())
    options = {"target": "select", "features": "order", "algo": "nb", "folds": 2, **by}
    there = sqlclf.cross_validate(table="grouped_rows", db=server.db, **options)
    assert there.best["mean"] == pytest.approx(sqlclf.cross_validate(awkward(), **options).best["mean"])


@pytest.mark.parametrize("keep", [None, ["key"]])
@pytest.mark.parametrize("algo", ["nb", "tree", "forest"])
def test_a_filter_on_a_postgres_view_reaches_the_index(postgres, algo, keep):
    rows = awkward(3000)
    postgres.load("indexed", rows)
    model = sqlclf.fit(awkward(), target="select", key="key", algo=algo, **QUICK.get(algo, {}))
    postgres.run("CREATE INDEX by_key ON indexed (key); ANALYZE indexed")
    postgres.run(model.to_sql("indexed", "postgres", view="indexed_scores", keep=keep))
    assert "by_key" in str(postgres.run("EXPLAIN SELECT * FROM indexed_scores WHERE key = 20"))
    same_scores(model.predict(rows).to_arrow().to_pylist(), postgres.run("SELECT * FROM indexed_scores"))


def test_a_wide_forest_in_postgres(postgres):
    rows = frame(*blobs(60, 600)).append_column("key", [range(60)])
    postgres.load("wide_forest", rows)
    options = {"target": "y", "key": "key", "algo": "forest", "n_estimators": 10, "max_depth": 1, "max_features": None}
    same_model(sqlclf.fit(table="wide_forest", db=postgres.db, **options), sqlclf.fit(rows, **options))


def test_a_postgres_type_without_equality_is_a_category(postgres):
    postgres.run("CREATE TABLE spots AS SELECT point(n % 2, 0) AS spot, n % 2 AS y FROM generate_series(1, 8) AS n")
    model = sqlclf.fit(table="spots", db=postgres.db, target="y", algo="nb")
    assert model.evaluate(table="spots").accuracy == 1


def test_knn_rows_leave_a_server_only_when_allowed(server, cli):
    pq.write_table(ROWS, "rows.parquet")
    knn = ("fit", "--db", server.db, "--table", "small", "--target", "y", "--algo", "knn", "--model", "near")
    assert "--include-rows" in cli(*knn, "--store", "local.duckdb", code=1).stderr
    cli(*knn, "--set", "n_neighbors=1")
    predict = ("predict", "rows.parquet", "--store", server.db, "--model", "near")
    assert "--include-rows" in cli(*predict, code=1).stderr
    assert [row["prediction"] for row in cli(*predict, "--include-rows", "--json").data["predictions"]] == list("AABB")


def test_a_source_out_of_reach(server, cli):
    message = cli("fit", "absent.parquet", "--db", server.db, "--target", "y", code=1).stderr
    assert ("leave out --db" if server.dialect == "postgres" else "cluster reads the path") in message
    assert "Did you mean 'small'?" in cli("fit", "--table", "smal", "--db", server.db, "--target", "y", code=1).stderr


@pytest.mark.parametrize(("module", "url"), [("psycopg", "postgresql://127.0.0.1/shop"), ("pyspark", "sc://127.0.0.1")])
def test_a_missing_extra(cli, monkeypatch, module, url):
    extra = "postgres" if module == "psycopg" else "spark"
    for name in [module, *(name for name in sys.modules if name.startswith(module + "."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"sqlclf.engines.{extra}", raising=False)
    assert f"'.[{extra}]'" in cli("models", "--db", url, code=2).stderr


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@127.0.0.1:{}/shop", "sc://127.0.0.1:{}/;token=hunter2"])
def test_a_server_that_is_down(cli, url):
    if url.startswith("sc"):
        servers.require_spark()
    message = cli("models", "--db", url.format(servers.free_port()), code=1).stderr
    assert "Cannot connect" in message
    assert "hunter2" not in message
    assert message.count("\n") == 1


def test_postgres_passwords(postgres_server, cli):
    postgres_server.admin("CREATE ROLE guarded LOGIN PASSWORD 'hunter2'")
    wrong = cli("models", "--db", postgres_server.url("guarded:hunter3"), code=1).stderr
    assert "password authentication failed" in wrong
    assert "hunter3" not in wrong
    assert (
        "hunter2"
        not in cli("models", "--db", postgres_server.url("guarded:hunter2"), "--schema", "none", "--show-sql").output
    )


def test_postgres_needs_only_read_rights(reader, postgres, cli):
    rows = ("fit", "--db", reader, "--table", "readable", "--target", "y")
    before = postgres.run("SELECT count(*) FROM pg_class")
    cli(*rows, "--algo", "nb", "--store", "local.duckdb")
    cli(*rows, "--schema", "playground", "--store", "local.duckdb")
    assert postgres.run("SELECT count(*) FROM pg_class") == before
    assert "permission denied" in cli(*rows, "--algo", "nb", "--schema", "elsewhere", code=1).stderr
    cli(*rows, "--schema", "playground")


def test_postgres_replace_keeps_grants_even_as_columns_change(reader, postgres):
    postgres.load("to_grant", ROWS)
    model = sqlclf.fit(table="to_grant", db=postgres.db, target="y", algo="nb")
    model.predict(table="to_grant").into("granted")
    postgres.run("GRANT SELECT ON granted TO reader")
    model.predict(table="to_grant", keep=[], proba=True).into("granted", replace=True)
    assert postgres.run("SELECT has_table_privilege('reader', 'granted', 'SELECT') AS may") == [{"may": True}]
    assert set(postgres.run("SELECT * FROM granted")[0]) == {
        "prediction",
        "confidence",
        "p_A",
        "p_B",
        "model",
        "scored_at",
    }


def test_postgres_leaves_the_callers_transaction_alone(postgres):
    with postgres.connect() as connection:
        connection.execute(
            "CREATE TABLE uncommitted AS SELECT i AS x, i > 4 AS y FROM generate_series(0, 9) i;"
            "SET LOCAL work_mem = '1MB'"
        )
        with pytest.raises(sqlclf.DatabaseError, match="division by zero"):
            sqlclf.fit(query="SELECT 1 / x AS x, y FROM uncommitted", db=connection, target="y")
        model = sqlclf.fit(table="uncommitted", db=connection, target="y", model="m", schema="rolled_back")
        assert model.predict(table="uncommitted").into("also_uncommitted") == 10
        state = """SELECT current_setting('work_mem'), current_setting('TimeZone'), count(*)
            FROM pg_class WHERE relpersistence = 't'"""
        assert connection.execute(state).fetchall() == [("1MB", "Asia/Tokyo", 0)]
        connection.rollback()
    assert not {"uncommitted", "also_uncommitted"} & postgres.objects()
    assert sqlclf.models(db=postgres.db, schema="rolled_back").to_dict() == {"models": []}


def test_postgres_sees_one_state_of_a_live_table(postgres):
    postgres.load("live", ROWS)

    def write_meanwhile(statement, _):
        if "features/classes" in statement:
            postgres.run("INSERT INTO live VALUES (1000, 'A')")

    same_model(
        sqlclf.fit(ROWS, target="y", algo="nb"),
        sqlclf.fit(table="live", db=postgres.db, target="y", algo="nb", show_sql=write_meanwhile),
    )


def test_postgres_going_away_mid_fit(postgres_server, postgres):
    postgres.load("doomed", ROWS)
    options = {"table": "doomed", "db": postgres.db, "target": "y", "model": "survivor"}
    sqlclf.fit(**options)
    with pytest.raises(sqlclf.DatabaseError, match="connection to PostgreSQL was lost"):
        sqlclf.fit(**options, show_sql=lambda statement, _: "trees/prepare" in statement and postgres_server.stop())
    postgres_server.start()
    assert sqlclf.load("survivor", db=postgres.db).version == 1


def test_ctrl_c_cancels_the_query_on_the_server(server):
    slow = {
        "postgres": "SELECT 1 AS x, 1 AS y FROM pg_sleep(600)",
        "spark": "SELECT id AS x, id AS y FROM range(1000000000000) WHERE xxhash64(id) = 1",
    }
    command = [
        sys.executable,
        "-m",
        "sqlclf",
        "fit",
        "--db",
        server.db,
        "--query",
        slow[server.dialect],
        "--target",
        "y",
        "--show-sql",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "described" in line)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("Stopped.\n")
    if server.dialect == "postgres":
        assert server.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == []
    assert len(server.run("SELECT * FROM small")) == 4  # Spark has both its cores back


def test_postgres_with_wide_and_large_tables(postgres):
    x, y = blobs(6, 1500, classes=2)
    postgres.load("wide", frame(x.astype("float32"), y))
    for algo in ("nb", "tree"):
        model = sqlclf.fit(table="wide", db=postgres.db, target="y", algo=algo)
        assert [row["prediction"] for row in postgres.run(model.to_sql("wide", "postgres"))] == y.tolist()
    x, y = blobs(200, 57, classes=2)
    postgres.load("correlated", frame(x, y))
    same_model(
        *(
            sqlclf.fit(**rows, target="y", algo="qda")
            for rows in ({"source": frame(x, y)}, {"table": "correlated", "db": postgres.db})
        )
    )


def test_a_binned_tree_is_the_same_on_a_server(server):
    x, y = blobs(101_000, 2, classes=2)
    rows = frame(x, y).append_column("key", [range(len(y))]).append_column("tag", [(x[:, 0] // 2).astype(str)])
    server.load("large", rows)
    options = {"target": "y", "key": "key", "max_depth": 5}
    same_model(sqlclf.fit(rows, **options), sqlclf.fit(table="large", db=server.db, **options))


def test_spark_reads_parquet_on_a_cluster_of_two_executors(tmp_path):
    servers.require_spark()
    duckdb.execute(
        f"COPY (SELECT row_number() OVER () AS key, * FROM read_csv('{PENGUINS}', nullstr = 'NA')) "
        "TO 'p' (FORMAT parquet, PARTITION_BY year)"
    )
    script = f"""
import sqlclf
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map={servers.LOOPBACK}).getOrCreate()
before = spark.conf.getAll
model = sqlclf.fit("{tmp_path}/p", db=spark, target="species", key="key", max_depth=2)
model.predict("{tmp_path}/p").write("scored.parquet")
assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3  # with the driver
assert (spark.conf.getAll, spark.catalog.listTables()) == (before, [])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=servers.spark_environment(), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-2000:]
    expected = sqlclf.fit("p", target="species", key="key", max_depth=2).predict("p").to_arrow()
    same_scores(expected.to_pylist(), pq.read_table("scored.parquet").to_pylist())


def test_spark_going_away_mid_fit(tmp_path):
    doomed = servers.Spark(tmp_path)
    query = "SELECT id AS x, id % 2 AS y FROM range(10)"
    try:
        with pytest.raises(sqlclf.DatabaseError, match="connection to Spark was lost"):
            sqlclf.fit(query=query, db=doomed.url, target="y", show_sql=lambda *_: doomed.close())
    finally:
        doomed.close()
