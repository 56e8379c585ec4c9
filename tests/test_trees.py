"""Single trees, forests, and the ranking of columns."""

import math
import shutil
import subprocess

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from helpers import UNPRUNED, awkward, blobs, fit, frame, probabilities, same_scores, score, table
from pytest import approx
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from test_bayes import TAX

import sqlclf
from sqlclf.algorithms.trees import scoring

both = pytest.mark.parametrize("algo", ["tree", "id3"])


def leaves(model):
    return model.to_dict()["leaves"]


def exported(model, rows):
    connection = duckdb.connect()
    connection.register("rows", rows)
    return connection.sql(model.to_sql("rows")).to_arrow_table()["prediction"].to_pylist()


def test_weather_ranking(weather, cli):
    ranked = cli("rank", weather, "--target", "play", "--json").data
    gains = {row["feature"]: row["information_gain"] for row in ranked["features"]}
    assert ranked["entropy"] == approx(0.940286, abs=1e-6)
    assert list(gains) == ["outlook", "humidity", "windy", "temperature"]
    assert list(gains.values()) == approx([0.246750, 0.151836, 0.048127, 0.029223], abs=1e-6)
    assert ranked["features"][0]["gain_ratio"] == approx(0.156428, abs=1e-6)
    assert ranked["features"][0]["gini_gain"] == approx(45 / 98 - 10 / 14 * 0.48)


@pytest.mark.parametrize(("heads", "tails", "bits"), [(16, 4, 0.721928), (9, 11, 0.992774)])
def test_entropy_of_a_coin(heads, tails, bits):
    flips = table(*[(1, "H")] * heads, *[(1, "T")] * tails)
    assert sqlclf.rank(flips, target="y").to_dict()["entropy"] == approx(bits, abs=1e-6)


def test_joint_and_conditional_entropy():
    days = table(*[("rain", "cloudy")] * 24, ("rain", "clear"), *[("dry", "cloudy")] * 25, *[("dry", "clear")] * 50)
    ranked = sqlclf.rank(days, target="y", by_value="x0").to_dict()
    figures = [ranked["features"][0][name] for name in ("joint_entropy", "conditional_entropy", "information_gain")]
    assert figures == approx([1.560573, 0.749295, 0.250417], abs=1e-6)
    assert {row["value"]: row["entropy"] for row in ranked["by_value"]}["rain"] == approx(0.242292, abs=1e-6)


def test_a_numeric_column_is_ranked_at_its_best_threshold():
    ranked = sqlclf.rank(
        table(*[(1, "B")] * 25, *[(2, "B")] * 25, *[(5, "A")] * 49, *[(5, "B")] * 50), target="y"
    ).to_dict()
    assert (ranked["entropy"], ranked["features"][0]["information_gain"]) == approx((0.913756, 0.249376), abs=1e-6)
    assert ranked["features"][0]["threshold"] == 3.5


@pytest.mark.parametrize("algo", ["id3", "c45"])
def test_weather_tree(weather, algo):
    assert repr(sqlclf.fit(weather, target="play", algo=algo).show(rules=True)).split("\n\n")[1].splitlines() == [
        "IF outlook = overcast THEN yes (4 of 4)",
        "IF outlook = rainy AND windy = false THEN yes (3 of 3)",
        "IF outlook = rainy AND windy = true THEN no (2 of 2)",
        "IF outlook = sunny AND humidity = high THEN no (3 of 3)",
        "IF outlook = sunny AND humidity = normal THEN yes (2 of 2)",
    ]


def test_the_default_tree_learns_from_14_rows(weather):
    assert sqlclf.fit(weather, target="play").evaluate(weather).accuracy > 0.85


def test_c45_sends_a_missing_value_down_every_branch(weather):
    model = sqlclf.fit(weather, target="play", algo="c45")
    result = model.predict(row={"humidity": "high", "windy": "false"}).to_arrow()
    assert result["p_yes"][0].as_py() == approx(9 / 14)  # overcast and rainy say yes, sunny no


@both
def test_a_full_tree_gets_the_tax_rows_right(algo):
    assert fit(TAX, algo, **UNPRUNED).evaluate(table(*TAX)).accuracy == 1


