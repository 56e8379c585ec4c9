{% macro type_name(type) %}{{ {"DOUBLE": "DOUBLE PRECISION", "TINYINT": "SMALLINT"}.get(type, type) | safe }}{% endmacro %}

{% macro constants(numbers, type) %}CAST({{ "{%s}" % array_text(numbers) }} AS {{ type_name(type) }}[]){% endmacro %}

{# jsonb finds a key by binary search, which pays from a few dozen values up. #}
{% macro text_code(x, values) %}
{%- if values | length <= 30 %}CASE {{ x }}{% for value in values %} WHEN {{ value }} THEN {{ loop.index0 }}{% endfor %} END
{%- else %}CAST(CAST({{ positions_as_json(values) }} AS jsonb) ->> {{ x }} AS INTEGER)
{%- endif %}
{% endmacro %}

{% macro seconds(time) %}CASE WHEN isfinite({{ time }}) THEN CAST(extract(EPOCH FROM {{ time }}) AS DOUBLE PRECISION) END{% endmacro %}
{% macro matches(x, pattern) %}({{ x }} ~ {{ pattern }}){% endmacro %}
{% macro text_hash(x) %}CAST(CAST('x' || substr(md5({{ x }}), 1, 15) AS bit(60)) AS BIGINT){% endmacro %}
{% macro where_greatest(x, by) %}(max(ARRAY[{{ by }}, {{ x }}]))[2]{% endmacro %}
{% macro unpack(row) %}({{ row }}).*{% endmacro %}
{% macro fence() %}OFFSET 0{% endmacro %}

{% macro export_advice() %}-- Run SET jit = off first: compiling this query can take far longer than running it.{% endmacro %}
{% macro dbt_config() %}{% raw %}{{ config(pre_hook="SET LOCAL jit = off") }}{% endraw %}{% endmacro %}

{% macro each_match(text, pattern) %}(regexp_matches({{ text }}, {{ pattern }}, 'g'))[1]{% endmacro %}
{# The database's own locale may know ASCII only. #}
{% macro lower_case(text) %}replace(lower({{ text }} COLLATE "und-x-icu") COLLATE "default", 'ς', 'σ'){% endmacro %}
