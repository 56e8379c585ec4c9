{# How far each feature's values spread in a histogram. Takes: histogram.
   Returns: feature, cells, cells of missing values, and the bins that a node fills: a harmonic mean over the rows,
   which is low if some of them are in narrow nodes. #}
SELECT feature, sum(cells), sum(cells - filled), sum(n) / sum(n / cells)
FROM (SELECT feature, count(*) AS cells, count(x) AS filled, sum(n) AS n FROM {{ histogram }} AS h GROUP BY node, feature) AS by_node
GROUP BY feature
