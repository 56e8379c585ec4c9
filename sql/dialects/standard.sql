{# Expressions that every template may use. <dialect>.sql redefines those that its engine spells otherwise. #}

{# ---- Types ---- #}

{# One of the portable types: TEXT, DOUBLE, BIGINT, DECIMAL(9,2), ... #}
{% macro type_name(type) %}{{ type | safe }}{% endmacro %}
{% macro cast(x, type) %}CAST({{ x }} AS {{ type_name(type) }}){% endmacro %}
{% macro to_double(x) %}{{ cast(x, "DOUBLE") }}{% endmacro %}
{% macro to_int(x) %}CAST({{ x }} AS INTEGER){% endmacro %}
{% macro to_text(x) %}{{ cast(x, "TEXT") }}{% endmacro %}
{# A whole number below `most`, in the narrowest type: DuckDB groups narrow keys without hashing. #}
{% macro small(x, most) %}{{ x }}{% endmacro %}

{# ---- Numbers ---- #}

{# The double x, or NULL where it is NaN, infinite or of a size above `bound`. NaN sorts above every number. #}
{% macro finite(x, bound=none) %}{{ within(x, bound) }}{% endmacro %}
{% macro within(x, bound=none) %}CASE WHEN abs({{ x }}) > {{ bound or 1.7976931348623157e308 }} THEN NULL ELSE {{ x }} END{% endmacro %}
{# A feature moved near 0, so that sums of its squares keep their digits. #}
{% macro shifted(x, shift) %}({{ x }}{% if shift.unit != 1 %} * {{ shift.unit }}{% endif %} - {{ shift.centre }}){% endmacro %}
{# exp(x) for x <= 0. PostgreSQL raises where a double underflows. #}
{% macro decay(x, floor=-600) %}CASE WHEN {{ x }} > {{ floor }} THEN exp({{ x }}) ELSE {{ 0.0 }} END{% endmacro %}
{% macro xlogx(x) %}CASE WHEN {{ x }} > {{ 1e-200 }} THEN {{ x }} * ln({{ x }}) ELSE {{ 0.0 }} END{% endmacro %}
{# A share from a sum whose order varies, without its last digits, so that equal shares tie on every engine. #}
{% macro settled(share) %}floor({{ share }} * {{ 1099511627776.0 }} + {{ 0.5 }}) / {{ 1099511627776.0 }}{% endmacro %}
{% macro quotient(a, b) %}({{ a }} / ({{ b }})){% endmacro %}
{% macro shift_right(x, bits) %}({{ x }} >> {{ bits }}){% endmacro %}

{# The first columns <prefix><n> times as many coefficients, summed; NULL if any of them is. The step before must have
   selected `dot_inputs`, with the number of all such columns as `width`. #}
{% macro dot(prefix, coefficients, width) %}{{ products(prefix, coefficients) }}{% endmacro %}
{% macro dot_inputs(prefix, width) %}{% endmacro %}
{% macro products(prefix, coefficients) %}{% call(at) sum_of(range(coefficients | length)) %}{{ coefficients[at] }} * {{ alias(prefix, at) }}{% endcall %}{% endmacro %}

{# The greatest of the columns <prefix><class>. #}
{% macro greatest_of(prefix, classes) %}
{%- if classes | length == 1 %}{{ alias(prefix, 0) }}
{%- else %}greatest({% for class in classes %}{{ alias(prefix, class.id) }}{% if not loop.last %}, {% endif %}{% endfor %})
{%- endif %}
{%- endmacro %}

{# The number of edges below x, by binary search; NULL for NULL. #}
{% macro bin_of(x, edges, first=0) %}
{%- if first == 0 and edges | length <= 1 %}CASE WHEN {{ x }} IS NULL THEN NULL{% for edge in edges %} WHEN {{ x }} > {{ edge }} THEN 1{% endfor %} ELSE 0 END
{%- elif not edges %}{{ first }}
{%- else %}{% set half = edges | length // 2 -%}
CASE WHEN {{ x }} > {{ edges[half] }} THEN {{ bin_of(x, edges[half + 1:], first + half + 1) }} ELSE {{ bin_of(x, edges[:half], first) }} END
{%- endif %}
{%- endmacro %}

{# A seeded hash of a whole number, from 0 to 2^31 - 2, that is the same on every engine. `salts` are three numbers
   below 2^28. Multiplying alone would leave patterns; the two rounds of squaring remove them. #}
{% macro draw(id, salts) %}
{%- set spread %}((({{ id }} % 2147483647 + 2147483647) * 1103515245 + {{ salts[0] }}) % 2147483647){% endset %}
{{- squared(squared(spread, salts[1]), salts[2]) }}
{%- endmacro %}
{% macro squared(x, salt) %}({{ x }} * ({{ x }} + {{ salt }}) % 2147483647){% endmacro %}

{# ---- Text ---- #}

{# A column as text that is equal only where it is spelled alike. #}
{% macro spelled(x) %}{{ to_text(x) }}{% endmacro %}
{% macro trimmed(x) %}trim(BOTH ' ' FROM {{ spelled(x) }}){% endmacro %}
{# Some engines write a final sigma where others do not. #}
{% macro lower_case(text) %}replace(lower({{ text }}), 'ς', 'σ'){% endmacro %}
{# In a select list: one row for each match of a pattern, or for each piece between spaces. #}
{% macro each_match(text, pattern) %}unnest(regexp_extract_all({{ text }}, {{ pattern }})){% endmacro %}
{% macro each_piece(text) %}unnest(string_to_array({{ text }}, ' ')){% endmacro %}
{# Words given with spaces between them, as a relation of word and code. #}
{% macro listing(words) %}(SELECT word, {{ to_int("place - 1" | safe) }} AS code FROM unnest(string_to_array({{ words }}, ' ')) WITH ORDINALITY AS listed (word, place)){% endmacro %}

{# ---- Times ---- #}

{% macro instant(text) %}CAST({{ text }} AS TIMESTAMP WITH TIME ZONE){% endmacro %}
{# Parts of a time given as seconds since 1970, in UTC. Weekdays run from Monday, 1, to Sunday, 7. #}
{% macro month(seconds) %}extract(MONTH FROM DATE '1970-01-01' + {{ to_int(days(seconds)) }}){% endmacro %}
{% macro days(seconds) %}floor({{ seconds }} / {{ 86400.0 }}){% endmacro %}
{% macro weekday(seconds) %}(({{ to_int(days(seconds)) }} % 7 + 10) % 7 + 1){% endmacro %}
{% macro hour(seconds) %}floor(({{ seconds }} - {{ days(seconds) }} * {{ 86400.0 }}) / {{ 3600.0 }}){% endmacro %}

{# ---- Look-ups ---- #}

{% macro array(values) %}ARRAY[{{ values }}]{% endmacro %}
{# The element at a position that counts from 0. A NULL position gives NULL. #}
{% macro element(values, position) %}({{ values }})[{{ position }} + 1]{% endmacro %}
{% macro pick(numbers, position, type="DOUBLE") %}{{ element(constants(numbers, type), position) }}{% endmacro %}
{% macro among(x, values) %}{{ x }} IN ({{ values }}){% endmacro %}

{# The position of x among the values, from 0; NULL if it is none of them. #}
{% macro number_code(x, values) %}(array_position({{ array(values) }}, {{ x }}) - 1){% endmacro %}
{% macro code(x, values) %}
{%- if not values %}CAST(NULL AS INTEGER)
{%- elif values[0] is string %}{{ text_code(x, values) }}
{%- else %}{{ number_code(x, values) }}
{%- endif %}
{% endmacro %}

{# A relation: the rows, with one more column for each of `lists` (a name to its numbers and their type), which holds
   the number at the position `key`. A list of one number holds for every row. #}
{% macro picked(rows, key, lists) %}(
    SELECT *
    {% for column, (values, type) in lists.items() %}
        , {{ cast(values[0], type) if values | length == 1 else pick(values, key, type) }} AS {{ column | safe }}
    {% endfor %}
    FROM {{ rows }} AS keyed
    {{ fence() }}
){% endmacro %}
{# The same, in the fastest way, which may change the order of the rows. `further` is a key among the new columns, and
   the lists that it looks up in turn. #}
{% macro looked_up(rows, key, lists, further=none) %}
{%- set found = picked(rows, key, lists) %}{{ picked(found, *further) if further else found }}
{%- endmacro %}

{# ---- Aggregates ---- #}

{# The weight of a group of rows, or of those where x is not NULL; and the weighted sum of x. #}
{% macro weight(weighted, x=none) %}
{%- if not weighted %}count({% if x %}{{ x }}{% else %}*{% endif %})
{%- elif x %}sum(CASE WHEN {{ x }} IS NOT NULL THEN w END)
{%- else %}sum(w)
{%- endif %}
{%- endmacro %}
{% macro total(weighted, x) %}sum({% if weighted %}w * {% endif %}{{ x }}){% endmacro %}
{# The number x of the row whose `by` is greatest. Neither may be NULL. #}
{% macro where_greatest(x, by) %}max_by({{ x }}, {{ by }}){% endmacro %}

{# ---- Relations ---- #}

{% macro row_id() %}(row_number() OVER () - 1){% endmacro %}
{# A whole row as one value, and its columns again. #}
{% macro pack(row) %}{{ row }}{% endmacro %}
{% macro unpack(row) %}{{ row }}.*{% endmacro %}
{# Ends a step whose columns are used several times, where the engine would compute them again at each use. #}
{% macro fence() %}{% endmacro %}
{# What follows a new table's name. #}
{% macro storage() %}{% endmacro %}

{# A relation of the whole numbers below `count`. #}
{% macro numbers(count, column) %}(SELECT {{ to_int("n" | safe) }} AS {{ column | safe }} FROM generate_series(0, {{ count - 1 }}) AS series (n)){% endmacro %}

{# In a select list: one row for each position of the lists, which are given by the column that each becomes. #}
{% macro unpivot() %}
{% for column, values in kwargs.items() %}unnest({{ array(values) }}) AS {{ column | safe }}{% if not loop.last %}, {% endif %}{% endfor %}
{% endmacro %}
{# In a select list: one row for each element of an array at a range of positions. #}
{% macro each_element(values, positions, position, value) -%}
unnest({{ array(positions) }}) AS {{ position | safe }}, unnest({{ values }}[{{ positions.start + 1 }}:{{ positions.stop }}]) AS {{ value | safe }}
{%- endmacro %}

{# ---- Scoring ---- #}

{# For a score that takes joins. `keyed` names each row of `features`; work on `distinct_rows`, group by row_key into
   `results`, and end with `rejoin`, which puts the rows back in order. #}
{% macro keyed(features, relation="features" | safe) -%}
keyed AS MATERIALIZED (
    SELECT {{ row_id() }} AS row_key, * FROM {{ relation }}
), distinct_rows AS (
    SELECT row_key{% for f in features %}, {{ f.alias }}{% endfor %} FROM keyed
)
{%- endmacro %}
{% macro rejoin() -%}
FROM keyed LEFT JOIN results ON results.row_key = keyed.row_key
ORDER BY keyed.row_key
{%- endmacro %}

{# The new columns of a scoring query, by name. #}
{% macro results(columns) %}{% for column, value in columns.items() %}{{ value }} AS {{ name(column) }}{% if not loop.last %},
    {% endif %}{% endfor %}{% endmacro %}

{# What an export says to its reader, and a dbt model to dbt. #}
{% macro export_advice() %}{% endmacro %}
{% macro dbt_config() %}{% endmacro %}
