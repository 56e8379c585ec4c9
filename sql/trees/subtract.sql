{# A level's histogram when each family's largest node was not counted: it is the parent less its siblings.
   Takes: counted (a histogram), parents (the last level's), heirs (for each parent, its uncounted child or -1),
   siblings (the same for each counted node), coarser (for each feature, the bits that it loses since the last level),
   statistics. #}
{% set sums %}{% for s in statistics %}, {{ s }}{% endfor %}{% endset %}
{% set drop = pick(coarser, "feature" | safe, "INTEGER") %}
SELECT node, feature, x, n{{ sums }} FROM {{ counted }} AS counted
UNION ALL
SELECT heir, feature, x, sum(n){% for s in statistics %}, sum({{ s }}){% endfor %}

FROM (
    SELECT {{ pick(heirs, "node" | safe, "INTEGER") }} AS heir, feature
        , {% if coarser | max %}{{ shift_right("x" | safe, drop) }}{% else %}x{% endif %} AS x, n{{ sums }}
    FROM {{ parents }} AS parents
    UNION ALL
    SELECT {{ pick(siblings, "node" | safe, "INTEGER") }}, feature, x, -n{% for s in statistics %}, -{{ s }}{% endfor %}

    FROM {{ counted }} AS counted
) AS family
WHERE heir >= 0
GROUP BY heir, feature, x
HAVING sum(n) > 0.5
