{# The voters' verdict. Takes: as knn/search. Returns: value; or p<class>, choice and confidence.
   A tied vote goes to the class with the nearest voter, then to the first. #}
{% include "knn/search.sql" %}
{% if classes %}
, by_class AS (
    SELECT row_key, y, {{ settled("vote / sum(vote) OVER of_row" | safe) }} AS share
        , floor(distance / (max(distance) OVER of_row + {{ 1e-200 }}) * 1e8 + 0.37) AS nearness
    FROM (SELECT row_key, y, sum(vote) AS vote, min(distance) AS distance FROM votes GROUP BY row_key, y) AS summed
    WINDOW of_row AS (PARTITION BY row_key)
), results AS (
    SELECT row_key, {{ to_int("max(CASE WHEN place = 1 THEN y END)" | safe) }} AS choice, max(share) AS confidence
    {% for class in classes %}
        , max(CASE WHEN y = {{ class.id }} THEN share ELSE 0 END) AS p{{ class.id }}  {{ comment(class.label) }}
    {% endfor %}
    FROM (SELECT *, row_number() OVER (PARTITION BY row_key ORDER BY share DESC, nearness, y) AS place FROM by_class) AS ranked
    GROUP BY row_key
)
SELECT {{ carry }}, choice, confidence, {{ aliases("p", classes | length) }}
{% else %}
, results AS (
    SELECT row_key, sum(vote * y) / sum(vote) AS value FROM votes GROUP BY row_key
)
SELECT {{ carry }}, value
{% endif %}
{{ rejoin() }}
