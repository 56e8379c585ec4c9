{# The target within each value or bin of one feature. Takes: rows, feature, bins, centre (of a numeric target, or none).
   Returns: the group, the class, rows, and for a numeric target its sum and the sum of its squares. #}
{% set f = feature.alias %}
{% if centre is none %}
SELECT bin, y, count(*)
{% else %}
SELECT bin, 0, count(*), sum(y - {{ centre }}), sum((y - {{ centre }}) * (y - {{ centre }}))
{% endif %}
FROM (
    SELECT y, {% if feature.kind == "numeric" %}CASE WHEN {{ f }} IS NOT NULL THEN floor(percent_rank() OVER (ORDER BY {{ f }}) * {{ bins - 0.5 }}) END{% else %}{{ f }}{% endif %} AS bin
    FROM {{ rows }} AS examples
) AS binned
GROUP BY bin{% if centre is none %}, y{% endif %}

