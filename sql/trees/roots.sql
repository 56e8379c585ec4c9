{# The statistics of each tree's rows. Takes: histogram, statistics. Returns: node, n, the statistics. #}
SELECT node, max(n){% for s in statistics %}, sum(CASE WHEN feature = first_feature THEN {{ s }} END){% endfor %}

FROM (
    SELECT *, min(feature) OVER (PARTITION BY node) AS first_feature
    FROM (
        SELECT node, feature, sum(n) AS n{% for s in statistics %}, sum({{ s }}) AS {{ s }}{% endfor %}

        FROM {{ histogram }} AS h
        GROUP BY node, feature
    ) AS by_feature
) AS marked
GROUP BY node
