"""Logistic regression, the linear SVM, the network, and text."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from helpers import blobs, fit, frame, probabilities, same_model, same_scores, score, table
from pytest import approx
from scipy.sparse import hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import sqlclf

linear = pytest.mark.parametrize("algo", ["logistic", "svm"])
WORDS = [
    "free",
    "Prize",
    "win",
    "CAFÉ",
    "naïve",
    "über",
    "Москва",
    "ΟΔΟΣ",
    "lunch",
    "see",
    "you",
    "at",
    "42",
    "it's",
    "a",
    "東京",
]


def coefficients(model):
    """By output: the intercept, then each column's."""
    rows = model.show().to_dict()["parameters"]["coefficients"]
    return np.array([row["coefficient"] for row in rows]).reshape(len({row["class"] for row in rows}), -1)


def of(estimator):
    return np.column_stack([estimator.intercept_, estimator.coef_])


def exact_logistic(**settings):
    return LogisticRegression(tol=1e-10, max_iter=10_000, **settings)


def messages(rows=120, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, rows)
    texts = [
        " ".join(random.choice(WORDS[label * 5 :][:11], 8)) + random.choice(["!", " ,win-win", "…"]) for label in y
    ]
    return pa.table({"key": range(rows), "text": texts, "y": y})


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("C", [0.05, 1, 100])
def test_logistic_matches_scikit_learn(classes, C):
    x, y = blobs(500, 6, classes)
    expected = exact_logistic(C=C).fit(StandardScaler().fit_transform(x), y)
    model = sqlclf.fit(frame(x * 50 + 1000, y), target="y", algo="logistic", C=C)
    assert coefficients(model) == approx(of(expected), abs=1e-4)


def test_a_large_table_is_fitted_on_all_its_rows():
    x, y = blobs(400_000, 3, classes=2)
    expected = exact_logistic().fit(StandardScaler().fit_transform(x), y)
    assert coefficients(sqlclf.fit(frame(x, y), target="y", algo="logistic")) == approx(of(expected), abs=1e-4)


