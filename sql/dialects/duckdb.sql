{# DuckDB settles a comparison from Parquet statistics, which may hide NaN. So the cheaper `within` is safe only in
   sqlclf's own sessions, which set parquet_can_have_nan. #}
{% macro finite(x, bound=none) -%}
CASE WHEN isfinite({{ x }}
{%- if bound and bound >= 1 %} * {{ 1.7976931348623157e308 / bound }}
{%- elif bound %} / {{ bound }} * {{ 1.7976931348623157e308 }}{% endif %}) THEN {{ x }} END
{%- endmacro %}

{# A long list is read once as a subquery; as a constant it would be copied for every batch of rows. #}
{% macro constants(numbers, type) %}
{%- set list %}CAST({{ "[%s]" % array_text(numbers) }} AS {{ type_name(type) }}[]){% endset %}
{%- if numbers | length > 250 %}SELECT {% endif %}{{ list }}
{%- endmacro %}

{# A cast to ENUM is a hash look-up that, unlike a join, keeps the rows in order. #}
{% macro text_code(x, values) %}CAST(enum_code(TRY_CAST({{ x }} AS ENUM({{ values }}))) AS INTEGER){% endmacro %}

{% macro seconds(time) %}epoch({{ time }}){% endmacro %}
{% macro matches(x, pattern) %}regexp_matches({{ x }}, {{ pattern }}){% endmacro %}
{% macro text_hash(x) %}CAST('0x' || substr(md5({{ x }}), 1, 15) AS BIGINT){% endmacro %}
{% macro small(x, most) %}CAST({{ x }} AS {% if most <= 65536 %}USMALLINT{% else %}BIGINT{% endif %}){% endmacro %}
{% macro quotient(a, b) %}({{ a }} // ({{ b }})){% endmacro %}
{% macro parquet_file(path) %}read_parquet({{ path }}, hive_partitioning = false){% endmacro %}
