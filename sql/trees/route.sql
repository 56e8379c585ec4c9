{# Sends the rows one level down, and drops those that reach a leaf.
   Takes: work, layout, weighted, fractions, scan (each node's feature), lists (by node: the scan's, threshold, for bins most, and
   start, its place in `children`), children (the next node of each branch, or -1),
   spreads (node, child, share: for rows that take every branch). #}
{% from "trees/macros.sql" import branch, columns, value_of %}
{% set valued %}(
    SELECT *, {{ value_of(layout, scan) }} AS v FROM {{ looked_up(work, "node" | safe, lists) }} AS tested
    {{ fence() }}
) AS valued{% endset %}
{% set carried %}y{% if weighted %}, w{% endif %}{% if fractions %}, fraction{% endif %}{{ columns(layout) }}{% endset %}
{% set branched %}(
    SELECT {{ carried }}, start
    {% if layout.packed %}
        {# The same as `branch`, by arithmetic. A number's `most` is 1; a category's is above every code. #}
        + {{ to_int("least(v, most)" | safe) }} + {{ to_int("v > threshold" | safe) }}
    {% else %}
        + {{ branch("v" | safe, "threshold" | safe, layout.no_threshold) }}
    {% endif %}
        AS edge
    FROM {{ valued }}
){% endset %}
SELECT child AS node, {{ carried }}
FROM {{ looked_up(branched, "edge" | safe, {"child": (children, "INTEGER")}) }} AS routed
WHERE child >= 0
{% if spreads %}
UNION ALL
SELECT {{ to_int("child" | safe) }}, y, w * share, fraction * share{{ columns(layout) }}
FROM {{ valued }} JOIN {{ spreads }} AS spreads ON spreads.parent = valued.node
WHERE {% if layout.packed %}v = 0{% else %}v IS NULL{% endif %} AND fraction * share > {{ 1e-6 }}
{% endif %}
