{# The ratio tables: each value's share of its class, raw and with Laplace smoothing.
   Takes: counts (feature, code, class_id, weight; zeros too), alpha.
   Returns: those columns, ratio, smoothed. A class that never has the feature takes all its values as equally likely. #}
SELECT feature, code, class_id, weight
    , weight / nullif(class_weight, 0) AS ratio
    , coalesce((weight + {{ alpha }}) / nullif(class_weight + {{ alpha }} * distinct_values, 0), {{ 1.0 }} / distinct_values) AS smoothed
FROM (
    SELECT *, sum(weight) OVER of_class AS class_weight, count(*) OVER of_class AS distinct_values
    FROM {{ counts }} AS counts
    WINDOW of_class AS (PARTITION BY feature, class_id)
) AS totals
