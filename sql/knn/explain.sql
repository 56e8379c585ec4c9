{# Each row's nearest voters. Takes: as knn/search. Returns: the row, distance, y, rows, share of the vote. #}
{% include "knn/search.sql" %}
, results AS (
    SELECT * FROM (
        SELECT row_key, distance, y, n, vote / sum(vote) OVER (PARTITION BY row_key) AS share
            , row_number() OVER (PARTITION BY row_key ORDER BY distance, y) AS place
        FROM votes
    ) AS ranked
    WHERE place <= 1000
)
SELECT {{ carry }}, distance, y, n, share
{{ rejoin() }}
