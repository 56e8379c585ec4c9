{# Deals the encoded rows into batches. Takes: encoded, batches, below (the draws held back, as batch -1), salts. #}
SELECT *, CASE WHEN drawn < {{ below }} THEN -1 ELSE drawn % {{ batches }} END AS batch
FROM (SELECT *, {{ draw("id" | safe, salts) }} AS drawn FROM ({{ encoded }}) AS encoded) AS draws
ORDER BY batch
