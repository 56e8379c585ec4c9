"""The kinds of work that are timed. Each function sets one side up, and returns what to time and how to judge it.

Imports stand inside the functions, so that each side's process holds only its own libraries.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

import sqlclf

ROOT = Path(__file__).parents[1]
PENGUIN_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
rows = pd.read_csv(sys.argv[1])
labels = rows.pop("species")
pickle.dump(DecisionTreeClassifier().fit(pd.get_dummies(rows), labels), open("model.pickle", "wb"))
"""


def _fit(case, source=None, **more):
    return sqlclf.fit(source or case.table.path(), target="y", algo=case.algo, **case.settings, **more)


def _judge(case):
    def quality(model):
        result = model.evaluate(case.table.path("test"))
        return result.r2 if case.settings.get("regress") else result.accuracy

    return quality


def _peer(case):
    import peers

    def fit(frame):
        return peers.Peer(case.peer_algo or case.algo, case.settings).fit(frame)

    return peers.load, fit, lambda peer: peer.quality(peers.load(case.table.path("test")))


def fit(case, ours, suffix="parquet"):
    path = case.table.path(suffix=suffix)
    if ours and suffix == "duckdb":
        return lambda: sqlclf.fit(table="train", db=path, target="y", algo=case.algo, **case.settings), _judge(case)
    if ours:
        return lambda: _fit(case, path), _judge(case)
    load, fit_peer, quality = _peer(case)
    if suffix == "duckdb":
        return lambda: fit_peer(
            duckdb.connect(path, read_only=True).execute("FROM train").fetch_df().pipe(_to_polars)
        ), quality
    return lambda: fit_peer(load(path)), quality


def _to_polars(frame):
    import polars as pl

    return pl.from_pandas(frame)


def fit_against_pandas(case, ours):
    if ours:
        return fit(case, ours, "csv")
    import pandas as pd
    import peers

    def encode(frame):
        y = frame.pop("y")
        numbers = frame.select_dtypes("number")
        codes = frame.drop(columns=numbers.columns).astype("category").apply(lambda column: column.cat.codes)
        return pd.concat([numbers.fillna(numbers.mean()), codes], axis=1).to_numpy(), y.astype("category").cat.codes

    path, test = (case.table.path(part, "csv") for part in ("train", "test"))
    return lambda: peers.ESTIMATORS[case.algo](16).fit(*encode(pd.read_csv(path))), lambda model: model.score(
        *encode(pd.read_csv(test))
    )


def predict(case, ours, route="python"):
    """Scores `case.scored`, or the training rows, with a model that is already fitted."""
    path = (case.scored or case.table).path()
    if not ours:
        load, fit_peer, quality = _peer(case)
        peer = fit_peer(load(case.table.path()))
        if route == "command":
            return lambda: peer.predict(load(path)).write_parquet("scored.parquet"), lambda _: quality(peer)
        return lambda: peer.predict(load(path)), lambda _: quality(peer)
    model = _fit(case)
    if route == "python":
        return lambda: model.predict(path, keep=[]).to_arrow(), lambda _: _judge(case)(model)
    model.save("m", store="models.duckdb")
    command = [sys.executable, "-m", "sqlclf", "predict", path, "--keep", "", "--out", "scored.parquet"]
    connection = duckdb.connect("models.duckdb", read_only=True)
    connection.execute(f"CREATE TEMP VIEW rows AS FROM '{path}'")
    query = (
        model.to_sql("rows", keep=[])
        if route == "export"
        else "SELECT prediction, confidence FROM sqlclf.predict_m('rows')"
    )
    work = (
        partial(subprocess.run, command, check=True)
        if route == "command"
        else lambda: connection.sql(query).to_arrow_table()
    )
    return work, lambda _: _judge(case)(model)


def fit_and_predict(case, ours):
    train, test = case.table.path(), case.table.path("test")
    if ours:
        return lambda: ((model := _fit(case)).predict(test, keep=[]).to_arrow(), model)[1], _judge(case)
    load, fit_peer, quality = _peer(case)
    return lambda: ((peer := fit_peer(load(train))).predict(load(test)), peer)[1], quality


