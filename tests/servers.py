"""Throwaway PostgreSQL and Spark servers, reachable from this machine only."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
CONNECT_SERVER = """
import ast, sys
from pyspark.sql import SparkSession
SparkSession.builder.master("local[2]").config(map=ast.literal_eval(sys.argv[1])).getOrCreate()
sys.stdin.read()
"""


def require(found, what):
    """Skips where a real component is absent; in CI, which installs them all, that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("SQLCLF_REQUIRE_ALL") else pytest.skip)(f"{what} is not installed")
    return found


def require_spark():
    require(find_spec("pyspark") and shutil.which("java"), "Spark (the spark extra, and Java 17)")


def spark_environment():
    """Without the variable by which a Connect client in this process would make a child a client too."""
    inherited = {name: value for name, value in os.environ.items() if name != "SPARK_CONNECT_MODE_ENABLED"}
    return inherited | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """Its database `shop` belongs to `analyst`, who is no superuser. `guarded` must give a password."""

    def __init__(self):
        found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
        self.programs = Path(require(next(filter(None, found), None), "PostgreSQL's server (initdb)")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        (self.folder / "data/pg_hba.conf").write_text("local all guarded scram-sha-256\nlocal all all trust\n")
        self.start()
        self.admin("CREATE ROLE analyst LOGIN", "CREATE DATABASE shop OWNER analyst", database="postgres")

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def url(self, user="analyst", database="shop"):
        return f"postgresql://{user}@/{database}?host={self.folder}"

    def admin(self, *statements, database="shop"):
        import psycopg

        with psycopg.connect(self.url("postgres", database), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses='' -c fsync=off -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Spark:
    def __init__(self, folder, **more):
        require_spark()
        port = free_port()
        settings = LOOPBACK | {
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(port),
            "spark.driver.memory": "3g",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "America/New_York",
            **more,
        }
        with (folder / "spark.log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", CONNECT_SERVER, repr(settings)],
                cwd=folder,
                env=spark_environment(),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.url = f"sc://127.0.0.1:{port}"
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            assert self.process.poll() is None, (folder / "spark.log").read_text()
            time.sleep(0.2)
        raise TimeoutError("Spark did not start")

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)
            self.process.wait()
