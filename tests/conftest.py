import json
import os

import pytest
import servers
import warehouses
from helpers import WEATHER
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from sqlclf.cli import app

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("SQLCLF_DB", "SQLCLF_STORE", "SQLCLF_SCHEMA"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cli():
    """Runs a command in this process and checks its exit code. With --json, the result has `data`."""

    def invoke(*arguments, code=0, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        if "--json" in arguments and not code:
            result.data = json.loads(result.stdout)
        return result

    return invoke


@pytest.fixture
def weather(tmp_path):
    (tmp_path / "weather.csv").write_text(WEATHER)
    return tmp_path / "weather.csv"


@pytest.fixture(scope="session")
def postgres_server():
    server = servers.Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def postgres(postgres_server):
    return warehouses.PostgresWarehouse(postgres_server.url())


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    # Compiling every tiny query would take most of the time; one test on a cluster leaves it on.
    server = servers.Spark(folder, **{"spark.sql.codegen.wholeStage": "false", "spark.sql.adaptive.enabled": "false"})
    warehouse = warehouses.SparkWarehouse(server.url, folder)
    yield warehouse
    warehouse.session.stop()
    server.close()


@pytest.fixture(scope="session")
def duckdb_file(tmp_path_factory):
    return warehouses.DuckDBWarehouse(tmp_path_factory.mktemp("duckdb") / "shop.duckdb")


@pytest.fixture(scope="session", params=["duckdb_file", "postgres", "spark"], ids=["duckdb", "postgres", "spark"])
def warehouse(request):
    return request.getfixturevalue(request.param)


def pytest_configure():
    os.environ.setdefault("DO_NOT_TRACK", "1")  # dbt
