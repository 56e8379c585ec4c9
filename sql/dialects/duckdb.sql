{# DuckDB settles a comparison from Parquet statistics, which may hide NaN. So the cheaper `within` is safe only in
   sqlclf's own sessions, which set parquet_can_have_nan. #}
{% macro finite(x, bound=none) -%}
CASE WHEN isfinite({{ x }}
{%- if bound and bound >= 1 %} * {{ 1.7976931348623157e308 / bound }}
{%- elif bound %} / {{ bound }} * {{ 1.7976931348623157e308 }}{% endif %}) THEN {{ x }} END
{%- endmacro %}

{# A long list is read once as a subquery; as a constant it would be copied for every batch of rows. #}
{% macro constants(numbers, type) %}
{%- if numbers | length > 250 %}SELECT {% endif %}{{ list_of(numbers, type) }}
{%- endmacro %}
{% macro list_of(numbers, type) %}CAST({{ "[%s]" % array_text(numbers) }} AS {{ type_name(type) }}[]){% endmacro %}

{# A join on dense whole numbers needs no hashing, and finds all its columns at once. #}
{% macro looked_up(rows, key, lists, further=none) %}
{%- set count = lists.values() | map("first") | map("length") | max %}
{%- if count > 1 %}
{%- set entries %}(
    SELECT CAST(unnest(range({{ count }})) AS INTEGER) AS entry
    {% for column, (values, type) in lists.items() %}
        , {% if values | length > 1 %}unnest({{ list_of(values, type) }}){% else %}{{ cast(values[0], type) }}{% endif %} AS {{ column | safe }}
    {% endfor %}
){% endset -%}
(
    SELECT * EXCLUDE (entry)
    FROM {{ rows }} AS keyed JOIN {{ picked(entries, *further) if further else entries }} AS entries ON entry = {{ key }}
)
{%- else %}{% set found = picked(rows, key, lists) %}{{ picked(found, *further) if further else found }}
{%- endif %}
{%- endmacro %}

{# Beyond 32 columns, a product of lists is planned and run far faster than its terms. #}
{% macro dot(prefix, coefficients, width) %}
{%- if width <= 32 %}{{ products(prefix, coefficients) }}
{%- else %}CASE WHEN dot_filled >= {{ coefficients | length }}
    THEN list_inner_product(dot_list, {{ list_of(coefficients + [0] * (width - coefficients | length), "DOUBLE") }}) END
{%- endif %}
{%- endmacro %}
{% macro dot_inputs(prefix, width) %}
{%- if width > 32 %}, list_transform({{ array(aliases(prefix, width)) }}, lambda x: coalesce(x, 0)) AS dot_list
    , coalesce(list_position({{ array(aliases(prefix, width)) }}, NULL) - 1, {{ width }}) AS dot_filled
{%- endif %}
{%- endmacro %}

{# A long IN (…) would become a join over all the rows, even inside a CASE. IN […] does not. #}
{% macro among(x, values) %}{{ x }} IN {% if values | length > 4 %}[{{ values }}]{% else %}({{ values }}){% endif %}{% endmacro %}

{# A cast to ENUM is a hash look-up that, unlike a join, keeps the rows in order. #}
{% macro text_code(x, values) %}CAST(enum_code(TRY_CAST({{ x }} AS ENUM({{ values }}))) AS INTEGER){% endmacro %}

{% macro spelled(x) %}{{ to_text(x) }} COLLATE "C"{% endmacro %}
{% macro seconds(time) %}epoch({{ time }}){% endmacro %}
{% macro matches(x, pattern) %}regexp_matches({{ x }}, {{ pattern }}){% endmacro %}
{% macro text_hash(x) %}CAST('0x' || substr(md5({{ x }}), 1, 15) AS BIGINT){% endmacro %}
{% macro small(x, most) %}CAST({{ x }} AS {% if most <= 65536 %}USMALLINT{% else %}BIGINT{% endif %}){% endmacro %}
{% macro quotient(a, b) %}({{ a }} // ({{ b }})){% endmacro %}
{% macro parquet_file(path) %}read_parquet({{ path }}, hive_partitioning = false){% endmacro %}
