-- Run in any DuckDB client, from the folder that holds models.duckdb, after:
--     sqlclf fit examples/penguins.csv --target species
ATTACH 'models.duckdb' AS store (READ_ONLY);

-- The macro takes the name of a table or view whose columns have their types.
CREATE TEMP VIEW penguins AS FROM read_csv('examples/penguins.csv', nullstr = 'NA');

SELECT prediction, count(*) AS birds, round(avg(confidence), 3) AS confidence
FROM store.sqlclf.predict_species('penguins')
GROUP BY prediction
ORDER BY prediction;
