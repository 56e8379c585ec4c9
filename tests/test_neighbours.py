import duckdb
import numpy as np
import pyarrow as pa
import pytest
from helpers import blobs, fit, frame, probabilities, same_scores, score, table
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import sqlclf
from sqlclf.scoring import export

METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "chebyshev": "chebyshev", "cosine": "cosine"}


def test_rows_tied_with_the_last_all_vote():
    results = [score(fit(rows, "knn", n_neighbors=1), 5) for rows in ([(4, "A"), (6, "B")], [(6, "B"), (4, "A")])]
    assert [(result["prediction"], result["p_A"]) for result in results] == [("A", 0.5)] * 2


def test_a_tied_vote_goes_to_the_nearer():
    assert score(fit([(1, "Z"), (4, "A")], "knn", n_neighbors=2), 2)["prediction"] == "Z"


def test_exact_matches_outvote_the_rest():
    model = fit([(5, 10), (5, 20), (6, 99)], "knn", regress=True, n_neighbors=3, weights="distance")
    assert score(model, 5)["prediction"] == 15


@pytest.mark.parametrize("scale", ["standard", "range", "none"])
def test_large_values(scale):
    assert score(fit([(1e9 + 3, "A"), (1e9 + 1, "B")], "knn", n_neighbors=1, scale=scale), 1e9)["prediction"] == "B"
    rows = pa.table({"x0": pa.array([50_000, -50_000], pa.int32()), "y": ["A", "B"]})
    assert sqlclf.fit(rows, target="y", algo="knn", n_neighbors=1, scale=scale).evaluate(rows).accuracy == 1


def test_thousands_of_duplicates_all_vote():
    model = fit([(1, "A")] * 3000 + [(1, "B")] * 1000 + [(2, "B")] * 5000, "knn")
    assert score(model, 1)["p_A"] == 0.75


def test_categories_count_a_mismatch_and_a_missing_number_is_the_mean():
    model = fit([(0.0, "red", "A"), (0.9, "blue", "B"), (3.0, "red", "C")], "knn", n_neighbors=1, scale="none")
    assert [
        score(model, *row)["prediction"] for row in [(0.9, "red"), (0.0, "blue"), (0.3, "new"), (None, "blue")]
    ] == list("ABAB")


def test_similarity_weights_over_all_rows():
    x, y = np.array([0.0, 1, 2, 5]), np.array([3.0, 1, 4, 9])
    model = fit(
        list(zip(x, y)), "knn", regress=True, n_neighbors="all", weights="similarity", bandwidth=1.5, scale="none"
    )
    assert score(model, 1.2)["prediction"] == approx(np.average(y, weights=np.exp(-((x - 1.2) ** 2) / 4.5)))
    assert score(model, 1e6)["prediction"] == approx(9)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("scale", "scaler"), [("standard", StandardScaler), ("range", MinMaxScaler)])
def test_matches_scikit_learn(weights, scale, scaler):
    x, y = blobs(1100)
    settings, (new, x, y) = {"n_neighbors": 7, "weights": weights}, (x[1000:], x[:1000], y[:1000])
    expected = make_pipeline(scaler(), KNeighborsClassifier(**settings)).fit(x, y).predict_proba(new)
    assert probabilities(
        sqlclf.fit(frame(x, y), target="y", algo="knn", scale=scale, **settings), frame(new)
    ) == approx(expected)
    model = sqlclf.fit(frame(x, y * 1.5), target="y", algo="knn", regress=True, scale=scale, **settings)
    expected = make_pipeline(scaler(), KNeighborsRegressor(**settings)).fit(x, y * 1.5).predict(new)
    assert model.predict(frame(new)).to_arrow()["prediction"].to_numpy() == approx(expected)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(list(METRICS)), st.integers(1, 12), st.integers(2, 5), st.booleans())
def test_pruning_equals_brute_force(seed, metric, k, width, on_a_lattice):
    random = np.random.default_rng(seed)
    x = random.lognormal(size=(4060, width)) * 4
    x = np.ceil(x) if on_a_lattice else x  # many ties and duplicates
    tags, y = random.integers(0, 3, len(x)), random.integers(0, 3, 4000)
    rows = frame(x).append_column("tag", [np.array(list("abc"))[tags]])
    model = sqlclf.fit(
        rows[:4000].append_column("y", [y]), target="y", algo="knn", n_neighbors=k, metric=metric, scale="none"
    )
    assert model.show().to_dict()["parameters"]["splits"]

    apart, differs = cdist(x[4000:], x[:4000], METRICS[metric]), tags[4000:, None] != tags[:4000]
    apart = {"euclidean": np.hypot, "chebyshev": np.maximum}.get(metric, np.add)(apart, differs)
    votes = apart <= np.sort(apart, axis=1)[:, k - 1 : k] * (1 + 1e-10) + 1e-14
    expected = np.column_stack([votes[:, y == label].sum(axis=1) for label in range(3)]) / votes.sum(
        axis=1, keepdims=True
    )
    assert probabilities(model, rows[4000:]) == approx(expected)


