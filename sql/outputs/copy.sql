{# Writes a query to a file (DuckDB). Takes: query, path, options. #}
COPY (
{{ query }}
) TO {{ path }} (USE_TMP_FILE false{% for option, value in options.items() %}, {{ option | safe }} {{ value }}{% endfor %})
