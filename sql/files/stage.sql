{# Writes scratch rows for speed rather than size (DuckDB). Takes: query, path. #}
COPY (
{{ query }}
) TO {{ path }} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 2000, WRITE_BLOOM_FILTER false)