def cross_validate(case, ours):
    path = case.table.path()
    if ours:
        work = partial(sqlclf.cross_validate, path, target="y", algo=case.algo, folds=10, **case.settings)
        return work, lambda board: board.best["mean"]["accuracy"]
    import peers
    from sklearn import model_selection

    def work():
        peer = peers.Peer(case.algo, case.settings)
        x, y = peer.prepare(peers.load(path))
        return model_selection.cross_validate(peer.estimator, x, y, cv=10, n_jobs=-1)

    return work, lambda result: float(result["test_score"].mean())


def metrics(case, ours):
    """Every metric of rows that are already scored. sqlclf's side also pays for a model of that one score."""
    path = str(Path("scored.parquet").absolute())
    _fit(case).predict(case.table.path(), keep=["y"], log_odds=True).write(path)
    if ours:
        model = sqlclf.fit(path, target="y", features="log_odds", algo="lda")
        return lambda: model.evaluate(path), lambda result: result.auc
    import polars as pl
    from sklearn import metrics as m

    def work():
        rows = pl.read_parquet(
            path, columns=["y", "p_class 1"] if "p_class 1" in pl.read_parquet_schema(path) else ["y", "p_class 0"]
        )
        y, p = (rows["y"] == rows.columns[1][2:]).to_numpy(), rows[:, 1].to_numpy()
        for metric in (
            m.confusion_matrix,
            m.balanced_accuracy_score,
            m.precision_recall_fscore_support,
            m.matthews_corrcoef,
        ):
            metric(y, p > 0.5)
        return m.log_loss(y, p), m.average_precision_score(y, p), m.roc_auc_score(y, p)

    return work, lambda result: result[-1]


def whole_process(case, ours):
    path = ROOT / "examples/penguins.csv"
    arguments = (
        ["-m", "sqlclf", "fit", path, "--target", "species", "--algo", case.algo]
        if ours
        else ["-c", PENGUIN_SCRIPT, path]
    )

    def work():
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)

    work()  # warms the bytecode
    return work, lambda _: None


def under_a_memory_limit(case, ours, limit):
    def work():
        model = _fit(case, memory_limit=limit)
        model.predict(case.table.path(), keep=[]).write("scored.parquet")
        return model

    return work, _judge(case)


def in_postgres(case, ours):
    import atexit

    import psycopg
    from servers import Postgres

    server = Postgres()
    atexit.register(server.close)
    connection = psycopg.connect(server.url(), autocommit=True)
    names = duckdb.sql(f"FROM '{case.table.path()}'").columns
    connection.execute(
        f"CREATE TABLE train ({', '.join(name + (' float8' if name[0] == 'x' else ' text') for name in names)})"
    )
    with connection.cursor().copy("COPY train FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(Path(case.table.path(suffix="csv")).read_bytes())
    connection.execute("VACUUM ANALYZE train")
    if ours:
        return lambda: sqlclf.fit(table="train", db=server.url(), target="y", algo=case.algo, **case.settings), _judge(
            case
        )
    import polars as pl

    _, fit_peer, quality = _peer(case)
    return lambda: fit_peer(pl.read_database("SELECT * FROM train", connection)), quality


def on_spark(case, ours):
    from pyspark.ml import Pipeline, classification, feature
    from pyspark.sql import SparkSession
    from servers import LOOPBACK

    settings = LOOPBACK | {"spark.driver.memory": "6g", "spark.sql.shuffle.partitions": "2"}
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    path = case.table.path()
    if ours:
        return lambda: _fit(case, db=spark), _judge(case)

    def work():
        rows = spark.read.parquet(path)
        numbers, texts = ([name for name in rows.columns if name[0] == letter] for letter in "xc")
        filled, codes = [f"{name}_filled" for name in numbers], [f"{name}_code" for name in texts]
        models = {
            "nb": lambda: classification.NaiveBayes(modelType="gaussian"),
            "tree": lambda: classification.DecisionTreeClassifier(maxDepth=case.settings["max_depth"], maxBins=64),
        }
        stages = [
            feature.StringIndexer(inputCols=[*texts, "y"], outputCols=[*codes, "label"]),
            feature.Imputer(inputCols=numbers, outputCols=filled),
            feature.VectorAssembler(inputCols=filled + codes, outputCol="features"),
            models[case.algo](),
        ]
        return Pipeline(stages=stages).fit(rows)

    def quality(model):
        return (
            model.transform(spark.read.parquet(case.table.path("test")))
            .selectExpr("avg(int(label = prediction))")
            .first()[0]
        )

    return work, quality
