"""Each engine through its own client, so that tests can set tables up and check results without sqlclf."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class DuckDBWarehouse:
    dialect = "duckdb"

    def __init__(self, path):
        self.db = str(path)

    def load(self, name, table):
        with duckdb.connect(self.db) as connection:
            connection.register("given", table)
            connection.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")

    def run(self, script):
        with duckdb.connect(self.db) as connection:
            result = connection.execute(script)
            return [dict(zip([column[0] for column in result.description], row)) for row in result.fetchall()]

    def objects(self):
        return {row["table_name"] for row in self.run("SELECT table_name FROM information_schema.tables")}


class PostgresWarehouse:
    dialect = "postgres"

    def __init__(self, url):
        self.db = url

    def connect(self, **options):
        import psycopg

        return psycopg.connect(self.db, **options)

    def load(self, name, table):
        types = {"int64": "bigint", "int32": "int", "double": "float8", "float": "real", "bool": "boolean"}
        types |= {"date32[day]": "date", "timestamp[us]": "timestamp", "timestamp[us, tz=UTC]": "timestamptz"}
        columns = ", ".join(f"{quoted(field.name)} {types.get(str(field.type), 'text')}" for field in table.schema)
        with self.connect() as connection:
            connection.execute(f"DROP TABLE IF EXISTS {name} CASCADE; CREATE TABLE {name} ({columns})".encode())
            with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                for row in zip(*(column.to_pylist() for column in table.columns)):
                    copy.write_row(row)

    def run(self, script):
        from psycopg.rows import dict_row

        with self.connect(row_factory=dict_row, options="-c jit=off") as connection:
            cursor = connection.execute(script.encode())
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

    def objects(self):
        query = "SELECT relname FROM pg_class WHERE relkind IN ('r', 'v') AND relowner = 'analyst'::regrole"
        return {row["relname"] for row in self.run(query)}


class SparkWarehouse:
    dialect = "spark"

    def __init__(self, url, folder):
        from pyspark.sql import SparkSession

        self.db, self.folder = url, folder
        self.session = SparkSession.builder.remote(url).create()

    def load(self, name, table: pa.Table):
        pq.write_table(table, self.folder / f"{name}.parquet")
        self.session.read.parquet(str(self.folder / f"{name}.parquet")).write.saveAsTable(name, mode="overwrite")

    def run(self, script):
        self.session.catalog.clearCache()
        for table in self.session.catalog.listTables():
            self.session.catalog.refreshTable(table.name)  # another session may have written it
        for statement in script.rstrip("; \n").split(";\n"):
            result = self.session.sql(statement)
        return [row.asDict() for row in result.collect()]

    def objects(self):
        schemas = [row[0] for row in self.session.sql("SHOW SCHEMAS").collect()]
        return {row[1] for schema in schemas for row in self.session.sql(f"SHOW TABLES IN {schema}").collect()}