def test_one_vs_rest_matches_scikit_learn():
    x, y = blobs(400)
    expected = OneVsRestClassifier(exact_logistic()).fit(StandardScaler().fit_transform(x), y)
    model = sqlclf.fit(frame(x, y), target="y", algo="logistic", multiclass="ovr")
    assert probabilities(model, frame(x)) == approx(expected.predict_proba(StandardScaler().fit_transform(x)), abs=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_svm_matches_scikit_learn_and_is_calibrated(classes):
    x, y = blobs(3000, classes=classes)
    # A large intercept_scaling takes the penalty off the intercept.
    expected = LinearSVC(tol=1e-12, intercept_scaling=100, dual=False).fit(StandardScaler().fit_transform(x), y)
    model = sqlclf.fit(frame(x, y), target="y", algo="svm")
    assert coefficients(model) == approx(of(expected), abs=1e-4)
    assert probabilities(model, frame(x)).max(axis=1).mean() == approx(model.evaluate(frame(x, y)).accuracy, abs=0.06)


def test_thousands_of_categories_and_weights():
    random = np.random.default_rng(0)
    tags, x, weights = random.integers(0, 2500, 15_000), random.normal(size=(15_000, 1)), random.uniform(0.5, 2, 15_000)
    y = x[:, 0] + np.sin(tags) + random.normal(size=15_000) > 0
    model = sqlclf.fit(
        pa.table({"a": x[:, 0], "b": tags, "w": weights, "y": y}),
        target="y",
        weight="w",
        categorical="b",
        algo="logistic",
    )
    design = hstack(
        [StandardScaler().fit(x, sample_weight=weights).transform(x), OneHotEncoder().fit_transform(tags[:, None])]
    )
    assert coefficients(model) == approx(of(exact_logistic().fit(design, y, weights)), abs=1e-3)


@linear
def test_three_classes_on_a_line(algo):
    model = fit([(x, 3, y) for x, y in zip([1, 2, 5, 6, 9, 10], "AABBCC")], algo)
    assert [score(model, x, 3)["prediction"] for x in (1, 5.5, 10)] == ["A", "B", "C"]


def test_very_low_one_vs_rest_scores_stay_finite():
    model = fit([(1, "A"), (5, "B"), (9, "C")], "logistic", multiclass="ovr")
    rows = [
        row._replace(coefficient=-800.0 - 100 * row.class_id if row.feature is None else 0.0)
        for row in model.fitted.parameters["coefficients"]
    ]
    model.fitted = replace(model.fitted, parameters={**model.fitted.parameters, "coefficients": rows})
    assert [score(model, 5)[f"p_{label}"] for label in "ABC"] == approx(
        [1, np.exp(-100), np.exp(-200)], rel=1e-9, abs=0
    )


@linear
def test_separable_data_ends_cleanly(algo):
    rows = [(x, "AB"[x > 4]) for x in range(10)]
    model = fit(rows, algo, penalty="none")
    assert model.evaluate(table(*rows)).accuracy == 1
    assert "separable" in " ".join(model.notes)


def test_failure_to_converge_is_said():
    assert "did not converge" in " ".join(sqlclf.fit(frame(*blobs()), target="y", algo="logistic", max_iter=1).notes)


def test_shares_of_the_log_odds_are_the_terms():
    x, y = blobs(classes=2)
    model = sqlclf.fit(frame(x, y), target="y", algo="logistic")
    explained, (intercept, *slopes) = model.explain(frame(x)).to_dict()["rows"][0], coefficients(model)[0]
    sign = 1 if explained["prediction"] == "1" else -1
    assert [explained["shares"][name] for name in frame(x).column_names] == approx(
        sign * StandardScaler().fit_transform(x)[0] * slopes
    )
    assert explained["base"] == approx(sign * intercept)


@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": "8x8", "activation": "tanh"}], ids=str)
def test_the_network_learns_xor(settings):
    rows = [(a, b, "AB"[a != b]) for a in (0, 1) for b in (0, 1)]
    assert fit(rows, "mlp", max_iter=100, **settings).evaluate(table(*rows)).accuracy == 1


def test_the_network_stops_early_on_noise():
    x, y = blobs(800, 8, classes=2)
    model = sqlclf.fit(frame(x, np.random.default_rng(0).permutation(y)), target="y", algo="mlp", n_iter_no_change=2)
    assert model.to_dict()["steps"] < 200


def test_the_network_has_a_size_limit():
    with pytest.raises(sqlclf.DataError, match="at most 20,000 weights"):
        sqlclf.fit(frame(*blobs()), target="y", algo="mlp", hidden_layer_sizes=[300, 300])


@pytest.mark.parametrize("min_df", [1, 50])
def test_text_naive_bayes_is_multinomial(min_df):
    rows, new = messages(), messages(20, seed=1)
    words = CountVectorizer(min_df=min_df).fit(rows["text"].to_pylist())
    expected = MultinomialNB().fit(words.transform(rows["text"].to_pylist()), rows["y"])
    model = sqlclf.fit(rows, target="y", key="key", text="text", algo="nb", min_df=min_df)
    assert probabilities(model, new) == approx(expected.predict_proba(words.transform(new["text"].to_pylist())))


def test_text_logistic_is_tf_idf():
    rows, new = messages(), messages(20, seed=1)
    words = TfidfVectorizer().fit(rows["text"].to_pylist())
    expected = exact_logistic().fit(words.transform(rows["text"].to_pylist()), rows["y"])
    model = sqlclf.fit(rows, target="y", key="key", text="text", algo="logistic")
    assert probabilities(model, new) == approx(
        expected.predict_proba(words.transform(new["text"].to_pylist())), abs=1e-5
    )


@pytest.mark.parametrize("algo", ["nb", "logistic"])
def test_text_beside_other_columns_on_every_engine(warehouse, algo):
    rows = messages(40).append_column("size", [np.arange(40) % 7])
    rows = pa.concat_tables(
        [rows, pa.Table.from_pylist([{"key": 99, "y": 0}, {"key": 98, "text": "zzz", "y": 1}], rows.schema)]
    )
    warehouse.load("messages", rows)
    settings = {"target": "y", "key": "key", "text": "text", "algo": algo, "max_features": 12}
    local, remote = sqlclf.fit(rows, **settings), sqlclf.fit(table="messages", db=warehouse.db, **settings)
    same_model(local, remote, 1e-6)
    same_scores(local.predict(rows).to_arrow().to_pylist(), warehouse.run(local.to_sql("messages", warehouse.dialect)))
    assert "win" in repr(local.show())
    assert "text" in local.explain(rows).to_dict()["rows"][0]["shares"]


def test_sentences_are_recognised_or_named():
    assert [feature.kind for feature in sqlclf.fit(messages(), target="y", key="key", algo="nb").features] == ["text"]
    assert "--text" in " ".join(sqlclf.fit(messages(), target="y", key="key").notes)
    with pytest.raises(sqlclf.UsageError, match="nb, logistic or svm"):
        sqlclf.fit(messages(), target="y", text="text")
