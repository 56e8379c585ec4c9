import datetime as dt
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import sqlclf
from sqlclf.algorithms import REGISTRY

ROOT = Path(__file__).parent.parent
PENGUINS = ROOT / "examples/penguins.csv"
DATA, INPUTS = ROOT.parent / "shared/data", ROOT.parent / "shared/inputs"
ALGOS = list(REGISTRY)
REGRESSORS = ["tree", "forest", "knn"]
QUICK = {"forest": {"n_estimators": 5, "max_depth": 3}, "mlp": {"hidden_layer_sizes": 6, "max_iter": 40}}
UNPRUNED = {"prune": "none", "min_samples_leaf": 1}
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data sets are not beside this checkout")

WEATHER = """outlook,temperature,humidity,windy,play
sunny,hot,high,false,no
sunny,hot,high,true,no
overcast,hot,high,false,yes
rainy,mild,high,false,yes
rainy,cool,normal,false,yes
rainy,cool,normal,true,no
overcast,cool,normal,true,yes
sunny,mild,high,false,no
sunny,cool,normal,false,yes
rainy,mild,normal,false,yes
sunny,mild,normal,true,yes
overcast,mild,high,true,yes
overcast,hot,normal,false,yes
rainy,mild,high,true,no
"""  # Quinlan (1986)


def table(*rows):
    """Rows of (features…, label) as columns x0, x1, …, y."""
    *features, labels = zip(*rows)
    return pa.table({**{f"x{at}": list(values) for at, values in enumerate(features)}, "y": list(labels)})


def fit(rows, algo, **options):
    return sqlclf.fit(table(*rows), target="y", algo=algo, **options)


def score(model, *features, **options):
    """The result for one row of features x0, x1, …"""
    row = pa.table({f"x{at}": [value] for at, value in enumerate(features)})
    return model.predict(row, proba=bool(model.classes), **options).to_arrow().to_pylist()[0]


def frame(x, y=None):
    columns = {f"x{at:02}": column for at, column in enumerate(np.asarray(x).T)}
    return pa.table(columns if y is None else {**columns, "y": y})


def probabilities(model, rows, **options):
    scored = model.predict(rows, proba=True, keep=[], **options).to_arrow()
    return np.column_stack([column.to_numpy() for column in scored.columns[2:]])


def blobs(rows=300, features=4, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, classes, rows)
    mixing = random.normal(size=(features, features)) / 2 + np.eye(features)
    return random.normal(size=(rows, features)) @ mixing + random.normal(size=(classes, features))[y], y


LABELS = ["O'Neil", "Yes", "yes", "a\\b", "${x} {{ y }}"]
COLOURS = ['say "red"', "it's", "a\\b", "${y}", "<b>é</b>", "{% raw %}", "x;--"]


def awkward(rows=120, seed=0):
    """Every kind of column, under names and values that would break careless SQL."""
    random = np.random.default_rng(seed)
    y = random.integers(0, len(LABELS), rows)
    number = y + random.normal(size=rows)
    number[random.random(rows) < 0.05] = np.nan
    number[:2] = np.inf, -np.inf
    hours = random.integers(0, 24 * 365, rows).tolist()

    def gaps(values):
        return pa.array(values, mask=random.random(rows) < 0.08)

    return pa.table(
        {
            "key": random.permutation(rows) * 7 - 50,
            "order": gaps(number),
            "a.b": gaps(random.integers(0, 9, rows) + y % 2 * 4),
            'say "hi"': gaps(np.array(COLOURS)[(y + random.integers(0, 3, rows)) % len(COLOURS)]),
            "rowid": (y + random.normal(size=rows) * 2).astype("float32"),
            "flag": gaps(random.random(rows) < (y + 1) / 6),
            "when": pa.array(
                [dt.datetime(2024, 1, 1) + dt.timedelta(hours=h) for h in hours], pa.timestamp("us", "UTC")
            ),
            "select": np.array(LABELS)[y],
        }
    )


def run(*arguments, **options):
    """The command line, in a process of its own."""
    command = [sys.executable, "-m", "sqlclf", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def same_scores(expected, actual, tolerance=1e-9):
    """Two lists of scored rows agree, in any order."""
    expected, actual = (sorted(rows, key=lambda row: row["key"]) for rows in (expected, actual))
    assert [row["key"] for row in actual] == [row["key"] for row in expected]
    for one, other in zip(expected, actual):
        new = [name for name in other if name in ("prediction", "confidence") or name.startswith("p_")]
        assert "prediction" in new
        assert {name: other[name] for name in new} == pytest.approx({name: one[name] for name in new}, abs=tolerance)


def same_model(one, other, tolerance=1e-7):
    """Their parameter tables agree, letter case aside."""
    tables = (json.loads(json.dumps(model.show().to_dict()["parameters"]).lower()) for model in (one, other))
    first, second = ([value for rows in found.values() for row in rows for value in row.values()] for found in tables)
    assert first
    assert second == [pytest.approx(v, rel=tolerance, abs=tolerance) if isinstance(v, float) else v for v in first]
