{# The loss and its gradient, in one pass. Takes: as linear/losses; weighted.
   Returns: output, col, the sum. The loss is at col -1, and the weight at col -2, of every output. #}
{% set count = weights | length %}
{% set codes %}{% for f in design.categorical %}, c{{ f.id }}{% endfor %}{% endset %}
{% set columns, sums = [-2, -1, 0], ["w" | safe, "loss" | safe, "r" | safe] %}
{% for f, _ in design.numeric %}
    {% set _ = columns.append(design.spans[f.id].start), sums.append(alias("g", f.id)) %}
{% endfor %}
{% include "linear/losses.sql" %}
, slopes AS (
    SELECT w, loss{% if words %}, id{% endif %}{{ codes }}{% for f, _ in design.numeric %}, z{{ f.id }}{% endfor %}

        , {% if count > 1 %}{{ unpivot(k=range(count), r=aliases("r", count)) }}{% else %}0 AS k, r0 AS r{% endif %}

    FROM derived
), cells AS (
    -- Rows that agree in every category are summed first, so that the sums by category need not pass over them again.
    SELECT k{{ codes }}, {{ to_double(weight(weighted)) }} AS w, {{ total(weighted, "loss" | safe) }} AS loss, {{ total(weighted, "r" | safe) }} AS r
    {% for f, _ in design.numeric %}
        , {{ total(weighted, "r * z%d" | safe % f.id) }} AS g{{ f.id }}
    {% endfor %}
    FROM slopes
    GROUP BY k{{ codes }}
)
SELECT k, {{ unpivot(col=columns, total=sums) }}
FROM (SELECT k{% for s in sums %}, sum({{ s }}) AS {{ s }}{% endfor %} FROM cells GROUP BY k) AS totals
{% if design.categorical %}
{% set columns = [] %}
{% for f in design.categorical %}
    {% set _ = columns.append("c%d + %d" | safe % (f.id, design.spans[f.id].start)) %}
{% endfor %}
UNION ALL
SELECT k, col, sum(r)
FROM (SELECT k, r, {{ unpivot(col=columns) }} FROM cells) AS categories
WHERE col IS NOT NULL
GROUP BY k, col
{% endif %}
{% if words %}
UNION ALL
SELECT k, col, sum(w * r * amount)
FROM slopes JOIN {{ words }} AS words ON words.id = slopes.id
GROUP BY k, col
{% endif %}
