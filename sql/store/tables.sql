{# The tables and views of the current database. Returns: schema, name. #}
SELECT table_schema, table_name
FROM information_schema.tables
WHERE table_catalog = current_database() AND table_schema NOT IN ('pg_catalog', 'information_schema')
