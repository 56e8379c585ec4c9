"""The examples and the commands in the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import servers
from helpers import LABELS, PENGUINS, ROOT, awkward

import sqlclf
from sqlclf.algorithms import REGISTRY

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def with_examples(monkeypatch):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("*.duckdb", "target", "logs"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def shell(script, **variables):
    done = subprocess.run(
        ["bash", "-euc", script], env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_commands_and_code_run_and_its_links_lead_somewhere(page, request):
    """Each page runs in a folder of its own, top to bottom. Lines that install or need a cluster are left out."""
    lines = [line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")]
    script = "\n".join(line for line in lines if not re.search(r"pip install|pytest|sc://|benchmarks/", line))
    variables = {}
    if "$WAREHOUSE" in script:
        postgres = request.getfixturevalue("postgres")
        postgres.load("penguins", duckdb.sql(f"FROM read_csv('{PENGUINS}', nullstr = 'NA')").to_arrow_table())
        variables = {"WAREHOUSE": postgres.db, "SQLCLF_SCHEMA": page.stem}
    shell(script, **variables)
    exec("\n".join(blocks(page, "python")), {})
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("algo", REGISTRY)
def test_every_setting_is_in_the_manual(algo):
    manual = "".join(page.read_text() for page in PAGES)
    settings = sqlclf.algos(algo).to_dict()["algos"][0]["settings"]
    assert [setting["name"] for setting in settings if f"`{setting['name']}`" not in manual] == []


@pytest.mark.parametrize("engine", ["duckdb_file", "postgres"])
def test_the_nightly_job(engine, request):
    warehouse = request.getfixturevalue(engine)
    penguins = duckdb.sql(f"FROM read_csv('{PENGUINS}', nullstr = 'NA')").to_arrow_table()
    warehouse.load("penguins", penguins)
    warehouse.load("arrivals", penguins.drop_columns("species")[:10])
    place = {"SQLCLF_DB": warehouse.db, "SQLCLF_SCHEMA": "nightly"}
    shell("examples/nightly.sh", **place)
    assert "the current version stays" in shell("examples/nightly.sh", LEAST_ACCURACY="1.1", **place).stderr
    assert [row["model"] for row in warehouse.run("SELECT model FROM scored_arrivals")] == ["species@1"] * 10


def test_the_sql_script():
    sqlclf.fit(PENGUINS, target="species", model="species")
    with duckdb.connect() as connection:
        found = connection.execute(Path("examples/score.sql").read_text()).fetchall()
    assert [(species, birds) for species, birds, _ in found] == [
        ("Adelie", pytest.approx(152, abs=4)),
        ("Chinstrap", pytest.approx(68, abs=4)),
        ("Gentoo", pytest.approx(124, abs=4)),
    ]


def test_the_rendered_fit_is_current():
    assert shell("python examples/tiny_fit.py").stdout == Path("examples/tiny_fit.sql").read_text()


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_dbt_project(engine, request):
    import warehouses

    servers.require(shutil.which("dbt"), "dbt (dbt-duckdb and dbt-postgres)")
    if engine == "postgres":
        warehouse, schema = request.getfixturevalue("postgres"), "dbt_penguins"
        variables = {"PGHOST": str(request.getfixturevalue("postgres_server").folder)}
    else:
        warehouse, schema, variables = warehouses.DuckDBWarehouse("examples/dbt/warehouse.duckdb"), "main", {}
    # A second model, over a source, whose labels would be Jinja if they were not escaped.
    warehouse.load("raw_rows", awkward())
    model = sqlclf.fit(awkward(), target="select", algo="nb")
    Path("examples/dbt/models/awkward.sql").write_text(model.to_sql("raw.raw_rows", engine, dbt=True))
    source = {"name": "raw", "schema": "public" if engine == "postgres" else "main", "tables": [{"name": "raw_rows"}]}
    Path("examples/dbt/models/sources.yml").write_text(f"sources: [{source}]")

    shell(f"examples/dbt/build.sh {engine}", **variables)
    birds = pa.Table.from_pylist(warehouse.run(f"SELECT * FROM {schema}.birds_by_species ORDER BY species"))
    assert birds.to_pydict() == {"species": ["Adelie", "Chinstrap", "Gentoo"], "birds": [1, 1, 1]}
    assert {row["prediction"] for row in warehouse.run(f"SELECT prediction FROM {schema}.awkward")} == set(LABELS)
