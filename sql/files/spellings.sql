{# Macros that read text as a number or a time (DuckDB). Each gives NULL for text that is not in its style. #}

{% macro stripped(x) %}trim({{ x }}, {{ " \t\r\n\u00a0" }}){% endmacro %}

{# Without its currency sign; (5) and a typographic minus as -5; 5% as 5e-2. #}
{% macro bare(x) -%}
regexp_replace(regexp_replace(regexp_replace(replace({{ x }}, '−', '-'),
    '[ \x{a0}]?[$€£¥₹][ \x{a0}]?', ''), '^\((.*)\)$', '-\1'), '[ \x{a0}]?%$', 'e-2')
{%- endmacro %}

{% macro marked_number(x, decimal, thousands) -%}
{% set marks = "[%s '’\\x{a0}\\x{202f}]" % thousands %}
{% set pattern = "[+-]?((\\d+|[1-9]\\d{0,2}(%s\\d{2,3})*%s\\d{3})([%s]\\d*)?|[%s]\\d+)([eE][+-]?\\d+)?" % (marks, marks, decimal, decimal) %}
CASE WHEN regexp_full_match({{ bare(x) }}, {{ pattern }})
    THEN TRY_CAST(replace(regexp_replace({{ bare(x) }}, {{ marks }}, '', 'g'), ',', '.') AS DOUBLE) END
{%- endmacro %}

{% macro dated(x, pattern, days) -%}
CASE WHEN regexp_matches({{ x }}, {{ pattern }}) THEN try_strptime(regexp_replace({{ x }}, '[-/., ]+', ' ', 'g'), [
{%- for day in days %}{% for time in ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"] %}{{ day + time }}, {% endfor %}{% endfor -%}
]) END
{%- endmacro %}

{% macro parse(x, style) -%}
{% set digits_date = "^(\\d\\d?[-/]\\d\\d?[-/]\\d\\d|\\d\\d\\.\\d\\d\\.\\d\\d|\\d\\d?[-/.] ?\\d\\d?[-/.] ?\\d{4})($|,? )" %}
{% if style == "integer" %}TRY_CAST({{ x }} AS BIGINT)
{%- elif style == "plain" %}TRY_CAST({{ x }} AS DOUBLE)
{%- elif style == "point" %}{{ marked_number(x, ".", ",") }}
{%- elif style == "comma" %}{{ marked_number(x, ",", ".") }}
{%- elif style == "dmy" %}{{ dated(x, digits_date, ["%d %m %y", "%d %m %Y"]) }}
{%- elif style == "mdy" %}{{ dated(x, digits_date, ["%m %d %y", "%m %d %Y"]) }}
{%- elif style == "named" %}{{ dated(x, "^(\\d\\d?[-/. ]+[A-Za-z]{3}|[A-Za-z]{3,9}[-/. ]+\\d)", ["%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]) }}
{%- elif style == "iso" -%}
CASE WHEN NOT regexp_matches({{ x }}, '^\d{4}[-/.]\d\d?[-/.]\d') THEN NULL
    WHEN regexp_matches({{ x }}, ':\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?$') THEN make_timestamp(epoch_us(TRY_CAST({{ x }} AS TIMESTAMPTZ)))
    ELSE TRY_CAST(replace(left({{ x }}, 10), '.', '-') || substr({{ x }}, 11) AS TIMESTAMP) END
{%- endif %}
{%- endmacro %}
