{# Rows counted in a grid of equal cells. Takes: rows, axes (each an expression, its low and high end), cells, by (a class).
   Returns: the class, the cell along each axis, rows. #}
SELECT y{% for _ in axes %}, cell{{ loop.index0 }}{% endfor %}, count(*)
FROM (
    SELECT {{ by }} AS y
    {% for x, low, high in axes %}
        , least(floor(({{ x }} - {{ low }}) / {{ (high - low) / cells }}), {{ cells - 1 }}) AS cell{{ loop.index0 }}
    {% endfor %}
    FROM {{ rows }} AS examples
    WHERE {% for x, low, high in axes %}{{ x }} BETWEEN {{ low }} AND {{ high }}{% if not loop.last %} AND {% endif %}{% endfor %}

) AS placed
GROUP BY y{% for _ in axes %}, cell{{ loop.index0 }}{% endfor %}
