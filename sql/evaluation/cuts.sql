{# Where an order of the rows reaches given counts. Takes: rows (stratum, place), targets (stratum, target),
   tied (whether rows can share a place), by_rows (count rows; else count places).
   Returns: stratum, target, the place that reaches it and the count there, and the same of the place before. #}
WITH places AS (
    SELECT stratum, place, {% if tied and by_rows %}count(*){% else %}1{% endif %} AS n
    FROM {{ rows }} AS ordered
    {% if tied %}
    GROUP BY stratum, place
    {% endif %}
), counted AS (
    SELECT stratum, place, n
    {% if tied %}
        , sum(n) OVER in_order AS through, lag(place) OVER in_order AS place_before
    {% else %}
        , row_number() OVER in_order AS through, place AS place_before
    {% endif %}
    FROM places
    WINDOW in_order AS (PARTITION BY stratum ORDER BY place)
)
SELECT counted.stratum, target, place, through, place_before, through - n
FROM counted
JOIN {{ targets }} AS targets ON targets.stratum = counted.stratum
    AND {% if tied %}target > through - n AND target <= through{% else %}target = through{% endif %}

