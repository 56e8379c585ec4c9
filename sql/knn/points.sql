{# The training rows as points, equal ones merged. Takes: rows, space. Returns: y, n (rows), w (their weight), x<axis>. #}
{% from "knn/space.sql" import coordinates %}
{% set point = aliases("x", space.width) %}
SELECT {{ to_double("y" | safe) }} AS y, {{ to_double("count(*)" | safe) }} AS n, sum(w) AS w, {{ point }}
FROM (
{{ coordinates(space, rows, "y, w" | safe, "x", -1) }}) AS points
GROUP BY y, {{ point }}
