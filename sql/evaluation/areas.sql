{# The exact areas under the ROC and precision-recall curves, in stretches whose ends are points to draw.
   Takes: scored, curves (each a class with its total positives and negatives), stretches (for each axis).
   Returns: class, score, tp and fp at a stretch's end, and its part of each area. #}
{% for class, positives, negatives in curves %}
{% if not loop.first %}
UNION ALL
{% endif %}
SELECT {{ class }}, min(score), max(tp), max(fp)
    , sum(negatives * (tp - positives / 2)) / {{ positives * negatives }}
    , sum(positives * tp / (tp + fp)) / {{ positives }}
FROM (
{% include "evaluation/thresholds.sql" %}

) AS thresholds
GROUP BY round((tp / {{ positives }} + fp / {{ negatives }}) * {{ stretches }})
{% endfor %}