@pytest.mark.parametrize("algo", ["tree", "id3", "c45"])
@pytest.mark.parametrize(
    "pair", [(1e-9, 3e-9), (1700000001, 1700000002), (1.2e308, 1.6e308), (1.0, math.nextafter(1, 2)), (-5e-324, 0.0)]
)
def test_any_two_values_are_told_apart(algo, pair):
    rows = [(pair[0], "A"), (pair[1], "B")]
    model = fit(rows, algo, **UNPRUNED)
    assert leaves(model) == 2
    assert exported(model, table(*rows)) == ["A", "B"]


@both
def test_missing_values_get_a_rule_or_the_larger_side(algo):
    rows = [(1, "A"), (2, "A"), (None, "B"), (None, "B")]
    model = fit(rows, algo, **UNPRUNED)
    assert "x0 is missing" in repr(model.show())
    assert exported(model, table(*rows)) == ["A", "A", "B", "B"]
    assert score(fit([(1, "A"), (2, "A"), (3, "A"), (9, "B")], algo, **UNPRUNED), None)["prediction"] == "A"
    assert (
        score(fit([(1, "A"), (None, "A"), (7, "B"), (8, "B"), (9, "B")], algo, **UNPRUNED), None)["prediction"] == "A"
    )


@pytest.mark.parametrize("algo", ["tree", "id3", "c45"])
def test_an_unseen_category_takes_the_larger_side(algo):
    model = fit([("red", "A")] * 3 + [("blue", "B")] * 2, algo, **UNPRUNED)
    assert score(model, "green")["prediction"] == "A"
    assert exported(model, pa.table({"x0": ["green"]})) == ["A"]


@pytest.mark.parametrize("algo", ["tree", "c45"])
def test_a_float_column_scores_a_double(algo):
    model = sqlclf.fit(
        pa.table({"x0": pa.array([0.1, 0.2], pa.float32()), "y": ["A", "B"]}), target="y", algo=algo, **UNPRUNED
    )
    assert exported(model, pa.table({"x0": [0.1]})) == ["A"]


def test_a_single_leaf_exports():
    assert exported(fit([(7, "A"), (7, "A"), (7, "B")], "tree", **UNPRUNED), pa.table({"x0": [7]})) == ["A"]


@both
def test_a_tie_between_columns_goes_by_name(algo):
    rows = table((0, 0, "A"), (1, 1, "B"))
    models = [sqlclf.fit(given, target="y", algo=algo, **UNPRUNED) for given in (rows, rows.select(["y", "x1", "x0"]))]
    assert [score(model, 0, 1)["prediction"] for model in models] == ["A", "A"]


@pytest.mark.parametrize(("depth", "expected"), [(2, 4), (0, 1)])
def test_max_depth(depth, expected):
    assert (
        leaves(fit(list(zip(range(1, 5), "ABCD")), "tree", criterion="entropy", max_depth=depth, **UNPRUNED))
        == expected
    )


def test_regression_far_from_zero():
    model = fit([(x + 1, 1e9 + x // 2) for x in range(4)], "tree", regress=True, **UNPRUNED)
    assert leaves(model) == 2
    assert score(model, 4)["prediction"] == 1e9 + 1


def test_categories_split_as_subsets():
    model = fit([(letter, "AB"[letter in "adf"]) for letter in "abcdef" * 3], "tree")
    assert leaves(model) == 2
    assert "x0 in {a, d, f} → B" in repr(model.show())


def test_xor_is_learned_although_no_first_split_gains():
    rows = [(a, b, "AB"[a != b]) for a in (0, 1) for b in (0, 1)] * 10
    assert fit(rows, "tree").evaluate(table(*rows)).accuracy == 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 4},
        {"criterion": "entropy", "min_samples_leaf": 15},
        {"min_samples_split": 80},
        {"min_impurity_decrease": 0.004},
        {"criterion": "entropy", "min_impurity_decrease": 0.01},
        {"max_leaf_nodes": 12},
        {"ccp_alpha": 0.004},
        {"criterion": "entropy", "ccp_alpha": 0.012},
        {"class_weight": {0: 2, 1: 0.5, 2: 1}, "max_depth": 3},
    ],
    ids=str,
)
def test_makes_scikit_learns_splits(settings, seed):
    x, y = blobs(800, seed=seed)
    x, weights = x.astype("float32"), np.random.default_rng(seed).integers(512, 2048, 800) / 1024  # no ties, exact sums
    x[::9, 1] = np.nan
    model = sqlclf.fit(frame(x, y).append_column("w", [weights]), target="y", weight="w", **UNPRUNED | settings)
    expected = DecisionTreeClassifier(random_state=0, **settings).fit(x, y, weights)
    assert leaves(model) == expected.get_n_leaves()
    assert probabilities(model, frame(x)) == approx(expected.predict_proba(x))


