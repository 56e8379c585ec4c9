{# Each tree's sample of the prepared rows. Takes: prepared, layout, trees (their numbers), weighted, bootstrap, salts, most.
   Returns: prepared rows whose node is their tree's place among these, and whose weight counts how often they were drawn. #}
{% from "trees/macros.sql" import columns, tree_draw %}
SELECT node, y, {{ to_double(bin_of("drawn" | safe, bootstrap)) if bootstrap else 1.0 }}{% if weighted %} * w{% endif %} AS w{{ columns(layout) }}
FROM (
    SELECT *, {{ tree_draw("(node + %d)" | safe % trees[0], salts, most) }} AS drawn
    FROM {{ prepared }} AS prepared CROSS JOIN {{ numbers(trees | length, "node") }} AS trees
    {{ fence() }}
) AS draws
{% if bootstrap %}
WHERE drawn > {{ bootstrap[0] }}
{% endif %}
-- A tree's rows together, so that its counts stay in the processor's cache.
ORDER BY node
