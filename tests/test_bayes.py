"""Naive Bayes and the Gaussian discriminants."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import blobs, fit, frame, probabilities, same_model, score, table
from pytest import approx
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import sqlclf

gaussian_algos = pytest.mark.parametrize("algo", ["nb", "lda", "qda"])
DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "true"}
TAX = [
    *[
        ("yes", "single", 125, "no"),
        ("no", "married", 100, "no"),
        ("no", "single", 70, "no"),
        ("yes", "married", 120, "no"),
    ],
    *[
        ("no", "divorced", 95, "yes"),
        ("no", "married", 60, "no"),
        ("yes", "divorced", 220, "no"),
        ("no", "single", 85, "yes"),
    ],
    *[("no", "married", 75, "no"), ("no", "single", 90, "yes")],
]


def gaussians(model):
    return [(row["mean"], row["deviation"] ** 2) for row in model.show().to_dict()["parameters"]["gaussians"]]


@pytest.mark.parametrize(
    ("alpha", "change", "expected"),
    [(0, {}, 0.795417), (1, {}, 0.720067), (0, {"outlook": None}, 0.590164), (0, {"outlook": "overcast"}, 0)],
)
def test_weather_probabilities(weather, alpha, change, expected):
    model = sqlclf.fit(weather, target="play", algo="nb", alpha=alpha)
    result = model.predict(row=DAY | change, proba=True).to_arrow()
    assert result["p_no"][0].as_py() == approx(expected, abs=1e-6 if expected else 0)


def test_weather_tables_and_factors(weather):
    model = sqlclf.fit(weather, target="play", algo="nb", alpha=0)
    lines = [line.split() for line in repr(model.show()).splitlines()]
    assert ["sunny", "3", "2", "0.600", "0.222"] in lines
    assert ["overcast", "0", "4", "0.000", "0.444"] in lines
    assert ["rainy", "2", "3", "0.400", "0.333"] in lines
    assert "smoothed yes" in repr(sqlclf.fit(weather, target="play", algo="nb").show())
    explained = model.explain(row=DAY).to_dict()["rows"][0]
    assert explained["product"] == approx({"yes": 0.005291, "no": 0.020571}, abs=1e-6)
    assert explained["factors"]["outlook"] == approx({"yes": 2 / 9, "no": 3 / 5})
    assert explained["shares"]["outlook"] == approx(np.log(3 / 5 / (2 / 9)))
    assert explained["base"] == approx(np.log(5 / 9))


def test_tax_income():
    assert gaussians(fit(TAX, "nb")) == [approx((110, 2550)), approx((90, 50 / 3))]


@gaussian_algos
def test_missing_and_unseen_values_are_left_out(algo):
    model = fit([("red", "A"), ("red", "A"), ("blue", "B")], algo)
    assert [score(model, value)["p_A"] for value in ("green", None, "blue")] == approx([2 / 3, 2 / 3, 3 / 7])
    numeric = fit([(1, 5, "A"), (2, 3, "A"), (4, 4, "A"), (8, 1, "B"), (9, 3, "B")], algo)
    assert score(numeric, None, float("nan"))["p_A"] == approx(0.6)


@gaussian_algos
@pytest.mark.parametrize(
    ("rows", "features"),
    [
        ([(0.1, 0, "A"), (0.2, 1e9, "A"), (0.8, 0, "B"), (0.9, 1e9, "B")], (0.85, 5e8)),
        ([(1, "A"), (2, "A"), (9, "B")], (9,)),
        ([(0, "A"), (2, "A"), (10, "B"), (12, "B")], (1000,)),
    ],
)
def test_degenerate_variances_and_far_values(algo, rows, features):
    assert score(fit(rows, algo), *features)["p_B"] == approx(1)


def test_a_row_that_every_class_rules_out_gets_the_priors():
    model = fit([("a", "c", "A"), ("a", "c", "A"), ("b", "d", "B")], "nb", alpha=0)
    assert score(model, "a", "d")["p_A"] == approx(2 / 3)


@pytest.mark.parametrize("algo", ["nb", "qda"])
def test_variance_keeps_its_digits(algo):
    model = fit([(1e9 + 1, "A"), (1e9 + 2, "A"), (1e9 + 3, "A"), (1e9 + 7, "B"), (1e9 + 9, "B")], algo)
    assert gaussians(model)[0] == approx((1e9 + 2, 2 / 3), rel=1e-12)


def test_nan_hidden_by_parquet_statistics():
    pq.write_table(table((1.0, "A"), (float("nan"), "A"), (3.0, "A"), (7.0, "B"), (9.0, "B")), "nan.parquet")
    model = sqlclf.fit("nan.parquet", target="y", algo="nb")
    assert gaussians(model)[0] == approx((2, 1))
    exported = duckdb.connect().execute("CREATE VIEW t AS FROM 'nan.parquet';" + model.to_sql("t")).fetchall()
    assert exported[1][2:4] == ("A", approx(0.6))


@pytest.mark.parametrize("priors", [None, [0.2, 0.5, 0.3]])
def test_matches_gaussian_nb(priors):
    (x, y), weights = blobs(), np.random.default_rng(0).uniform(0.5, 3, 300)
    model = sqlclf.fit(frame(x, y).append_column("w", [weights]), target="y", weight="w", algo="nb", priors=priors)
    expected = GaussianNB(priors=priors, var_smoothing=0).fit(x, y, weights).predict_proba(x)
    assert probabilities(model, frame(x)) == approx(expected, abs=1e-9)


@pytest.mark.parametrize("alpha", [0.5, 1])
def test_matches_categorical_nb(alpha):
    x, y = blobs(features=35)
    codes = np.digitize(x, [-1, 0, 1])
    model = sqlclf.fit(frame(codes, y), target="y", algo="nb", alpha=alpha, categorical=frame(codes).column_names)
    assert probabilities(model, frame(codes)) == approx(CategoricalNB(alpha=alpha).fit(codes, y).predict_proba(codes))


def test_bins_have_equal_frequency():
    model = fit([(x**3 / 7, "AB"[x >= 50]) for x in range(100)], "nb", numeric_model="bins", n_bins=4)
    counts = model.show().to_dict()["parameters"]["counts"]
    assert [row["weight"] for row in counts] == [25, 0, 25, 0, 0, 25, 0, 25]
    assert [score(model, x)["p_A"] for x in (-5, 1e9, None)] == approx([26 / 27, 1 / 27, 0.5])


@pytest.mark.parametrize(("priors", "expected"), [("uniform", 0.5), ("A:1,B:3", 0.25), ({"A": 0.1, "B": 0.9}, 0.1)])
def test_given_priors(priors, expected):
    assert score(fit([(1, "A"), (2, "A"), (3, "B")], "nb", priors=priors), None)["p_A"] == approx(expected)


def test_lda_matches_scikit_learn():
    x, y = blobs()
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y).predict_proba(x)
    assert probabilities(sqlclf.fit(frame(x, y), target="y", algo="lda"), frame(x)) == approx(expected, abs=1e-9)


def test_qda_matches_scipy_and_marginalises_a_column_with_gaps():
    x, y = blobs()

    def expected(columns):
        parts = [x[y == k][:, columns] for k in range(3)]
        logs = [
            multivariate_normal(p.mean(0), np.cov(p.T, bias=True)).logpdf(x[:, columns]) + np.log(len(p)) for p in parts
        ]
        return softmax(np.column_stack(logs), axis=1)

    assert probabilities(sqlclf.fit(frame(x, y), target="y", algo="qda"), frame(x)) == approx(
        expected([0, 1, 2, 3]), abs=1e-9
    )
    gappy = x.copy()
    gappy[::7, 1] = np.nan
    model = sqlclf.fit(frame(gappy, y), target="y", algo="qda")
    assert probabilities(model, frame(gappy))[::7] == approx(expected([0, 2, 3])[::7], abs=1e-9)


def test_full_shrinkage_is_naive_bayes_even_with_late_gaps():
    x, y = blobs(6000)
    x[5000::3, 1] = x[::5, 2] = np.nan
    naive, shrunk = (
        sqlclf.fit(frame(x, y), target="y", **how) for how in ({"algo": "nb"}, {"algo": "qda", "reg_param": 1})
    )
    assert probabilities(shrunk, frame(x)) == approx(probabilities(naive, frame(x)), abs=1e-9)


@pytest.mark.parametrize("unit", [1, 0.001])
def test_a_singular_class_is_regularised(unit):
    rows = [(1, 2, "A"), (2, 4, "A"), (3, 6, "A"), (7, 1, "B"), (8, 3, "B"), (9, 2, "B")]
    model = fit([(a * unit, b * unit, y) for a, b, y in rows], "qda")
    assert score(model, 2 * unit, 4 * unit)["prediction"] == "A"
    assert any("'A'" in note and "regularised" in note for note in model.notes)


@pytest.mark.parametrize("algo", ["lda", "qda"])
def test_more_features_than_rows(algo):
    x, y = blobs(12, 60, classes=2)
    model = sqlclf.fit(frame(x, y), target="y", algo=algo)
    assert model.evaluate(frame(x, y)).accuracy == 1
    assert "regularised" in " ".join(model.notes)


@gaussian_algos
def test_equal_gaussians_switch_at_the_midpoint(algo):
    model = fit([(0, "A"), (2, "A"), (10, "B"), (12, "B")], algo, positive="B")
    assert [score(model, x, log_odds=True)["log_odds"] for x in (6, 7)] == approx([0, 10])
    assert algo == "nb" or "switches at x0 = 6." in repr(model.show())


def test_unequal_variances_switch_twice():
    assert "x0 = -1.3596 and 1.3596" in repr(fit([(-1, "A"), (1, "A"), (-2, "B"), (2, "B")], "qda").show())


def test_width_limit():
    x, y = blobs(20, 201, classes=2)
    with pytest.raises(sqlclf.DataError, match="at most 200 numeric"):
        sqlclf.fit(pa.table(frame(x, y)), target="y", algo="lda")


@pytest.mark.parametrize("algo", ["nb", "lda", "qda"])
@pytest.mark.parametrize(("spoiler", "last"), [(np.nan, 3), (np.inf, 3), (np.nan, 50)])
def test_a_late_nan_or_infinity_is_missing(algo, spoiler, last):
    x, y = blobs(6000, last + 1)
    x[-1, last] = spoiler
    with_null = frame(x, y).set_column(last, f"x{last:02}", pa.array(x[:, last], mask=~np.isfinite(x[:, last])))
    same_model(*(sqlclf.fit(rows, target="y", algo=algo) for rows in (frame(x, y), with_null)), tolerance=1e-10)


def test_outer_spaces_make_no_category():
    rows = [("red", "A"), ("red ", "A"), (" red", "B"), ("blue", "B"), ("  ", "A")]
    same_model(fit(rows, "nb"), fit([(colour.strip() or None, label) for colour, label in rows], "nb"))


@pytest.mark.parametrize("width", [4, 48])
def test_covariances_of_a_large_table_with_gaps(width):
    x, y = blobs(50_000, width, classes=2)
    x[np.random.default_rng(0).random(x.shape) < [0.1, 0.2, 0.3, 0] * (width // 4)] = np.nan
    found = sqlclf.fit(frame(x, y), target="y", algo="qda").show().to_dict()["parameters"]["correlations"]
    filled = [np.where(np.isnan(own), np.nanmean(own, axis=0), own) for own in (x[y == 0], x[y == 1])]
    expected = [np.corrcoef(own.T)[i, j] for own in filled for i in range(width) for j in range(i)]
    assert [row["correlation"] for row in found] == approx(expected, abs=1e-9)


def test_a_collation_merges_no_categories():
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t (x0 VARCHAR COLLATE nocase, y VARCHAR)")
    connection.execute("INSERT INTO t VALUES ('a', 'u'), ('b', 'v'), ('B', 'v')")
    model = sqlclf.fit(table="t", db=connection, target="y", algo="nb")
    same_model(model, fit([("a", "u"), ("b", "v"), ("B", "v")], "nb"))
    connection.execute("INSERT INTO t VALUES ('A', 'u'), ('A', 'u')")
    assert "unseen in training in 2 rows, such as 'A'" in model.evaluate(table="t").notes[0]


@pytest.mark.parametrize("algo", ["lda", "qda"])
def test_a_wide_discriminant_with_gaps_agrees_across_engines(algo, postgres):
    x, y = blobs(400, 50, classes=2)
    x[np.random.default_rng(0).random(x.shape) < 0.005] = np.nan
    rows = frame(x, y).append_column("key", [range(400)])
    postgres.load("wide_rows", rows)
    options = {"target": "y", "key": "key", "algo": algo, "reg_param": 0.9}
    model = sqlclf.fit(rows, **options)
    same_model(model, sqlclf.fit(table="wide_rows", db=postgres.db, **options))
    there = postgres.run(model.to_sql("wide_rows", "postgres", log_odds=True))
    here = model.predict(rows, log_odds=True)
    assert [row["log_odds"] for row in there] == approx(here.to_arrow()["log_odds"].to_pylist(), abs=1e-9)
