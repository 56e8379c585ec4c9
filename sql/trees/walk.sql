{# Macro: steps of a WITH clause that send rows down large trees, one level a step, by look-ups in arrays.
   Starts from `level0` (the carried columns, v: the values, node) and ends in `reached` (the carried columns, outcome).
   A node below 0 is a row that has arrived: its outcome is -1 - node. #}
{% from "trees/macros.sql" import branch %}

{% macro values(walk, categories) %}
{%- set items = [] %}
{%- for f in walk.features %}
{%- set _ = items.append(to_double("%s + 1" | safe % code(f.alias, categories[f.id])) if f.kind == "categorical" else f.alias) %}
{%- endfor %}
{{- array(items or [0.0]) }}
{%- endmacro %}

{% macro descend(walk, carry) %}
{% set node = "greatest(node, 0)" | safe %}
{% for level in walk.levels %}
, tests{{ loop.index0 }} AS (
    SELECT {{ carry }}, v, node, {{ element("v" | safe, pick(level.features, node, "INTEGER")) }} AS x
        , {{ pick(level.thresholds, node) }} AS threshold, {{ pick(level.starts, node, "INTEGER") }} AS start
    FROM level{{ loop.index0 }}
    {{ fence() }}
), level{{ loop.index }} AS (
    SELECT {{ carry }}, v, CASE WHEN node < 0 THEN node
        ELSE {{ pick(level.children, "start + %s" | safe % branch("x" | safe, "threshold" | safe, walk.no_threshold), "INTEGER") }} END AS node
    FROM tests{{ loop.index0 }}
    {{ fence() }}
)
{%- endfor %}
, reached AS (
    SELECT {{ carry }}, -1 - node AS outcome FROM level{{ walk.levels | length }}
)
{% endmacro %}
