{# One batch forward and backward. A layer's outputs are rows of (r, col, amount), so a product of matrices is a join.
   Takes: rows, batch, design, layers (each its units and its weights, source by source), activation, backward.
   Returns: layer, source, unit, the gradient's sum; and in layer -1 the loss (unit 0) and the weight (unit 1). #}
{% from "features/design.sql" import entries %}
{% from "mlp/activation.sql" import activate, slope %}
{% set last = layers | length - 1 %}
WITH batch AS MATERIALIZED (
    SELECT {{ to_int(row_id()) }} AS r, * FROM {{ rows }} AS examples WHERE batch = {{ batch }}
), inputs0 AS MATERIALIZED (
{{ entries(design, "batch" | safe, "r" | safe) }}
{% for units, weights in layers %}
), sums{{ loop.index0 }} AS (
    SELECT r, unit, sum(amount * {{ pick(weights, "col * %d + unit" | safe % units) }}) AS x
    FROM inputs{{ loop.index0 }} CROSS JOIN {{ numbers(units, "unit") }} AS units
    GROUP BY r, unit
{% if not loop.last %}
), inputs{{ loop.index }} AS MATERIALIZED (
    SELECT r, unit + 1 AS col, {{ activate("x" | safe, activation) }} AS amount FROM sums{{ loop.index0 }}{% if activation == "relu" %} WHERE x > 0{% endif %}

    UNION ALL
    SELECT r, 0, {{ 1.0 }} FROM batch
{% endif %}
{% endfor %}
), shares AS (
    SELECT r, unit, x - best - ln(sum({{ decay("x - best" | safe, -100) }}) OVER (PARTITION BY r)) AS log_p
    FROM (SELECT *, max(x) OVER (PARTITION BY r) AS best FROM sums{{ last }}) AS ranked
), deltas{{ last }} AS MATERIALIZED (
    SELECT shares.r, unit, w * ({{ decay("log_p" | safe, -100) }} - {{ to_int("unit = y" | safe) }}) AS delta, CASE WHEN unit = y THEN -w * log_p END AS loss
    FROM shares JOIN batch ON batch.r = shares.r
{% for at in range(last, 0, -1) if backward %}
{% set units, weights = layers[at] %}
), deltas{{ at - 1 }} AS (
    SELECT a.r, col - 1 AS unit, sum({{ slope("amount" | safe, activation) }} * delta * {{ pick(weights, "col * %d + unit" | safe % units) }}) AS delta
    FROM inputs{{ at }} AS a JOIN deltas{{ at }} AS d ON d.r = a.r
    WHERE col > 0
    GROUP BY a.r, col
{% endfor %}
)
SELECT -1, 0, 0, sum(loss) FROM deltas{{ last }}
UNION ALL
SELECT -1, 0, 1, sum(w) FROM batch
{% for _ in layers if backward %}
UNION ALL
SELECT {{ loop.index0 }}, col, unit, sum(amount * delta)
FROM inputs{{ loop.index0 }} AS a JOIN deltas{{ loop.index0 }} AS d ON d.r = a.r
GROUP BY col, unit
{% endfor %}
