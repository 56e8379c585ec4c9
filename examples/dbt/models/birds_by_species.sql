SELECT prediction AS species, count(*) AS birds
FROM {{ ref('scored_penguins') }}
GROUP BY prediction
