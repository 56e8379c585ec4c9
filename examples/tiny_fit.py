"""Prints the SQL of a tiny fit and of its scoring: python examples/tiny_fit.py > examples/tiny_fit.sql"""

import duckdb

import sqlclf

database = duckdb.connect()
database.execute("""
    CREATE TABLE customers AS
    FROM (VALUES ('basic', 2, 'yes'), ('basic', 4, 'yes'), ('basic', 8, 'no'), ('pro', 12, 'no')) t(plan, visits, churn)
""")


def show(statement: str, seconds: float) -> None:
    print(statement, end=";\n\n")


model = sqlclf.fit(table="customers", db=database, target="churn", algo="nb", show_sql=show)
show(model.to_sql("leads").rstrip(";\n"), 0)
