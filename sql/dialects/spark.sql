{% macro type_name(type) %}{{ {"TEXT": "STRING", "TIMESTAMP": "TIMESTAMP_NTZ"}.get(type, type) | safe }}{% endmacro %}

{% macro array(values) %}array({{ values }}){% endmacro %}
{% macro element(values, position) %}get({{ values }}, {{ position }}){% endmacro %}
{% macro constants(numbers, type) %}from_json({{ "[%s]" % array_text(numbers) }}, {{ "array<%s>" % type }}){% endmacro %}

{% macro number_code(x, values) %}CAST(nullif(array_position({{ array(values) }}, {{ x }}), 0) - 1 AS INTEGER){% endmacro %}
{% macro text_code(x, values) %}{{ number_code(x, values) }}{% endmacro %}

{% macro unpivot() -%}
inline(array({% for row in zip(*kwargs.values()) %}struct({{ row }}){% if not loop.last %}, {% endif %}{% endfor %}))
    AS ({{ kwargs | map("safe") | join }})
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
