"""Metrics, costs, splits and cross-validation."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from helpers import ALGOS, PENGUINS, QUICK, UNPRUNED, awkward, blobs, fit, frame, probabilities, score, table
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB

import sqlclf
from sqlclf.engines.base import Engine


def scorer(negative, positive):
    """A model whose probability of the positive class is its one feature, in tenths."""
    rows = [(tenths / 10, positive if at < tenths else negative) for tenths in range(11) for at in range(10)]
    return fit(rows, "tree", positive=positive, **UNPRUNED)


def column(path, name):
    return [row[0] for row in duckdb.execute(f"SELECT {name} FROM '{path}'").fetchall()]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.integers(2, 4),
    st.sampled_from(["nb", "tree"]),
    st.booleans(),
    st.sampled_from([0.5, 2.0]),
)
def test_metrics_equal_scikit_learns(seed, classes, algo, weighted, beta):
    x, y = blobs(260, 2, classes, seed)
    model = sqlclf.fit(frame(x[:160], y[:160]), target="y", algo=algo, **({"max_depth": 2} if algo == "tree" else {}))
    x, y = x[160:], y[160:]
    weights = {"sample_weight": np.random.default_rng(seed).uniform(0.1, 3, 100) if weighted else np.ones(100)}
    result = model.evaluate(
        frame(x, y).append_column("w", [weights["sample_weight"]]), weight="w" if weighted else None, beta=beta
    )
    shares = probabilities(model, frame(x))
    said = shares.argmax(axis=1)

    assert np.array(result.matrix) == approx(metrics.confusion_matrix(y, said, **weights))
    assert result.accuracy == approx(metrics.accuracy_score(y, said, **weights)) == 1 - result.error
    assert result.balanced_accuracy == approx(metrics.balanced_accuracy_score(y, said, **weights))
    assert (result.mcc or 0) == approx(metrics.matthews_corrcoef(y, said, **weights))
    assert result.log_loss == approx(metrics.log_loss(y, shares, **weights))
    for average in ("macro", "weighted"):
        expected = metrics.precision_recall_fscore_support(
            y, said, beta=beta, average=average, zero_division=np.nan, **weights
        )
        assert [getattr(result, average)[name] for name in ("precision", "recall", "fbeta")] == approx(expected[:3])
    for label in range(classes):
        rates = result.per_class[str(label)]
        assert rates["specificity"] == approx(metrics.recall_score(y != label, said != label, **weights))
        assert rates["f1"] == approx(metrics.f1_score(y == label, said == label, **weights))
    ranked = [1] if classes == 2 else range(classes)
    for name, oracle in (("auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)):
        assert result.metrics[name] == approx(np.mean([oracle(y == k, shares[:, k], **weights) for k in ranked]))


def test_curves_are_exact():
    x, y = blobs(5000, classes=2)
    model = sqlclf.fit(frame(x, y), target="y", algo="nb")
    result = model.evaluate(frame(x, y), curves="curves.parquet")
    fpr, tpr, _ = metrics.roc_curve(y, probabilities(model, frame(x))[:, 1], drop_intermediate=False)
    assert column("curves.parquet", "false_positive_rate") == approx(fpr[1:])
    assert column("curves.parquet", "recall") == approx(tpr[1:])
    assert result.auc == approx(metrics.auc(fpr, tpr), abs=1e-12)


def test_regression_metrics_equal_scikit_learns():
    x = blobs()[0]
    y = 1e6 + x[:, 0] * x[:, 1]
    model = sqlclf.fit(frame(x, y), target="y", regress=True, max_depth=3)
    result, said = model.evaluate(frame(x, y)), model.predict(frame(x)).to_arrow()["prediction"].to_numpy()
    expected = [f(y, said) for f in (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)]
    assert [result.rmse, result.mae, result.r2] == approx(expected)


def test_auc_with_ties_whichever_label_sorts_first():
    assert scorer(0, 1).evaluate(table((0.9, 1), (0.5, 0), (0.5, 1), (0.1, 0))).auc == 0.875
    for other in ("stay", "active"):
        assert (
            scorer(other, "churn").evaluate(table((0.9, "churn"), (0.8, "churn"), (0.2, other), (0.1, other))).auc == 1
        )


def test_auc_of_one_class_is_null_with_the_reason():
    result = scorer(0, 1).evaluate(table((0.9, 1), (0.2, 1)))
    assert result.to_dict()["auc"] is None
    assert any("AUC is undefined" in note for note in result.notes)


def test_an_unknown_label_is_an_error():
    result = fit([(1, "A"), (9, "B")], "nb").evaluate(table((1, "A"), (1, "A"), (1, "C")))
    assert result.confusion == {
        "A": {"A": 2, "B": 0, "C": 0},
        "B": {"A": 0, "B": 0, "C": 0},
        "C": {"A": 1, "B": 0, "C": 0},
    }


def test_imbalance_and_training_rows_are_pointed_out():
    rows = table(*[(1, "negative")] * 99, (1, "positive"))
    result = sqlclf.fit(rows, target="y").evaluate(rows)
    assert (result.accuracy, result.baseline, result.recall, result.balanced_accuracy) == (0.99, 0.99, 0, 0.5)
    assert all(text in " ".join(result.notes) for text in ("misleads", "trained on this source"))
    assert "always answering negative gives 0.9900" in repr(result)


def test_costs_decide_by_every_route(cli):
    Path("costs.csv").write_text("actual,predicted,cost\nyes,no,4\n")
    rows = table(*[(tenths, "yes" if at < tenths else "no") for tenths in range(11) for at in range(10)])
    plain = sqlclf.fit(rows, target="y", **UNPRUNED)
    model = sqlclf.fit(rows, target="y", cost="costs.csv", model="m", **UNPRUNED)
    assert [score(model, tenths)["prediction"] for tenths in (1, 3)] == ["no", "yes"]
    assert score(model, 3)["confidence"] == approx(0.3)
    assert (
        sqlclf.load("m").evaluate(rows).cost
        < plain.evaluate(rows, cost="costs.csv").cost
        == approx((4 * 15 + 10) / 110)
    )
    with duckdb.connect("models.duckdb") as connection:
        connection.execute("CREATE TEMP TABLE t AS SELECT 3 AS x0")
        for query in ("FROM sqlclf.predict_m('t')", model.to_sql("t")):
            assert connection.execute(query).fetchall()[0][1] == "yes"
    with pytest.raises(sqlclf.DataError, match="'maybe', which is not a class"):
        plain.evaluate(rows, cost={("maybe", "no"): 2})


def test_costs_of_many_classes():
    x, y = blobs()
    costs = np.array([[0, 5, 1], [1, 0.5, 9], [2, 1, 0]])
    model = sqlclf.fit(frame(x, y), target="y", algo="nb", cost=dict(np.ndenumerate(costs)))
    said = (probabilities(model, frame(x)) @ costs).argmin(axis=1)
    assert model.predict(frame(x)).to_arrow()["prediction"].to_pylist() == said.tolist()
    assert model.evaluate(frame(x, y)).cost == approx(costs[y, said].mean())


def test_a_threshold_needs_no_refit():
    model = scorer("no", "yes")
    assert [score(model, 0.3, threshold=threshold)["prediction"] for threshold in (None, 0.3, 0.31)] == [
        "no",
        "yes",
        "no",
    ]
    assert model.evaluate(table((0.3, "yes")), threshold=0.2).accuracy == 1
    assert (
        duckdb.execute(f"CREATE OR REPLACE VIEW t AS SELECT 0.3 AS x0; {model.to_sql('t', threshold=0.2)}").fetchall()[
            0
        ][1]
        == "yes"
    )


def test_a_split_is_exact_stratified_and_seeded():
    rows = pa.table({"id": range(150), "y": list("ABC") * 50})

    def tested(**options):
        sqlclf.split(rows, target="y", train="train.csv", test="test.csv", **options)
        assert sorted(column("train.csv", "id") + column("test.csv", "id")) == list(range(150))
        return column("test.csv", "id")

    first = tested()
    assert sorted(column("test.csv", "y")) == ["A"] * 10 + ["B"] * 10 + ["C"] * 10
    assert first == tested(threads=1) != tested(seed=1)
    assert len(tested(test_size=7, stratify=False)) == 7


def test_a_key_fixes_the_split_on_every_engine(warehouse):
    rows = awkward().append_column("name", [[f"n{at}" for at in range(120)]])
    warehouse.load("whole", rows.take(list(range(119, -1, -1))))
    for key in ("key", "name"):
        sqlclf.split(rows, target="select", key=key, train="a.parquet", test="b.parquet")
        sqlclf.split(
            table="whole", db=warehouse.db, target="select", key=key, train="part_a", test="part_b", replace=True
        )
        assert sorted(row["key"] for row in warehouse.run("SELECT key FROM part_b")) == sorted(
            column("b.parquet", "key")
        )


def test_a_split_keeps_cells_as_written_and_rows_without_a_label():
    Path("in.csv").write_text("zip,amount,y\n" + "007,1.50,a\n" * 4 + "010,NA,b\n" * 4 + "020,2,\n")
    sqlclf.split("in.csv", target="y", train="a.csv", test="b.csv", test_size=0.25)
    assert sorted(Path("b.csv").read_text().splitlines()[1:]) == ["007,1.50,a", "010,NA,b"]
    assert "020,2," in Path("a.csv").read_text()


def test_groups_and_times_stay_together():
    rows = pa.table(
        {
            "g": [f"g{at % 23}" for at in range(200)],
            "t": [at * 7 % 200 // 9 for at in range(200)],
            "y": list("AB") * 100,
        }
    )
    sqlclf.split(rows, target="y", group="g", train="a.csv", test="b.csv")
    assert not set(column("a.csv", "g")) & set(column("b.csv", "g"))
    assert len(column("b.csv", "g")) == approx(40, abs=5)
    sqlclf.split(rows, time="t", train="a.csv", test="b.csv")
    assert max(column("a.csv", "t")) < min(column("b.csv", "t"))


def test_folds_by_group_and_time_do_not_leak():
    """The label is the group's own, so only a leak could beat chance; and later times have labels that earlier lack."""
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(60), 5)
    rows = pa.table({"g": group, "x": random.normal(size=60)[group], "y": random.integers(0, 2, 60)[group]})
    accuracy = {
        g: sqlclf.cross_validate(rows, target="y", features="x", group=g, **UNPRUNED).best["mean"]["accuracy"]
        for g in (None, "g")
    }
    assert accuracy[None] > 0.95 and accuracy["g"] < 0.7
    timed = pa.table({"t": np.arange(120) // 2, "x": np.arange(120.0) / 7, "y": np.arange(120) // 10})
    board = sqlclf.cross_validate(timed, target="y", time="t", algo="nb")
    assert [(fold["rows"], fold["accuracy"]) for fold in board.best["folds"]] == [(20, 0)] * 5


def test_leave_one_out_with_a_class_of_one_row():
    rows = table((1, "A"), (1.5, "A"), (2, "A"), (5, "B"), (9, "C"), (9.5, "C"), (10, "C"))
    for algo in ("nb", "lda", "tree"):
        assert sqlclf.cross_validate(rows, target="y", algo=algo, folds="loo").best["mean"]["accuracy"] == approx(6 / 7)


def test_leave_one_out_equals_scikit_learns():
    x, y = blobs(40)
    expected = -cross_val_score(
        GaussianNB(var_smoothing=0), x, y, cv=LeaveOneOut(), scoring=lambda m, x, y: m.predict_log_proba(x)[0, y[0]]
    )
    assert sqlclf.cross_validate(frame(x, y), target="y", algo="nb", folds="loo").best["mean"]["log_loss"] == approx(
        expected.mean()
    )


@pytest.mark.parametrize(("algo", "statistics"), [("nb", "features/moments"), ("qda", "gaussian/products")])
def test_additive_models_scan_once_for_all_folds(algo, statistics, monkeypatch):
    ran, fetch = [], Engine.fetch
    monkeypatch.setattr(Engine, "fetch", lambda self, query: ran.append(query.origin) or fetch(self, query))
    board = sqlclf.cross_validate(PENGUINS, target="species", algo=algo, folds=10)
    assert ran.count(statistics) == ran.count("features/tally") == 1
    assert sorted(fold["rows"] for fold in board.best["folds"]) == [34] * 6 + [35] * 4


@pytest.mark.parametrize("algo", ALGOS)
def test_shuffled_labels_give_chance(algo):
    x, y = blobs(400, 3, classes=2)
    rows = frame(x, np.random.default_rng(0).permutation(y)).append_column(
        "tag", [np.arange(400).astype(str).astype("U2")]
    )
    best = sqlclf.cross_validate(rows, target="y", algo=algo, folds=3, **QUICK.get(algo, {})).best
    assert best["mean"]["accuracy"] == approx(0.5, abs=0.09)


def test_repeats_and_random_splits():
    folds = sqlclf.cross_validate(PENGUINS, target="species", algo="nb", test_size=0.25, repeats=3).best["folds"]
    assert [fold["rows"] for fold in folds] == [86] * 3
    assert len({fold["log_loss"] for fold in folds}) == 3
    assert len(sqlclf.cross_validate(PENGUINS, target="species", algo="nb", folds=3, repeats=2).best["folds"]) == 6


def test_tuning_stores_the_winner_and_tests_it_apart(cli):
    arguments = ["--target", "species", "--algo", "tree", "--algo", "nb", "--grid", "max_depth=1,3", "--folds", 3]
    board = cli("cv", PENGUINS, *arguments, "--holdout", 0.25, "--model", "best", "--scoring", "f1", "--json").data
    scores = [result["mean"]["f1"] for result in board["results"]]
    assert scores == sorted(scores, reverse=True)
    assert board["results"][-1]["settings"] == {"max_depth": 1}
    assert (board["rows"], board["holdout"]["rows"], board["model"]) == (258, 86, "best@1")
    assert (sqlclf.load("best").algo, sqlclf.load("best").to_dict()["rows"]) == (board["results"][0]["algo"], 258)


def test_all_means_those_that_apply():
    board = sqlclf.cross_validate(PENGUINS, target="body_mass_g", regress=True, algo="all", folds=2, n_estimators=5)
    assert {result["algo"] for result in board.results} == {"tree", "forest", "knn"}
    assert board.best["mean"]["rmse"] == min(result["mean"]["rmse"] for result in board.results) < 400


def test_a_holdout_measures_the_model_that_is_stored():
    model = sqlclf.fit(PENGUINS, target="species", algo="nb", holdout=0.2)
    sqlclf.split(PENGUINS, target="species", train="a.csv", test="b.csv")
    assert model.to_dict()["holdout"]["log_loss"] == approx(model.evaluate("b.csv").log_loss)
    assert model.to_dict()["rows"] == 275


def test_cross_validation_on_every_engine(warehouse):
    warehouse.load("folded", awkward())
    options = {"target": "select", "key": "key", "algo": "nb", "folds": 2, "features": ["order", "flag"]}
    expected = sqlclf.cross_validate(awkward(), **options).best["mean"]
    assert sqlclf.cross_validate(table="folded", db=warehouse.db, **options).best["mean"] == approx(expected)


@pytest.mark.parametrize("algo", ["tree", "nb", "logistic"])
def test_a_leak_is_pointed_out(algo):
    x, y = blobs(500, 2, classes=2, seed=3)
    honest = frame(x + np.random.default_rng(0).normal(size=x.shape), y)
    assert "leak" not in " ".join(sqlclf.fit(honest, target="y", algo=algo).notes)
    assert "leak: 'refund'" in " ".join(
        sqlclf.fit(honest.append_column("refund", [y * (9 + x[:, 0])]), target="y", algo=algo).notes
    )


@pytest.mark.parametrize("options", [{"folds": 11}, {"folds": 3, "group": "a.b", "repeats": 2}, {"test_size": 0.3}])
def test_folds_scored_in_one_pass_equal_those_scored_apart(options, monkeypatch):
    def folds():
        board = sqlclf.cross_validate(awkward(), target="select", algo=["nb", "lda"], **options)
        figures = ("rows", "accuracy", "log_loss")
        return [fold[name] for result in board.results for fold in result["folds"] for name in figures]

    apart = folds()
    monkeypatch.setattr("sqlclf.evaluation.cross_validation.MOST_ROWS_FOR_AREAS", 0)
    assert folds() == pytest.approx(apart)
