{# Sends the rows one level down, and drops those that reach a leaf.
   Takes: work, layout, weighted, fractions, scan (each node's feature), and by node: thresholds, starts (its place in `children`);
   children (the next node of each branch, or -1); spreads (node, child, share: for rows that take every branch). #}
{% from "trees/macros.sql" import branch, columns, value_of %}
{% set node = "node" | safe %}
{% set valued %}(
    SELECT *, {{ value_of(layout, scan) }} AS v, {{ pick(thresholds, node, "INTEGER" if layout.packed else "DOUBLE") }} AS threshold
    FROM {{ work }} AS prepared
    {{ fence() }}
) AS valued{% endset %}
{% set step %}
{# For bins, the same as `branch` by arithmetic. #}
{% if layout.packed %}{{ to_int("v > 0" | safe) }} + {{ to_int("v > threshold" | safe) }}{% if thresholds | min < 0 %} + {{ to_int("threshold < 0" | safe) }} * ({{ to_int("v" | safe) }} - 1 - {{ to_int("v > 0" | safe) }}){% endif %}

{%- else %}{{ branch("v" | safe, "threshold" | safe, layout.no_threshold) }}{% endif %}
{% endset %}
SELECT child AS node, y{% if weighted %}, w{% endif %}{% if fractions %}, fraction{% endif %}{{ columns(layout) }}
FROM (
    SELECT *, {{ pick(children, "%s + %s" | safe % (pick(starts, node, "INTEGER"), step), "INTEGER") }} AS child
    FROM {{ valued }}
    {{ fence() }}
) AS routed
{% if children | min < 0 %}
WHERE child >= 0
{% endif %}
{% if spreads %}
UNION ALL
SELECT {{ to_int("child" | safe) }}, y, w * share, fraction * share{{ columns(layout) }}
FROM {{ valued }} JOIN {{ spreads }} AS spreads ON spreads.parent = valued.node
WHERE {% if layout.packed %}v = 0{% else %}v IS NULL{% endif %} AND fraction * share > {{ 1e-6 }}
{% endif %}