@pytest.mark.parametrize("settings", [{"max_depth": 5}, {"ccp_alpha": 0.01}, {"max_leaf_nodes": 9}], ids=str)
def test_regression_matches_scikit_learn(settings):
    x = blobs(600)[0].astype("float32")
    y = np.sin(x[:, 0]).astype(float) + x[:, 1] * x[:, 2] / 3
    model = sqlclf.fit(frame(x, y), target="y", regress=True, **UNPRUNED | settings)
    expected = DecisionTreeRegressor(random_state=0, **settings).fit(x, y).predict(x)
    assert model.predict(frame(x)).to_arrow()["prediction"].to_numpy() == approx(expected)


@pytest.mark.parametrize("algo", ["tree", "id3", "c45"])
@pytest.mark.parametrize("nested_tests", [0, 3])
def test_the_fast_form_equals_the_readable_one(algo, nested_tests, warehouse, monkeypatch):
    model, rows = (
        sqlclf.fit(awkward(), target="select", key="key", algo=algo, max_depth=4, prune="none"),
        awkward(60, seed=2),
    )
    warehouse.load("walkers", rows)
    assert "CASE  --" in model.to_sql("rows")
    readable = model.predict(rows, proba=True).to_arrow().to_pylist()
    monkeypatch.setattr(scoring, "MOST_NESTED_TESTS", nested_tests)
    assert "CASE  --" not in model.to_sql("rows")
    same_scores(readable, warehouse.run(model.to_sql("walkers", warehouse.dialect, proba=True)))


@pytest.mark.parametrize("shape", ["normal", "skewed", "spiked", "sorted", "lumpy"])
def test_bins_cost_little_accuracy(shape):
    random = np.random.default_rng(0)
    z = random.normal(size=150_000)
    x = {
        "normal": z,
        "skewed": np.exp(4 * z),
        "spiked": np.where(z < 0.5, 0, np.exp(z)),
        "sorted": np.sort(z) ** 3,
        "lumpy": z / 1000 + 1e6 * (z > 0),
    }[shape]
    rows = frame(np.column_stack([x, random.normal(size=len(x))]), x > np.quantile(x, 0.8137))
    assert sqlclf.fit(rows, target="y").evaluate(rows).accuracy >= 0.997


@pytest.mark.parametrize("algo", ["tree", "id3", "c45"])
def test_counts_on_a_large_table_are_those_of_its_rows(algo):
    """Bins, coarser levels and subtraction must all agree with where scoring sends the rows."""
    x, y = blobs(120_000, 3, classes=2)
    colours = np.array(list("abcde"))[(np.abs(x[:, 0]) * 3).astype(int) % 5]
    x[::11, 1] = x[::11, 1] if algo == "c45" else np.nan
    rows = frame(x, y).append_column("colour", [colours])
    model = sqlclf.fit(rows, target="y", algo=algo, max_depth=9, prune="none", min_samples_leaf=20)
    shares, which = np.unique(probabilities(model, rows)[:, 1], return_inverse=True)
    assert len(shares) > 50
    assert np.bincount(which, y) / np.bincount(which) == approx(shares, abs=1e-9)


@pytest.mark.parametrize(("algo", "settings"), [("tree", {}), ("forest", {"n_estimators": 5})])
def test_a_winding_boundary_keeps_fine_bins_in_deep_levels(algo, settings):
    x = np.random.default_rng(0).random((140_000, 2))
    y = np.sin(x[:, 0] * 25) + np.sin(x[:, 1] * 21 + x[:, 0] * 9) > 0
    model = sqlclf.fit(frame(x[20_000:], y[20_000:]), target="y", algo=algo, **settings)
    exact = DecisionTreeClassifier(min_samples_leaf=12, random_state=0).fit(x[20_000:], y[20_000:])
    assert model.evaluate(frame(x[:20_000], y[:20_000])).accuracy > exact.score(x[:20_000], y[:20_000]) - 0.01


def test_heavy_weights_keep_the_least_leaf():
    a, b = np.repeat(np.arange(20.0), 20), np.tile([0.0, 1.0], 200)
    rows = pa.table({"a": a, "b": b, "y": (a >= 10) ^ (b > 0), "w": np.full(400, 1e12)})
    model = sqlclf.fit(rows, target="y", weight="w", prune="none", min_samples_leaf=50)
    assert min(node.rows for node in model.fitted.parameters["nodes"]) >= 50


