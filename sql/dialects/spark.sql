{% macro type_name(type) %}{{ {"TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ"}.get(type, type) | safe }}{% endmacro %}

{% macro array(values) %}array({{ values }}){% endmacro %}
{% macro element(values, position) %}get({{ values }}, {{ position }}){% endmacro %}
{% macro constants(numbers, type) %}from_json({{ "[%s]" % array_text(numbers) }}, {{ "array<%s>" % type }}){% endmacro %}

{% macro number_code(x, values) %}CAST(nullif(array_position({{ array(values) }}, {{ x }}), 0) - 1 AS INTEGER){% endmacro %}
{% macro text_code(x, values) %}{{ number_code(x, values) }}{% endmacro %}

{% macro unpivot() -%}
{% if kwargs | length == 1 %}{% for column, values in kwargs.items() %}explode(array({{ values }})) AS {{ column | safe }}{% endfor %}
{%- else %}inline(array(
{%- for row in zip(*kwargs.values()) %}struct(
    {%- for column in kwargs %}{{ row[loop.index0] }} AS {{ column | safe }}{% if not loop.last %}, {% endif %}{% endfor -%}
){% if not loop.last %}, {% endif %}{% endfor %})){% endif %}
{%- endmacro %}

{# TIMESTAMP is an instant. DATE and TIMESTAMP_NTZ are read as UTC, whatever the session's zone. #}
{% macro seconds(time) -%}
(CASE WHEN typeof({{ time }}) = 'timestamp' THEN unix_micros(CAST({{ time }} AS TIMESTAMP))
    ELSE timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', CAST({{ time }} AS TIMESTAMP_NTZ)) END / 1e6)
{%- endmacro %}

{% macro matches(x, pattern) %}({{ x }} RLIKE {{ pattern }}){% endmacro %}
{% macro text_hash(x) %}CAST(conv(substr(md5({{ x }}), 1, 15), 16, 10) AS BIGINT){% endmacro %}
{# row_number() would move every row to one executor. #}
{% macro row_id() %}monotonically_increasing_id(){% endmacro %}
{% macro pack(row) %}struct({{ row }}.*){% endmacro %}
{% macro instant(text) %}CAST({{ text }} AS TIMESTAMP){% endmacro %}

{% macro shift_right(x, bits) %}shiftright({{ x }}, {{ bits }}){% endmacro %}

{# Spark computes a step again at each use, and may number its rows otherwise then. So a row's key is its features. #}
{% macro keyed(features, relation="features" | safe) -%}
keyed AS (
    SELECT md5(to_json(struct(0{% for f in features %}, {{ f.alias }}{% endfor %}))) AS row_key, * FROM {{ relation }}
), distinct_rows AS (
    SELECT DISTINCT row_key{% for f in features %}, {{ f.alias }}{% endfor %} FROM keyed
)
{%- endmacro %}
{% macro rejoin() -%}
FROM (SELECT {{ row_id() }} AS row_place, * FROM keyed) AS keyed LEFT JOIN results ON results.row_key = keyed.row_key
ORDER BY row_place
{%- endmacro %}

{% macro each_match(text, pattern) %}explode(regexp_extract_all({{ text }}, {{ pattern }}, 0)){% endmacro %}
{% macro each_element(values, positions, position, value) -%}
inline(transform({{ array(positions) }}, place -> named_struct({{ position }}, place, {{ value }}, {{ values }}[place])))
{%- endmacro %}
{% macro each_piece(text) %}explode(split({{ text }}, ' ')){% endmacro %}
{% macro listing(words) %}(SELECT posexplode(split({{ words }}, ' ')) AS (code, word)){% endmacro %}
{% macro numbers(count, column) %}(SELECT CAST(id AS INTEGER) AS {{ column | safe }} FROM range(0, {{ count }}, 1, 1)){% endmacro %}
{% macro storage() %}USING parquet{% endmacro %}

{# Through a generator: Spark would otherwise push a filter on them down every step, doubling its size at each. #}
{% macro results(columns) -%}
inline(array(named_struct({% for column, value in columns.items() %}{{ column }}, {{ value }}{% if not loop.last %}, {% endif %}{% endfor %})))
{%- endmacro %}
{% macro quotient(a, b) %}({{ a }} DIV ({{ b }})){% endmacro %}
