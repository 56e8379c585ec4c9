{# The loss's second derivatives: among the columns below `dense`, and of each other column with itself.
   Takes: as linear/losses; entries, dense, pairs (of outputs). Returns: two columns, and the sum for each pair. #}
{% include "linear/losses.sql" %}
, curved AS (
    SELECT id
    {% for k, l in pairs %}
        , w * {% if loss != "softmax" %}q{{ k }}{% elif k == l %}q{{ k }} * (1 - q{{ k }}){% else %}-q{{ k }} * q{{ l }}{% endif %} AS h{{ loop.index0 }}
    {% endfor %}
    FROM derived
    {{ fence() }}
), products AS (
    SELECT a.id, a.col AS i, b.col AS j, a.amount * b.amount AS amount
    FROM {{ entries }} AS a JOIN {{ entries }} AS b ON b.id = a.id AND b.col <= a.col
    WHERE a.col < {{ dense }} AND b.col < {{ dense }}
    UNION ALL
    SELECT id, col, col, amount * amount FROM {{ entries }} AS a WHERE col >= {{ dense }}
)
SELECT i, j{% for _ in pairs %}, sum(amount * h{{ loop.index0 }}){% endfor %}

FROM products JOIN curved ON curved.id = products.id
GROUP BY i, j
