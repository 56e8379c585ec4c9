{# Where to cut numeric features into bins of equal frequency. A feature with few values is cut after each of them,
   and a value that fills a bin is cut on both sides. Takes: rows, features, bins.
   Returns: feature, the last value of a bin, the first of the next, the share of rows up to the cut. #}
WITH counted AS (
    SELECT feature, x, count(*) AS n
    FROM (
        SELECT {{ unpivot(feature=features | map(attribute="id") | list, x=features | map(attribute="alias") | list) }}
        FROM {{ rows }} AS examples
    ) AS cells
    WHERE x IS NOT NULL
    GROUP BY feature, x
), ranked AS (
    SELECT feature, x, n, lead(x) OVER ascending AS next_x, lead(n) OVER ascending AS next_n
        , {{ to_double("sum(n) OVER (PARTITION BY feature ORDER BY x ROWS UNBOUNDED PRECEDING)" | safe) }} AS through
        , {{ to_double("sum(n) OVER (PARTITION BY feature)" | safe) }} AS filled
        , count(*) OVER (PARTITION BY feature) AS distinct_values
    FROM counted
    WINDOW ascending AS (PARTITION BY feature ORDER BY x)
)
SELECT feature, x, next_x, through / filled
FROM ranked
WHERE next_x IS NOT NULL AND (
    distinct_values <= {{ bins }}
    OR floor(through * {{ bins }} / filled) > floor((through - n) * {{ bins }} / filled)
    OR next_n * {{ bins }} >= 2 * filled
)
