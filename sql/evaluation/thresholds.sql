{# One class against the rest, at every score that occurs. Takes: scored, class.
   Returns: score; the weight of the positives and negatives at it; and of those at or above it, tp and fp. #}
SELECT score, positives, negatives, sum(positives) OVER downwards AS tp, sum(negatives) OVER downwards AS fp
FROM (
    SELECT p{{ class }} AS score
        , sum(CASE WHEN y = {{ class }} THEN w ELSE 0 END) AS positives
        , sum(CASE WHEN y = {{ class }} THEN 0 ELSE w END) AS negatives
    FROM {{ scored }} AS scored
    GROUP BY p{{ class }}
) AS by_score
WINDOW downwards AS (ORDER BY score DESC ROWS UNBOUNDED PRECEDING)
