{# The information schema would hide the tables that this user has no right to read. Returns: schema, name. #}
SELECT CAST(nspname AS TEXT), CAST(relname AS TEXT)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'v', 'm', 'f', 'p') AND nspname !~ '^pg_|^information_schema$'
