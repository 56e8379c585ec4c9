{# The histogram of rows that are not binned: the statistics of every value of every feature.
   Takes: work, counted, classes, weighted, fractions as trees/histogram; groups (ranges of the features' positions: a small
   table is read by one thread, so each group reads it for itself). Returns: as trees/histogram. #}
{% set w = "w" | safe if weighted else 1.0 %}
{% set statistics = aliases("s", classes or 3) %}
SELECT node, feature, x, sum(n) AS n{% for s in statistics %}, sum({{ s }}) AS {{ s }}{% endfor %}

FROM (
{% for positions in groups %}
    {% if not loop.first %}
    UNION ALL
    {% endif %}
    SELECT node, n, {{ statistics }}, {{ each_element("v0" | safe, positions, "feature", "x") }}
    FROM (
        SELECT node, v0, {{ "fraction" | safe if fractions else 1.0 }} AS n
        {% for k in range(classes) %}
            , CASE WHEN y = {{ k }} THEN {{ w }} ELSE {{ 0.0 }} END AS s{{ k }}
        {% else %}
            , {{ w }} AS s0, {{ w }} * y AS s1, {{ w }} * y * y AS s2
        {% endfor %}
        FROM {{ work }} AS prepared
        WHERE node < {{ counted }}
        {{ fence() }}
    ) AS counted
{% endfor %}
) AS cells
GROUP BY node, feature, x
