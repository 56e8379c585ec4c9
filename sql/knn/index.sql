{# The model's rows: the points, cell by cell. Takes: points, space, levels. #}
{% from "knn/space.sql" import locate %}
WITH located0 AS (
    SELECT * FROM {{ points }} AS points
)
{{- locate(space, levels, "y, n, w" | safe, "x") }}
SELECT * FROM located
ORDER BY cell
