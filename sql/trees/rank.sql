{# What each feature tells about the class, in bits; a numeric one at its best threshold. A missing value is a value.
   Takes: as trees/candidates; only (a feature whose values to list instead, or none).
   Returns: feature, the last value below and the first above the threshold, H(X, Y), H(X), H(Y), Gini gain;
   or for `only`: branch, category, weight, H(Y | X = x). #}
{% from "trees/candidates.sql" import steps, branch_of with context %}
{% from "trees/macros.sql" import disorder %}
{% set bit = 0.6931471805599453 %}
{% set w = "w" | safe %}
{{ steps }}, branches AS (
    SELECT feature, branch, category, min(x) AS least_x, max(x) AS greatest_x{% for s in statistics %}, sum({{ s }}) AS {{ s }}{% endfor %}

        , sum({{ sum_of(statistics) }}) AS w
    FROM (
        SELECT h.*, CASE WHEN h.feature >= {{ numeric }} THEN {{ to_int("h.x" | safe) }} - 1 END AS category, {{ branch_of() }} AS branch
        FROM {{ histogram }} AS h LEFT JOIN by_feature AS chosen ON chosen.feature = h.feature
    ) AS sorted
    GROUP BY feature, branch, category
)
{% if only is not none %}
SELECT branch, category, w, {{ disorder(statistics, w, "entropy") }} / w / {{ bit }}
FROM branches
WHERE feature = {{ only }}
{% else %}
{% set totals = aliases("t", statistics | length) %}
SELECT feature, below, above, (within + between_values) / w / {{ bit }}, between_values / w / {{ bit }}
    , {{ disorder(totals, w, "entropy") }} / w / {{ bit }}, ({{ disorder(totals, w, "gini") }} - gini_within) / w
FROM (
    SELECT feature, sum(w) AS w{% for s in statistics %}, sum({{ s }}) AS t{{ loop.index0 }}{% endfor %}

        , max(CASE WHEN branch = 0 THEN greatest_x END) AS below, min(CASE WHEN branch = 1 THEN least_x END) AS above
        , sum({{ disorder(statistics, w, "entropy") }}) AS within, sum({{ disorder(statistics, w, "gini") }}) AS gini_within
        , {{ xlogx("sum(w)" | safe) }} - sum({{ xlogx(w) }}) AS between_values
    FROM branches
    GROUP BY feature
) AS summed
{% endif %}
