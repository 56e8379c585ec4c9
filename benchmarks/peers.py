"""What a user would run instead: load with Polars, encode, and fit on every core."""

import lightgbm
import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier


class Mixed(ClassifierMixin, BaseEstimator):
    """A Gaussian model of the first columns, and CategoricalNB of the others."""

    def __init__(self, gaussian, numeric):
        self.gaussian, self.numeric = gaussian, numeric

    def fit(self, x, y):
        self.classes_ = self.gaussian.fit(x[:, : self.numeric], y).classes_
        self.counts_ = CategoricalNB().fit(x[:, self.numeric :], y) if x.shape[1] > self.numeric else None
        return self

    def predict_proba(self, x):
        gaussian = getattr(self.gaussian, "predict_joint_log_proba", self.gaussian.predict_log_proba)
        logs = gaussian(x[:, : self.numeric])
        if self.counts_:
            logs += self.counts_.predict_joint_log_proba(x[:, self.numeric :]) - self.counts_.class_log_prior_
        return softmax(logs, axis=1)

    def predict(self, x):
        return self.classes_[self.predict_proba(x).argmax(axis=1)]


class Booster:
    def __init__(self, numeric, rounds, **settings):
        self.numeric, self.rounds = numeric, rounds
        self.settings = {"objective": "binary", "verbose": -1, "num_leaves": 2 ** settings["max_depth"], **settings}

    def fit(self, x, y):
        rows = lightgbm.Dataset(x, y, categorical_feature=list(range(self.numeric, x.shape[1])))
        self.booster = lightgbm.train(self.settings, rows, self.rounds)
        return self

    def predict(self, x):
        return self.booster.predict(x) > 0.5


def _encoded(estimator, numeric):
    parts = make_column_transformer(
        (StandardScaler(), slice(numeric)), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    return make_pipeline(parts, estimator)


# Each takes the number of numeric columns, and the settings that both sides share.
ESTIMATORS = {
    "nb": lambda numeric: Mixed(GaussianNB(), numeric),
    "lda": lambda numeric: Mixed(LinearDiscriminantAnalysis(solver="lsqr"), numeric),
    "qda": lambda numeric: Mixed(QuadraticDiscriminantAnalysis(), numeric),
    "tree": lambda _, **settings: DecisionTreeClassifier(**settings),
    **dict.fromkeys(["id3", "c45"], lambda _: DecisionTreeClassifier(criterion="entropy")),
    "forest": lambda _, **settings: RandomForestClassifier(
        n_jobs=-1, **{"n_estimators": 50, "max_depth": 20, **settings}
    ),
    "logistic": lambda numeric: _encoded(LogisticRegression(max_iter=1000), numeric),
    "svm": lambda numeric: _encoded(LinearSVC(), numeric),
    "mlp": lambda numeric: _encoded(MLPClassifier((32,), max_iter=500), numeric),
    "knn": lambda _, regress=False: make_pipeline(
        StandardScaler(), (KNeighborsRegressor if regress else KNeighborsClassifier)(n_jobs=-1)
    ),
    "lightgbm tree": lambda numeric, max_depth: Booster(numeric, 1, max_depth=max_depth, learning_rate=1),
    "lightgbm forest": lambda numeric, n_estimators, max_depth: Booster(
        numeric,
        n_estimators,
        max_depth=max_depth,
        boosting="rf",
        bagging_freq=1,
        bagging_fraction=0.632,
        feature_fraction_bynode=0.2,
    ),
}


def load(path):
    return pl.read_csv(path) if path.endswith(".csv") else pl.read_parquet(path)


class Peer:
    def __init__(self, name, settings):
        self.name, self.settings = name, settings

    def prepare(self, frame):
        """Learns the encoding and makes the estimator. Returns the matrix and the labels."""
        self.labels = None if self.settings.get("regress") else frame["y"].unique().sort()
        features = frame.drop("y")
        if features.columns == ["text"]:
            self.estimator = make_pipeline(CountVectorizer(), MultinomialNB())
            return self.matrix(frame), self.target(frame)
        numeric = [name for name, type in features.schema.items() if type.is_numeric()]
        fills = features.select(pl.col(numeric).mean()).row(0)
        self.columns = [pl.col(name).fill_null(fill) for name, fill in zip(numeric, fills)] + [
            pl.col(name)
            .cast(pl.Enum(features[name].drop_nulls().unique().sort()), strict=False)
            .to_physical()
            .fill_null(0)
            for name in features.columns
            if name not in numeric
        ]
        self.estimator = ESTIMATORS[self.name](len(numeric), **self.settings)
        return self.matrix(frame), self.target(frame)

    def matrix(self, frame):
        return frame["text"].to_list() if "text" in frame.columns else frame.select(self.columns).to_numpy()

    def target(self, frame):
        if self.labels is None:
            return frame["y"].to_numpy()
        if self.labels.dtype == pl.String:
            return frame["y"].cast(pl.Enum(self.labels)).to_physical().to_numpy()
        return np.searchsorted(self.labels.to_numpy(), frame["y"].to_numpy())

    def fit(self, frame):
        x, y = self.prepare(frame)
        self.estimator.fit(x, y)
        return self

    def predict(self, frame):
        """Labels with their confidence, as sqlclf gives them, where the estimator has one."""
        if not hasattr(self.estimator, "predict_proba"):
            said = self.estimator.predict(self.matrix(frame))
            return pl.DataFrame({"prediction": said if self.labels is None else self.labels.gather(said)})
        shares = self.estimator.predict_proba(self.matrix(frame))
        return pl.DataFrame({"prediction": self.labels.gather(shares.argmax(axis=1)), "confidence": shares.max(axis=1)})

    def quality(self, frame):
        said, actual = self.estimator.predict(self.matrix(frame)), self.target(frame)
        return float(
            np.mean(said == actual) if self.labels is not None else 1 - np.mean((said - actual) ** 2) / actual.var()
        )
