{# Rows too many for a macro to hold, read from the store that its caller names (DuckDB). Another store may have a table
   of the same name, so the model's mark is checked. Takes: table, facts (the names of its tables), mark. #}
(SELECT * FROM query_table('"' || sqlclf_store || '".' || {{ table }})
WHERE (
    SELECT CASE WHEN count(*) = 1 THEN TRUE ELSE error('sqlclf: Name the alias of this model''s store, as in sqlclf_store := ''models''.') END
    FROM query_table('"' || sqlclf_store || '".' || {{ facts }}) WHERE name = 'mark' AND contains(value, {{ mark }})
))
