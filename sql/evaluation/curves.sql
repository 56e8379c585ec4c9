{# Every point of the ROC and precision-recall curves. Takes: scored, curves, labels. #}
SELECT * FROM (
{% for class, positives, negatives in curves %}
{% if not loop.first %}
UNION ALL
{% endif %}
SELECT {{ labels[class] }} AS class, score AS threshold, fp / {{ negatives }} AS false_positive_rate
    , tp / {{ positives }} AS recall, tp / (tp + fp) AS {{ name("precision") }}
FROM (
{% include "evaluation/thresholds.sql" %}

) AS thresholds
{% endfor %}
) AS points
ORDER BY class, threshold DESC
