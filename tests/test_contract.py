"""The promises that every algorithm keeps. A new one joins by its line in the registry."""

import json
import subprocess
import sys
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from helpers import (
    ALGOS,
    LABELS,
    QUICK,
    REGRESSORS,
    awkward,
    blobs,
    fit,
    frame,
    probabilities,
    same_model,
    same_scores,
    score,
)

import sqlclf
from sqlclf.engines.base import Engine

every_algo = pytest.mark.parametrize("algo", ALGOS)
TRAIN = awkward()
NEW = pa.concat_tables(
    [
        awkward(40, seed=1),
        pa.Table.from_pylist(
            [{"key": 9001}, {"key": 9002, 'say "hi"': "unseen", "order": 1e300, "a.b": -(10**15)}], TRAIN.schema
        ),
    ]
).drop_columns("select")
SMALL = QUICK | {name: {"max_depth": 3} for name in ("tree", "id3", "c45")}
WITHOUT_SQLCLF = """
import duckdb, json, sys
connection = duckdb.connect()
connection.execute("SET TimeZone = 'Pacific/Auckland'; SET ieee_floating_point_ops = true")
result = connection.execute(sys.stdin.read()).to_arrow_table()
assert "sqlclf" not in sys.modules
print(json.dumps(result.drop_columns("when").to_pylist()))
"""


def options(algo, **more):
    return {"target": "select", "key": "key", "algo": algo, **SMALL.get(algo, {}), **more}


@cache
def reference(algo):
    model = sqlclf.fit(TRAIN, **options(algo))
    return model, model.predict(NEW, proba=True).to_arrow().to_pylist()


def without_sqlclf(script):
    command = [sys.executable, "-W", "ignore", "-c", WITHOUT_SQLCLF]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def loaded(warehouse):
    warehouse.load("train", TRAIN.take(np.random.default_rng(0).permutation(len(TRAIN))))
    warehouse.load("new", NEW)
    return warehouse


@every_algo
def test_same_model_and_answers_on_every_engine(loaded, algo):
    expected_model, expected = reference(algo)
    before = loaded.objects()
    if algo == "mlp" and loaded.dialect == "spark":
        with pytest.raises(sqlclf.DataError, match="too many for Spark"):
            sqlclf.fit(table="train", db=loaded.db, **options(algo))
        model = expected_model
    else:
        model = sqlclf.fit(table="train", db=loaded.db, include_rows=True, **options(algo))
        same_model(model, expected_model)
    assert loaded.objects() == before

    here = model.predict(NEW, proba=True).to_arrow().to_pylist()
    same_scores(expected, here, tolerance=1e-7)
    same_scores(here, model.predict(table="new", db=loaded.db, proba=True).to_arrow().to_pylist())
    same_scores(here, loaded.run(model.to_sql("new", loaded.dialect, proba=True, include_rows=True)))


@pytest.mark.parametrize("algo", REGRESSORS)
def test_regression_on_every_engine(loaded, algo):
    settings = options(algo, target="rowid", regress=True)
    expected = sqlclf.fit(TRAIN, **settings, exclude="select").predict(NEW).to_arrow().to_pylist()
    model = sqlclf.fit(table="train", db=loaded.db, include_rows=True, exclude="select", **settings)
    same_scores(expected, model.predict(table="new").to_arrow().to_pylist())
    assert len({row["prediction"] for row in expected}) > 1


@every_algo
def test_a_model_is_plain_tables_that_load_whole(algo):
    model, expected = reference(algo)
    model.save("m", store="store.duckdb")
    with duckdb.connect("store.duckdb") as connection:
        types = connection.execute("SELECT DISTINCT table_schema, data_type FROM information_schema.columns").fetchall()
    assert set(types) <= {("sqlclf", type) for type in ("BIGINT", "INTEGER", "DOUBLE", "VARCHAR", "BOOLEAN")}
    loaded = sqlclf.load("m", store="store.duckdb")
    assert loaded.show().to_dict() == model.show().to_dict()
    same_scores(expected, loaded.predict(NEW, proba=True).to_arrow().to_pylist(), tolerance=1e-12)


@every_algo
def test_one_answer_by_every_route(algo, cli):
    model, expected = reference(algo)
    model.save("m", store="models.duckdb")
    reference("nb" if algo != "nb" else "tree")[0].save("m", store="other.duckdb")
    pq.write_table(NEW, "new.parquet")
    setup = "CREATE VIEW scores AS FROM 'new.parquet';"
    exported = cli("export", "--from", "scores", "--proba", "--include-rows").stdout
    attach = "ATTACH 'other.duckdb' AS models; USE models; ATTACH 'models.duckdb' AS any_alias;"

    assert "m@1" in exported.splitlines()[0]
    same_scores(expected, cli("predict", "new.parquet", "--proba", "--json").data["predictions"])
    same_scores(expected, without_sqlclf(setup + exported))
    by_macro = without_sqlclf(f"{attach} {setup} FROM any_alias.sqlclf.predict_m('scores')")
    same_scores(expected, by_macro)
    assert [row["key"] for row in by_macro] == NEW["key"].to_pylist()


@every_algo
def test_repeatable_at_any_thread_count_and_in_any_order(algo):
    shuffled = TRAIN.take(np.random.default_rng(1).permutation(len(TRAIN))).select(TRAIN.column_names[::-1])
    again = sqlclf.fit(shuffled, **options(algo), threads=1)
    same_model(again, reference(algo)[0])


