import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import PENGUINS, blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sqlclf.sklearn import SQLClassifier, SQLRegressor

PRUNED = {
    "check_sample_weight_equivalence_on_dense_data": "pruning counts rows, so that survey weights cannot switch it off",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "expected_failures"),
    [(SQLClassifier(), PRUNED), (SQLClassifier("nb"), {}), (SQLRegressor(), PRUNED)],
    ids=["tree", "nb", "regressor"],
)
def test_passes_scikit_learns_checks(estimator, expected_failures):
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_fail=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 40


def test_tunes_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SQLClassifier("tree", {"prune": "none"}))
    search = GridSearchCV(pipeline, {"sqlclassifier__max_depth": [1, 4]}, cv=2).fit(*blobs())
    assert search.best_params_ == {"sqlclassifier__max_depth": 4}
    assert search.best_estimator_[-1].model_.to_dict()["depth"] == 4


@pytest.mark.parametrize("algo", ["nb", "knn"])
def test_takes_a_frame_as_it_is_and_pickles(algo):
    penguins = pd.read_csv(PENGUINS)
    labels = penguins.pop("species")
    model = pickle.loads(pickle.dumps(SQLClassifier(algo, {"class_weight": {"Gentoo": 2}}).fit(penguins, labels)))
    assert model.score(penguins, labels) > 0.95
    assert np.array_equal(model.classes_[model.predict_proba(penguins).argmax(axis=1)], model.predict(penguins))
