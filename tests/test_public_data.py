"""Published results, where the public data sets lie beside the checkout."""

import re
from functools import cache

import duckdb
import numpy as np
import pytest
from helpers import DATA, INPUTS, needs_data, same_model
from pytest import approx
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sqlclf

pytestmark = needs_data
TARGETS = {
    **dict.fromkeys(["adult_train.parquet", "adult_test.parquet"], "income"),
    **dict.fromkeys(["bank-additional-full.csv.gz", "vowel_train.csv", "vowel_test.csv"], "y"),
    **dict.fromkeys(["weather_nominal.csv", "weather_numeric.csv"], "play"),
    **dict.fromkeys(["spambase_train.csv", "spambase_test.csv"], "spam"),
    "contact-lenses.csv": "contact-lenses",
    "covertype_93k_scaled.parquet": "Cover_Type",
    "penguins.csv": "species",
    "sms_spam.csv": "label",
    "titanic.csv": "survived",
    "winequality-red.csv": "quality",
}
OPTIONS = {
    "adult.data.gz": {"target": "column15", "no_header": True, "algo": "nb"},
    "california_housing.csv": {"target": "medianHouseValue", "regress": True, "max_depth": 3},
    "diamonds.parquet": {"target": "price", "regress": True, "max_depth": 3},
    "flights.parquet": {"target_sql": "arr_delay > 15", "algo": "nb"},
}
FIRST_ROWS = {"letter": 15_000, "pendigits": 7494, "sms_spam": 1674}


@cache
def parts(name):
    """Training rows, test rows and the target."""
    if name in FIRST_ROWS:
        rows = duckdb.sql(f"FROM '{DATA / name}.csv'").to_arrow_table()
        return rows[: FIRST_ROWS[name]], rows[FIRST_ROWS[name] :], TARGETS.get(f"{name}.csv", "class")
    train, test = (next(DATA.glob(f"{name}_{part}.*")) for part in ("train", "test"))
    return train, test, TARGETS[train.name]


def error(name, algo, **settings):
    train, test, target = parts(name)
    return sqlclf.fit(train, target=target, algo=algo, **settings).evaluate(test).error


@pytest.mark.parametrize("path", sorted(DATA.glob("*.[cpd][saa]*")), ids=lambda path: path.name)
def test_every_file_loads_as_it_is_and_fits(path):
    model = sqlclf.fit(path, **OPTIONS.get(path.name, {"target": TARGETS.get(path.name, "class"), "algo": "nb"}))
    result = model.evaluate(path, no_header=path.name == "adult.data.gz")
    assert result.r2 > 0.4 if result.r2 is not None else result.balanced_accuracy > 1.2 / len(model.classes)


@pytest.mark.parametrize("path", sorted(INPUTS.glob("same/*")), ids=lambda path: path.name)
def test_every_spelling_gives_the_same_model(path):
    same_model(*(sqlclf.fit(source, target="churn", algo="nb") for source in (INPUTS / "clean.csv", path)))


def test_accents_survive_windows_1252():
    same_model(*(sqlclf.fit(path, target="churn", algo="nb") for path in INPUTS.glob("accents*.csv")))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("date-serial", "spreadsheet's dates"),
        ("dirty-cell", "'about 1250.5'"),
        ("long-last-row", "more cells"),
        ("no-header", "--no-header"),
        ("value-case", "letter case"),
        ("total-row", None),
        ("two-row-header", None),
        ("units-row", None),
    ],
)
def test_a_doubtful_file_gives_the_same_model_or_a_message(name, message):
    try:
        model = sqlclf.fit(INPUTS / f"same-or-message/{name}.csv", target="churn", algo="nb")
        said = " ".join(model.notes)
    except sqlclf.DataError as refusal:
        said = str(refusal)
    if message:
        assert message in said
    else:
        same_model(sqlclf.fit(INPUTS / "clean.csv", target="churn", algo="nb"), model)


