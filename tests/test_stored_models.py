"""Stores that earlier releases wrote must keep opening, and keep giving their answers.

A release with a new format adds one with `python tests/test_stored_models.py`. Those already here never change.
"""

import gzip
import json
import shutil
import tempfile
from pathlib import Path

import duckdb
import pytest
from helpers import ALGOS, PENGUINS, QUICK, same_scores

import sqlclf
from sqlclf.store.format import FORMAT

STORES = Path(__file__).parent / "stores"
ROWS = f"""SELECT row_number() OVER () AS key, *, island || ' ' || sex AS note,
        DATE '2007-01-01' + body_mass_g::int AS seen
    FROM read_csv('{PENGUINS}', nullstr = 'NA')"""
NEW_ROWS = f"FROM ({ROWS}) WHERE key % 24 = 4"
MODELS = {algo: {"algo": algo, "target": "species", **QUICK.get(algo, {})} for algo in ALGOS} | {
    "regression": {"target": "body_mass_g", "regress": True, "max_depth": 3},
    "bins_and_costs": {"algo": "nb", "target": "species", "numeric_model": "bins", "cost": {("Adelie", "Gentoo"): 9}},
    "words_and_threshold": {"algo": "logistic", "target": "sex", "text": "note", "threshold": 0.3},
}


@pytest.mark.parametrize("packed", sorted(STORES.glob("*.duckdb.gz")), ids=lambda path: path.name)
def test_an_old_store_gives_its_old_answers(packed):
    Path("old.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    for name, expected in json.loads((STORES / packed.name.replace(".duckdb.gz", ".json")).read_text()).items():
        model = sqlclf.load(name, store="old.duckdb")
        same_scores(expected, model.predict(query=NEW_ROWS).to_arrow().to_pylist())
        assert name in repr(model.show())
        with duckdb.connect("old.duckdb") as connection:
            connection.execute(f"CREATE TEMP VIEW new_rows AS {NEW_ROWS}")
            same_scores(
                expected, connection.sql(f"FROM sqlclf.predict_{name}('new_rows')").to_arrow_table().to_pylist()
            )


def test_the_current_format_has_a_store_with_every_algorithm():
    assert json.loads((STORES / f"format_{FORMAT}.json").read_text()).keys() >= set(ALGOS)


if __name__ == "__main__":
    store, answers = Path(tempfile.mkdtemp()) / "old.duckdb", {}
    for name, options in MODELS.items():
        model = sqlclf.fit(query=ROWS, key="key", model=name, store=store, **options)
        answers[name] = model.predict(query=NEW_ROWS, keep="key").to_arrow().to_pylist()
    with (STORES / f"format_{FORMAT}.duckdb.gz").open("xb") as packed:
        packed.write(gzip.compress(store.read_bytes()))
    (STORES / f"format_{FORMAT}.json").write_text(json.dumps(answers) + "\n")
    shutil.rmtree(store.parent)
