{# Parquet or JSON files with their columns matched by name (DuckDB).
   Takes: format, paths, partitions (for each Hive key, its type and its value for each file), files (as the reader names them). #}
{% set reader -%}
read_{{ format | safe }}([{{ paths }}], hive_partitioning = false
{%- if paths | length > 1 %}, union_by_name = true{% endif %}
{%- if format == "json" %}, sample_size = -1, maximum_sample_files = -1, dateformat = 'iso', timestampformat = 'iso', map_inference_threshold = -1{% endif %}
{%- if partitions %}, filename = 'sqlclf_file'{% endif %})
{%- endset %}
{% if partitions %}
(SELECT * EXCLUDE (sqlclf_file)
{% for key, (type, values) in partitions.items() %}
    , {{ cast(element(array(values), code(name("sqlclf_file"), files)), type) }} AS {{ name(key) }}
{% endfor %}
FROM {{ reader }})
{% else %}
{{ reader }}
{% endif %}
