{# The labels, and the rows that cannot be used. Takes: relation, label (an expression), has_weight, parts, limit.
   Returns: part, label, the sign of the weight, rows, weight. #}
SELECT {% if parts %}part{% else %}0{% endif %}, label, sign, count(*), sum(w)
FROM (
    SELECT {% if parts %}sqlclf_part AS part, {% endif %}{{ label }} AS label
    {% if has_weight %}
        , sqlclf_weight AS w, CASE WHEN sqlclf_weight > 0 THEN 1 WHEN sqlclf_weight < 0 THEN -1 ELSE 0 END AS sign
    {% else %}
        , {{ 1.0 }} AS w, 1 AS sign
    {% endif %}
    FROM {{ relation }} AS source
) AS labelled
GROUP BY {% if parts %}part, {% endif %}label, sign
LIMIT {{ limit }}