@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize(("spreads", "exhaustive"), [([1] * 20, True), ([9, 9] + [0.1] * 5, False)])
def test_both_searches_match_scikit_learn(spreads, exhaustive, offset):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(8200, len(spreads))) * spreads + offset, random.integers(0, 3, 8000)
    model = sqlclf.fit(frame(x[:8000], y), target="y", algo="knn", scale="none")
    assert model.fitted.facts["exhaustive"] == exhaustive
    expected = KNeighborsClassifier(algorithm="kd_tree").fit(x[:8000], y).predict_proba(x[8000:])
    assert probabilities(model, frame(x[8000:])) == approx(expected)


@pytest.mark.parametrize("width", [3, 6, 14])
def test_pruning_on_every_engine(warehouse, width):
    x, y = blobs(3050, width)
    rows = frame(x, y).append_column("key", [range(3050)])
    warehouse.load("points", rows[:3000])
    warehouse.load("queries", rows[3000:])
    expected = sqlclf.fit(rows[:3000], target="y", key="key", algo="knn").predict(rows[3000:]).to_arrow().to_pylist()
    sqlclf.fit(table="points", db=warehouse.db, target="y", key="key", algo="knn", model="points")
    warehouse.run("DROP TABLE points")  # the model has its own copy
    same_scores(expected, sqlclf.load("points", db=warehouse.db).predict(table="queries").to_arrow().to_pylist())


def test_rows_enter_an_export_only_when_allowed(warehouse, monkeypatch):
    rows = table(*[(x, "AB"[x % 3 == 0]) for x in range(30)]).append_column("key", [range(30)])
    model = sqlclf.fit(rows, target="y", key="key", algo="knn", n_neighbors=1, model="m")
    with pytest.raises(sqlclf.DataError, match="--include-rows"):
        model.to_sql("t")
    assert '"sqlclf"."m_v1_rows"' in model.to_sql("t", dbt=True)
    monkeypatch.setattr(export, "MOST_EXPORTED_INLINE", 60)
    script = model.to_sql("near", warehouse.dialect, include_rows=True)
    warehouse.load("near", rows)
    assert "INSERT INTO" in script
    same_scores(model.predict(rows).to_arrow().to_pylist(), warehouse.run(script))


def test_a_macro_over_stored_rows_never_reads_another_stores(monkeypatch):
    monkeypatch.setattr(export, "MOST_MACRO_INLINE", 0)
    fit([(1, "A"), (9, "B")], "knn", n_neighbors=1, model="m", store="first.duckdb")
    fit([(1, "B"), (9, "A")], "knn", n_neighbors=1, model="m", store="second.duckdb")
    query = "SELECT prediction FROM {}.sqlclf.predict_m('t'{})"
    with duckdb.connect() as connection:
        connection.execute(
            "ATTACH 'first.duckdb' AS mine; ATTACH 'second.duckdb' AS first; CREATE TABLE t AS SELECT 1 AS x0"
        )
        assert connection.execute(query.format("mine", ", sqlclf_store := 'mine'")).fetchall() == [("A",)]
        with pytest.raises(duckdb.Error, match="alias of this model"):
            connection.execute(query.format("mine", ""))
    with duckdb.connect("first.duckdb") as connection:
        assert connection.execute("CREATE TEMP TABLE t AS SELECT 1 AS x0;" + query.format("first", "")).fetchall() == [
            ("A",)
        ]


def test_explain_lists_the_voters():
    model = fit([(1, "A"), (1, "A"), (3, "B"), (9, "B")], "knn", n_neighbors=3, scale="none")
    voters = model.explain(row={"x0": 0}).to_dict()["rows"][0]["neighbours"]
    assert [tuple(voter.values()) for voter in voters] == [("A", 1, 2, approx(2 / 3)), ("B", 3, 1, approx(1 / 3))]
