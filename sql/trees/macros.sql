{# Macros that the trees' templates share. #}

{% macro columns(layout) %}{% for at in range(layout.width) %}, v{{ at }}{% endfor %}{% endmacro %}

{# The value in a prepared row that a Scan reads, from a row that has looked up the Scan's lists or else has its node. #}
{% macro value_of(layout, scan, is_looked_up=true) %}
{%- macro part(kind, value) %}
    {%- set listed = scan.lists.get(scan.name ~ kind) %}
    {%- if not listed %}{{ value }}{% elif is_looked_up %}{{ (scan.name ~ kind) | safe }}{% else %}{{ pick(listed[0], "node" | safe, listed[1]) }}{% endif %}
{%- endmacro %}
{%- set column %}{% if scan.name ~ "column" in scan.lists %}{{ element(array(aliases("v", layout.width)), part("column", 0)) }}{% else %}v{{ scan.column }}{% endif %}{% endset %}
{%- if layout.packed %}({{ shift_right(column, part("offset", scan.offset)) }} & {{ part("mask", scan.mask) }})
{%- else %}{{ element(column, part("offset", scan.offset)) }}{% endif %}
{%- endmacro %}

{# A node's branch for the value v: 0 if it is missing, then a category's number, or 1 and 2 around the threshold. #}
{% macro branch(v, threshold, no_threshold) -%}
CASE WHEN {{ v }} IS NULL THEN 0 WHEN {{ threshold }} = {{ no_threshold }} THEN {{ to_int(v) }} ELSE 1 + {{ to_int("%s > %s" | safe % (v, threshold)) }} END
{%- endmacro %}

{# The weight of a group of rows, and its impurity times that weight, from its statistics: a weight for each class. #}
{% macro weight_of(statistics, criterion) %}{{ statistics[0] if criterion == "squared_error" else sum_of(statistics) }}{% endmacro %}
{% macro disorder(statistics, weight, criterion) %}
{%- if criterion == "gini" %}({{ weight }} - {% call(s) sum_of(statistics) %}{{ s }} * {{ s }}{% endcall %} / {{ weight }})
{%- else %}({{ xlogx(weight) }} - {% call(s) sum_of(statistics) %}{{ xlogx(s) }}{% endcall %})
{%- endif %}
{%- endmacro %}

{# A row's draw for one of at most `most` trees. #}
{% macro tree_draw(tree, salts, most) %}{{ draw("(id %% 2147483647 * %d + %s)" | safe % (most, tree), salts) }}{% endmacro %}
