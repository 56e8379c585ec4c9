{# Takes: scored, centre (a number near the targets).
   Returns: rows, weight, and the weighted sums of the squared and absolute errors and of the target and its square. #}
SELECT count(*), sum(w), sum(w * (value - label) * (value - label)), sum(w * abs(value - label))
    , sum(w * (label - {{ centre }})), sum(w * (label - {{ centre }}) * (label - {{ centre }}))
FROM {{ scored }} AS scored
