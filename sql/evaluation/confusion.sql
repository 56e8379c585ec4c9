{# Takes: scored, limit. Returns: the actual label, the predicted class, rows, weight, and the weighted log loss. #}
SELECT label, choice, count(*), sum(w), sum(-w * ln(least(greatest(p_actual, {{ 2.220446049250313e-16 }}), {{ 1 - 2.220446049250313e-16 }})))
FROM {{ scored }} AS scored
GROUP BY label, choice
LIMIT {{ limit }}
