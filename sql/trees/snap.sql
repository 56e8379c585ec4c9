{# C4.5 states a threshold as the greatest training value that does not pass it.
   Takes: histogram (of the root), cuts (position, feature, threshold). Returns: position, value. #}
SELECT cuts.position, max(x)
FROM {{ cuts }} AS cuts JOIN {{ histogram }} AS h ON h.feature = cuts.feature AND h.x <= cuts.threshold
GROUP BY cuts.position
