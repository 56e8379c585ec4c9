{# How the margins of each output are spread, for calibration. Takes: as linear/losses.
   Returns: output, whether the rows are of its class, their weight and their mean margin, in narrow bands. #}
{% set count = weights | length %}
{% include "linear/losses.sql" %}

SELECT k, y = target, sum(w), sum(w * m) / sum(w)
FROM (SELECT y, w, {{ unpivot(k=range(count), target=targets, m=aliases("m", count)) }} FROM margins) AS each_output
GROUP BY k, y = target, floor(m / (abs(m) + 2) * 1000 + 0.37)
