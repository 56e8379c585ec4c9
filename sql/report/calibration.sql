{# Stated probability against what happened. Takes: scored, class (the positive one, or none for the predicted), bins.
   Returns: rows, the mean probability, and the share of rows in which it came true. #}
SELECT count(*), avg(p), avg({{ to_double(to_int("came_true" | safe)) }})
FROM (
{% if class is none %}
    SELECT confidence AS p, coalesce(y = choice, FALSE) AS came_true
{% else %}
    SELECT p{{ class }} AS p, coalesce(y = {{ class }}, FALSE) AS came_true
{% endif %}
    FROM {{ scored }} AS scored
) AS forecasts
GROUP BY least(floor(p * {{ bins }}), {{ bins - 1 }})
