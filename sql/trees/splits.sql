{# Each node's best split, with the statistics of its branches. Takes: as trees/candidates; ids (of the features),
   noise (for each node, the gain that one free choice earns by chance; none to rank by plain gain).
   Returns: node, branch, category, feature, gain, missing_left, the least and greatest value, n and the statistics. #}
{% from "trees/candidates.sql" import steps, branch_of with context %}
{{ steps }}, merits AS (
    SELECT *,
{% if rule.gain_ratio %}
        -- Only a gain of at least the average may compete, or a lopsided split would win by its small divisor.
        CASE WHEN gain >= avg(gain) OVER (PARTITION BY node) - {{ 0.001 * 0.6931471805599453 }} * weight AND gain > {{ 1e-9 }} * weight
            THEN gain / nullif(split_info, 0) END
{% elif noise %}
        -- A feature with many values has many tries at a lucky split.
        gain - {{ pick(noise, "node" | safe) }} * CASE WHEN feature < {{ numeric }} THEN ln({{ to_double("distinct_values" | safe) }}) ELSE greatest({{ 0.6931471805599453 }}, 2 * (distinct_values - 2)) END
{% else %}
        gain
{% endif %}
        AS merit
    FROM by_feature
    {% if rule.gain_ratio %}
    WHERE gain > 0 OR feature >= {{ numeric }}
    {% endif %}
), chosen AS (
    SELECT * FROM (
        -- As between cuts, a trifle settles ties: the first feature by name wins.
        SELECT *, row_number() OVER (
            PARTITION BY node
            ORDER BY merit - {{ pick(ids, "feature" | safe, "INTEGER") }} * {% if rule.gain_ratio %}{{ 1e-11 }}{% elif rule.criterion == "squared_error" %}{{ 1e-10 }} * (abs(merit) + {{ 1e-200 }}){% else %}{{ 1e-11 }} * weight{% endif %} DESC
        ) AS standing
        FROM merits
        {% if rule.gain_ratio %}
        WHERE merit IS NOT NULL
        {% endif %}
    ) AS ranked
    WHERE standing = 1{% if noise %} AND (merit > 0 OR feature < {{ numeric }} OR distinct_values <= 20){% endif %}

)
SELECT node, branch, category, feature, gain, missing_left, min(x), max(x), sum(n){% for s in statistics %}, sum({{ s }}){% endfor %}

FROM (
    SELECT h.*, gain, missing_left, CASE WHEN h.feature >= {{ numeric }} THEN {{ to_int("h.x" | safe) }} - 1 END AS category
        , {{ branch_of() }} AS branch
    FROM {{ histogram }} AS h JOIN chosen ON chosen.node = h.node AND chosen.feature = h.feature
) AS branches
GROUP BY node, branch, category, feature, gain, missing_left