@pytest.mark.parametrize(
    ("name", "algo", "settings", "most"),
    [
        ("adult", "nb", {}, 0.171),
        ("adult", "tree", {}, 0.145),
        ("adult", "c45", {}, 0.1515),
        ("adult", "forest", {}, 0.14),
        ("letter", "tree", {}, 0.15),
        ("letter", "forest", {}, 0.05),
        ("pendigits", "knn", {"n_neighbors": 1, "scale": "none"}, 0.0226),
        ("pendigits", "knn", {"n_neighbors": 3, "scale": "none"}, 0.0220),
        ("sms_spam", "nb", {}, 0.02),
        ("sms_spam", "svm", {}, 0.025),
    ],
)
def test_error_is_at_most(name, algo, settings, most):
    assert error(name, algo, **settings) <= most


@pytest.mark.parametrize(
    ("name", "algo", "settings", "published"),
    [
        ("vowel", "lda", {}, approx(257 / 462)),
        ("vowel", "qda", {}, approx(244 / 462)),
        ("vowel", "knn", {"n_neighbors": 1, "scale": "none"}, approx(202 / 462)),
        ("vowel", "logistic", {"penalty": "none"}, approx(237 / 462)),
        ("letter", "lda", {}, approx(0.302, abs=5e-4)),
        ("letter", "qda", {}, approx(0.113, abs=5e-4)),
        ("spambase", "logistic", {"penalty": "none"}, approx(0.076, abs=5e-4)),
    ],
)
def test_error_is_as_published(name, algo, settings, published):
    assert error(name, algo, **settings) == published


def test_the_forest_on_spambase():
    assert np.mean([error("spambase", "forest", seed=seed) for seed in range(3)]) <= 0.052


@pytest.mark.filterwarnings("ignore")
def test_the_network_is_close_to_scikit_learns():
    train, test = (rows.to_pandas() for rows in parts("pendigits")[:2])
    peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=0)).fit(
        train.drop(columns="class"), train["class"]
    )
    assert 1 - error("pendigits", "mlp") >= peer.score(test.drop(columns="class"), test["class"]) - 0.015


@pytest.mark.parametrize("name", ["weather_nominal", "weather_numeric", "contact-lenses", "iris", "vote"])
def test_c45_gives_j48s_tree(name):
    def leaves(lines, weight):
        """Each leaf's depth, test, class and weight."""
        found = (re.fullmatch(rf"((?:[|│]   )*)(.*?)(?::| →) (\S+) {weight}", line) for line in lines.splitlines())
        return sorted((len(leaf[1]), leaf[2], leaf[3], float(leaf[4])) for leaf in found if leaf)

    model = sqlclf.fit(DATA / f"{name}.csv", target=TARGETS.get(f"{name}.csv", "class"), algo="c45")
    expected = leaves((DATA / f"reference/{name}.j48.txt").read_text(), r"\(([\d.]+)(?:/.*)?\)")
    assert len(expected) >= 4
    assert leaves(model.show().blocks()[1].text(), r"\(.* of ([\d.]+)\)") == expected


@pytest.mark.parametrize(("name", "j48"), [("hypothyroid", 0.9958), ("segment", 0.9693), ("letter", 0.8798)])
def test_c45_is_within_a_point_of_j48(name, j48):
    board = sqlclf.cross_validate(DATA / f"{name}.csv", target="class", algo="c45", folds=10)
    assert board.best["mean"]["accuracy"] >= j48 - 0.01


def test_fitting_with_costs_lowers_the_cost():
    options, costs = {"target": "class", "algo": "nb", "folds": 10}, {("bad", "good"): 5, ("good", "bad"): 1}
    plain = sqlclf.cross_validate(DATA / "credit-g.csv", **options).best["mean"]
    plain_cost = 5 * 0.3 * (1 - plain["recall"]) + 0.7 * (1 - plain["specificity"])
    assert sqlclf.cross_validate(DATA / "credit-g.csv", cost=costs, **options).best["mean"]["cost"] < plain_cost - 0.1


def test_the_identifier_that_leaks_is_left_out():
    assert "identifiers: 'Instance_name'" in " ".join(sqlclf.fit(DATA / "splice.csv", target="class", algo="nb").notes)
