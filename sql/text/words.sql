{# Macros that turn text into words: runs of two or more letters, marks, digits or _, in lower case.
   The characters are listed by range because the engines' own classes differ. #}

{% macro words_of(text) %}
{%- set letter = "[0-9a-z_\u00aa\u00b5\u00ba\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u037d\u0388-\u060b\u0620-\u06d3\u06d5-\u0963\u0966-\u1fff\u2c00-\u2dff\u3041-\u30fa\u30fc-\ud7a3\uf900-\ufdff]" %}
{{- each_match(lower_case(text), letter + "{2,}") }}
{%- endmacro %}

{# How often each known word occurs in each row, weighted for TF-IDF if there are `rarities`. Returns: key, code, amount. #}
{% macro amounts(rows, key, feature, words, rarities) %}
{% set counted %}
    SELECT {{ key }}, code, count(*) * {{ pick(rarities, "code" | safe) if rarities else 1.0 }} AS amount
    FROM (SELECT {{ key }}, {{ words_of(feature.alias) }} AS word FROM {{ rows }} AS texts) AS occurrences
    JOIN {{ listing(words_as_text(words)) }} AS vocabulary ON vocabulary.word = occurrences.word
    GROUP BY {{ key }}, code
{% endset %}
{% if rarities %}
    SELECT {{ key }}, code, amount / sqrt(sum(amount * amount) OVER (PARTITION BY {{ key }})) AS amount
    FROM (
{{ counted }}    ) AS counted
{% else %}
{{ counted }}
{% endif %}
{% endmacro %}
