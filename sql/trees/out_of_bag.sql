{# The error of each row's out-of-bag trees. Takes: rows, walk, trees (their numbers), outcomes, classes, categories,
   shift (of a numeric target), bootstrap, salts, most. Returns: the error rate, or the mean squared error. #}
{% from "trees/macros.sql" import tree_draw %}
{% from "trees/walk.sql" import answered, descend, planted %}
WITH level0 AS (
    SELECT * FROM {{ planted(walk, categories, rows, "id, y, w" | safe) }}
    WHERE {{ tree_draw(pick(trees, "tree" | safe, "INTEGER"), salts, most) }} <= {{ bootstrap[0] }}
)
{{- descend(walk, "id, y, w" | safe) }}
, votes AS (
    SELECT y, w{% for _ in outcomes.columns %}, avg(p{{ loop.index0 }}) AS p{{ loop.index0 }}{% endfor %}

    FROM {{ answered(outcomes) }}
    GROUP BY id, y, w
)
{% if shift %}
SELECT sum(w * power(p0 - {{ shifted("y" | safe, shift) }}, 2)) / sum(w) FROM votes
{% else %}
SELECT sum(CASE WHEN y = CASE {{ greatest_of("p", classes) }}{% for class in classes %} WHEN p{{ class.id }} THEN {{ class.id }}{% endfor %} END THEN 0 ELSE w END) / sum(w)
FROM votes
{% endif %}
