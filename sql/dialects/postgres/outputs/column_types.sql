{# Takes: table, names. Returns: name, type as DDL spells it. #}
SELECT CAST(attname AS TEXT), format_type(atttypid, atttypmod)
FROM pg_attribute
WHERE attrelid = CAST({{ table }} AS regclass) AND attname = ANY(CAST(ARRAY[{{ names }}] AS name[]))
ORDER BY attnum
