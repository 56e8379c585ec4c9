{# Macros that send rows down trees, below the levels that a CASE took them: see `Walk` in algorithms/trees/scoring.py. #}
{% from "trees/macros.sql" import branch %}

{# A relation: the rows with c<feature>, each category's code, and v, the array of values that the steps test. #}
{% macro coded(walk, categories, rows) %}
{% set items = [] %}
{% for f in walk.features %}{% set _ = items.append(to_double("c%d + 1" | safe % f.id) if f.kind == "categorical" else f.alias) %}{% endfor %}
(
    SELECT *, {{ array(items or [0.0]) }} AS v
    FROM (
        SELECT *{% for f in walk.features if f.kind == "categorical" %}, {{ code(f.alias, categories[f.id]) }} AS c{{ f.id }}{% endfor %}

        FROM {{ rows }} AS examples
        {{ fence() }}
    ) AS coded
    {{ fence() }}
) AS coded
{%- endmacro %}

{# A relation: a row for each row and tree, with the carried columns, v, tree and edge. A tree takes a batch of rows at
   a time, so its nodes stay in the processor's cache. #}
{% macro planted(walk, categories, rows, carry) %}(
    SELECT {{ carry }}, v, tree, {{ element("edges" | safe, "tree" | safe) }} AS edge
    FROM (SELECT {{ carry }}, v, {{ array(walk.crowns) }} AS edges FROM {{ coded(walk, categories, rows) }} {{ fence() }}) AS crowned
    CROSS JOIN {{ numbers(walk.crowns | length, "tree") }} AS trees
) AS planted
{%- endmacro %}

{# Steps of a WITH clause, one a level, from `level0` (the carried columns, v, and edge: what a crown gave) to `reached`
   (the carried columns, outcome). A row keeps the node below 0 at which it arrived. #}
{% macro descend(walk, carry, in_order=false) %}
{% set edge = "edge" | safe %}
{% for step in walk.steps %}
{% set rows, nodes = alias("level", loop.index0), {"node": (step.nodes, "INTEGER")} %}
{% set tests = "greatest(node, 0)" | safe, {"feature": (step.features, "INTEGER"), "threshold": (step.thresholds, "DOUBLE"), "start": (step.starts, "INTEGER")} %}
, level{{ loop.index }} AS (
    SELECT {{ carry }}, v, arrival, start + {{ branch("x" | safe, "threshold" | safe, walk.no_threshold) }} AS edge
    FROM (
        SELECT {{ carry }}, v, threshold, start, {{ element("v" | safe, "feature" | safe) }} AS x
            , {% if loop.first %}node{% else %}least(arrival, node){% endif %} AS arrival
        FROM {{ picked(picked(rows, edge, nodes), *tests) if in_order else looked_up(rows, edge, nodes, tests) }} AS tested
        {{ fence() }}
    ) AS valued
    {{ fence() }}
)
{%- endfor %}
, reached AS (
{% set rows, nodes = alias("level", walk.steps | length), {"node": (walk.outcomes, "INTEGER")} %}
{% if walk.outcomes %}
    SELECT {{ carry }}, -1 - {% if walk.steps %}least(arrival, node){% else %}node{% endif %} AS outcome
    FROM {{ (picked if in_order else looked_up)(rows, edge, nodes) }} AS arrived
    {{ fence() }}
{% else %}
    SELECT {{ carry }}, edge AS outcome FROM {{ rows }}
{% endif %}
)
{% endmacro %}

{# A relation: the rows of `reached` with what their outcomes predict, as p<class> or p0. #}
{% macro answered(outcomes) %}
{%- set lists = {} %}
{%- for shares in outcomes.columns %}{% set _ = lists.update({"p%d" % loop.index0: (shares, "DOUBLE")}) %}{% endfor %}
{{- looked_up("reached" | safe, "outcome" | safe, lists) }} AS answered
{%- endmacro %}