@every_algo
def test_every_row_gets_an_answer_in_its_place(algo):
    rows = reference(algo)[1]
    assert [row["key"] for row in rows] == NEW["key"].to_pylist()
    for row in rows:
        shares = [value for name, value in row.items() if name.startswith("p_")]
        assert row["prediction"] in LABELS
        assert len(shares) == len(LABELS)
        assert sum(shares) == pytest.approx(1)
        assert row["confidence"] == pytest.approx(max(shares))


@every_algo
def test_order_holds_over_many_rows(algo):
    many = pa.concat_tables([NEW] * 4000).set_column(0, "key", pa.array(range(len(NEW) * 4000)))
    pq.write_table(many, "many.parquet", row_group_size=20_000)
    scored = reference(algo)[0].predict("many.parquet", keep=["key"]).to_arrow()
    assert scored["key"].equals(many["key"])
    assert scored["prediction"].to_pylist() == [row["prediction"] for row in reference(algo)[1]] * 4000


@every_algo
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1024, 2**30), (1e200, 0), (1e-200, 0)])
def test_unit_and_offset_change_nothing(algo, unit, offset):
    x, y = blobs(90, 2)
    moved = x * [unit, 1] + [offset, 0]
    plain, scaled = (sqlclf.fit(frame(rows, y), target="y", algo=algo, **SMALL.get(algo, {})) for rows in (x, moved))
    assert probabilities(scaled, frame(moved)) == pytest.approx(probabilities(plain, frame(x)), abs=1e-5)


@every_algo
def test_with_no_feature_the_model_is_the_priors(algo):
    model = fit([(7, None, "A"), (7, None, "A"), (7, None, "B"), (7, None, None)], algo)
    result = score(model, 7, None)
    assert result["prediction"] == "A"
    assert result["p_A"] == pytest.approx(2 / 3, abs=1e-6)
    notes = " ".join(model.notes)
    assert all(text in notes for text in ("priors", "constant: 'x0'", "empty: 'x1'", "1 row with no label"))
    assert "A" in repr(model.show())


@every_algo
def test_weights_count_as_repeats(algo):
    model = sqlclf.fit(pa.table({"x0": [1, 1], "w": [1, 3], "y": ["A", "B"]}), target="y", weight="w", algo=algo)
    assert score(model, 1)["p_B"] == pytest.approx(0.75, abs=1e-6)


@every_algo
def test_class_weight_favours_a_class(algo):
    x, y = blobs(200, 2, classes=2, seed=3)
    means = [
        probabilities(
            sqlclf.fit(frame(x, y), target="y", algo=algo, class_weight=weight, **SMALL.get(algo, {})), frame(x)
        )[:, 1].mean()
        for weight in (None, {1: 8})
    ]
    assert means[1] > means[0] + 0.02


@every_algo
@pytest.mark.parametrize("labels", [[True, False], [3, -1], [0.5, 2.0], pa.array([1, 2], pa.int8()), ["007", "7"]])
def test_labels_come_back_in_their_type(algo, labels):
    y = pc.take(pa.array(labels), [0] * 6 + [1] * 6)
    rows = pa.table({"x": [*range(6), *range(20, 26)], "y": y})
    scored = sqlclf.fit(rows, target="y", algo=algo, **QUICK.get(algo, {})).predict(rows).to_arrow()
    assert scored["prediction"].combine_chunks().equals(y)


@every_algo
def test_training_rows_stay_in_the_database(algo, monkeypatch):
    fetched, fetch = [], Engine.fetch
    monkeypatch.setattr(Engine, "fetch", lambda self, query: fetched.append(found := fetch(self, query)) or found)
    x, y = blobs(30_000, 3)
    sqlclf.fit(frame(x, y), target="y", algo=algo, **SMALL.get(algo, {}))
    assert 0 < max(map(len, fetched)) < 7000


@every_algo
def test_scores_more_than_the_memory_limit(algo):
    duckdb.execute(
        "COPY (SELECT i % 97 AS a, i % 5 AS b, repeat('x', 600) || i AS note, i % 97 > 40 AS y "
        "FROM range(600000) t(i)) TO 'big.parquet' (ROW_GROUP_SIZE 20480)"
    )
    limits = {"memory_limit": "250MB", "threads": 1}
    model = sqlclf.fit(
        "big.parquet", target="y", exclude="note", algo=algo, **(SMALL | {"mlp": {}}).get(algo, {}), **limits
    )
    model.predict("big.parquet").write("scored.parquet")
    assert duckdb.execute("SELECT count(*), avg((y = prediction)::int) > 0.95 FROM 'scored.parquet'").fetchall() == [
        (600000, True)
    ]


@every_algo
def test_works_with_every_command(algo, cli):
    pq.write_table(TRAIN, "train.parquet")
    reference(algo)[0].save("m", store="models.duckdb")
    assert "O'Neil" in cli("show").stdout
    explained = cli("explain", "train.parquet", "--limit", 3, "--json").data["rows"]
    predicted = cli("predict", "train.parquet", "--json").data["predictions"][:3]
    assert [(row["prediction"], pytest.approx(row["confidence"])) for row in explained] == [
        (row["prediction"], row["confidence"]) for row in predicted
    ]
    assert "Row 3" in cli("explain", "train.parquet").stdout
    assert cli("evaluate", "train.parquet", "--json").data["accuracy"] > 0.35
    cli("report", "train.parquet")
