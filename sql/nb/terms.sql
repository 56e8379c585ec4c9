{# Macros for the logarithm of one feature's factor. A missing or unseen value gives NULL. #}

{% macro log_factor(term, class) %}
{%- if term.feature.kind == "text" %}t{{ term.feature.id }}_{{ class.id }}
{%- elif term.logs is defined %}{{ pick(term.logs, alias("c", term.feature.id)) }}
{%- else %}{% set d = shifted(term.feature.alias, term.shift) -%}
({{ term.a }} * {{ d }} + {{ term.b }}) * {{ d }} + {{ term.c }}
{%- endif %}
{%- endmacro %}

{# The features with each category's code, or each number's bin, beside them. #}
{% macro coded(categories, edges, densities=none) %}
    SELECT *
    {% for id, values in categories.items() %}
        , {{ code(alias("f", id), values) }} AS c{{ id }}
    {% endfor %}
    {% for id, cuts in edges.items() %}
        , {{ bin_of(alias("f", id), cuts) }} AS c{{ id }}
    {% endfor %}
    FROM {% if densities %}(
{{ densities }}
    {{ fence() }}) AS densities{% else %}features{% endif %}

    {{ fence() }}
{% endmacro %}