def test_subtraction_on_a_small_table_finds_scikit_learns_tree():
    random = np.random.default_rng(0)
    x = random.integers(0, 12, (40_000, 10)).astype(float)
    y = np.digitize(x @ random.normal(size=10) + random.normal(size=len(x)) * 5, [-8, 0, 8])
    steps = []
    model = sqlclf.fit(frame(x, y), target="y", max_depth=4, show_sql=lambda sql, _: steps.append(sql), **UNPRUNED)
    assert any(sql.startswith("-- trees/subtract") for sql in steps)
    expected = DecisionTreeClassifier(max_depth=4, random_state=0).fit(x, y).predict_proba(x)
    assert probabilities(model, frame(x)) == approx(expected)


@pytest.mark.parametrize("values", [5, 63, 64, 200])
def test_a_forest_answers_alike_however_much_of_it_is_nested(values, monkeypatch):
    random = np.random.default_rng(0)
    codes, x = random.integers(0, values, 3000), random.normal(size=3000)
    rows = pa.table({"tag": [f"t{code}" for code in codes], "x": x, "y": codes % 3 + x > 1})
    model = sqlclf.fit(rows, target="y", algo="forest", n_estimators=3, max_depth=5)
    nested = probabilities(model, rows)
    monkeypatch.setattr(scoring, "MOST_NESTED_TESTS", 0)
    assert probabilities(model, rows) == approx(nested, abs=1e-12)
    assert model.evaluate(rows).accuracy > 0.85


def test_defaults_ignore_noise_and_rank_a_rare_class():
    random = np.random.default_rng(0)

    def sample(rows):
        x = random.normal(size=rows)
        noise = {"noise": random.normal(size=rows), "tag": random.integers(0, 1500, rows).astype(str)}
        return pa.table({"x": x, **noise, "y": random.random(rows) < np.where(x > 1, 0.25, 0.02)})

    model = sqlclf.fit(sample(8000), target="y")
    assert model.evaluate(sample(8000)).auc > 0.74
    assert leaves(model) < 25


def test_dot_is_valid_for_graphviz():
    graph = repr(sqlclf.fit(awkward(), target="select").show(dot=True))
    assert graph.startswith("digraph")
    assert '\\"hi\\"' in graph
    if shutil.which("dot"):
        assert (
            "O&#39;Neil"
            in subprocess.run(["dot", "-Tsvg"], input=graph, capture_output=True, text=True, check=True).stdout
        )


def test_explain_gives_the_path(weather):
    explained = sqlclf.fit(weather, target="play", algo="id3").explain(weather).to_dict()["rows"][0]
    assert explained["path"] == ["outlook = sunny", "humidity = high"]


def test_a_forest_of_one_whole_tree_is_that_tree():
    x, y = blobs(200)
    shared = {"target": "y", "max_depth": 3, "min_samples_leaf": 1}
    forest = sqlclf.fit(frame(x, y), algo="forest", n_estimators=2, bootstrap=False, max_features=None, **shared)
    assert probabilities(forest, frame(x)) == approx(
        probabilities(sqlclf.fit(frame(x, y), prune="none", **shared), frame(x))
    )


def test_out_of_bag_error_foretells_the_test_error():
    x, y = blobs(4000, 6)
    forest = sqlclf.fit(frame(x[:2000], y[:2000]), target="y", algo="forest", n_estimators=20, max_depth=8)
    assert forest.to_dict()["out_of_bag_error"] == approx(forest.evaluate(frame(x[2000:], y[2000:])).error, abs=0.035)
    other = sqlclf.fit(frame(x[:2000], y[:2000]), target="y", algo="forest", n_estimators=20, max_depth=8, seed=1)
    assert other.to_dict()["size"] != forest.to_dict()["size"]


def test_a_forest_regresses_and_finds_the_features_that_matter():
    x = np.random.default_rng(0).normal(size=(1500, 5))
    rows = frame(x, 100 + 3 * x[:, 3] + np.abs(x[:, 1]))
    forest = sqlclf.fit(rows, target="y", algo="forest", regress=True, n_estimators=15)
    assert forest.evaluate(rows).r2 > 0.93
    assert forest.to_dict()["out_of_bag_error"] < 1
    assert max(forest.features, key=lambda feature: feature.importance).name == "x03"
